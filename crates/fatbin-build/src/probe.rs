//! Asking the build machine which GPUs it has.

use crate::{Environment, platform::Platform, toolkit::answer};
use fatbin_arch::{Arch, Capability, CudaVersion};
use fatbin_sys::OpenError;
use std::fmt;

/// A GPU of the build machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProbedGpu {
    /// Its product name.
    pub name: String,
    /// Its compute capability.
    pub capability: Capability,
}

impl fmt::Display for ProbedGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (capability {})", self.name, self.capability)
    }
}

/// What a build finds when it looks for GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// There is at least one.
    Gpus {
        /// Those that are visible.
        gpus: Vec<ProbedGpu>,
        /// The newest CUDA that the driver supports, if the driver itself answered.
        driver: Option<CudaVersion>,
    },
    /// There is none to build for, for this reason.
    NoGpu(String),
}

impl Probe {
    /// Asks the driver, or nvidia-smi where the driver's library cannot be found.
    pub fn run(environment: &Environment) -> Self {
        if let Some(target) = Platform::of(environment).foreign_target() {
            return Self::NoGpu(format!("the program is for {target}, not for this machine"));
        }
        // The driver reads this one; reading it here too makes cargo watch it.
        environment.setting("CUDA_VISIBLE_DEVICES");
        match fatbin_sys::probe() {
            Ok(survey) => {
                let gpus = survey.gpus.into_iter();
                let gpus = gpus.map(|gpu| ProbedGpu {
                    name: gpu.name,
                    capability: gpu.capability,
                });
                Self::Gpus {
                    gpus: gpus.collect(),
                    driver: Some(survey.driver),
                }
            }
            Err(OpenError::NoLibrary { .. }) => match from_nvidia_smi(environment) {
                Ok(gpus) => Self::Gpus { gpus, driver: None },
                Err(why) => Self::NoGpu(format!("no NVIDIA driver was found, and {why}")),
            },
            Err(error) => Self::NoGpu(error.summary().to_string()),
        }
    }
}

fn from_nvidia_smi(environment: &Environment) -> Result<Vec<ProbedGpu>, String> {
    let program = environment
        .which("nvidia-smi")
        .ok_or("nvidia-smi is not on PATH")?;
    let mut command = environment.command(program);
    command.args(["--query-gpu=name,compute_cap", "--format=csv,noheader"]);
    read_table(&answer(&mut command).map_err(|said| says(&said))?)
}

fn says(text: &str) -> String {
    format!(
        "nvidia-smi says {:?}",
        text.trim().lines().next().unwrap_or("")
    )
}

fn read_table(table: &str) -> Result<Vec<ProbedGpu>, String> {
    let gpu = |row: &str| {
        let (name, capability) = row.rsplit_once(',')?;
        let capability = capability.trim().parse::<Arch>().ok()?.capability();
        Some(ProbedGpu {
            name: name.trim().to_owned(),
            capability,
        })
    };
    // One unreadable row spoils the answer: building for the rest would leave that GPU out.
    let rows = table.lines().filter(|row| !row.trim().is_empty());
    let gpus: Vec<_> = rows
        .map(|row| gpu(row).ok_or_else(|| says(row)))
        .collect::<Result<_, _>>()?;
    if gpus.is_empty() {
        Err("nvidia-smi lists no GPU".to_owned())
    } else {
        Ok(gpus)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_table_counts_and_anything_else_is_kept_as_the_reason() {
        let gpus = read_table("NVIDIA GeForce GTX 1080, 6.1\r\nNVIDIA L4, 8.9\r\n").unwrap();
        assert_eq!(
            Vec::from_iter(gpus.iter().map(|it| it.capability.number())),
            [61, 89]
        );
        for (table, reason) in [
            ("NVIDIA L4, 8.9\nOrin (nvgpu), [N/A]\n", "[N/A]"),
            (
                "NVIDIA-SMI has failed, because it couldn't communicate with the driver.",
                "has failed",
            ),
            ("\n", "lists no GPU"),
        ] {
            assert!(read_table(table).unwrap_err().contains(reason), "{table}");
        }
        let nowhere = Environment::process().with("PATH", "/nowhere");
        assert_eq!(
            from_nvidia_smi(&nowhere).unwrap_err(),
            "nvidia-smi is not on PATH"
        );
    }
}
