use super::{assert_writes, stream, zeros};
use fatbin::types::*;
use fatbin::View;
use suite_bindings::scalars::{self, Mode};
use suite_bindings::structs::{self, *};

#[test]
fn numbers() {
    let stream = stream();
    assert_writes!(
        stream,
        scalars::Integers {
            a: -1,
            b: 1 << 63,
            c: 255,
            d: -4,
            e: 5_usize << 40,
            f: 65_535,
            g: -7,
            h: -8_isize,
            i: u32::MAX,
            j: -10 << 40,
            k: 11
        },
        [
            -1,
            1_i128 << 63,
            255,
            -4,
            5 << 40,
            65_535,
            -7,
            -8,
            u32::MAX.into(),
            -10 << 40,
            11
        ]
        .map(|n| n as f64)
    );
    assert_writes!(
        stream,
        scalars::Mixed {
            a: true,
            b: 0.1,
            c: false,
            d: 2.5,
            e: Mode::Back,
            f: -6 << 64 | 7
        },
        [1.0, 0.1, 0.0, 2.5, -1.0, -6.0, 7.0]
    );
}

#[test]
fn small_floats() {
    let stream = stream();
    let (half, brain) = (F16::from_bits(0x3e00), Bf16::from_bits(0xc020));
    assert_writes!(
        stream,
        scalars::SmallFloats {
            a: F8E4M3::from_f32(448.0),
            b: half,
            c: F8E5M2::from_f32(-0.75),
            d: brain,
            e: [F16::default(), half].into(),
            f: [Bf16::default(), brain].into()
        },
        [448.0, 1.5, -0.75, -2.5, 1.5, -2.5]
    );
}

#[test]
fn floats_of_eight_bits_round_as_the_gpu_does() {
    // Every tie is among these, with its neighbours.
    let bits = (0..1_u32 << 16).flat_map(|high| [high << 16, high << 16 | 1, high << 16 | 0xffff]);
    let values: Vec<_> = bits
        .map(f32::from_bits)
        .filter(|value| !value.is_nan())
        .collect();
    let (stream, n) = (stream(), values.len());
    let (x, mut e4m3, mut e5m2) = (
        stream.upload(&values).unwrap(),
        zeros(&stream, n),
        zeros(&stream, n),
    );
    let kernel = scalars::Narrow {
        n: n as i32,
        x: x.view(),
        e4m3: e4m3.view_mut(),
        e5m2: e5m2.view_mut(),
    };
    // SAFETY: the kernel touches the first `n` elements of each buffer.
    unsafe { stream.launch_unchecked(fatbin::Shape::linear(n).unwrap(), kernel) }.unwrap();
    let (e4m3, e5m2) = (
        stream.download(&e4m3).unwrap(),
        stream.download(&e5m2).unwrap(),
    );
    for (index, &value) in values.iter().enumerate() {
        assert_eq!(
            e4m3[index].to_bits(),
            F8E4M3::from_f32(value).to_bits(),
            "{value}"
        );
        assert_eq!(
            e5m2[index].to_bits(),
            F8E5M2::from_f32(value).to_bits(),
            "{value}"
        );
    }
}

#[test]
fn vectors() {
    let stream = stream();
    let g = stream
        .upload(&[UShort4::default(), [0, 0, 0, 8].into()])
        .unwrap();
    assert_writes!(
        stream,
        scalars::Vectors {
            a: [0, 0, -1].into(),
            b: Float4 {
                x: 2.0,
                y: 0.0,
                z: 0.0,
                w: 3.0
            },
            c: [0, 4].into(),
            d: [0.0, 5.0].into(),
            e: [0, 0, 6].into(),
            f: [0.0, 7.0].into(),
            g: g.view(),
            h: [0, 9].into(),
            i: scalars::Dim3 { x: 0, y: 0, z: 10 }
        },
        [-1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(f64::from)
    );
}

#[test]
fn nested_structs_and_arrays() {
    let stream = stream();
    let a = Nested {
        tag: Empty::default(),
        inner: [
            Inner::default(),
            Inner {
                id: -2,
                valid: true.into(),
            },
        ],
        row: RowF64_2 { values: [0.0, 3.0] },
        grid: [[0; 3], [7, 0, 4]],
        unnamed: UnnamedOfNested { letter: 5 },
        mode: Mode::Ahead,
    };
    let b = stream.upload(&[Nested::default(), a]).unwrap();
    assert_writes!(
        stream,
        structs::NestedKernel {
            arg1: Empty::default(),
            a,
            b: b.view()
        },
        [-2, 1, 3, 4, 5, 300, 7].map(f64::from)
    );
    let a = RowI32_2000 {
        values: std::array::from_fn(|index| index as i32),
    };
    assert_writes!(stream, structs::Large { a, b: -1 }, [1999.0, -1.0]);
}

#[test]
fn packed_structs() {
    let stream = stream();
    let a = Packed { c: 0, d: 2.0, s: 3 };
    let e = stream.upload(&[a, Packed { d: 8.0, ..a }]).unwrap();
    assert_writes!(
        stream,
        structs::PackedKernel {
            first: 1,
            a,
            b: PackedTo2 { c: 0, i: 4 },
            c: HoldsPacked {
                c: 0,
                packed: Packed { d: 5.0, ..a },
                i: 6
            },
            d: PackedVector::default().with_v([0.0, 0.0, 7.0, 0.0].into()),
            e: e.view()
        },
        [1, 2, 3, 4, 5, 6, 7, 8].map(f64::from)
    );
}

#[test]
fn over_aligned_structs() {
    let stream = stream();
    let e = stream
        .upload(&[Wide { value: 0 }, Wide { value: 5 }])
        .unwrap();
    assert_writes!(
        stream,
        structs::OverAligned {
            a: Wide { value: 1 },
            b: 2,
            c: Descriptor { words: [3; 16] },
            d: Spaced {
                d: 4,
                ..Spaced::default()
            },
            e: e.view()
        },
        [1, 2, 3, 4, 5].map(f64::from)
    );
}

#[test]
fn base_classes() {
    let a = Derived {
        weight: 1.0,
        kind: 2,
        extra: 3,
        own: 4,
        ..Derived::default()
    };
    let stream = stream();
    assert_writes!(stream, structs::DerivedKernel { a }, [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn bit_fields_and_unions() {
    let stream = stream();
    let a = Flags {
        before: 1,
        after: 6,
        ..Flags::default()
    };
    let mut written = zeros(&stream, 1);
    assert_writes!(
        stream,
        structs::Overlapping {
            a: a.with_low(-4)
                .with_wide(0xf_fffe)
                .with_on(1)
                .with_big(-1 << 39),
            b: Either::default().with_real(7.5),
            c: Tagged {
                tag: 8,
                ..Tagged::default()
            }
            .with_pair([0, 9]),
            written: written.view_mut()
        },
        [
            1.0,
            -4.0,
            1_048_574.0,
            1.0,
            -(2.0_f64.powi(39)),
            6.0,
            7.5,
            8.0,
            9.0
        ]
    );
    let f = stream.download(&written).unwrap()[0];
    assert_eq!(
        (f.before, f.low(), f.wide(), f.on(), f.big(), f.after),
        (1, -2, 3, 1, -4, 5)
    );
    let a = Awkward::default()
        .with_len(1 << 62)
        .with_is_set(1)
        .with_from_bits(7);
    assert_writes!(
        stream,
        structs::AwkwardKernel { a },
        [2.0_f64.powi(62), 0.0, 1.0, 7.0]
    );
}

#[test]
fn an_opaque_type_has_the_right_stride() {
    let stream = stream();
    let mut second = Shape { bytes: [0; 16] };
    second.bytes[8] = 3;
    let shapes = stream.upload(&[Shape { bytes: [0; 16] }, second]).unwrap();
    assert_writes!(
        stream,
        structs::Unmappable {
            shape: shapes.view(),
            hidden: View::null()
        },
        [16.0, 3.0, 1.0]
    );
}

#[test]
fn a_grid_constant_that_is_not_used_shifts_no_other_parameter() {
    let stream = stream();
    let [a, unused, b] = [1, 9, 2].map(|id| Inner {
        id,
        valid: Bool::TRUE,
    });
    assert_writes!(stream, structs::Skips { a, unused, b }, [1.0, 2.0]);
}
