//! The last of the checks: compile a kernel, run it, and look at what it wrote.

use crate::failure::{Context, Exit, Result};
use fatbin::{DynamicKernel, Gpu, Shape};
use fatbin_build::{Build, Environment};
use std::hash::{BuildHasher, RandomState};

const SOURCE: &str = "check.cu";
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
const THREADS: u32 = 64;

/// A kernel that the chosen toolkit has just compiled.
pub struct Trial(DynamicKernel);

impl Trial {
    pub fn compile(environment: &Environment) -> Result<Self> {
        let folder = tempfile::tempdir().cannot("make a temporary folder")?;
        let source = folder.path().join(SOURCE);
        std::fs::write(&source, include_str!("check.cu")).cannot("write the kernel")?;
        // A result from the cache would say nothing of the compilers.
        let outcome = Build::new()
            .environment(environment.clone().with("FATBIN_CACHE", "off"))
            .file(&source)
            .define("MULTIPLIER", format!("{MULTIPLIER}ull").as_str())
            .fatbinaries(folder.path(), |_| {})?;
        let bytes = std::fs::read(&outcome.files[0]).cannot("read the compiled kernel")?;
        // SAFETY: nvcc has just made these bytes.
        Ok(Self(unsafe {
            DynamicKernel::new(SOURCE, &bytes, "scramble")
        }?))
    }

    /// Says how the kernel ran on this GPU.
    pub fn run(&self, index: usize) -> Result<String> {
        let gpu = Gpu::open(index)?;
        let image = self.0.load(&gpu)?;
        let stream = gpu.stream()?;
        let mut out = stream.zeros::<u64>(THREADS as usize)?;
        let seed = RandomState::new().hash_one(index);
        let shape = Shape::new(1, THREADS);
        // SAFETY: these are the parameters of check.cu, whose threads each write one element.
        let launch = || unsafe { stream.launch_dynamic(&self.0, shape, &[&seed, &out.view_mut()]) };
        let ((), report) = gpu.verify(launch)?;

        let expected = (0..).map(|thread| seed.wrapping_add(thread).wrapping_mul(MULTIPLIER));
        let mut pairs = stream.download(&out)?.into_iter().zip(expected);
        if let Some((found, expected)) = pairs.find(|(found, expected)| found != expected) {
            return Err(Exit::ProgramFailed.because(format!(
                "the driver reported success, but the kernel wrote {found:#x} instead of {expected:#x}\n\
                 help: check that the driver's library is NVIDIA's own, and look for Xid errors in `dmesg`"
            )));
        }
        let (route, witness) = (crate::misfit::route(image), report.witness());
        Ok(format!(
            "GPU {index} ran {route} and wrote the right values (witness: {witness})"
        ))
    }
}
