//! Finding a CUDA toolkit, and asking it what it can do.

mod consumed;
mod dry_run;
mod for_target;
mod host;
mod search;
mod toolchain;

pub use host::HostCompiler;
pub use search::{Candidate, ToolkitOrigin};
pub(crate) use toolchain::Toolchain;

use crate::{Environment, Error, ErrorKind, Result, paths, platform::Platform, shell};
use fatbin_arch::{Arch, CudaVersion};
use semver::{Version, VersionReq};
use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

/// A working nvcc, and how it was found.
#[derive(Clone, Debug)]
pub struct Toolkit {
    nvcc: PathBuf,
    found_at: PathBuf,
    origin: ToolkitOrigin,
    release: Version,
    archs: Vec<Arch>,
    takes_a_seed: bool,
}

impl Toolkit {
    /// The toolkit that a build would use.
    pub fn find(environment: &Environment) -> Result<Self> {
        search::first(environment, &VersionReq::STAR)
    }

    pub(crate) fn find_matching(environment: &Environment, wanted: &VersionReq) -> Result<Self> {
        search::first(environment, wanted)
    }

    /// Every toolkit that the search can see, working or not, in the order of preference.
    pub fn survey(environment: &Environment) -> Vec<Candidate> {
        search::candidates(environment).collect()
    }

    /// The folder that `cargo fatbin setup` installs into, if the user has a data folder.
    pub fn install_root(environment: &Environment) -> Option<PathBuf> {
        fatbin_sys::install_root(|name| environment.ambient(name).map(Into::into))
    }

    /// The C++ compiler that a build with this toolkit would use.
    pub fn host_compiler(&self, environment: &Environment) -> Result<HostCompiler> {
        let flags = crate::flags::complete(environment, &[])?;
        let platform = Platform::of(environment);
        Ok(Toolchain::new(self, environment, &platform, &flags, &[], false)?.host)
    }

    /// The path of nvcc, with links followed.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// Why this one was looked at.
    pub fn origin(&self) -> ToolkitOrigin {
        self.origin
    }

    /// The CUDA release, such as 13.0.
    pub fn version(&self) -> CudaVersion {
        CudaVersion::new(self.release.major as u32, self.release.minor as u32)
    }

    /// Every architecture that it compiles for, in ascending order.
    pub fn archs(&self) -> &[Arch] {
        &self.archs
    }

    fn query(found_at: PathBuf, origin: ToolkitOrigin, environment: &Environment) -> Result<Self> {
        // nvcc looks for its headers beside the path that it was started by. A link to a
        // launcher such as ccache is the exception: that goes by the name it was called with.
        let resolved = paths::resolve(&found_at)?;
        let nvcc = if paths::name(&resolved).contains("nvcc") {
            resolved
        } else {
            found_at.clone()
        };
        shell::path(&nvcc)?;
        let broken = |problem: &str| {
            Error::new(
                ErrorKind::Toolkit,
                format!("{} ({origin}) {problem}", nvcc.display()),
            )
            .help("set NVCC to a working nvcc, or unset it and run `cargo fatbin setup`")
        };
        let ask = |question: &str| {
            answer(environment.command(&nvcc).arg(question))
                .map_err(|said| broken(&format!("fails when asked for {question}:\n{said}")))
        };
        let [banner, help, list] = thread::scope(|scope| {
            ["--version", "--help", "--list-gpu-code"]
                .map(|question| scope.spawn(move || ask(question)))
                .map(|asking| asking.join().expect("asking does not panic"))
        });
        let release = release_in(&banner?)
            .ok_or_else(|| broken("does not print a CUDA release for --version"))?;
        let help = help?;
        // The list leaves out the `a` and `f` targets, which only the help text has.
        let mut archs = archs_in(&list?);
        archs.extend(archs_in(&help).into_iter().filter(|arch| !arch.is_plain()));
        if !archs.iter().any(|arch| arch.is_plain()) {
            return Err(broken("lists no GPU architecture for --list-gpu-code"));
        }
        let takes_a_seed = help.contains("--frandom-seed");
        Ok(Self {
            nvcc,
            found_at,
            origin,
            release,
            archs: Vec::from_iter(archs),
            takes_a_seed,
        })
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "CUDA {} at {} ({})",
            self.release,
            self.nvcc.display(),
            self.origin
        )
    }
}

/// All that a short command printed; in the error if it failed.
pub(crate) fn answer(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        Ok(said)
    } else {
        Err(said.trim_end().to_owned())
    }
}

/// Reads `Cuda compilation tools, release 13.0, V13.0.88`.
fn release_in(banner: &str) -> Option<Version> {
    let (_, rest) = banner.split_once(", V")?;
    let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some(Version::new(
        numbers.next()?.ok()?,
        numbers.next()?.ok()?,
        numbers.next()?.ok()?,
    ))
}

fn archs_in(text: &str) -> BTreeSet<Arch> {
    let words = text.split(['\'', '\n']).map(str::trim);
    words
        .filter(|word| word.starts_with("sm_"))
        .filter_map(|word| word.parse().ok())
        .collect()
}
