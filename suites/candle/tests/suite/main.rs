//! Run from this folder with `cargo test`, and on a Hopper or later GPU with `--features gpu`.

#[cfg(feature = "gpu")]
mod gpu;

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
