//! Where a toolkit of each version comes from, and the command that fetches it.

use crate::failure::{Exit, Result};
use fatbin_arch::CudaVersion;
use fatbin_sys::Component;
use std::{fmt, fs, path::Path, process::Command, process::Stdio, str::FromStr};

/// What `setup` installs unless told otherwise. Any driver for CUDA 13 can compile its PTX.
pub const PINNED: CudaVersion = CudaVersion::new(13, 0);
const PINNED_WHEELS: &str = "13.0.2";
/// The last release for drivers below series 580 and GPUs below 7.5.
pub const FOR_OLDER_MACHINES: CudaVersion = CudaVersion::new(12, 9);

/// Earlier wheels have no nvcc.
const FIRST_WITH_WHEELS: CudaVersion = CudaVersion::new(13, 0);
/// Earlier releases have no wheels of these, and borrow later ones.
const BORROWED: [&str; 2] = ["cuobjdump", "nvdisasm"];
const FIRST_WITH_BORROWED: CudaVersion = CudaVersion::new(13, 2);
const LENDER: &str = "13.5.76";
const WHEEL_PARTS: [&str; 8] = [
    "nvcc",
    "cudart",
    "cccl",
    "crt",
    "nvvm",
    "cupti",
    "cuobjdump",
    "nvdisasm",
];

const CONDA_CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];
const CONDA_PACKAGES: [&str; 6] = [
    "cuda-nvcc-impl",
    "cuda-nvcc-tools",
    "cuda-cudart-dev",
    "cuda-cudart-static",
    "cuda-cuobjdump",
    "cuda-cupti",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Exactly(CudaVersion),
    Newest,
}

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let version = || {
            let (major, minor) = text.split_once('.')?;
            Some(CudaVersion::new(major.parse().ok()?, minor.parse().ok()?))
        };
        match version() {
            Some(version) if version.major >= 12 => Ok(Self::Exactly(version)),
            None if text == "newest" => Ok(Self::Newest),
            _ => Err("write a release from 12.0 on, such as 12.9 or 13.0, or `newest`"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.conda_version() {
            Some(version) => write!(f, "CUDA {version} from conda-forge"),
            None => match self {
                Self::Exactly(version) => write!(f, "CUDA {version} from NVIDIA's Python wheels"),
                Self::Newest => f.write_str("the newest CUDA from NVIDIA's Python wheels"),
            },
        }
    }
}

impl Release {
    pub fn conda_version(self) -> Option<CudaVersion> {
        match self {
            Self::Exactly(version) if version < FIRST_WITH_WHEELS => Some(version),
            _ => None,
        }
    }

    /// The command that installs this release into `folder`, which must not exist yet.
    pub fn installer(self, folder: &Path) -> Result<Command> {
        match self.conda_version() {
            Some(version) => conda(&version.to_string(), &CONDA_PACKAGES, folder),
            None => pip(&self.wheels().of(&WHEEL_PARTS), folder),
        }
    }

    fn wheels(self) -> Wheels {
        Wheels {
            pin: match self {
                Self::Newest => String::new(),
                Self::Exactly(PINNED) => format!("=={PINNED_WHEELS}"),
                Self::Exactly(version) => format!("=={version}.*"),
            },
            borrows: matches!(self, Self::Exactly(version) if version < FIRST_WITH_BORROWED),
        }
    }
}

/// One release of the wheel `cuda-toolkit`, whose extras name the parts that belong together.
pub struct Wheels {
    pin: String,
    borrows: bool,
}

/// The very update of `version` that is in `folder`.
pub fn installed_wheels(version: CudaVersion, folder: &Path) -> Wheels {
    let usual = Release::Exactly(version).wheels();
    let pin_of = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let update = name
            .strip_prefix("cuda_toolkit-")?
            .strip_suffix(".dist-info")?;
        Some(format!("=={update}"))
    };
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    Wheels {
        pin: entries.find_map(pin_of).unwrap_or(usual.pin),
        ..usual
    }
}

impl Wheels {
    pub fn of_components(&self, components: &[Component]) -> Vec<String> {
        let with_needs = |it: &Component| [&[it.name], it.needs].concat();
        self.of(&Vec::from_iter(components.iter().flat_map(with_needs)))
    }

    /// What pip is asked for.
    fn of(&self, parts: &[&str]) -> Vec<String> {
        let is_borrowed = |part: &&str| self.borrows && BORROWED.contains(part);
        let (borrowed, own): (Vec<&str>, Vec<_>) = parts.iter().copied().partition(is_borrowed);
        let own = (!own.is_empty()).then(|| format!("cuda-toolkit[{}]{}", own.join(","), self.pin));
        let borrowed = borrowed
            .iter()
            .map(|it| format!("nvidia-cuda-{it}=={LENDER}"));
        own.into_iter().chain(borrowed).collect()
    }
}

pub fn pip(wheels: &[String], folder: &Path) -> Result<Command> {
    let pip_of = |python: &str| {
        let mut pip = Command::new(python);
        // `-m` would run a pip.py in the user's current folder.
        pip.args(["-m", "pip"]).current_dir(folder.parent()?);
        Some(pip)
    };
    let works = |mut pip: Command| {
        let status = pip
            .arg("--version")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        status.is_ok_and(|status| status.success())
    };
    let mut pythons = ["python3", "python", "py"].into_iter();
    let python = pythons.find(|python| pip_of(python).is_some_and(works));
    let mut pip = python.and_then(pip_of).ok_or_else(|| {
        Exit::ToolMissing.because(
            "the toolkit is fetched with pip, and no Python with pip was found\n\
             help: install Python 3 and pip (on Debian and Ubuntu, the package python3-pip)",
        )
    })?;
    // The toolkit's folder is no Python environment, whatever the user's pip is set to expect.
    pip.env("PIP_REQUIRE_VIRTUALENV", "false")
        .env("PIP_ROOT_USER_ACTION", "ignore");
    pip.args([
        "install",
        "--no-user",
        "--no-input",
        "--no-compile",
        "--no-warn-conflicts",
    ])
    .args([
        "--disable-pip-version-check",
        "--only-binary=:all:",
        "--target",
    ])
    .arg(folder)
    .args(wheels);
    Ok(pip)
}

/// Makes an environment in `folder`, or adds to the one that is there.
pub fn conda(version: &str, packages: &[&str], folder: &Path) -> Result<Command> {
    let options = ["--yes", "--override-channels", "--channel=conda-forge"];
    let pin = format!("cuda-version={version}");
    // Shell hooks make these functions, not programs, and set a variable to the program.
    let named = ["MAMBA_EXE", "CONDA_EXE"]
        .into_iter()
        .filter_map(std::env::var_os);
    let mut clients = CONDA_CLIENTS.map(Into::into).into_iter().chain(named);
    let Some(client) = clients.find_map(|client| which::which(client).ok()) else {
        return Err(Exit::ToolMissing.because(format!(
            "{} for CUDA {version} comes from conda-forge, and none of {} was found\n\
             help: install micromamba (mamba.readthedocs.io) and run this command again, or run\n  \
             micromamba create {} --name cuda{version} {pin} {}\n  micromamba activate cuda{version}",
            packages[0],
            CONDA_CLIENTS.join(", "),
            options.join(" "),
            packages.join(" "),
        )));
    };
    let mut conda = Command::new(client);
    // The folder is about to move, so it must not enter the user's list of environments.
    conda
        .env("CONDA_REGISTER_ENVS", "false")
        .env("MAMBA_REGISTER_ENVS", "false");
    match folder.join("conda-meta").is_dir() {
        true => conda.args(["install", "--freeze-installed"]),
        false => conda.arg("create"),
    };
    conda.args(options).arg("--prefix").arg(folder);
    conda.arg(pin).args(packages);
    Ok(conda)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_of_wheels_has_the_binary_tools_and_cupti() {
        let wheels = |release: &str| {
            let wheels = release.parse::<Release>().unwrap().wheels();
            wheels.of(&WHEEL_PARTS).join(" ")
        };
        let parts = "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,cupti";
        let borrowed = format!("nvidia-cuda-cuobjdump=={LENDER} nvidia-cuda-nvdisasm=={LENDER}");
        assert_eq!(wheels("13.0"), format!("{parts}]==13.0.2 {borrowed}"));
        assert_eq!(wheels("13.1"), format!("{parts}]==13.1.* {borrowed}"));
        assert_eq!(
            wheels("13.2"),
            format!("{parts},cuobjdump,nvdisasm]==13.2.*")
        );
        assert_eq!(wheels("newest"), format!("{parts},cuobjdump,nvdisasm]"));
    }
}
