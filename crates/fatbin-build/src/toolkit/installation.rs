//! One nvcc, and what it says that it can do.

use crate::{
    Result,
    config::{Environment, shell},
    engine::answer,
    error,
    lean::Gather,
    paths,
};
use fatbin_arch::{Arch, CudaVersion};
use fatbin_sys::toolkit::{ToolkitOrigin, program, tree_of_links};
use semver::Version;
use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
    thread,
};

/// A working nvcc, and how it was found.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub(super) nvcc: PathBuf,
    pub(super) found_at: PathBuf,
    origin: ToolkitOrigin,
    pub(super) release: Version,
    archs: Vec<Arch>,
    pub(super) takes_a_seed: bool,
}

impl Toolkit {
    /// The path of nvcc, with links followed, but for those that join a toolkit's packages.
    /// It is empty for [`ToolkitOrigin::Prebuilt`].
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

    pub(crate) fn release(&self) -> &Version {
        &self.release
    }

    /// The one that wrote a bundle, on another machine.
    pub(crate) fn of_bundle(release: Version, archs: Vec<Arch>) -> Self {
        Self {
            nvcc: PathBuf::new(),
            found_at: PathBuf::new(),
            origin: ToolkitOrigin::Prebuilt,
            release,
            archs,
            takes_a_seed: false,
        }
    }

    pub(super) fn query(
        found_at: PathBuf,
        origin: ToolkitOrigin,
        environment: &Environment,
    ) -> Result<Self> {
        // nvcc looks for its headers beside the path that it was started by. A link to a
        // launcher such as ccache is the exception: that goes by the name it was called with.
        let resolved = paths::resolve(&found_at)?;
        let tree = tree_of_links(&found_at).and_then(|it| paths::resolve(&it).ok());
        let nvcc = match tree.and_then(|tree| program(&tree, "nvcc")) {
            Some(in_the_tree) => in_the_tree,
            None if paths::name(&resolved).contains("nvcc") => resolved,
            None => found_at.clone(),
        };
        shell::path(&nvcc)?;
        let broken = |problem: &str| {
            error!(Toolkit, "{} ({origin}) {problem}", nvcc.display())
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
        let (release, origin) = (&self.release, self.origin);
        match origin {
            ToolkitOrigin::Prebuilt => write!(f, "CUDA {release} ({origin})"),
            _ => write!(f, "CUDA {release} at {} ({origin})", self.nvcc.display()),
        }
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
        .filter_map(|word| word.parse::<Arch>().ok())
        .gather()
}
