//! `cargo fatbin profile`: NVIDIA's profilers, with nvprof's names and an honest exit code.

mod compute;
mod diagnosis;
mod log;
mod metrics;
mod summary;
mod target;
mod timeline;

use crate::failure::{Context, Exit, Result};
use crate::output::{Format, status};
use crate::tools::{Profiler, run_aside};
use diagnosis::{DriverLog, Run};
use std::{ffi::OsString, num::NonZeroU32, path::Path, path::PathBuf, process::Command};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// nvprof's names or Nsight Compute's, with commas between them
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = metrics::DEFAULT)]
    metrics: Vec<metrics::Metric>,
    /// Measure only the kernels whose name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<String>,
    /// Measure only the first N launches
    #[arg(long, value_name = "N")]
    launches: Option<NonZeroU32>,
    /// Trace the whole run with Nsight Systems instead
    #[arg(long, conflicts_with_all = ["metrics", "kernel", "launches"])]
    timeline: bool,
    /// With --timeline: keep the report, to open in nsys-ui
    #[arg(long, short, value_name = "FILE.nsys-rep", requires = "timeline")]
    output: Option<PathBuf>,
    /// Show nvprof's metrics and what Nsight Compute calls them
    #[arg(long, conflicts_with_all = ["timeline", "command", "bin", "example"])]
    list: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: target::Target,
}

pub fn run(args: &Args) -> Result {
    if args.list {
        return args.format.print(&metrics::MAPPING);
    }
    let machine = fatbin_sys::probe()?;
    let profiler = match args.timeline {
        true => Profiler::Systems.require()?,
        false => Profiler::Compute.require()?,
    };
    let (program, arguments) = args.target.resolve()?;
    let session = Session {
        machine,
        profiler,
        program,
        arguments: arguments.to_vec(),
        scratch: tempfile::tempdir().cannot("make a temporary folder")?,
    };
    match args.timeline {
        true => timeline::run(args, &session),
        false => compute::run(args, &session),
    }
}

/// What both profilers start from.
struct Session {
    machine: fatbin_sys::Survey,
    profiler: PathBuf,
    program: PathBuf,
    arguments: Vec<OsString>,
    scratch: tempfile::TempDir,
}

impl Session {
    /// Appends the program to the profiler's command, and runs it with the driver's log on.
    fn watch(&self, profiler: &mut Command) -> Result<Run<'_>> {
        let (program, name) = (self.program.display(), self.profiler.display());
        status("Profiling", format_args!("{program} with {name}"));
        let log_file = self.scratch.path().join("driver.log");
        profiler.arg(&self.program).args(&self.arguments);
        let status = run_aside(profiler.env("CUDA_LOG_FILE", &log_file))?;
        // The driver makes the file at its first error.
        let log = std::fs::read(&log_file).unwrap_or_default();
        Ok(Run {
            machine: &self.machine,
            programs: vec![self.program.clone()],
            used_cuda: None,
            status,
            driver: DriverLog::parse(&String::from_utf8_lossy(&log)),
        })
    }
}

/// Both profilers expand `%p` and the like in the name of a file that they write.
fn without_macros(path: &Path) -> Result<&Path> {
    if path.as_os_str().as_encoded_bytes().contains(&b'%') {
        return Err(Exit::Other.because(format!(
            "the profiler would expand the % in {}\nhelp: set TMPDIR to a folder without one",
            path.display()
        )));
    }
    Ok(path)
}
