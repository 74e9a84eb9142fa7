//! Every option of nvcc, and what becomes of it.

/// What a flag is for, as far as that matters to fatbin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Every run of nvcc on the user's code gets it, and nothing else depends on it.
    Plain,
    /// The table lacks it. It is passed on like a plain one, for nvcc to judge.
    Unknown,
    Refused(Refusal),
    /// The scheduler decides in its place.
    Threads,
    Language,
    Library,
    LibraryFolder,
    Runtime,
    ResourceUsage,
    HostCompiler,
    AnyHostCompiler,
    /// It says where the tools are or how they run, so our own C++ needs it too.
    Installation,
    HostOptions,
    ForwardsUnknown,
    HostOptimisation,
    HostDebug,
    DeviceDebug,
    FrontEndOptions,
    AssemblerOptions,
    DeviceLinkerOptions,
    /// It says how the images are packed into a fatbinary.
    Packing,
    /// It acts on the machine code or on what is printed, and never on a type.
    Tuning,
    Seed,
    Define,
    Undefine,
    HeaderFolder,
    ForcedHeader,
    Standard,
}

/// Why a flag is not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Targets,
    Relocatable,
    Phase,
    Place,
    Dependencies,
    Intermediates,
    Times,
    NoCode,
    SomeKernels,
    DeviceLto,
    HostLto,
    Linker,
    Archiver,
    Profile,
    OptionsFile,
    Format,
    Input,
    Language,
}

use Purpose::*;

/// An option is `long/short`, or one name that is both. It ends in `=` if it takes a value.
#[rustfmt::skip]
const TABLE: &[(Purpose, &str)] = &[
    (Plain,
        "no-exceptions/noeh no-host-device-initializer-list/nohdinitlist \
         no-host-device-move-forward/nohdmoveforward expt-relaxed-constexpr extended-lambda \
         expt-extended-lambda machine/m= m64 no-align-double ftemplate-backtrace-limit= \
         ftemplate-depth= fmax-errors= static-global-template-stub= \
         device-entity-has-hidden-visibility= default-stream= use_fast_math ftz= prec-div= \
         prec-sqrt= fmad= restrict keep-device-functions utf-8 simt-only cudadevrt= \
         disable-warnings/w Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wconversion \
         Wext-lambda-captures-this Wno-deprecated-declarations Wno-deprecated-gpu-targets \
         display-error-number/err-no no-display-error-number/no-err-no diag-suppress= diag-warn= \
         brief-diagnostics/brief-diag= safety-compatibility/safety-compat cudafe-options/Xcudafe="),
    (Tuning,
        "maxrregcount= dopt= Ofast-compile/Ofc= split-compile= \
         extra-device-vectorization jump-table-density/jtd= device-stack-protector= sanitize= \
         fdevice-sanitize= apply-controls= extensible-whole-program/ewp source-in-ptx/src-in-ptx \
         skip-ptx-semantics-check verbose/v verbose2/v2 optimization-info/opt-info= Werror= \
         diag-error="),
    (FrontEndOptions, "cicc-options/Xcicc="),
    (AssemblerOptions, "ptxas-options/Xptxas="),
    (DeviceLinkerOptions, "nvlink-options/Xnvlink="),
    (Packing, "no-compress compress-mode= fatbin-options/Xfatbin="),
    (DeviceDebug, "device-debug/G generate-line-info/lineinfo"),
    (Seed, "frandom-seed="),
    (Define, "define-macro/D="),
    (Undefine, "undefine-macro/U="),
    // The last two are the host compiler's.
    (HeaderFolder, "include-path/I= system-include/isystem= iquote= idirafter="),
    (ForcedHeader, "pre-include/include="),
    (Standard, "std="),
    (HostCompiler, "compiler-bindir/ccbin="),
    (AnyHostCompiler, "allow-unsupported-compiler"),
    (Installation,
        "target-directory/target-dir= libdevice-directory/ldir= use-local-env force-cl-env-setup \
         qpp-config= stdlib= input-drive-prefix/idp= dependency-drive-prefix/ddp= drive-prefix/dp="),
    (HostOptions, "compiler-options/Xcompiler="),
    (ForwardsUnknown, "forward-unknown-to-host-compiler forward-unknown-opts"),
    (HostOptimisation, "optimize/O="),
    (HostDebug, "debug/g profile/pg"),

    (Threads, "threads/t= jobserver"),
    (Language, "x="),
    (Library, "library/l="),
    (LibraryFolder, "library-path/L="),
    (Runtime, "cudart="),
    (ResourceUsage, "resource-usage/res-usage"),

    (Refused(Refusal::Targets), "gpu-architecture/arch= gpu-code/code= generate-code/gencode="),
    (Refused(Refusal::Relocatable),
        "relocatable-device-code/rdc= device-c/dc device-w/dw device-link/dlink \
         no-device-link/nodlink relocatable-ptx/reloc-ptx"),
    (Refused(Refusal::Phase),
        "cuda cubin fatbin ptx optix-ir preprocess/E compile/c link lib run run-args="),
    (Refused(Refusal::Place), "output-file/o= output-directory/odir= objdir-as-tempdir/objtemp"),
    (Refused(Refusal::Dependencies),
        "generate-dependencies/M generate-nonsystem-dependencies/MM \
         generate-dependencies-with-compile/MD generate-nonsystem-dependencies-with-compile/MMD \
         dependency-output/MF= generate-dependency-targets/MP dependency-target-name/MT="),
    (Refused(Refusal::Intermediates), "keep keep-dir= save-temps"),
    (Refused(Refusal::Times), "time= fdevice-time-trace= fdevice-time-trace-granularity="),
    (Refused(Refusal::NoCode),
        "dryrun clean-targets/clean fdevice-syntax-only compile-as-tools-patch/astoolspatch \
         help/h version/V list-gpu-code/code-ls list-gpu-arch/arch-ls"),
    (Refused(Refusal::SomeKernels), "entries/e="),
    (Refused(Refusal::DeviceLto), "dlink-time-opt/dlto lto ltoir gen-opt-lto split-compile-extended="),
    (Refused(Refusal::Linker),
        "linker-options/Xlinker= forward-unknown-to-host-linker shared host-linker-script/hls= \
         augment-host-linker-script/aug-hls relocatable-link/r host-relocatable-link/r prune \
         nvprune-options/Xnvprune="),
    (Refused(Refusal::Archiver), "archiver-binary/arbin= archive-options/Xarchive="),
    (Refused(Refusal::Profile), "dont-use-profile/noprof"),
    (Refused(Refusal::OptionsFile), "options-file/optf="),
    (Refused(Refusal::Format),
        "concat enable-tile tile-only tile-preview= tilebc tilecubin tilefatbin \
         tileiras-options/Xtileiras="),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub long: &'static str,
    pub short: &'static str,
    pub takes_a_value: bool,
    pub purpose: Purpose,
}

/// Taken apart once, since flags are looked up for every unit by unoptimised code.
pub(super) static ENTRIES: std::sync::LazyLock<Vec<Entry>> = std::sync::LazyLock::new(|| {
    let mut entries = Vec::new();
    for &(purpose, options) in TABLE {
        for option in options.split(' ') {
            let names = option.trim_end_matches('=');
            let (long, short) = names.split_once('/').unwrap_or((names, names));
            entries.push(Entry {
                long,
                short,
                takes_a_value: names != option,
                purpose,
            });
        }
    }
    entries
});

impl Refusal {
    /// What completes "the flag ...", and the next step.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Targets => (
                "would replace the planned images",
                "choose targets with FATBIN_ARCHS or `Build::archs`",
            ),
            Self::Relocatable => (
                "decides how device code is linked, which the whole build must agree on",
                "use `Build::rdc`, which also does the device link",
            ),
            Self::Phase => (
                "would make nvcc write another kind of output than was planned",
                "remove it: `compile` makes cubins and PTX, and `library` makes objects",
            ),
            Self::Place => (
                "would move nvcc's output away from where it was planned",
                "remove it: the `Outcome` of `try_compile` or `try_library` lists the files",
            ),
            Self::Dependencies => (
                "asks for a dependency file, which nothing would read",
                "remove it: cargo is told of every header already",
            ),
            Self::Intermediates => (
                "would keep files in a folder that the build deletes",
                "remove it: `cuobjdump -ptx` and `cuobjdump -sass` show the code in the program",
            ),
            Self::Times => (
                "asks for times, which a cached step does not have",
                "set FATBIN_LOG=1 for the time of each step, or run nvcc itself on that file",
            ),
            Self::NoCode => (
                "would leave nvcc without usable code to write",
                "remove it: `Build::plan` gives the toolkit and the targets without compiling",
            ),
            Self::SomeKernels => (
                "would leave kernels out of the machine code that its PTX still has",
                "leave them out of the source with `#if` and `Build::define`",
            ),
            Self::DeviceLto => (
                "is for link-time optimisation, whose intermediate code cannot be checked or bound",
                "remove it: `Build::rdc(true)` links files, and functions in headers are inlined",
            ),
            Self::HostLto => (
                "leaves the host's code to the linker, so its launches could not be checked",
                "remove it; device code is not affected",
            ),
            Self::Linker => (
                "is for the host's linker, which rustc runs and nvcc does not",
                "name libraries with `Build::link`; for any other argument, print \
                 `cargo::rustc-link-arg=` and the argument",
            ),
            Self::Archiver => (
                "is for an archive that nvcc does not make here",
                "remove it: the variable AR names the archiver",
            ),
            Self::Profile => (
                "hides from nvcc where its headers and tools are",
                "remove it, and choose a toolkit with the variable NVCC",
            ),
            Self::OptionsFile => (
                "hides flags from these checks",
                "pass its flags one by one, so that a change is noticed",
            ),
            Self::Format => (
                "asks for images of a kind that fatbin cannot read",
                "remove it",
            ),
            Self::Input => (
                "is no option, so nvcc would take it for another file to compile",
                "add sources with `Build::file` and libraries with `Build::link`; a value follows \
                 its flag directly",
            ),
            Self::Language => (
                "would not be honoured: a file's ending gives its language",
                "rename the file; only `-x cu`, given to `flag`, overrides the ending",
            ),
        }
    }
}
