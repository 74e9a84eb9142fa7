use super::{assert_writes, stream, try_launch, zeros};
use fatbin::types::{DevicePtr, Word};
use fatbin::View;
use suite_bindings::from_rust;
use suite_bindings::pointers::{self, *};

#[test]
fn pointers_inside_structs() {
    let stream = stream();
    let (data, mut output) = (stream.upload(&[10.0, 200.0]).unwrap(), zeros(&stream, 1));
    let inputs = [2, 1].map(|length| Span {
        data: data.view(),
        length,
    });
    let job = Job {
        tag: 3,
        inputs,
        output: output.view_mut(),
    };
    try_launch(&stream, InStructs { job }).unwrap();
    assert_eq!(stream.download(&output).unwrap(), [213.0]);
}

#[test]
fn pointers_inside_buffers() {
    let stream = stream();
    let row = stream.upload(&[1.0, 2.0, 3.0]).unwrap();
    let rows = stream
        .upload(&[DevicePtr::NULL, row.view().into()])
        .unwrap();
    let spans = stream
        .upload(&[SpanData {
            data: row.view().into(),
            length: 2,
        }])
        .unwrap();
    let tail = stream
        .upload(&[NodeData {
            next: DevicePtr::NULL,
            value: 7,
        }])
        .unwrap();
    let list = stream
        .upload(&[NodeData {
            next: tail.view().into(),
            value: 0,
        }])
        .unwrap();
    assert_writes!(
        stream,
        pointers::Indirect {
            rows: rows.view(),
            spans: spans.view(),
            list: list.view()
        },
        [3.0, 2.0, 7.0]
    );
}

#[test]
fn void_null_and_references() {
    let stream = stream();
    let (from, mut to) = (stream.upload(&[41]).unwrap(), zeros::<i32>(&stream, 1));
    try_launch(
        &stream,
        Untyped {
            from: from.view().untyped(),
            to: to.view_mut().untyped(),
        },
    )
    .unwrap();
    let rows = stream.upload(&[[0; 3], [0, 0, 6]]).unwrap();
    assert_writes!(
        stream,
        pointers::Optional {
            bias: View::null(),
            rows: rows.view(),
            single: to.view(),
            other: View::null()
        },
        [-1.0, 6.0, 41.0, 0.0]
    );
}

#[test]
fn a_function_pointer_read_from_a_variable() {
    let stream = stream();
    let function = OPERATION.get(&stream).unwrap();
    assert_writes!(stream, pointers::Call { function, x: 21 }, [42.0]);
}

#[test]
fn variables_are_written_and_read() {
    let stream = stream();
    WEIGHTS.set(&stream, &[0.0, 0.0, 1.5]).unwrap();
    LAST.set(
        &stream,
        &Particle {
            mass: 2.5,
            ..Particle::default()
        },
    )
    .unwrap();
    assert_writes!(stream, pointers::UseVariables {}, [1.5, 2.5, 4.0]);
    assert_eq!(
        LAST.get(&stream).unwrap(),
        Particle {
            x: 9.0,
            y: 0.0,
            z: 0.0,
            mass: 2.5
        }
    );
    assert_eq!(counters::LAUNCHES.get(&stream).unwrap(), 1);
}

#[test]
fn kernels_written_in_rust() {
    let stream = stream();
    let (input, mut output) = (
        stream.upload(&[1.0_f32, 4.0]).unwrap(),
        zeros::<f32>(&stream, 3),
    );
    let (arg0, arg3) = (
        Word::slice(input.view()),
        Word::slice_mut(output.view_mut()),
    );
    assert_eq!(
        (
            arg0[0].readable_bytes(),
            arg0[0].writable_bytes(),
            arg3[0].writable_bytes()
        ),
        (8, 0, 12)
    );
    try_launch(
        &stream,
        from_rust::ScaleLast {
            arg0,
            arg1: 2.5,
            arg2: (-3_i32).cast_unsigned(),
            arg3,
        },
    )
    .unwrap();
    assert_eq!(stream.download(&output).unwrap(), [0.0, 0.0, 7.0]);

    let mut sum = zeros::<f64>(&stream, 1);
    let arg0 = [Word::pair(1000, 0.5), sum.view_mut().into()];
    try_launch(
        &stream,
        from_rust::ops::Mangled {
            arg0,
            arg1: 0.25,
            arg2: 200,
        },
    )
    .unwrap();
    assert_eq!(stream.download(&sum).unwrap(), [1200.75]);
}
