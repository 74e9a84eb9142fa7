//! `cargo fatbin setup`: a toolkit in the user's data folder, with no root.

mod components;
mod install;
mod machine;
mod source;

use crate::failure::{Exit, Failure, Result};
use crate::output::{status, warn};
use crate::sample;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fatbin_build::{Environment, ErrorKind, Toolkit};
use fatbin_sys::Component;
use install::{install, own_folder};
use machine::Machine;
use source::{PINNED, Release};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Install this release, such as 12.9, or `newest`, even if there is a toolkit already
    #[arg(value_name = "VERSION")]
    release: Option<Release>,
    /// Add these of NVIDIA's libraries and tools, with commas between
    #[arg(long, value_name = "NAMES", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = component())]
    with: Vec<Component>,
}

fn component() -> impl TypedValueParser<Value = Component> {
    PossibleValuesParser::new(Component::ALL.map(|it| it.name))
        .try_map(|name| Component::named(&name.to_lowercase()).ok_or("it is unknown"))
}

/// Prints the path of nvcc, and nothing else, to standard output.
pub fn run(args: &Args) -> Result {
    let (environment, machine) = (Environment::process(), Machine::this());
    let toolkit = match args.release {
        Some(release) => {
            let (toolkit, folder) = install(release, None, &environment)?;
            components::add(&args.with, toolkit.version(), &folder)?;
            if let Some(objection) = machine.objection(toolkit.version()) {
                let better = machine.best_release().ok();
                let help = better.map(|it| format!("\nhelp: run `cargo fatbin setup {it}`"));
                warn(objection + &help.unwrap_or_default());
            }
            toolkit
        }
        None => suitable(&args.with, &machine, &environment)?,
    };
    if let Ok(chosen) = Toolkit::find(&environment)
        && chosen.nvcc() != toolkit.nvcc()
    {
        let nvcc = toolkit.nvcc().display();
        warn(format!(
            "builds still choose {chosen}\nhelp: set NVCC={nvcc}"
        ));
    }
    anstream::println!("{}", toolkit.nvcc().display());
    Ok(())
}

/// The toolkit that builds would use, if it suits this machine and can have what is `wanted`, or
/// else a new one.
fn suitable(wanted: &[Component], machine: &Machine, environment: &Environment) -> Result<Toolkit> {
    let (mut wanted, mut damaged) = (wanted.to_vec(), None);
    match Toolkit::find(environment) {
        Ok(toolkit) => {
            let own = own_folder(&toolkit, environment);
            let top = toolkit.nvcc().ancestors().nth(2).unwrap_or(toolkit.nvcc());
            let lacking = components::lacking(&wanted, top);
            let objection = if let Some(reason) = machine.cannot_run(toolkit.version()) {
                reason
            } else if let Some(fault) = fault(&toolkit, environment)? {
                damaged = own;
                fault
            } else if own.is_none() && !lacking.is_empty() {
                let lacking = components::names(&lacking);
                format!("it lacks {lacking}, and setup adds only to its own toolkits")
            } else {
                status("Found", &toolkit);
                if let Some(folder) = own {
                    components::add(&wanted, toolkit.version(), &folder)?;
                }
                return Ok(toolkit);
            };
            status("Passing", format_args!("over {toolkit}: {objection}"));
            wanted.extend(damaged.iter().flat_map(|it| components::present(it)));
        }
        // A wrong setting would hide the new toolkit too.
        Err(error) if is_explicit(environment) => return Err(error.into()),
        Err(error) if error.kind() != ErrorKind::NoToolkit => warn(Failure::from(error).message),
        Err(_) => {}
    }
    let version = machine.best_release()?;
    if let Some(reason) = machine.objection(PINNED) {
        status("Choosing", format_args!("CUDA {version}, because {reason}"));
    }
    let (toolkit, folder) = install(Release::Exactly(version), damaged.as_deref(), environment)?;
    components::add(&wanted, version, &folder)?;
    match fault(&toolkit, environment)? {
        None => Ok(toolkit),
        Some(fault) => Err(Exit::ToolMissing.because(format!(
            "CUDA {version} is installed, but does not work here: {fault}\n\
             help: try `cargo fatbin setup newest`, or build in a container with an older system"
        ))),
    }
}

/// Why no kernel compiles, if the toolkit is to blame.
fn fault(toolkit: &Toolkit, environment: &Environment) -> Result<Option<String>> {
    let one_image = format!("{}-real", toolkit.archs()[0]);
    let environment = environment.clone().with("NVCC", toolkit.nvcc());
    let error = sample::compile(&environment.with("FATBIN_ARCHS", one_image))?.err();
    let said = error.filter(|it| it.kind() == ErrorKind::Toolkit);
    // Its next step is to run this command.
    let cause = |said: String| said.split("\nhelp: ").next().map(str::to_owned);
    Ok(said.map(|it| it.to_string()).and_then(cause))
}

fn is_explicit(environment: &Environment) -> bool {
    let first = Toolkit::survey(environment).into_iter().next();
    first.is_some_and(|first| matches!(first.origin, fatbin_build::ToolkitOrigin::Variable(_)))
}
