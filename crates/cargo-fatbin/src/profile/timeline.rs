//! Traces a whole run with Nsight Systems, and asks it for a summary and advice.

use super::summary::quantity;
use super::{Args, Session};
use crate::failure::{Context, Exit, Result};
use crate::output::{HEADING, Table, warn};
use serde::{Deserialize, Serialize};
use std::{fmt, path::Path, process::Command};

/// A row of the report `cuda_gpu_kern_sum`.
#[derive(Debug, Deserialize, Serialize)]
struct Kernel {
    #[serde(rename(deserialize = "Name"))]
    name: String,
    #[serde(rename(deserialize = "Time (%)"))]
    percent: f64,
    #[serde(rename(deserialize = "Total Time (ns)"))]
    total_ns: f64,
    #[serde(rename(deserialize = "Instances"))]
    launches: u64,
    #[serde(rename(deserialize = "Avg (ns)"))]
    avg_ns: f64,
    #[serde(rename(deserialize = "Min (ns)"))]
    min_ns: f64,
    #[serde(rename(deserialize = "Max (ns)"))]
    max_ns: f64,
}

#[derive(Serialize)]
struct Timeline {
    kernels: Vec<Kernel>,
    /// What `nsys analyze` printed.
    advice: String,
}

pub fn run(args: &Args, session: &Session) -> Result {
    let report = session.scratch.path().join("timeline.nsys-rep");
    let mut nsys = Command::new(&session.profiler);
    // Sampling the CPU needs privileges, and neither report uses it.
    nsys.args([
        "profile",
        "--trace=cuda,nvtx",
        "--sample=none",
        "--cpuctxsw=none",
        // By default a graph is one item, and the summary lacks its kernels.
        "--cuda-graph-trace=node",
    ])
    .arg("--output")
    .arg(super::without_macros(&report)?);
    let run = session.watch(&mut nsys)?;
    if !report.exists() {
        return Err(Exit::Other.because(no_report(&report)));
    }
    if let Some(kept) = &args.output {
        std::fs::copy(&report, kept).cannot(format_args!("write {}", kept.display()))?;
    }

    let summary = ["stats", "--report", "cuda_gpu_kern_sum", "--format", "csv"];
    let summary = ask(session, &summary, &report)?;
    let kernels = csv::Reader::from_reader(summary.as_bytes()).into_deserialize();
    let kernels: Result<Vec<Kernel>, _> = kernels.collect();
    let kernels = kernels.cannot("read the kernel summary of nsys")?;
    if kernels.is_empty() {
        return Err(run.no_kernel());
    }
    // `stats` has exported this. Given the report again, nsys may call its own export stale.
    let advice = ask(session, &["analyze"], &report.with_extension("sqlite"))?;
    args.format.print(&Timeline { kernels, advice })?;
    run.driver.warning().into_iter().for_each(warn);
    run.failed("after these kernels").map_or(Ok(()), Err)
}

fn no_report(report: &Path) -> &'static str {
    if report.with_extension("qdstrm").exists() {
        "Nsight Systems traced the program, but its importer could not make a report\n\
         help: run `ldd` on QdstrmImporter in its host folder; the usual cause is a missing \
         libdw.so.1 (the package libdw1, or elfutils-libs)"
    } else {
        "Nsight Systems made no report; its message is above"
    }
}

fn ask(session: &Session, arguments: &[&str], file: &Path) -> Result<String> {
    let mut nsys = Command::new(&session.profiler);
    nsys.args(arguments)
        .arg("--quiet")
        .arg(file)
        .env("LC_ALL", "C");
    let output = nsys.output().cannot("start nsys")?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        return Ok(text(&output.stdout));
    }
    let (verb, said) = (arguments[0], text(&output.stderr));
    Err(Exit::Other.because(format!("`nsys {verb}` failed ({}):\n{said}", output.status)))
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(["Time", "Total", "Calls", "Avg", "Min", "Max", "Kernel"]);
        for kernel in &self.kernels {
            table.row([
                quantity(kernel.percent, "%"),
                quantity(kernel.total_ns, "ns"),
                kernel.launches.to_string(),
                quantity(kernel.avg_ns, "ns"),
                quantity(kernel.min_ns, "ns"),
                quantity(kernel.max_ns, "ns"),
                kernel.name.clone(),
            ]);
        }
        writeln!(
            f,
            "\n{table}\n{HEADING}Advice from nsys analyze{HEADING:#}\n"
        )?;
        writeln!(f, " {}", self.advice)
    }
}
