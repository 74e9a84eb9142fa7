//! What a whole file does on one GPU: [`select`] applied to each of its modules.

use super::{Binary, Code, Linkage, Module};
use fatbin_arch::{Capability, CudaVersion, Image, ImageKind, select};
use std::collections::BTreeSet;

/// How the kernels of a file reach one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every module has machine code for it.
    Native,
    /// Every module runs, but the driver must first compile the PTX of some.
    Compiled,
    /// Some modules have no image for it. Libraries that choose kernels by GPU look like this.
    Partly,
    /// No module has an image for it.
    WillNotRun,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The images that the driver would choose.
    pub images: BTreeSet<Image>,
    /// How many modules have kernels.
    pub modules: usize,
    /// How many of those have no image for this GPU.
    pub missing_modules: usize,
    /// Kernels that are in some image of a module, but not in the one chosen.
    pub absent_kernels: usize,
    /// The CUDA version that the driver must support for all the chosen images.
    pub least_driver: Option<CudaVersion>,
}

impl Coverage {
    pub fn verdict(&self) -> Verdict {
        let compiles = self.images.iter().any(|image| image.kind == ImageKind::Ptx);
        match self.missing_modules {
            missing if missing == self.modules => Verdict::WillNotRun,
            1.. => Verdict::Partly,
            0 if compiles => Verdict::Compiled,
            0 => Verdict::Native,
        }
    }

    fn add(&mut self, code: &Code) {
        self.images.insert(code.image);
        self.least_driver = self.least_driver.max(code.least_driver());
    }
}

impl Binary {
    /// The modules whose images decide where the file runs.
    pub fn deciding_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| match module.linkage {
            Linkage::Complete => module.may_have_kernels(),
            // Device functions without kernels are needed by the link too.
            Linkage::Relocatable => !module.images.is_empty(),
            Linkage::LinkInput => false,
        })
    }

    pub fn coverage(&self, gpu: Capability) -> Coverage {
        let fallback = self.fallback(gpu);
        let mut coverage = Coverage::default();
        let mut relinks = false;
        for module in self.deciding_modules() {
            coverage.modules += 1;
            match (choose(module.images.iter(), gpu), &fallback) {
                (Some(code), _) => {
                    coverage.add(code);
                    let read = code.kernels.as_ref().map_or(0, Vec::len);
                    coverage.absent_kernels += module.symbols().len().saturating_sub(read);
                }
                (None, Some(fallback)) if fallback.stands_in_for(module) => relinks = true,
                (None, _) => coverage.missing_modules += 1,
            }
        }
        if let Some(fallback) = fallback.filter(|_| relinks) {
            fallback.images.iter().for_each(|code| coverage.add(code));
        }
        coverage
    }

    /// The PTX that the driver would link, if every input of the device link has some for `gpu`.
    fn fallback(&self, gpu: Capability) -> Option<Fallback<'_>> {
        let is_input = |module: &&Module| module.linkage != Linkage::Complete;
        let inputs = || self.modules.iter().filter(is_input);
        let ptx = inputs().map(|module| {
            let images = module.images.iter();
            choose(images.filter(|code| code.image.kind == ImageKind::Ptx), gpu)
        });
        Some(Fallback {
            images: ptx.collect::<Option<_>>()?,
            symbols: inputs().flat_map(Module::symbols).collect(),
        })
    }
}

struct Fallback<'a> {
    images: Vec<&'a Code>,
    symbols: BTreeSet<&'a str>,
}

impl Fallback<'_> {
    /// The product of a device link is known by having the kernels of the link's inputs.
    fn stands_in_for(&self, module: &Module) -> bool {
        let symbols = module.symbols();
        !symbols.is_empty() && symbols.is_subset(&self.symbols)
    }
}

fn choose<'a>(
    mut images: impl Iterator<Item = &'a Code> + Clone,
    gpu: Capability,
) -> Option<&'a Code> {
    let chosen = select(images.clone().map(|code| code.image), gpu)?;
    images.find(|code| code.image == chosen)
}
