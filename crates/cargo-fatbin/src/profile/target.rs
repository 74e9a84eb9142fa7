//! The program to profile: a command, or something that cargo builds.

use crate::failure::{Context, Exit, Result};
use crate::output::join;
use serde::Deserialize;
use std::{ffi::OsString, path::PathBuf, process::Stdio};

#[derive(clap::Args, Debug)]
#[group(skip)]
#[command(next_help_heading = "What to profile (by default, this package's binary)")]
pub struct Target {
    /// Build this binary with --release, and profile it
    #[arg(long, value_name = "NAME", conflicts_with = "example")]
    bin: Option<String>,
    /// Build this example with --release, and profile it
    #[arg(long, value_name = "NAME")]
    example: Option<String>,
    /// The package to build
    #[arg(long, short, value_name = "NAME")]
    package: Option<String>,
    /// The features to build with
    #[arg(long, short = 'F')]
    features: Option<String>,
    /// A command and its arguments; after any option above, only the arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// The part of cargo's JSON messages that names what it built.
#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
}

impl Target {
    /// The program, as an absolute path, and its arguments.
    pub fn resolve(&self) -> Result<(PathBuf, &[OsString])> {
        let options = [
            ("--bin", &self.bin),
            ("--example", &self.example),
            ("--package", &self.package),
            ("--features", &self.features),
        ];
        let options = options.map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
        let options: Vec<_> = options.into_iter().flatten().collect();
        match self.command.split_first() {
            Some((program, arguments)) if options.is_empty() => {
                let found = which::which(program).map_err(|_| {
                    Exit::Usage.because(format!(
                        "{} is not a program that can be run\n\
                         help: one in the current folder is written ./NAME; \
                         to pass arguments to this package's binary, add --bin NAME",
                        program.display()
                    ))
                })?;
                Ok((found, arguments))
            }
            _ => Ok((build(&options)?, &self.command)),
        }
    }
}

fn build(options: &[String]) -> Result<PathBuf> {
    let mut cargo = crate::tools::cargo();
    cargo.args([
        "build",
        "--release",
        "--message-format=json-render-diagnostics",
    ]);
    let output = cargo.args(options).stderr(Stdio::inherit()).output();
    let output = output.cannot("start cargo")?;
    if !output.status.success() {
        return Err(Exit::Other.because("cargo could not build the program; its message is above"));
    }
    // Procedural macros can print lines of their own here.
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let messages = lines.filter_map(|line| serde_json::from_slice::<Message>(line).ok());
    let mut programs: Vec<_> = messages.filter_map(|message| message.executable).collect();
    if programs.len() == 1 {
        return Ok(programs.remove(0));
    }
    let names = programs.iter().filter_map(|program| program.file_stem());
    let found = match join(names.map(|name| name.display()), ", ") {
        names if names.is_empty() => "no binary".to_owned(),
        names => format!("several binaries: {names}"),
    };
    Err(Exit::Usage.because(format!(
        "cargo built {found}\nhelp: say what to profile with --bin NAME, --example NAME or -- COMMAND"
    )))
}
