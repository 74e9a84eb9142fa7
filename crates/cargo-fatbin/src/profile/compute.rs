//! Measures each kernel with Nsight Compute.

use super::log::Log;
use super::metrics::{DURATION, Metric};
use super::summary::{Summary, unmeasured};
use super::{Args, Session};
use crate::failure::{Context, Exit, Failure, Result};
use crate::output::{join, warn};
use crate::tools::Profiler;
use std::collections::BTreeSet;
use std::process::Command;

pub fn run(args: &Args, session: &Session) -> Result {
    let log_file = session.scratch.path().join("ncu.log");
    let sources = args.metrics.iter().flat_map(Metric::sources);
    let sources: BTreeSet<_> = sources.chain([DURATION]).collect();
    let mut ncu = Command::new(&session.profiler);
    ncu.args(["--clock-control", "none", "--target-processes", "all"])
        .args(["--csv", "--print-units", "base"])
        .args(["--metrics", &join(sources, ",")])
        .arg("--log-file")
        .arg(super::without_macros(&log_file)?)
        .env("LC_ALL", "C");
    if let Some(pattern) = &args.kernel {
        ncu.args(["--kernel-name", &format!("regex:{pattern}")]);
    }
    if let Some(launches) = args.launches {
        ncu.args(["--launch-count", &launches.to_string()]);
    }
    let mut run = session.watch(&mut ncu)?;

    let text = std::fs::read(&log_file).map_err(|_| {
        let ncu = Profiler::Compute.program();
        Exit::Other.because(format!(
            "{ncu} did not start the program; its message is above"
        ))
    })?;
    let log = Log::parse(&String::from_utf8_lossy(&text)).cannot("read what ncu measured")?;
    run.used_cuda = Some(!log.programs.is_empty());
    // A CUDA runtime that is newer than the driver gives up before the profiler sees it.
    if !log.programs.is_empty() {
        run.programs.clone_from(&log.programs);
    }

    let summary = Summary::of(&log.launches, &args.metrics);
    if summary.kernels.is_empty() {
        let cause = profiler_error(&log).or_else(|| filtered_out(args, &log));
        return Err(cause.unwrap_or_else(|| run.no_kernel()));
    }
    args.format.print(&summary)?;
    run.driver.warning().into_iter().for_each(warn);
    if let Some(failure) = profiler_error(&log).or_else(|| run.failed("after these kernels")) {
        return Err(failure);
    }
    match unmeasured(&log.launches, &args.metrics).as_slice() {
        [] => Ok(()),
        names => Err(Exit::Usage.because(format!(
            "Nsight Compute has no value for {}\n\
             help: `ncu --query-metrics` lists the metrics of this GPU",
            names.join(", ")
        ))),
    }
}

fn profiler_error(log: &Log) -> Option<Failure> {
    let says = |words: &str| log.errors.iter().any(|error| error.contains(words));
    if says("ERR_NVGPUCTRPERM") {
        return Some(Exit::CountersDenied.because(DENIED));
    }
    if says("LaunchFailed") {
        let crashed = log.launches.iter().find(|launch| !launch.completed());
        let kernel = crashed.map_or("a kernel", |launch| &launch.kernel);
        return Some(Exit::ProgramFailed.because(format!(
            "{kernel} failed on the GPU, so it could not be profiled\n\
             help: run the program under compute-sanitizer, which finds bad memory accesses\n\
             help: if that is clean, the kernel may not survive being replayed by Nsight Compute"
        )));
    }
    log.errors.first()?;
    Some(Exit::Other.because(format!(
        "Nsight Compute failed\n  ncu: {}\n\
         help: it must support this GPU and driver, and no other profiler or DCGM may be running",
        log.errors.join("\n  ncu: ")
    )))
}

const DENIED: &str = "no kernel was profiled: this user may not read the GPU's performance counters \
    (ERR_NVGPUCTRPERM)\n\
    help: run the command as root or administrator; a container also needs --cap-add=SYS_ADMIN\n\
    help: or allow every user, and restart the machine\n  \
    Linux:   write `options nvidia NVreg_RestrictProfilingToAdminUsers=0` to a .conf file in /etc/modprobe.d\n  \
    Windows: NVIDIA Control Panel, Developer, Manage GPU Performance Counters\n\
    help: `cargo fatbin profile --timeline` needs no such permission";

fn filtered_out(args: &Args, log: &Log) -> Option<Failure> {
    let pattern = args
        .kernel
        .as_ref()
        .filter(|_| !log.filtered_out.is_empty())?;
    Some(Exit::NoKernels.because(format!(
        "no kernel was profiled: none matches --kernel {pattern}\nhelp: the program launched {}",
        log.filtered_out.join(", ")
    )))
}
