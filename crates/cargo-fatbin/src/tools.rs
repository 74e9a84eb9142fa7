//! Finding and starting the outside programs that commands rely on.

use crate::failure::{Context, Exit, Result};
use fatbin_sys::toolkit;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// One of NVIDIA's programs for looking at a running one.
#[derive(Clone, Copy, Debug)]
pub enum Profiler {
    Compute,
    Systems,
    Sanitizer,
}

impl Profiler {
    pub const ALL: [Self; 3] = [Self::Compute, Self::Systems, Self::Sanitizer];

    pub fn program(self) -> &'static str {
        match self {
            Self::Compute => "ncu",
            Self::Systems => "nsys",
            Self::Sanitizer => "compute-sanitizer",
        }
    }

    /// Where NVIDIA's installers put it outside a toolkit, in the order of preference.
    fn folders(self) -> &'static [&'static str] {
        match (self, cfg!(windows)) {
            (Self::Compute, false) => &["/opt/nvidia/nsight-compute/*"],
            (Self::Systems, false) => &[
                "/opt/nvidia/nsight-systems*/*/bin",
                // Nsight Compute has a copy, for its own system trace.
                "/opt/nvidia/nsight-compute/*/host/target-linux-*",
            ],
            (Self::Compute, true) => &["C:/Program Files/NVIDIA Corporation/Nsight Compute *"],
            (Self::Systems, true) => {
                &["C:/Program Files/NVIDIA Corporation/Nsight Systems */target-windows-x64"]
            }
            (Self::Sanitizer, _) => &[],
        }
    }

    /// On `PATH`, in a toolkit, or in a usual folder (the newest version).
    pub fn find(self) -> Option<PathBuf> {
        let within = |folder: &Path| which::which(folder.join(self.program())).ok();
        let in_a_toolkit = || {
            let each = toolkit::ORIGINS.into_iter();
            each.flat_map(|origin| toolkit::prefixes(origin, &std::env::var_os))
                .find_map(|prefix| toolkit::program(&prefix, self.program()))
        };
        let installed = |pattern: &&str| {
            let folders = glob::glob(pattern).ok()?.flatten();
            folders.filter_map(|folder| within(&folder)).last()
        };
        which::which(self.program())
            .ok()
            .or_else(in_a_toolkit)
            .or_else(|| self.folders().iter().find_map(installed))
    }

    pub fn require(self) -> Result<PathBuf> {
        self.find().ok_or_else(|| {
            let (program, advice) = (self.program(), self.how_to_install());
            Exit::ToolMissing.because(format!(
                "{program} was not found on PATH, beside nvcc or in the usual folders\n\
                 help: {advice}, and put {program} on PATH"
            ))
        })
    }

    pub fn how_to_install(self) -> &'static str {
        match self {
            Self::Compute => {
                "install Nsight Compute (developer.nvidia.com/nsight-compute, \
                 or nsight-compute from conda-forge)"
            }
            Self::Systems => "install Nsight Systems (developer.nvidia.com/nsight-systems)",
            Self::Sanitizer => "run `cargo fatbin setup --with sanitizer`",
        }
    }
}

/// Runs a command to its end. Its output joins our standard error, so that ours stays a report.
pub fn run_aside(command: &mut Command) -> Result<ExitStatus> {
    let status = command.stdout(std::io::stderr()).status();
    status.cannot(format_args!("start {}", command.get_program().display()))
}

/// The cargo that started us, or the one on `PATH`.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}
