//! Each instance of a class template arrives in its own layout.

use super::{assert_writes, stream, try_launch, zeros};
use crate::records::spmv;
use fatbin::View;
use suite_bindings::records::*;

#[test]
fn one_wrapper_multiplies_a_sparse_matrix_in_both_precisions() {
    let stream = stream();
    let y = spmv(&stream, 2.0_f32, &[1.0, 2.0, 3.0], &[10.0, 100.0]).unwrap();
    assert_eq!(stream.download(&y).unwrap(), [420.5, 600.5]);
    // Single precision would lose the half.
    let y = spmv(&stream, 2.0_f64, &[1.0, 2.0, 3.0], &[1e9, 1e10]).unwrap();
    assert_eq!(stream.download(&y).unwrap(), [42e9 + 0.5, 60e9 + 0.5]);
}

#[test]
fn nested_and_stored_instances_arrive_intact() {
    fn check<T: DigitsInstance + From<i8>>(sum: T::TaskPart) {
        let stream = stream();
        let params = |alpha: i8| Params {
            n: 0,
            alpha: T::from(alpha),
            beta: 5.0,
        };
        let stored = stream.upload(&[params(0), params(4)]).unwrap();
        let task = Task {
            tag: 1,
            pair: [T::from(0), T::from(2)],
            params: params(3),
            stored: stored.view(),
            sum,
        };
        let mut out = zeros(&stream, 6);
        try_launch(
            &stream,
            Digits::<T> {
                out: out.view_mut(),
                task,
            },
        )
        .unwrap();
        assert_eq!(
            stream.download(&out).unwrap(),
            [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
        );
    }
    check::<i16>(6.0_f32);
    check::<f64>(6.0_f64);
}

#[test]
fn a_family_takes_a_class_template() {
    fn csr<T: fatbin::DeviceData>(val: View<'_, T>) -> Csr<'_, T> {
        Csr {
            n: 2,
            row: View::null(),
            column: View::null(),
            val,
        }
    }
    let stream = stream();
    let single = stream.upload(&[1.0_f32, 2.0]).unwrap();
    let double = stream.upload(&[3.0_f64, 4.0]).unwrap();
    assert_writes!(
        stream,
        Last {
            a: csr(single.view())
        },
        [2.0]
    );
    assert_writes!(
        stream,
        Last {
            a: csr(double.view())
        },
        [4.0]
    );
}
