//! Works out why a profiler saw no kernel. The profilers themselves only warn, and exit 0.

use crate::binary::coverage::Verdict;
use crate::binary::{Binary, Depth};
use crate::failure::{Exit, Failure};
use crate::misfit;
use fatbin_sys::Survey;
use std::{path::PathBuf, process::ExitStatus};

/// What is known about a profiled run.
pub struct Run<'a> {
    pub machine: &'a Survey,
    /// The files that may hold the kernels.
    pub programs: Vec<PathBuf>,
    /// Whether the program reached the driver, if the profiler says.
    pub used_cuda: Option<bool>,
    /// The profilers pass on the program's exit code, or the number of the signal that killed it.
    pub status: ExitStatus,
    pub driver: DriverLog,
}

/// What a driver for CUDA 12.9 or later wrote to `CUDA_LOG_FILE`: every call that failed, and why.
pub struct DriverLog(Vec<String>);

impl DriverLog {
    pub fn parse(text: &str) -> Self {
        let errors = text
            .lines()
            .filter_map(|line| line.split_once("[CUDA][E] "));
        // The rest of such a line is advice for callers of the driver API.
        let causes = errors.filter_map(|(_, error)| error.split(", to get more").next());
        Self(causes.map(str::to_owned).collect())
    }

    fn could_not_load(&self) -> Option<String> {
        let errors = [
            "NO_BINARY_FOR_GPU",
            "UNSUPPORTED_PTX_VERSION",
            "INVALID_PTX",
            "JIT_",
        ];
        self.quote(2, |line| {
            errors
                .iter()
                .any(|name| line.contains(&format!("(CUDA_ERROR_{name}")))
        })
    }

    fn refused_launch(&self) -> Option<String> {
        self.quote(1, |line| {
            line.contains(") from cuLaunch") || line.contains(") from cuGraphLaunch")
        })
    }

    /// The first failed call that `is_wanted`, with the last few `reasons` that the driver gave.
    fn quote(&self, reasons: usize, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let mut calls = self
            .0
            .split_inclusive(|line| line.starts_with("Returning "));
        let call = calls.find(|call| call.last().is_some_and(|line| is_wanted(line)))?;
        let lines = &call[call.len().saturating_sub(reasons + 1)..];
        Some(format!("  driver: {}", lines.join("\n  driver: ")))
    }

    /// For a run in which other kernels were profiled.
    pub fn warning(&self) -> Option<String> {
        let said = self.refused_launch().or_else(|| self.could_not_load())?;
        Some(format!("some kernels may not have run\n{said}"))
    }
}

impl Run<'_> {
    /// Wrong images come before a failure, which they cause in a program that checks for errors.
    pub fn no_kernel(&self) -> Failure {
        let before_cuda = self.failed("before it used CUDA");
        let cause = before_cuda
            .filter(|_| self.used_cuda == Some(false))
            .or_else(|| self.wrong_images())
            .or_else(|| self.refused_launch())
            .or_else(|| self.failed("before it launched one"))
            .unwrap_or_else(|| self.nothing_launched());
        let message = format!("no kernel was profiled: {}", cause.message);
        cause.exit.because(message)
    }

    fn wrong_images(&self) -> Option<Failure> {
        let said = self.driver.could_not_load();
        let misfit = |path: &PathBuf| {
            // A script, or a program whose kernels are in a library, has nothing to tell.
            let binary = Binary::read(path, Depth::Kernels).ok()?;
            binary.deciding_modules().next()?;
            let failures = self.machine.gpus.iter().filter_map(|gpu| {
                let is_partial = binary.coverage(gpu.capability).verdict() == Verdict::Partly;
                let failure = misfit::check(path, &binary, gpu, self.machine.driver).err();
                failure.filter(|_| !is_partial || said.is_some())
            });
            // Without the driver's word, it must be wrong whichever GPU the program chose.
            let failures: Vec<_> = failures.collect();
            let is_certain = said.is_some() || failures.len() == self.machine.gpus.len();
            failures.into_iter().next().filter(|_| is_certain)
        };
        self.programs.iter().find_map(misfit).or_else(|| {
            let gpus = self.machine.gpus.iter().map(|gpu| gpu.capability);
            Some(Exit::WrongImages.because(format!(
                "the driver could not load the program's kernels\n{}\n\
                 help: `cargo fatbin doctor FILE` checks the library that holds them\n{}",
                said?,
                misfit::rebuild(&Binary::default(), &gpus.collect::<Vec<_>>()),
            )))
        })
    }

    fn refused_launch(&self) -> Option<Failure> {
        Some(Exit::ProgramFailed.because(format!(
            "the driver refused the launch\n{}\n\
             help: correct the launch; in C++, cudaGetLastError() after <<<>>> returns this error",
            self.driver.refused_launch()?
        )))
    }

    /// `when` completes "the program failed ...".
    pub fn failed(&self, when: &str) -> Option<Failure> {
        let code = match self.status.code() {
            Some(0) => return None,
            Some(code) => format!("exit code or signal {code}"),
            None => self.status.to_string(),
        };
        Some(Exit::ProgramFailed.because(format!(
            "the program failed ({code}) {when}\n\
             help: read its output above, and run it without the profiler until it succeeds"
        )))
    }

    fn nothing_launched(&self) -> Failure {
        let what = match self.used_cuda {
            Some(true) => "the program used CUDA, but launched no kernel",
            Some(false) => "the program ended without using CUDA",
            None => "the program launched no kernel",
        };
        let failed_call = self.driver.quote(1, |_| true);
        let failed_call = failed_call.map_or(String::new(), |said| said + "\n");
        Exit::NoKernels.because(format!(
            "{what}\n{failed_call}\
             help: check that these arguments and features lead it to a launch\n\
             help: in C++, check cudaGetLastError() after each <<<>>>"
        ))
    }
}
