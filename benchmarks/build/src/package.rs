//! One contender's package, built by the real cargo.

use crate::{
    Result,
    toolkit::{CountingToolkit, Runs},
};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Nvcc,
    FatbinImages,
    Fatbin,
    Cc,
    BindgenCuda,
    Cudaforge,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::FatbinImages => "fatbin-images",
            Self::Fatbin => "fatbin",
            Self::Cc => "cc",
            Self::BindgenCuda => "bindgen_cuda",
            Self::Cudaforge => "cudaforge",
        }
    }

    pub fn makes(self) -> &'static str {
        match self {
            Self::Nvcc | Self::FatbinImages => "machine code for each target, and PTX",
            Self::Fatbin => "the same, and typed bindings",
            Self::Cc => "the same images in relocatable objects, not loadable by the driver",
            Self::BindgenCuda | Self::Cudaforge => "less: PTX for one target, no machine code",
        }
    }

    pub fn takes_several_targets(self) -> bool {
        !matches!(self, Self::BindgenCuda | Self::Cudaforge)
    }

    fn dependency(self) -> String {
        match self {
            Self::Nvcc => String::new(),
            Self::Fatbin | Self::FatbinImages => {
                format!(
                    "fatbin-build.path = {:?}",
                    benchmark_folder().join("../../crates/fatbin-build")
                )
            }
            Self::Cc => "cc = { version = \"1.2\", features = [\"parallel\"] }".to_owned(),
            Self::BindgenCuda => "bindgen_cuda = \"=0.1.6\"".to_owned(),
            Self::Cudaforge => "cudaforge = \"=0.1.6\"".to_owned(),
        }
    }
}

pub fn benchmark_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// What one `cargo build` did.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    /// The kernel step's wall time, or `None` if the build script did not run.
    pub seconds: Option<f64>,
    /// The build script's own peak memory.
    pub mebibytes: f64,
    /// Of the script and its tools.
    pub cpu_seconds: f64,
    /// The peak memory of the largest tool.
    pub tool_mebibytes: f64,
    /// The wall time of the whole `cargo build`.
    pub cargo_seconds: f64,
    pub runs: Runs,
}

pub struct Package<'a> {
    pub contender: Contender,
    pub targets: &'static str,
    pub variables: Vec<(&'static str, String)>,
    root: PathBuf,
    toolkit: &'a CountingToolkit,
}

impl<'a> Package<'a> {
    /// `files` pairs each name under `cuda/` with the file to copy there.
    pub fn create(
        root: PathBuf,
        contender: Contender,
        files: &[(String, PathBuf)],
        toolkit: &'a CountingToolkit,
    ) -> Result<Self> {
        fs::create_dir_all(root.join("cuda"))?;
        let manifest = format!(
            "[package]\nname = \"contender\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
             [build-dependencies]\n{}\n",
            contender.dependency()
        );
        fs::write(root.join("Cargo.toml"), manifest)?;
        fs::write(root.join("lib.rs"), "")?;
        let scripts = benchmark_folder().join("contenders");
        fs::copy(scripts.join("harness.rs"), root.join("build.rs"))?;
        fs::copy(
            scripts
                .join(contender.name().replace('-', "_"))
                .with_extension("rs"),
            root.join("contender.rs"),
        )?;
        for (name, original) in files {
            fs::write(root.join("cuda").join(name), fs::read(original)?)?;
        }
        let package = Self {
            contender,
            targets: "80,90",
            variables: Vec::new(),
            root,
            toolkit,
        };
        package.cargo(&["fetch"])?;
        Ok(package)
    }

    pub fn cargo(&self, arguments: &[&str]) -> Result<()> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            [self.toolkit.bin.clone()]
                .into_iter()
                .chain(env::split_paths(&inherited)),
        )?;
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .current_dir(&self.root)
            .args(arguments)
            .env("PATH", path);
        for ambient in [
            "FATBIN_ARCHS",
            "CUDAARCHS",
            "FATBIN_INCREMENTAL",
            "FATBIN_PREBUILT",
            "FATBIN_WRAPPER",
            "CARGO_TARGET_DIR",
            "RUSTC_WRAPPER",
        ] {
            cargo.env_remove(ambient);
        }
        if !self.contender.takes_several_targets() {
            cargo.env("CUDA_COMPUTE_CAP", "90");
        }
        cargo
            .env("NVCC", self.toolkit.bin.join("nvcc"))
            .env("CUDA_PATH", self.toolkit.bin.join(".."));
        // Cargo compiles a path dependency incrementally, and those from a registry or git not.
        cargo.env("CARGO_INCREMENTAL", "0");
        cargo.env("FATBIN_CACHE", self.root.join("cache"));
        cargo
            .env("BENCH_TARGETS", self.targets)
            .env("BENCH_RESULT", self.root.join("result"));
        cargo.envs(self.variables.iter().cloned());
        let output = cargo.output()?;
        match output.status.success() {
            true => Ok(()),
            false => Err(format!(
                "{}: {}",
                self.contender.name(),
                String::from_utf8_lossy(&output.stderr)
            )
            .into()),
        }
    }

    pub fn measure(&self, arguments: &[&str]) -> Result<Measure> {
        let result = self.root.join("result");
        fs::write(&result, "")?;
        let started = Instant::now();
        self.cargo(arguments)?;
        let cargo_seconds = started.elapsed().as_secs_f64();
        let text = fs::read_to_string(result)?;
        let numbers = text
            .split_whitespace()
            .map(str::parse)
            .collect::<std::result::Result<Vec<f64>, _>>()?;
        let number = |at: usize| numbers.get(at).copied().unwrap_or(0.0);
        Ok(Measure {
            seconds: numbers.first().copied(),
            mebibytes: number(1) / 1024.0,
            cpu_seconds: number(2),
            tool_mebibytes: number(3) / 1024.0,
            cargo_seconds,
            runs: self.toolkit.take_runs()?,
        })
    }

    pub fn edit(&self, file: &str, change: impl FnOnce(String) -> String) -> Result<()> {
        let path = self.root.join("cuda").join(file);
        Ok(fs::write(&path, change(fs::read_to_string(&path)?))?)
    }

    /// Makes the library include the bindings, and end with `more`.
    pub fn use_bindings(&self, more: &str) -> Result<()> {
        let path = self.root.join("Cargo.toml");
        let manifest = fs::read_to_string(&path)?;
        if !manifest.contains("[dependencies]") {
            let runtime = benchmark_folder().join("../../crates/fatbin");
            fs::write(
                path,
                format!("{manifest}[dependencies]\nfatbin.path = {runtime:?}\n"),
            )?;
        }
        let text = format!("fatbin::include_kernels!(\"kernels\");\n{more}\n");
        Ok(fs::write(self.root.join("lib.rs"), text)?)
    }

    /// The wall time of one plain `nvcc -cubin` of a file, for sm_90.
    pub fn nvcc_seconds(&self, file: &str) -> Result<f64> {
        let mut nvcc = Command::new(self.toolkit.bin.join("nvcc"));
        nvcc.current_dir(&self.root).arg(format!("cuda/{file}"));
        nvcc.args([
            "-cubin",
            "-arch=sm_90",
            "-w",
            "--expt-relaxed-constexpr",
            "-std=c++17",
            "-O3",
        ]);
        let started = Instant::now();
        if !nvcc.status()?.success() {
            return Err(format!("nvcc cannot compile {file}").into());
        }
        let seconds = started.elapsed().as_secs_f64();
        self.toolkit.take_runs().map(|_| seconds)
    }

    /// The CPU seconds that compiling the build dependency takes, with all that it needs.
    pub fn dependency_seconds(&self) -> Result<f64> {
        let dependency = self.contender.dependency();
        let name = dependency.split([' ', '.']).next().unwrap_or_default();
        let script = fs::read(self.root.join("build.rs"))?;
        fs::write(
            self.root.join("build.rs"),
            format!("use {} as _;\nfn main() {{}}", name.replace('-', "_")),
        )?;
        let before = cpu_seconds_of_children()?;
        self.cargo(&["build"])?;
        let seconds = cpu_seconds_of_children()? - before;
        fs::write(self.root.join("build.rs"), script)?;
        Ok(seconds)
    }
}

fn cpu_seconds_of_children() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    let ticks = fields
        .skip(13)
        .take(2)
        .map(str::parse::<f64>)
        .sum::<std::result::Result<f64, _>>()?;
    Ok(ticks / 100.0)
}
