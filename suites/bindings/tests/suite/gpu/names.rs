use super::{assert_writes, stream, try_launch, zeros};
use fatbin::View;
use suite_bindings::{a, b, names, targets};

#[test]
fn each_name_launches_its_own_kernel() {
    let stream = stream();
    assert_writes!(stream, names::MadeF32 { arg1: 0.0 }, [1]);
    assert_writes!(stream, names::MadeU8 { arg1: 0 }, [2]);
    assert_writes!(stream, names::FillF32_4 { value: 1.5 }, [6]);
    assert_writes!(stream, names::FillI16Neg3 { value: 2 }, [-6]);
    assert_writes!(
        stream,
        names::SumI32F64 {
            terms_1: 9,
            terms_2: 5.0
        },
        [4]
    );
    assert_writes!(stream, names::outer::r#type::Inside {}, [5]);
    assert_writes!(stream, names::ScaleF32 { arg1: 0.0 }, [6]);
    assert_writes!(stream, names::ScaleConstF64Ptr { arg1: View::null() }, [7]);
    assert_writes!(stream, names::FileLocal {}, [8]);
    assert_writes!(stream, names::my_kernel {}, [9]);
    assert_writes!(stream, names::myKernel {}, [10]);
    assert_writes!(stream, names::Result {}, [11]);
    assert_writes!(
        stream,
        names::BlurKernel {
            how: names::Blur { radius: 12 }
        },
        [12]
    );
    assert_writes!(
        stream,
        names::Self_ {
            r#type: 1,
            self_: 2,
            r#gen: 3,
            N: 4,
            n: 5,
            block_size: 6,
            unnamed: 7
        },
        [7_654_321]
    );
}

#[test]
fn files_of_one_name_share_a_buffer_but_not_a_kernel() {
    let stream = stream();
    let (mut particles, mode) = (zeros(&stream, 1), a::k::Mode::Back);
    let options = a::k::Options { steps: 2 };
    try_launch(
        &stream,
        a::k::Run {
            particles: particles.view_mut(),
            options,
            mode,
        },
    )
    .unwrap();
    let options = b::k::Options { scale: 0.5 };
    let extra = a::k::Particle {
        mass: 4.0,
        ..Default::default()
    };
    try_launch(
        &stream,
        b::k::Run {
            particles: particles.view_mut(),
            options,
            mode,
            extra,
        },
    )
    .unwrap();
    let particle = stream.download(&particles).unwrap()[0];
    assert_eq!((particle.x, particle.y), (-2.0, 3.5));
}

#[test]
fn a_kernel_or_a_body_that_the_chosen_image_lacks_is_an_error() {
    let stream = stream();
    let mut out = zeros(&stream, 1);
    for error in [
        try_launch(
            &stream,
            targets::OnlyNew {
                out: out.view_mut(),
            },
        )
        .unwrap_err(),
        try_launch(
            &stream,
            targets::BodyNew {
                out: out.view_mut(),
            },
        )
        .unwrap_err(),
    ] {
        println!("{error}");
        assert!(error.to_string().contains("sm_87"));
    }
    assert_writes!(stream, targets::OnlyOld { scale: 2.0 }, [4]);
}

#[test]
fn symbols_that_differ_between_images_are_found() {
    let stream = stream();
    targets::SECRET.set(&stream, &13).unwrap();
    assert_writes!(stream, targets::UnnamedNamespace {}, [13]);
}
