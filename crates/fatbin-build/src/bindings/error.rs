use fatbin_arch::Arch;
use fatbin_arch::code::Unreadable;
use std::fmt;

/// Why no bindings could be generated.
#[derive(Debug)]
pub(crate) enum BindError {
    /// What the compiler wrote is not a cubin or PTX.
    Unreadable {
        source: String,
        arch: Arch,
        cause: Unreadable,
    },
    /// A kernel takes different parameters on two targets.
    Layout {
        source: String,
        kernel: String,
        /// What differs, such as `parameter 2`.
        subject: String,
        sides: Box<[(Arch, String); 2]>,
    },
    /// The description of a kernel or a variable does not fit its image.
    Description {
        source: String,
        arch: Arch,
        problem: String,
    },
    /// nvcc's code uses another layout for a type than its `sizeof` and `offsetof` give.
    Miscompiled {
        source: String,
        name: String,
        bytes: u64,
        stride: u64,
    },
    /// A cubin's parameter table contradicts the PTX that it was made from.
    Table {
        source: String,
        kernel: String,
        arch: Arch,
    },
    /// Two files would be one Rust module.
    ModuleClash {
        module: String,
        sources: [String; 2],
    },
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable {
                source,
                arch,
                cause,
            } => write!(
                f,
                "{source} compiled for target {arch}, but {cause}.\n\
                 Check for flags that change what nvcc writes, such as -dlto or -optix-ir, in \
                 build.rs and in NVCC_APPEND_FLAGS."
            ),
            Self::Layout {
                source,
                kernel,
                subject,
                sides,
            } => {
                writeln!(
                    f,
                    "kernel `{kernel}` in {source} takes different parameters on different targets."
                )?;
                for (arch, found) in sides.iter() {
                    writeln!(f, "  for target {arch}, {subject} is {found}")?;
                }
                write!(
                    f,
                    "One Rust struct must fit every image, so its parameters cannot depend on \
                     __CUDA_ARCH__.\n\
                     Move the `#if` into the kernel's body, or give each variant its own name."
                )
            }
            Self::Description {
                source,
                arch,
                problem,
            } => write!(
                f,
                "{source} compiled for target {arch}, but its compile with -G, which gives the \
                 types, is of no use: {problem}.\n\
                 Look for a flag that changes debug information, or try another toolkit."
            ),
            Self::Miscompiled {
                source,
                name,
                bytes,
                stride,
            } => write!(
                f,
                "nvcc contradicts itself about `{name}` in {source}: its size is {bytes} bytes, and \
                 the code for the GPU takes it to be {stride}.\n\
                 That happens where packing meets inheritance. Make the base class a member, or \
                 remove the packing."
            ),
            Self::Table {
                source,
                kernel,
                arch,
            } => write!(
                f,
                "the machine code of kernel `{kernel}` in {source}, for target {arch}, does not \
                 place its parameters where its PTX says.\n\
                 A launch could pass wrong values. Try another toolkit, and please report this \
                 with the output of `nvcc --version`."
            ),
            Self::ModuleClash {
                module,
                sources: [first, second],
            } => write!(
                f,
                "{first} and {second} would both be the Rust module `{module}`.\n\
                 Rename one, move it to a subfolder, or compile it with a `Build` of its own."
            ),
        }
    }
}

impl std::error::Error for BindError {}
