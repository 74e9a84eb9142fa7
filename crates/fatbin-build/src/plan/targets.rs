//! From a request, or from the GPUs at hand, to a list of targets. Pure.

use super::{
    advice::has_specific,
    images::Reason,
    request::{Form, Item, Request, Setting},
};
use crate::{Error, Result, error, toolkit::Probe};
use fatbin_arch::{Arch, Capability, CudaVersion, Image, Suffix};
use fatbin_sys::GpuSummary;

pub(super) struct Target {
    pub arch: Arch,
    pub form: Form,
    pub reason: Reason,
}

/// All that the choice of images depends on.
pub(crate) struct Planner<'a> {
    pub toolkit: CudaVersion,
    /// What the toolkit builds, in ascending order.
    pub supported: &'a [Arch],
    pub min_arch: Option<Capability>,
    /// Whether the sources need each GPU's own instructions.
    pub arch_specific: bool,
    /// Whether the program is for Arm, the only platform with Tegra GPUs.
    pub arm: bool,
    /// Whether device code is linked, after which only machine code can be loaded.
    pub linked: bool,
    /// Called only when the answer matters.
    pub probe: &'a dyn Fn() -> Probe,
}

impl Planner<'_> {
    pub(super) fn targets(
        &self,
        request: Option<&Request>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Target>> {
        let Some(Request { setting, items }) = request else {
            return match (self.probe)() {
                Probe::NoGpu(why) => self.portable(&Reason::Portable(why)),
                Probe::Gpus { gpus, driver } => self.native(&gpus, driver, warnings),
            };
        };
        let mut targets = Vec::new();
        for &item in items {
            let in_set = Reason::InSet(*setting);
            targets.extend(match item {
                Item::Named(arch, form) => vec![self.named(arch, form, *setting)?],
                Item::Portable => self.portable(&in_set)?,
                Item::AllMajor => self.trimmed(self.first_of_each_major(), &in_set)?,
                Item::All => self.trimmed(self.plain(), &in_set)?,
                Item::Native => match (self.probe)() {
                    Probe::Gpus { gpus, driver } => self.native(&gpus, driver, warnings)?,
                    Probe::NoGpu(why) => {
                        return Err(error!(
                            Targets,
                            "{setting} asks for this machine's GPU, but {why}"
                        )
                        .help("name the targets, such as 86, or ask for `portable`"));
                    }
                },
            });
        }
        Ok(targets)
    }

    /// The target that stands for `arch` if the sources need each GPU's own instructions.
    pub(super) fn specific(&self, arch: Arch) -> Arch {
        match self.arch_specific && arch.is_plain() && has_specific(arch.capability()) {
            true => Arch::new(arch.capability(), Suffix::Specific),
            false => arch,
        }
    }

    pub(super) fn plain(&self) -> impl DoubleEndedIterator<Item = Capability> {
        self.supported
            .iter()
            .filter(|arch| arch.is_plain())
            .map(|arch| arch.capability())
    }

    pub(super) fn platform_has(&self, gpu: Capability) -> bool {
        self.arm || !gpu.is_tegra()
    }

    fn first_of_each_major(&self) -> impl Iterator<Item = Capability> {
        let mut firsts: Vec<_> = self.plain().collect();
        firsts.dedup_by_key(|capability| capability.major());
        firsts.into_iter()
    }

    fn portable(&self, reason: &Reason) -> Result<Vec<Target>> {
        let tegra = self.plain().filter(|capability| capability.is_tegra());
        let set = self
            .first_of_each_major()
            .chain(tegra)
            .filter(|&gpu| self.platform_has(gpu));
        self.trimmed(set, reason)
    }

    fn allows(&self, capability: Capability) -> bool {
        self.min_arch.is_none_or(|least| capability >= least)
    }

    /// An automatic set without what `min_arch` rules out, and with `min_arch` itself.
    fn trimmed(
        &self,
        set: impl Iterator<Item = Capability>,
        reason: &Reason,
    ) -> Result<Vec<Target>> {
        let allowed = set.filter(|&capability| self.allows(capability));
        let mut targets: Vec<_> = allowed
            .map(|capability| usual(capability, reason.clone()))
            .collect();
        targets.extend(self.floor()?);
        Ok(targets)
    }

    fn floor(&self) -> Result<Option<Target>> {
        let Some(least) = self.min_arch else {
            return Ok(None);
        };
        match self.plain().find(|&capability| capability >= least) {
            Some(capability) => Ok(Some(usual(capability, Reason::MinArch))),
            None => Err(self.unsupported(Arch::plain(least), "min_arch asks for")),
        }
    }

    fn named(&self, arch: Arch, form: Form, setting: Setting) -> Result<Target> {
        if !self.supported.contains(&arch) {
            return Err(self.unsupported(arch, &format!("{setting} asks for")));
        }
        if let Some(least) = self.min_arch.filter(|_| !self.allows(arch.capability())) {
            return Err(error!(
                Targets,
                "{setting} asks for {arch}, but these kernels need capability {least} or higher"
            )
            .help(format!(
                "remove {arch}; the build script's min_arch sets this limit"
            )));
        }
        if self.linked && matches!(form, Form::Virtual | Form::WithPtx) {
            return Err(error!(
                Targets,
                "{setting} asks for PTX for {arch}, but separately compiled code (rdc) is linked \
                 as machine code only"
            )
            .help(format!("write plain {arch}")));
        }
        // A file that is built for special instructions has no portable form to fall back to.
        let alone = setting == Setting::File && form == Form::Usual && !arch.is_plain();
        Ok(Target {
            arch,
            form: if alone { Form::Real } else { form },
            reason: Reason::Named(setting),
        })
    }

    fn native(
        &self,
        gpus: &[GpuSummary],
        driver: CudaVersion,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Target>> {
        if driver.major < self.toolkit.major {
            warnings.push(format!(
                "this machine's driver supports CUDA {driver}, so it cannot run code from CUDA {}; \
                 update the driver, or run `cargo fatbin setup` for a toolkit that fits it ({})",
                self.toolkit,
                fatbin_sys::HOW_TO_INSTALL
            ));
        }
        let mut targets = Vec::new();
        for gpu in gpus.iter().filter(|gpu| self.allows(gpu.capability)) {
            let runs =
                |&built: &Capability| Image::sass(Arch::plain(built)).runs_on(gpu.capability);
            let older = |&built: &Capability| built <= gpu.capability;
            let Some(nearest) = self.plain().rfind(runs).or(self.plain().rfind(older)) else {
                let asker = format!("this machine has {gpu}, so the build needs");
                return Err(self.unsupported(Arch::plain(gpu.capability), &asker));
            };
            let own = self.specific(Arch::plain(gpu.capability));
            if !own.is_plain() && !self.supported.contains(&own) {
                let asker = format!("this machine has {gpu}, so arch_specific asks for");
                return Err(self.unsupported(own, &asker));
            }
            if self.linked && !runs(&nearest) {
                let asker = format!("separately compiled code (rdc) has no PTX, so {gpu} needs");
                return Err(self.unsupported(Arch::plain(gpu.capability), &asker));
            }
            if nearest != gpu.capability {
                let how = if runs(&nearest) {
                    "machine code"
                } else {
                    "PTX, compiled at start-up,"
                };
                warnings.push(format!(
                    "CUDA {} does not know {gpu}, which will run {how} for {nearest}; a newer \
                     toolkit may make faster code",
                    self.toolkit
                ));
            }
            targets.push(usual(nearest, Reason::Gpu(gpu.to_string())));
        }
        if let Some(least) = self.min_arch.filter(|_| targets.is_empty()) {
            let why = format!(
                "the kernels need capability {least}, and this machine has {}",
                error::list(gpus)
            );
            warnings.push(format!("{why}: they are built, but cannot run here"));
            return self.portable(&Reason::Portable(why));
        }
        targets.extend(self.floor()?);
        Ok(targets)
    }

    fn unsupported(&self, arch: Arch, asker: &str) -> Error {
        let error = error!(
            Targets,
            "{asker} {arch}, which CUDA {} does not build", self.toolkit
        );
        let exists = Capability::KNOWN.contains(&arch.capability())
            && match arch.suffix() {
                Suffix::Plain => true,
                Suffix::Specific => has_specific(arch.capability()),
                Suffix::Family => arch.capability().major() >= 10,
            };
        let toolkits = match (arch.capability().number(), arch.suffix()) {
            (35 | 37, Suffix::Plain) => Some("CUDA 11.8 is the last that has it"),
            _ if !exists => None,
            (..75, _) => Some("CUDA 12.9 is the last that has it: `cargo fatbin setup 12.9`"),
            (101, _) => Some("CUDA 12.8 and 12.9 have it; from 13.0 on, that GPU is called 110"),
            (110, _) => {
                Some("it needs CUDA 13.0 or later; in 12.8 and 12.9 that GPU is called 101")
            }
            (88, _) => Some("it needs CUDA 13.0 or later"),
            (107, _) => Some("CUDA 13.5 has it"),
            (103 | 121, _) | (_, Suffix::Family) => Some("it needs CUDA 12.9 or later"),
            (100 | 120, _) => Some("it needs CUDA 12.8 or later"),
            _ => Some("it needs CUDA 12.0 or later"),
        };
        let error = toolkits.into_iter().fold(error, Error::help);
        error.help(format!(
            "this toolkit builds {}",
            error::list(self.supported)
        ))
    }
}

fn usual(capability: Capability, reason: Reason) -> Target {
    Target {
        arch: Arch::plain(capability),
        form: Form::Usual,
        reason,
    }
}
