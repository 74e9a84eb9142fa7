//! `cargo fatbin build`: what a build script does, outside cargo.

use crate::failure::Result;
use crate::output::{Format, as_text, count, status, warn};
use fatbin_arch::Image;
use fatbin_build::{Build, Environment, Plan, Progress, Work};
use serde::Serialize;
use std::{fmt, path::PathBuf, time::Instant};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// .cu files, .ptx files, or folders of .cu files
    #[arg(required_unless_present = "dry_run")]
    files: Vec<PathBuf>,
    /// Where to write a .fatbin for each file
    #[arg(long, short, value_name = "FOLDER", default_value = ".")]
    out_dir: PathBuf,
    /// The targets, such as 80,90a or portable; sets FATBIN_ARCHS [default: this machine's GPUs]
    #[arg(long, value_name = "TARGETS")]
    archs: Option<String>,
    /// The lowest capability that the sources compile for
    #[arg(long, value_name = "ARCH")]
    min_arch: Option<String>,
    /// A folder to search for headers
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// A macro
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Link the files' device code into one fatbinary
    #[arg(long)]
    rdc: bool,
    /// Compile nothing, and print the -gencode flags for a Makefile
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    /// More arguments for nvcc
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Serialize)]
struct Report {
    nvcc: String,
    images: Vec<Planned>,
    gencode_flags: Vec<String>,
    /// Absent after a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Planned {
    #[serde(serialize_with = "as_text")]
    image: Image,
    reason: String,
}

pub fn run(args: &Args) -> Result {
    let build = args.build();
    if args.dry_run {
        let plan = build.plan()?;
        announce(&plan);
        plan.warnings().iter().for_each(warn);
        return args.format.print(&Report::of(&plan));
    }

    let started = Instant::now();
    let mut report = None;
    let outcome = build.fatbinaries(&args.out_dir, |progress| match progress {
        Progress::Planned(plan) => {
            announce(plan);
            report = Some(Report::of(plan));
        }
        Progress::Step {
            report,
            done,
            total,
        } => status(&format!("[{done}/{total}]"), report),
    })?;
    outcome.warnings.iter().for_each(warn);
    let reused = outcome
        .steps
        .iter()
        .filter(|step| step.work == Work::Reused);
    let (files, steps) = (
        count(outcome.files.len(), "file"),
        count(outcome.steps.len(), "step"),
    );
    let (seconds, reused) = (started.elapsed().as_secs_f64(), reused.count());
    status(
        "Finished",
        format_args!("{files} in {seconds:.2} s; {reused} of {steps} reused"),
    );

    let files = outcome.files.iter().map(|file| file.display().to_string());
    args.format.print(&Report {
        files: Some(files.collect()),
        ..report.expect("a build is planned before it finishes")
    })
}

impl Args {
    fn build(&self) -> Build {
        let mut build = Build::new();
        for path in &self.files {
            match path.extension() {
                _ if path.is_dir() => build.dir(path),
                Some(extension) if extension == "ptx" => build.ptx(path),
                _ => build.file(path),
            };
        }
        // `Build::archs` would lose to the environment, and a command line must win.
        if let Some(archs) = &self.archs {
            build.environment(Environment::process().with("FATBIN_ARCHS", archs));
        }
        if let Some(least) = &self.min_arch {
            build.min_arch(least);
        }
        for folder in &self.include {
            build.include(folder);
        }
        for definition in &self.define {
            match definition.split_once('=') {
                Some((name, value)) => build.define(name, value),
                None => build.define(definition, None),
            };
        }
        for flag in &self.flags {
            build.flag(flag);
        }
        build.rdc(self.rdc);
        build
    }
}

fn announce(plan: &Plan) {
    status("Using", plan.toolkit());
    for planned in plan.images() {
        status(
            "Planned",
            format_args!("{}: {}", planned.image, planned.reason),
        );
    }
}

impl Report {
    fn of(plan: &Plan) -> Self {
        let images = plan.images().iter().map(|planned| Planned {
            image: planned.image,
            reason: planned.reason.to_string(),
        });
        Self {
            nvcc: plan.toolkit().nvcc().display().to_string(),
            images: images.collect(),
            gencode_flags: plan.gencode_flags(),
            files: None,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.files {
            Some(files) => writeln!(f, "{}", files.join("\n")),
            None => writeln!(f, "{}", self.gencode_flags.join(" ")),
        }
    }
}
