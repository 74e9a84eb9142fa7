//! Which flags are allowed, and the form in which nvcc gets them.

use super::{
    parse::Flag,
    table::{Purpose, Refusal},
};
use crate::{Error, Result, config::shell, error};

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    BuildScript,
    Variable(&'a str),
}

impl Origin<'_> {
    fn words(self) -> String {
        match self {
            Self::BuildScript => "given to `flag`".to_owned(),
            Self::Variable(name) => format!("from {name}"),
        }
    }
}

pub(crate) fn check_text(text: &str, origin: &str) -> Result<()> {
    let Some(special) = shell::special(text) else {
        return Ok(());
    };
    let mut error = error!(
        Setting,
        "{text:?} ({origin}) has {special:?}, which nvcc's shell would act on"
    );
    if matches!(special, '"' | '\'') {
        error = error.help("leave out quotes that are meant for a shell: -Xcompiler=-Wall,-Wextra");
    }
    Err(error.help(
        "pass macros with `Build::define` and folders with `Build::include`; both take any text",
    ))
}

pub(super) fn checked(arguments: &[String], origin: Origin<'_>) -> Result<Vec<String>> {
    let mut kept = Vec::new();
    for argument in arguments {
        check_text(argument, &origin.words())?;
    }
    for flag in Flag::all(arguments) {
        if let Some(refusal) = refusal(flag, origin) {
            return Err(refuse(flag, origin, refusal.words()));
        }
        if flag.lacks_its_value() {
            let words = ("has no value", "give one after `=`, or as the next flag");
            return Err(refuse(flag, origin, words));
        }
        // nvcc only calls these unknown.
        if flag.words[0]
            .split('=')
            .next()
            .is_some_and(is_two_arguments)
        {
            let words = ("is more than one argument", "call `flag` for each");
            return Err(refuse(flag, origin, words));
        }
        match flag.purpose {
            // The scheduler decides on threads, and the language goes only to the steps that read source.
            Purpose::Threads | Purpose::Language => {}
            // What it stands for. Itself, it draws a warning from each step that stops at the PTX.
            Purpose::ResourceUsage => kept.extend(["-Xptxas=-v", "-Xnvlink=-v"].map(str::to_owned)),
            _ => kept.extend_from_slice(flag.words),
        }
    }
    Ok(kept)
}

/// A macro's value and a folder's name may have spaces.
fn is_two_arguments(name: &str) -> bool {
    name.contains(' ') && !["-I", "-L", "-D"].iter().any(|it| name.starts_with(it))
}

fn refusal(flag: Flag<'_>, origin: Origin<'_>) -> Option<Refusal> {
    match (flag.purpose, origin) {
        (Purpose::Refused(refusal), _) => Some(refusal),
        (Purpose::Language, Origin::BuildScript) if flag.value == "cu" => None,
        (Purpose::Language, _) => Some(Refusal::Language),
        (Purpose::HostOptions, _) => flag.options().find_map(of_the_host),
        (Purpose::AssemblerOptions, _) => flag.options().find_map(of_the_assembler),
        (Purpose::Unknown, _) => of_the_host(&flag.words[0]),
        _ => None,
    }
}

/// For all that the assembler is given in the end, by whatever way. With `rdc`, nvcc itself asks
/// for relocatable code.
pub(crate) fn check_assembler_options(options: &[String], rdc: bool) -> Result<()> {
    for option in options {
        if let Some((why, next_step)) = of_the_assembler(option)
            .filter(|it| !(rdc && matches!(it, Refusal::Relocatable)))
            .map(Refusal::words)
        {
            return Err(error!(
                Setting,
                "the assembler's option `{option}` (from PTXAS_FLAGS, OCG_FLAGS or a file of options) {why}"
            )
            .help(next_step));
        }
    }
    Ok(())
}

/// What nvcc's own refused flags turn into, where the cubin still looks as planned.
fn of_the_assembler(option: &str) -> Option<Refusal> {
    match option.split('=').next()? {
        "-e" | "--entry" => Some(Refusal::SomeKernels),
        "-c" | "--compile-only" => Some(Refusal::Relocatable),
        "-astoolspatch" | "--compile-as-tools-patch" => Some(Refusal::NoCode),
        _ => None,
    }
}

/// The host compiler never links, so it would ignore an option for that.
fn of_the_host(option: &str) -> Option<Refusal> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| option.starts_with(it));
    let is = |names: &[&str]| names.contains(&option);
    if starts(&["-flto="]) || is(&["-flto", "/GL", "-GL"]) {
        Some(Refusal::HostLto)
    } else {
        let links = starts(&["-l", "-L", "-fuse-ld=", "-Wl,"]) || is(&["-Wl", "-Xlinker", "/link"]);
        links.then_some(Refusal::Linker)
    }
}

fn refuse(flag: Flag<'_>, origin: Origin<'_>, (why, next_step): (&str, &str)) -> Error {
    let (flag, origin) = (flag.words.join(" "), origin.words());
    error!(Setting, "the flag `{flag}` ({origin}) {why}").help(next_step)
}
