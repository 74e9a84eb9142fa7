//! Run from this folder with `cargo test`, and on a Hopper or later GPU with `--features gpu`.

#[cfg(feature = "gpu")]
mod gpu;
#[cfg(feature = "gpu")]
mod spread;

const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.rs"));

#[test]
fn every_kernel_is_bound() {
    assert_eq!(GENERATED.matches("__module!").count(), 11);
    assert_eq!(suite_candle::KERNELS.len(), 755, "the count for sm_90");
}

#[test]
fn every_parameter_has_its_name_and_type() {
    let is_untyped = |line: &&str| line.contains(" bytes */") || line.contains("types::Word");
    assert_eq!(GENERATED.lines().find(is_untyped), None);
}

#[test]
fn a_family_selects_its_kernel_by_type() {
    use fatbin::{Kernel, types::Bf16};
    use suite_candle::unary::{Instance, Uexp, Upowf};
    fn names<T: Instance>() -> [&'static str; 2] {
        [Uexp::<T>::info().name(), Upowf::<T>::info().name()]
    }
    assert_eq!(names::<Bf16>(), ["uexp_bf16", "upowf_bf16"]);
    assert_eq!(names::<f64>(), ["uexp_f64", "upowf_f64"]);
}
