//! The constants that a build script names.

use crate::project::Project;
use fatbin_build::Build;
use suite_bindings::generics::*;

#[test]
fn constants_have_the_types_and_values_of_cpp() {
    let integers: (i32, i32, i32, usize, u64, u32) =
        (WARP, THREADS, LANES, TUNING_STAGES, SEED, WIDE_I16_BYTES);
    assert_eq!(integers, (32, 64, 32, 3, u64::MAX, 2));
    let floats: (f32, f64, f32) = (HALF, PI, FLOOR);
    assert_eq!(floats, (0.5, std::f64::consts::PI, f32::NEG_INFINITY));
    let others: (bool, std::ffi::c_char, i16, i64) =
        (TUNING_IS_FAST, LETTER, SIDE_LEFT, UNNAMED.into());
    assert_eq!(others, (true, 120, -2, 7));
    assert_eq!(fatbin::size!(THREADS * TUNING_STAGES).ok(), Some(192));
}

fn build(project: &Project, targets: &str, value: &str, name: &str) -> Result<String, String> {
    let mut build = Build::new();
    let environment = project.environment(targets);
    build.environment(environment).define("UNUSED", value);
    let built = project.build_with(build.constants("cuda/k.cu", [name]))?;
    Ok(built.rust)
}

#[test]
fn a_macro_that_no_code_uses_is_never_stale() {
    let project = Project::new(&[("k.cu", "__global__ void k() {}")]);
    for (value, expected) in [("1", "UNUSED: i32 = 1;"), ("2u", "UNUSED: u32 = 2;")] {
        let rust = build(&project, "75", value, "UNUSED").unwrap();
        assert!(rust.contains(expected), "{rust}");
    }
}

#[test]
fn what_is_not_one_number_for_all_targets_is_an_error() {
    let project = Project::new(&[("k.cu", "__global__ void k() {}")]);
    let differs = "differs between targets.\n  for target 75, it is 750: i32\n  for target 80, it is 800: i32";
    for (targets, value, name, expected) in [
        ("75,80", "__CUDA_ARCH__", "UNUSED", &[differs][..]),
        (
            "75",
            "1",
            "ABSENT",
            &["\"ABSENT\" is undefined", "`Build::constants`"],
        ),
        ("75", "\"text\"", "UNUSED", &["UNUSED is not an integer"]),
        ("75", "1", "1; int x", &["is not a name"]),
        ("75", "1", "UNUSED + 1", &["is not a name"]),
        ("75", "1", "", &["is not a name"]),
    ] {
        let refusal = build(&project, targets, value, name).unwrap_err();
        assert!(expected.iter().all(|it| refusal.contains(it)), "{refusal}");
    }
    let mut library = Build::new();
    library.environment(project.environment("75"));
    let refusal = library
        .constants("cuda/k.cu", ["N"])
        .try_library("k")
        .unwrap_err();
    assert!(refusal.to_string().contains("cannot bind"), "{refusal}");
}
