//! `cargo fatbin doctor`: every link from the toolkit to a kernel that ran.

mod report;
mod trial;

use crate::binary::{Binary, Depth};
use crate::devices::{describe_driver, driver_release};
use crate::failure::{Failure, Result};
use crate::misfit;
use crate::output::{Format, count, join};
use crate::tools::Profiler;
use fatbin_build::{Build, Environment, Toolkit};
use fatbin_sys::Survey;
use report::{Report, Status};
use std::path::{Path, PathBuf};
use trial::Trial;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Check whether this executable's or library's kernels can run here
    file: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> Result {
    let mut report = Report::default();
    match &args.file {
        Some(file) => check_file(&mut report, file)?,
        None => check_machine(&mut report),
    }
    args.format.print(&report)?;
    report.into_result()
}

/// Goes on after a failure wherever it can, so that one run shows every problem.
fn check_machine(report: &mut Report) {
    let environment = Environment::process();
    let can_compile = compilers(report, &environment).is_some();
    let machine = driver(report);
    let is_planned = can_compile && plan(report).is_some();
    helpers(report);

    let trial = is_planned.then(|| report.check("Compile", Trial::compile(&environment)));
    let Some(trial) = trial.flatten() else {
        return report.add(
            Status::Failed,
            "Run",
            "not tried, since no kernel was compiled",
        );
    };
    report.add(Status::Ok, "Compile", "a kernel compiles for those images");
    let Some(machine) = machine else {
        return report.add(Status::Failed, "Run", "not tried, since there is no GPU");
    };
    for index in 0..machine.gpus.len() {
        if let Some(how) = report.check("Run", trial.run(index)) {
            report.add(Status::Ok, "Run", how);
        }
    }
}

fn compilers(report: &mut Report, environment: &Environment) -> Option<()> {
    let chosen = report.check("Toolkit", Toolkit::find(environment));
    if let Some(chosen) = &chosen {
        report.add(Status::Ok, "Toolkit", chosen);
    }
    for candidate in Toolkit::survey(environment) {
        match candidate.toolkit {
            Ok(other) if chosen.as_ref().is_none_or(|it| it.nvcc() != other.nvcc()) => {
                report.add(Status::Note, "Toolkit", format!("not chosen: {other}"));
            }
            Err(error) if chosen.is_some() => {
                report.add(
                    Status::Note,
                    "Toolkit",
                    report::first_line(&error.to_string()),
                );
            }
            _ => {}
        }
    }
    let host = report.check("C++ compiler", chosen?.host_compiler(environment))?;
    report.add(
        Status::Ok,
        "C++ compiler",
        format!("{} at {}", host.version, host.path.display()),
    );
    Some(())
}

fn driver(report: &mut Report) -> Option<Survey> {
    let machine = report.check("Driver", fatbin_sys::probe())?;
    let driver = describe_driver(machine.driver, driver_release().as_deref());
    report.add(Status::Ok, "Driver", driver);
    for (index, gpu) in machine.gpus.iter().enumerate() {
        report.add(Status::Ok, "GPU", format!("{index}: {gpu}"));
    }
    Some(machine)
}

fn plan(report: &mut Report) -> Option<()> {
    let plan = report.check("Plan", Build::new().plan())?;
    for planned in plan.images() {
        report.add(
            Status::Ok,
            "Plan",
            format!("{}: {}", planned.image, planned.reason),
        );
    }
    for warning in plan.warnings() {
        report.add(Status::Warning, "Plan", warning);
    }
    Some(())
}

/// A kernel runs without any of these.
fn helpers(report: &mut Report) {
    match fatbin::find_cupti() {
        Ok(path) => report.add(Status::Ok, "CUPTI", path.display()),
        Err(why) => report.add(Status::Note, "CUPTI", format!("{why}\n{}", why.advice())),
    }
    for profiler in Profiler::ALL {
        let (status, finding) = match profiler.find() {
            Some(path) => (Status::Ok, path.display().to_string()),
            None => (
                Status::Note,
                format!("not found; {}", profiler.how_to_install()),
            ),
        };
        report.add(status, profiler.program(), finding);
    }
}

fn check_file(report: &mut Report, path: &Path) -> Result {
    let binary = Binary::read(path, Depth::Kernels)?;
    let kernels = binary
        .deciding_modules()
        .map(|module| module.symbols().len());
    let kernels = count(kernels.sum(), "kernel");
    let images = misfit::held(&binary);
    if images.is_empty() {
        report.check(
            "File",
            Err::<(), Failure>(misfit::no_kernels(path, &binary)),
        );
        return Ok(());
    }
    report.add(
        Status::Ok,
        "File",
        format!("{kernels}; {}", join(images, ", ")),
    );

    let Some(machine) = driver(report) else {
        return Ok(());
    };
    for (index, gpu) in machine.gpus.iter().enumerate() {
        let fit = misfit::check(path, &binary, gpu, machine.driver);
        if let Some(chosen) = report.check("Images", fit) {
            let routes = join(chosen.into_iter().map(misfit::route), ", ");
            report.add(
                Status::Ok,
                "Images",
                format!("GPU {index} can run {routes}"),
            );
            if let absent @ 1.. = binary.coverage(gpu.capability).absent_kernels {
                let absent = count(absent, "kernel");
                let finding =
                    format!("{absent} of other images left out; see `cargo fatbin inspect`");
                report.add(Status::Warning, "Images", finding);
            }
        }
    }
    Ok(())
}
