//! Each instance of a generic struct gets its own arguments, at its own offsets.

use super::{assert_writes, stream};
use crate::generics::scale;
use fatbin::types::F16;
use suite_bindings::generics::*;

#[test]
fn one_wrapper_computes_in_every_precision() {
    fn check<T: crate::generics::kernels::generics::ScaleInstance + PartialEq>(from: fn(f32) -> T) {
        // More than one block of `THREADS`, and exact in half precision.
        let (stream, x) = (stream(), (1..200_u8).map(f32::from));
        let input = stream.upload(&Vec::from_iter(x.clone().map(from))).unwrap();
        let y = scale(&stream, from(3.0), &input).unwrap();
        let expected = Vec::from_iter(x.map(|x| from(3.0 * x + 0.5)));
        assert_eq!(stream.download(&y).unwrap(), expected);
    }
    check(|x| x);
    check(f64::from);
    // These are positive and normal, so only the exponent's bias differs.
    check(|x| F16::from_bits(((x.to_bits() >> 13) - ((127 - 15) << 10)) as u16));
}

#[test]
fn every_kind_of_argument_selects_its_own_kernel() {
    type Negated<'a> = Measure<'a, F16, TUNING_STAGES, true>;
    type Whole<'a> = Repeat<'a, WARP>;
    let stream = stream();
    assert_writes!(stream, Negated {}, [-6]);
    assert_writes!(stream, MeasureF64_1False {}, [8]);
    assert_writes!(stream, Whole {}, [32]);
    assert_writes!(stream, Total { a: 3_i16, b: 0.5 }, [3.5_f32]);
    assert_writes!(
        stream,
        Total {
            a: 3.0_f64,
            b: 0.25
        },
        [3.25_f64]
    );
    assert_writes!(stream, Convert { value: 7_i32 }, [7.0_f32]);
    assert_writes!(stream, ApplyTwice { value: 4_u8 }, [8_u8]);
    assert_writes!(stream, AskedF32 {}, [2.0]);
    assert_writes!(stream, AskedF64 {}, [1.0]);
    assert_writes!(stream, Add { a: 3_i16, b: 2.0 }, [5_i16]);
    assert_writes!(stream, Add { a: 3.0_f64, b: 0.5 }, [3.5_f64]);
}
