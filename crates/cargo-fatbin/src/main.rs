//! `cargo fatbin`: the command line over `fatbin-build` and `fatbin`.

mod binary;
mod build;
mod cache;
mod compile_commands;
mod devices;
mod doctor;
mod failure;
mod inspect;
mod misfit;
mod new;
mod output;
mod profile;
mod sample;
mod setup;
mod tools;

use clap::Parser;
use std::process::ExitCode;

/// Sets up, checks, inspects and profiles CUDA
#[derive(Parser)]
#[command(name = "cargo-fatbin", bin_name = "cargo fatbin", version, after_help = failure::EXIT_CODES)]
enum Command {
    /// Install a CUDA toolkit for this user if there is none, and print the path of its nvcc
    Setup(setup::Args),
    /// Check that a kernel compiles and runs here, or that a file's kernels can
    Doctor(doctor::Args),
    /// Describe each GPU
    Devices(devices::Args),
    /// Compile .cu files to fatbinaries, outside cargo
    Build(build::Args),
    /// Show a file's images, its kernels' resources, and the GPUs that they run on
    Inspect(inspect::Args),
    /// Measure a program's kernels, or say why none ran
    Profile(profile::Args),
    /// Write the compile_commands.json that lets an editor understand .cu files
    CompileCommands(compile_commands::Args),
    /// Create a project with one kernel
    New(new::Args),
    /// Show or empty the compile cache
    Cache(cache::Args),
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Cargo passes the subcommand's name along.
    if arguments.get(1).is_some_and(|first| first == "fatbin") {
        arguments.remove(1);
    }
    let outcome = match Command::parse_from(arguments) {
        Command::Setup(args) => setup::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Profile(args) => profile::run(&args),
        Command::CompileCommands(args) => compile_commands::run(&args),
        Command::New(args) => new::run(&args),
        Command::Cache(args) => cache::run(&args),
    };
    let Err(failure) = outcome else {
        return ExitCode::SUCCESS;
    };
    let style = output::BAD.bold();
    anstream::eprintln!("{style}error{style:#}: {}", failure.message);
    ExitCode::from(failure.exit as u8)
}
