//! Why no bindings could be generated for a source.

use crate::{Error, error};
use fatbin_arch::{Arch, code::Unreadable};

/// What the compiler wrote is not a cubin or PTX.
pub(super) fn unreadable(source: &str, arch: Arch, cause: Unreadable) -> Error {
    error!(
        Bindings,
        "{source} compiled for target {arch}, but {cause}.\n\
         Check for flags that change what nvcc writes, such as -dlto or -optix-ir, in build.rs and \
         in NVCC_APPEND_FLAGS."
    )
}

/// `subject`, such as `parameter 2`, is not the same on two targets.
pub(super) fn differs(
    source: &str,
    kernel: &str,
    subject: &str,
    sides: [(Arch, String); 2],
) -> Error {
    let [a, b] = sides.map(|(arch, found)| format!("  for target {arch}, {subject} is {found}"));
    error!(
        Bindings,
        "kernel `{kernel}` in {source} takes different parameters on different targets.\n{a}\n{b}\n\
         One Rust struct must fit every image, so its parameters cannot depend on __CUDA_ARCH__.\n\
         Move the `#if` into the kernel's body, or give each variant its own name."
    )
}

/// The description of a kernel or a variable does not fit its image.
pub(super) fn unusable(source: &str, arch: Arch, problem: String) -> Error {
    error!(
        Bindings,
        "{source} compiled for target {arch}, but its compile with -G, which gives the types, is of \
         no use: {problem}.\n\
         Look for a flag that changes debug information, or try another toolkit."
    )
}

/// nvcc's code uses another layout for a type than its `sizeof` and `offsetof` give.
pub(super) fn miscompiled(source: &str, name: &str) -> Error {
    error!(
        Bindings,
        "nvcc contradicts itself about `{name}` in {source}: the code for the GPU lays it out \
         otherwise than `sizeof` and `offsetof` say.\n\
         That happens to some classes with bases, mostly packed ones. Make the base a member."
    )
}

/// A cubin's parameter table contradicts the PTX that it was made from.
pub(super) fn misplaced(source: &str, kernel: &str, arch: Arch) -> Error {
    error!(
        Bindings,
        "the machine code of kernel `{kernel}` in {source}, for target {arch}, does not place its \
         parameters where its PTX says.\n\
         A launch could pass wrong values. Try another toolkit, and please report this with the \
         output of `nvcc --version`."
    )
}

pub(super) fn module_clash([first, second]: [&str; 2], module: &str) -> Error {
    error!(
        Bindings,
        "{first} and {second} would both be the Rust module `{module}`.\n\
         Rename one, move it to a subfolder, or compile it with a `Build` of its own."
    )
}
