//! The Rust that goes with a library: its description for checked calls, and its declarations.

use super::text::{self, Text};
use fatbin_arch::{Image, PtxIsa};
use std::collections::{BTreeMap, BTreeSet};

/// Everything that one call of `Build::library` made.
pub(crate) struct Library<'a> {
    pub name: &'a str,
    pub images: BTreeSet<Image>,
    pub isa: Option<PtxIsa>,
    pub files: &'a [DeviceFile<'a>],
    /// The function through which the runtime attaches itself to the launch shim.
    pub attach: &'a str,
    pub declarations: &'a str,
}

/// A source with device code.
pub(crate) struct DeviceFile<'a> {
    pub name: &'a str,
    /// By target, so that a plain one comes before its special ones.
    pub images: Vec<Image>,
    /// The kernels that cannot run from all of them, each with the images that have its body.
    pub gaps: BTreeMap<&'a str, Vec<Image>>,
}

impl Library<'_> {
    pub fn rust(&self) -> String {
        let files = self.files.iter().map(|DeviceFile { name, images, gaps }| {
            let gaps = gaps
                .iter()
                .map(|(symbol, images)| format!("\n            ({symbol:?}, {})", list(images)));
            let (images, gaps) = (list(images), slice(gaps));
            format!(
                "\n        ::fatbin::abi::Source {{ name: {name:?}, images: {images}, gaps: {gaps} }}"
            )
        });
        let (attach, files) = (self.attach, slice(files));
        // The loader runs the functions in that section, so `verify` sees calls that are not checked too.
        let shim = format!(
            r#"unsafe extern "C" {{
        fn {attach}(_: ::fatbin::abi::Observer, _: *const ::std::ffi::c_void);
    }}
    extern "C" fn at_start() {{
        LIBRARY.attach();
    }}
    #[used]
    #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
    #[cfg_attr(not(windows), unsafe(link_section = ".init_array"))]
    static AT_START: extern "C" fn() = at_start;
    const SOURCES: &[::fatbin::abi::Source] = {files};
    // SAFETY: the function is that of this library's shim, which was made from these sources.
    unsafe {{ library.with_shim({attach}, SOURCES) }}"#
        );
        let out = description(self.name, &self.images, self.isa, &shim);
        finish(out, self.declarations)
    }
}

/// A library without images refuses every call.
pub(crate) fn placeholder(name: &str, declarations: &str) -> String {
    let mut out = description(name, &BTreeSet::new(), None, "library");
    out.placeholder();
    finish(out, declarations)
}

/// All that comes before the declarations. `value` ends the block that makes `LIBRARY`.
fn description(name: &str, images: &BTreeSet<Image>, isa: Option<PtxIsa>, value: &str) -> Text {
    let images = list(images);
    let isa = isa.map_or("None".to_owned(), |PtxIsa { major, minor }| {
        format!("Some(PtxIsa {{ major: {major}, minor: {minor} }})")
    });
    let mut out = Text::generated(name);
    out.verbatim(&format!(
        r#"
/// The library `{name}`, for `Stream::call`.
#[allow(dead_code, unused_imports, clippy::let_and_return)]
pub static LIBRARY: ::fatbin::Library = {{
    use ::fatbin::arch::*;
    unsafe extern "C" {{
        fn cudaGetLastError() -> ::std::ffi::c_int;
    }}
    const IMAGES: &[Image] = {images};
    // SAFETY: the function is that of the CUDA runtime which this library is linked with.
    let library = unsafe {{ ::fatbin::Library::new({name:?}, IMAGES, {isa}, cudaGetLastError) }};
    {value}
}};

#[allow(unused_imports)]
pub use declarations::*;

#[allow(dead_code, missing_docs, nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
mod declarations {{
"#
    ));
    out
}

fn finish(mut out: Text, declarations: &str) -> String {
    out.verbatim(declarations);
    out.line("}");
    out.finish()
}

fn slice(items: impl Iterator<Item = String>) -> String {
    format!("&[{}]", Vec::from_iter(items).join(", "))
}

fn list<'a>(images: impl IntoIterator<Item = &'a Image>) -> String {
    slice(images.into_iter().map(|Image { kind, arch }| {
        format!(
            "Image::{}(Arch::new(Capability::from_number({}), Suffix::{:?}))",
            text::kind(*kind),
            arch.capability().number(),
            arch.suffix()
        )
    }))
}
