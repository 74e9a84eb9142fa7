use crate::{
    Result, cargo,
    config::{Environment, Family, FileOptions, Patterns, Settings, Swept},
    outcome::{Outcome, Progress},
    pipeline::{self, Goal, Order},
    plan::Plan,
};
use std::path::Path;

/// What to compile, and how. Relative paths start at the package's `Cargo.toml`.
///
/// Setters never fail: a wrong value is reported by the call that plans or compiles.
#[derive(Clone, Debug)]
pub struct Build {
    settings: Settings,
}

impl Default for Build {
    fn default() -> Self {
        Self::new()
    }
}

impl Build {
    /// A build with no sources yet.
    pub fn new() -> Self {
        Self {
            settings: Settings::new(),
        }
    }

    /// Adds every `.cu` file in a folder and those below it; for [`Build::library`], C and C++
    /// files too. `cuda/a/k.cu` becomes the module `a::k`.
    pub fn dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.folders.push(folder.as_ref().to_owned());
        self
    }

    /// Adds one source file.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.file_with(path, |options| options)
    }

    /// Adds several source files.
    pub fn files(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) -> &mut Self {
        paths.into_iter().fold(self, Self::file)
    }

    /// Adds a file with settings of its own, or gives them to one that [`Build::dir`] finds.
    ///
    /// ```no_run
    /// fatbin_build::Build::new()
    ///     .dir("cuda")
    ///     .file_with("cuda/wgmma.cu", |file| file.only_archs("90a").flag("--use_fast_math"))
    ///     .compile("kernels");
    /// ```
    pub fn file_with(
        &mut self,
        path: impl AsRef<Path>,
        configure: impl FnOnce(&mut FileOptions) -> &mut FileOptions,
    ) -> &mut Self {
        let mut options = FileOptions::default();
        configure(&mut options);
        self.settings
            .files
            .push((path.as_ref().to_owned(), options));
        self
    }

    /// Adds a file of PTX, such as rustc writes for kernels in Rust.
    pub fn ptx(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.ptx_files.push(path.as_ref().to_owned());
        self
    }

    /// Leaves out what [`Build::dir`] finds under these globs. A pattern is tried on the names
    /// of files and folders, and on their paths from the added folder and from the package.
    pub fn exclude(&mut self, patterns: impl Patterns) -> &mut Self {
        self.settings.excluded.extend(patterns.into_patterns());
        self
    }

    /// Compiles and binds one instance of a template kernel in `file`, such as `scale<float>`.
    pub fn instantiate(&mut self, file: impl AsRef<Path>, kernel: &str) -> &mut Self {
        self.file_with(file, |options| {
            options.instances.push(kernel.to_owned());
            options
        })
    }

    /// Makes kernels of `file` that differ only in their types one generic struct, called `name`.
    ///
    /// The name of a template stands for all its instances, explicit specialisations included.
    ///
    /// ```no_run
    /// fatbin_build::Build::new()
    ///     .family("cuda/ops.cu", "add", ["add_f32", "add_f16"]) // `ops::Add<'a, T>`
    ///     .compile("kernels");
    /// ```
    pub fn family(
        &mut self,
        file: impl AsRef<Path>,
        name: &str,
        kernels: impl IntoIterator<Item: AsRef<str>>,
    ) -> &mut Self {
        let (name, kernels) = (name.to_owned(), owned(kernels));
        self.file_with(file, |options| {
            options.families.push(Family { name, kernels });
            options
        })
    }

    /// Compiles `file` once for each of a macro's `values`. Each of its kernels is then one generic
    /// struct with that macro as a `const` parameter, for one contract and for `fatbin::Tuner`.
    ///
    /// With several macros, each combination is compiled: at most 256.
    ///
    /// ```no_run
    /// fatbin_build::Build::new()
    ///     .variants("cuda/gemm.cu", "TILE", [16, 32, 64])
    ///     .variants("cuda/gemm.cu", "STAGES", 1..=2) // `gemm::Gemm<'a, TILE, STAGES>`
    ///     .compile("kernels");
    /// ```
    pub fn variants(
        &mut self,
        file: impl AsRef<Path>,
        name: &str,
        values: impl IntoIterator<Item = i32>,
    ) -> &mut Self {
        self.file_with(file, |options| {
            options.swept.push(Swept::new(name, values));
            options
        })
    }

    /// Binds `constexpr` variables, enum values and macros as `const`s in the module of `file`.
    /// Each name means what it does at the end of that file, and must be a number or a `bool`.
    ///
    /// ```no_run
    /// fatbin_build::Build::new()
    ///     .constants("cuda/gemm.cu", ["TILE", "tuning::warps"]) // `gemm::TILE`, `gemm::TUNING_WARPS`
    ///     .compile("kernels");
    /// ```
    pub fn constants(
        &mut self,
        file: impl AsRef<Path>,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> &mut Self {
        self.file_with(file, |options| {
            options.constants.extend(owned(names));
            options
        })
    }

    /// Lets a kernel launch where it takes arguments and does nothing with them, which is
    /// otherwise an error.
    ///
    /// `kernel` is its name in C++ with its namespaces, such as `ops::idle`, or its symbol. The name
    /// of a template covers all its instances. A name that no kernel has is an error.
    pub fn allow_empty(&mut self, kernel: &str) -> &mut Self {
        self.settings.allowed_empty.push(kernel.to_owned());
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.options.include(folder);
        self
    }

    /// Adds the header folders of the direct dependency whose `Cargo.toml` has this `links` key.
    pub fn include_from(&mut self, links: &str) -> &mut Self {
        self.settings.dependencies.push(links.to_owned());
        self
    }

    /// Defines a macro. The value arrives as written, commas and quotes included; `None` is `1`.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.settings.options.define(name, value);
        self
    }

    /// Adds one argument for nvcc. One that cannot take effect, or that would change what nvcc
    /// writes, is an error that says what to use.
    pub fn flag(&mut self, flag: impl Into<String>) -> &mut Self {
        self.settings.options.flag(flag);
        self
    }

    /// Makes it an error if a kernel spills registers to local memory, for any target.
    /// [`FileOptions::deny_spills`] sets it for one file. Code that is compiled with `-G` is exempt.
    pub fn deny_spills(&mut self, denied: bool) -> &mut Self {
        self.settings.options.deny_spills(denied);
        self
    }

    /// Sets the targets, such as `"80,90a"`, for when no environment variable does.
    pub fn archs(&mut self, targets: impl ToString) -> &mut Self {
        self.settings.archs = Some(targets.to_string());
        self
    }

    /// States the lowest capability that the sources compile for, such as `80`.
    pub fn min_arch(&mut self, capability: impl ToString) -> &mut Self {
        self.settings.min_arch = Some(capability.to_string());
        self
    }

    /// States that the sources need each GPU's own instructions, such as `wgmma`. Every target from
    /// 9.0 on is then built as its `a` form, such as `90a`, however it was chosen, and gets no PTX
    /// for later GPUs.
    pub fn arch_specific(&mut self, enabled: bool) -> &mut Self {
        self.settings.arch_specific = enabled;
        self
    }

    /// Accepts only toolkits whose version fits, such as `">=12.4"`.
    pub fn require_toolkit(&mut self, requirement: &str) -> &mut Self {
        self.settings.toolkit_requirement = Some(requirement.to_owned());
        self
    }

    /// Compiles the files separately and links their device code, so that they can call each
    /// other's device functions and launch kernels from the GPU.
    pub fn rdc(&mut self, enabled: bool) -> &mut Self {
        self.settings.rdc = enabled;
        self
    }

    /// For [`Build::library`]: generates Rust declarations from a header, and checks the sources
    /// against it. Needs the `bindgen` feature.
    pub fn header(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.headers.push(path.as_ref().to_owned());
        self
    }

    /// For [`Build::library`]: links a library of the toolkit or the system, such as `cublas` or
    /// `gomp`, or one in a folder that `flag("-L..")` adds. `cuda` is the driver, and
    /// `cudart` links the shared CUDA runtime in place of the static one.
    pub fn link(&mut self, library: &str) -> &mut Self {
        self.settings.libraries.push(library.to_owned());
        self
    }

    /// Reads settings from `environment` in place of this process's variables.
    pub fn environment(&mut self, environment: Environment) -> &mut Self {
        self.settings.environment = environment;
        self
    }

    /// Finds the toolkit and chooses the images, without compiling anything. Where the crate's
    /// prebuilt images would be used, this is the plan that they were built by.
    pub fn plan(&self) -> Result<Plan> {
        cargo::or_watch(&self.settings, cargo::plan(&self.settings))
    }

    /// Compiles the kernels and generates their bindings, for `fatbin::include_kernels!(name)`.
    /// On failure it prints the error and ends the build script.
    pub fn compile(&self, name: &str) {
        cargo::or_exit(cargo::build(&self.settings, name, Goal::Kernels));
    }

    /// [`Build::compile`], returning the error. If the script goes on without a toolkit, it runs
    /// again once there is one.
    pub fn try_compile(&self, name: &str) -> Result<Outcome> {
        let built = cargo::build(&self.settings, name, Goal::Kernels);
        cargo::or_watch(&self.settings, built)
    }

    /// Compiles host launchers and their kernels into a static library, and links it.
    /// On failure it prints the error and ends the build script.
    pub fn library(&self, name: &str) {
        cargo::or_exit(cargo::build(&self.settings, name, Goal::Library));
    }

    /// [`Build::library`], returning the error.
    pub fn try_library(&self, name: &str) -> Result<Outcome> {
        let built = cargo::build(&self.settings, name, Goal::Library);
        cargo::or_watch(&self.settings, built)
    }

    /// Writes a fatbinary for each file into `folder`. It needs no cargo, and prints nothing.
    pub fn fatbinaries(
        &self,
        folder: impl AsRef<Path>,
        mut progress: impl FnMut(Progress<'_>),
    ) -> Result<Outcome> {
        let order = Order {
            goal: Goal::Fatbinaries,
            name: "",
            out: folder.as_ref(),
        };
        Ok(pipeline::run(&self.settings, order, &mut progress)?.outcome)
    }
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|it| it.as_ref().to_owned()).collect()
}
