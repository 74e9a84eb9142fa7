//! What the generated code looks like from Rust.

use fatbin::types::{DevicePtr, Float4};
use fatbin::{Kernel, View, ViewMut};
use std::any::TypeId;
use suite_bindings::*;

#[test]
fn the_generated_code_is_readable() {
    let whole = include_str!(concat!(env!("OUT_DIR"), "/kernels.rs"));
    let module = &whole[whole.find("pub mod readable").unwrap()..];
    let lines = module.lines().take_while(|&line| line != "}");
    // The environment can change the targets.
    let lines = lines.filter(|line| !line.contains("images: ["));
    crate::assert_snapshot(
        "readable.txt",
        &(lines.collect::<Vec<_>>().join("\n") + "\n}\n"),
    );
}

#[test]
fn a_type_from_a_shared_header_is_one_type() {
    assert_eq!(
        TypeId::of::<a::k::Particle>(),
        TypeId::of::<b::k::Particle>()
    );
    assert_eq!(TypeId::of::<a::k::Mode>(), TypeId::of::<scalars::Mode>());
    assert_ne!(TypeId::of::<a::k::Options>(), TypeId::of::<b::k::Options>());
}

#[test]
fn sizes_and_alignments_are_those_of_cpp() {
    fn layout<T>() -> (usize, usize) {
        (size_of::<T>(), align_of::<T>())
    }
    assert_eq!(layout::<a::k::Particle>(), (16, 16));
    assert_eq!(layout::<Float4>(), (16, 16));
    assert_eq!(layout::<structs::Empty>(), (1, 1));
    assert_eq!(layout::<structs::Packed>(), (11, 1));
    assert_eq!(layout::<structs::PackedTo2>(), (6, 2));
    assert_eq!(layout::<structs::Wide>(), (32, 32));
    assert_eq!(layout::<structs::Descriptor>(), (128, 128));
    assert_eq!(layout::<structs::Either>(), (4, 4));
    assert_eq!(layout::<structs::Shape>(), (16, 8));
    assert_eq!(layout::<pointers::SpanData>(), (16, 8));
}

#[test]
fn pointers_borrow_as_their_constness_says() {
    let arguments = pointers::Optional {
        out: ViewMut::<f64>::null(),
        bias: View::<f32>::null(),
        rows: View::<[i32; 3]>::null(),
        single: View::<i32>::null(),
        other: View::<pointers::Untouched>::null(),
    };
    assert!(arguments.bias.is_null());
    assert_eq!(
        pointers::NodeData::default().next,
        DevicePtr::<pointers::NodeData>::NULL
    );
}

#[test]
fn an_enum_can_hold_any_value() {
    use scalars::Mode;
    assert_eq!(
        [Mode::Back, Mode::Stay, Mode::Ahead],
        [-1, 0, 300].map(Mode)
    );
    assert_eq!(format!("{:?} {:?}", Mode(300), Mode(7)), "Ahead Mode(7)");
}

#[test]
fn bit_fields_and_unions_have_accessors() {
    let flags = structs::Flags::default()
        .with_wide(0xf_ffff)
        .with_low(-3)
        .with_big(-5);
    assert_eq!(
        (flags.low(), flags.wide(), flags.on(), flags.big()),
        (-3, 0xf_ffff, 0, -5)
    );
    let either = structs::Either::default().with_real(1.0);
    assert_eq!(
        (either.whole(), either.parts()),
        (0x3f80_0000, [0, 0, 0x80, 0x3f])
    );
}

#[test]
fn kernels_keep_their_cpp_names_for_messages() {
    assert_eq!(
        names::outer::r#type::Inside::info().name(),
        "outer::type::inside"
    );
    assert_eq!(names::FillF32_4::info().name(), "fill<float, 4>");
    assert_eq!(names::ScaleF32::info().name(), "scale(int*, float)");
    assert_eq!(from_rust::ops::Mangled::info().name(), "ops::mangled");
}

#[test]
fn a_kernel_lists_only_the_images_that_have_its_body() {
    fn images<K: Kernel>() -> Vec<String> {
        K::info().images().iter().map(ToString::to_string).collect()
    }
    assert_eq!(images::<targets::OnlyNew>(), ["sm_87"]);
    assert_eq!(images::<targets::BodyNew>(), ["sm_87"]);
    assert_eq!(images::<targets::OnlyOld>(), ["sm_75", "PTX compute_75"]);
    assert_eq!(targets::UnnamedNamespace::info().images(), targets::IMAGES);
    assert_eq!(names::None::info().images(), IMAGES);
}

#[test]
fn a_kernel_of_only_the_lower_target_has_names_and_types() {
    let arguments = targets::OnlyOld {
        out: ViewMut::<i32>::null(),
        scale: 1.0_f32,
    };
    let _: &fatbin::Variable<i16> = &targets::OLD_VARIABLE;
    assert!(arguments.out.is_null());
}

#[test]
fn the_crate_knows_its_toolkit() {
    let plan = fatbin_build::Build::new().archs("75").plan().unwrap();
    assert_eq!(TOOLKIT, plan.toolkit().version());
}

#[cfg(feature = "half")]
#[test]
fn with_the_feature_a_half_is_that_of_the_half_crate() {
    assert_eq!(fatbin::types::F16::from_f32(1.5).to_bits(), 0x3e00);
}
