//! The shim's C++: its fixed parts, then what is known of this library.

use super::doors::Door;
use crate::{bindings::library::DeviceFile, engine::Key};
use fatbin_arch::{Capability, Image, ImageKind, select};
use std::collections::BTreeSet;

const SHARED: [&str; 2] = [include_str!("protocol.h"), include_str!("kernels.h")];
const OWN: [&str; 2] = [include_str!("request.h"), include_str!("graphs.h")];

/// The standard streams, as libstdc++ names them.
#[rustfmt::skip]
const STREAMS: [&str; 8] = [
    "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog",
    "_ZSt4wcin", "_ZSt5wcout", "_ZSt5wcerr", "_ZSt5wclog",
];

/// From gcc 13 on, <iostream> leaves it to the library to construct the streams. The system's may
/// be older and leave it to the header.
const CONSTRUCT_STREAMS: &str = "#include <ios>
static std::ios_base::Init standard_streams __attribute__((init_priority(101)));
";

/// CUDA declares the first three for nvcc's own stubs only.
const PRELUDE: &str = r#"#include <atomic>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern "C" {
void __cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*, void*, void*, int*);
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
}
"#;

/// No GPU is expected to have a higher capability, and one that does is taken for this.
const LAST_GPU: u32 = 300;

pub(super) fn attach_symbol(owner: &str) -> String {
    format!("fatbin_{owner}_attach")
}

pub(super) fn register_symbol(owner: &str, file: usize) -> String {
    format!("fatbin_{owner}_register_{file}")
}

/// The name of the type that tells one door from all others in the program.
pub(super) fn target(owner: &str, door: usize) -> String {
    format!("door_{owner}_{door}_")
}

/// Whether this is a `Door::enter` itself, as either kind of compiler mangles it.
pub(super) fn is_entrance(symbol: &str) -> bool {
    symbol.starts_with("?enter@") || (symbol.starts_with("_ZN") && is_member_of_door(symbol))
}

fn is_member_of_door(symbol: &str) -> bool {
    let scopes = symbol.split_once('I').map_or("", |(scopes, _)| scopes);
    scopes.ends_with("4Door")
}

pub(super) fn shim(
    owner: &str,
    doors: &[Door<'_>],
    files: &[DeviceFile<'_>],
    imports: &BTreeSet<&str>,
) -> String {
    let mut text = PRELUDE.to_owned();
    if doors.iter().any(Door::is_of_driver) {
        text += "#define FATBIN_DRIVER_API\n#include <cuda.h>\n";
    }
    if STREAMS.iter().any(|stream| imports.contains(stream)) {
        text += CONSTRUCT_STREAMS;
    }
    for Door {
        symbol, function, ..
    } in doors.iter().filter(|door| door.is_per_thread())
    {
        text += &format!("extern \"C\" decltype({function}) {symbol};\n");
    }
    // Libraries share one table of kernels only if they agree on its form.
    let form = Key::new("shim")
        .parts(SHARED)
        .part(env!("CARGO_PKG_VERSION"));
    let shared = format!("fatbin_shim_{:.12}", form.finish().to_string());
    text += &format!("namespace {shared} {{\n{}", SHARED.concat());
    text += &format!("namespace of_{owner} {{\n{}", OWN.concat());

    for (index, door) in doors.iter().enumerate() {
        let (target, per_thread) = (target(owner, index), door.is_per_thread());
        let Door {
            role,
            function,
            symbol,
        } = door;
        text += &format!("FATBIN_DOOR({target}, {role:?}, {function}, {symbol}, {per_thread})\n");
    }
    for (index, file) in files.iter().enumerate() {
        text += &registration(owner, index, file);
    }
    text + &format!(
        "extern \"C\" void {}(Observer observer, const void* library) {{
    attachment.library = library;
    attachment.observer = observer;
}}
}}}}
",
        attach_symbol(owner)
    )
}

fn registration(owner: &str, index: usize, file: &DeviceFile<'_>) -> String {
    let numbers = file.images.iter().map(|it| it.arch.capability().number());
    let capabilities = String::from_iter(numbers.map(|number| format!("{number}, ")));
    let gaps = file.gaps.iter().map(|(symbol, with_body)| {
        let has = |image| if with_body.contains(image) { '1' } else { '0' };
        let bodies = String::from_iter(file.images.iter().map(has));
        // A symbol of PTX has only letters, digits, `_`, `$` and `%`.
        format!("{{\"{symbol}\", \"{bodies}\"}},\n")
    });
    format!(
        "static const int capabilities{index}[] = {{{capabilities}0}};
static const Choice choices{index}[] = {{{choices}}};
static const Gap gaps{index}[] = {{{gaps}{{}}}};
static const File file{index} = {{&attachment, {index}, capabilities{index}, choices{index}, gaps{index}, {count}}};
extern \"C\" void {name}(void** module, const char* host, char* device, const char* symbol, int limit,
        void* thread, void* block, void* block_size, void* grid_size, int* warp) {{
    add_kernel(file{index}, host, symbol);
    __cudaRegisterFunction(module, host, device, symbol, limit, thread, block, block_size, grid_size, warp);
}}
",
        choices = choices(&file.images),
        gaps = String::from_iter(gaps),
        count = file.gaps.len(),
        name = register_symbol(owner, index),
    )
}

/// The answers of [`select`] for every GPU, so that the C++ need not know its rule.
fn choices(images: &[Image]) -> String {
    let picks = |gpu| {
        [false, true].map(|only_ptx| {
            let allowed = |image: &Image| !only_ptx || image.kind == ImageKind::Ptx;
            let allowed = images.iter().copied().filter(allowed);
            let picked = select(allowed, Capability::from_number(gpu));
            let index = images.iter().position(|&image| Some(image) == picked);
            index.map_or(-1, |index| index as isize)
        })
    };
    let mut rows = Vec::from_iter((0..=LAST_GPU).map(|gpu| (gpu, picks(gpu))));
    rows.dedup_by_key(|row| row.1);
    let row = |(from, [freely, forced]): &(u32, [isize; 2])| {
        format!("{{{from}, {{{freely}, {forced}}}}}, ")
    };
    rows.iter().rev().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_tells_a_special_target_from_its_fallback() {
        let [plain, special] = ["90", "90a"].map(|arch| arch.parse().unwrap());
        assert_eq!(
            choices(&[Image::ptx(plain), Image::sass(special)]),
            "{91, {0, 0}}, {90, {1, 0}}, {0, {-1, -1}}, "
        );
    }
}
