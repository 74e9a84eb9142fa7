use std::ffi::CString;
use std::fmt::Display;

/// Runs `work` within an NVTX range, which Nsight Systems shows and Nsight Compute can select.
///
/// Unless a profiler listens, `name` is not formatted, and this costs one test of a flag.
///
/// ```
/// # let (layer, run_layer) = (3, || 7);
/// let result = fatbin::range(format_args!("layer {layer}"), run_layer);
/// # assert_eq!(result, 7);
/// ```
#[inline]
pub fn range<T>(name: impl Display, work: impl FnOnce() -> T) -> T {
    let _range = fatbin_sys::nvtx::listener().map(|listener| listener.push(&text_of(&name)));
    work()
}

#[cold]
fn text_of(name: &dyn Display) -> CString {
    CString::new(name.to_string().replace('\0', "\\0")).unwrap_or_default()
}
