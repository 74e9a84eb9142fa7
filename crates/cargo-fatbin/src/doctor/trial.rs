//! The last of the checks: compile a kernel, run it, and look at what it wrote.

use crate::failure::{Exit, Result};
use crate::sample::{self, MULTIPLIER, SOURCE};
use fatbin::{DynamicKernel, Gpu, Shape};
use fatbin_build::Environment;
use std::hash::{BuildHasher, RandomState};

const THREADS: u32 = 64;

/// A kernel that the chosen toolkit has just compiled.
pub struct Trial(DynamicKernel);

impl Trial {
    pub fn compile(environment: &Environment) -> Result<Self> {
        let bytes = sample::compile(environment)??;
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
        // SAFETY: these are the parameters of sample.cu, whose threads each write one element.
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
