//! Which releases this machine's driver, GPUs and C library allow.

use super::source::{FOR_OLDER_MACHINES, PINNED};
use crate::failure::{Exit, Result};
use fatbin_arch::{Capability, CudaVersion};
use fatbin_sys::{OpenError, Survey};
use std::process::Command;

const FOR_NEWER_GLIBC: CudaVersion = CudaVersion::new(13, 2);
/// In the order of preference.
const CHOICES: [CudaVersion; 3] = [PINNED, FOR_NEWER_GLIBC, FOR_OLDER_MACHINES];

/// Each glibc that declares more of CUDA's math functions (`cospi`, then `rsqrt`), and the first
/// release whose headers allow for that.
const CLASHES: [(Glibc, CudaVersion); 2] =
    [(Glibc(2, 41), PINNED), (Glibc(2, 42), FOR_NEWER_GLIBC)];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Glibc(u32, u32);

pub struct Machine {
    survey: Result<Survey, OpenError>,
    glibc: Option<Glibc>,
}

impl Machine {
    pub fn this() -> Self {
        let glibc = || {
            let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
            let said = String::from_utf8(said.ok()?.stdout).ok()?;
            let mut numbers = said.trim().strip_prefix("glibc ")?.split('.');
            let mut number = || numbers.next()?.parse().ok();
            Some(Glibc(number()?, number()?))
        };
        Self {
            survey: fatbin_sys::probe(),
            glibc: glibc(),
        }
    }

    /// Why the code that `release` makes would not run here.
    pub fn cannot_run(&self, release: CudaVersion) -> Option<String> {
        let (driver, gpus) = match &self.survey {
            Ok(Survey { driver, gpus }) => (driver, gpus),
            Err(error @ OpenError::TooOld { .. }) => return Some(error.summary()),
            Err(_) => return None,
        };
        if driver.major < release.major {
            return Some(format!("the driver supports only CUDA {driver}"));
        }
        let oldest = match release.major {
            ..12 => return None,
            12 => Capability::new(5, 0),
            _ => Capability::new(7, 5),
        };
        let old = gpus.iter().find(|gpu| gpu.capability < oldest)?;
        Some(format!("CUDA {release} has dropped {old}"))
    }

    /// Why NVIDIA's own headers of `release` would not compile here. A distribution may patch them.
    fn cannot_compile(&self, release: CudaVersion) -> Option<String> {
        let glibc @ Glibc(major, minor) = self.glibc?;
        let clashes = |&(from, cure): &(Glibc, _)| glibc >= from && release < cure;
        CLASHES
            .iter()
            .any(clashes)
            .then(|| format!("the math headers of CUDA {release} clash with glibc {major}.{minor}"))
    }

    /// Why `release` should not be installed here.
    pub fn objection(&self, release: CudaVersion) -> Option<String> {
        self.cannot_run(release)
            .or_else(|| self.cannot_compile(release))
    }

    pub fn best_release(&self) -> Result<CudaVersion> {
        let mut choices = CHOICES.into_iter();
        choices.find(|&it| self.objection(it).is_none()).ok_or_else(|| {
            let [new, old] = [FOR_NEWER_GLIBC, FOR_OLDER_MACHINES]
                .map(|release| self.objection(release).unwrap_or_default());
            let next_step = match self.cannot_run(FOR_OLDER_MACHINES) {
                None => format!(
                    "build in a container with glibc 2.40 or older, such as Debian 12 or Ubuntu \
                     24.04, and run `cargo fatbin setup {FOR_OLDER_MACHINES}` there"
                ),
                Some(_) => format!(
                    "to build for other machines, run `cargo fatbin setup {FOR_NEWER_GLIBC}`"
                ),
            };
            Exit::ToolMissing.because(format!(
                "no CUDA release works on this machine\n  CUDA 13: {new}\n  CUDA 12: {old}\n\
                 help: CUDA 13 needs driver 580 and a GPU of capability 7.5, or later ones\n\
                 help: or {next_step}"
            ))
        })
    }
}
