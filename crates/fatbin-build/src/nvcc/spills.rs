//! Fails a compile in which the assembler reports a spill.
//!
//! The demand is a flag, so it is in every key, and the cache holds only code that has passed.

use crate::{
    Result,
    config::{
        FileOptions,
        flags::{self, Purpose},
    },
    error,
};
use std::process::Command;

/// Asks ptxas for its report, in a spelling that is told from the user's own.
pub(crate) const DENIAL: &str = "-Xptxas=--verbose,-v";

/// The flag that a file needs. `-G` turns off the optimiser, which spills whatever the source says.
pub(super) fn denial(options: &FileOptions, flags: &[String]) -> Option<String> {
    let is_optimised = !flags::debug_the_device(flags);
    (options.denies_spills == Some(true) && is_optimised).then(|| DENIAL.to_owned())
}

/// Takes a report that only we asked for out of what `command` has `said`, and judges it.
pub(super) fn check(command: &Command, said: &mut String, doing: &str) -> Result<()> {
    if !command.get_args().any(|it| it == DENIAL) {
        return Ok(());
    }
    let others = command.get_args().filter(|&it| it != DENIAL);
    let others = Vec::from_iter(others.map(|it| it.to_string_lossy().into_owned()));
    let apart = others.iter().any(|it| it == "-rdc=true");
    // The report for each target starts with these words.
    let spills = Vec::from_iter(said.split(" bytes gmem").flat_map(|it| spills(it, apart)));
    let mut options =
        flags::values(&others, Purpose::AssemblerOptions).flat_map(str::split_whitespace);
    if !options.any(|it| it == "-v" || it == "--verbose") {
        let is_report = |line: &str| line.starts_with("ptxas info") || sizes(line).is_some();
        *said = said
            .split_inclusive('\n')
            .filter(|it| !is_report(it))
            .collect();
    }
    if spills.is_empty() {
        return Ok(());
    }
    Err(error!(Spills, "cannot {doing}: `deny_spills` is set, and\n{}", spills.join("\n"))
        .help("keep fewer values at once, or allow more registers with `__launch_bounds__` or `-maxrregcount`")
        .help("to accept the spills, give this file `deny_spills(false)`"))
}

/// The bytes in `    8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads`.
fn sizes(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once(" bytes stack frame, ")?;
    let (stored, rest) = rest.split_once(" bytes spill stores, ")?;
    Some((stored, rest.split_once(" bytes spill loads")?.0))
}

/// A line for each function that spills. A kernel's own copies of the functions that it calls
/// follow it in the report, unless they are compiled `apart`.
fn spills(report: &str, apart: bool) -> Vec<String> {
    let name = |symbol: &str| fatbin_arch::symbol::signature(symbol).unwrap_or(symbol.to_owned());
    let entry = |line| -> Option<(&str, &str)> {
        let (_, rest) = str::split_once(line, "Compiling entry function '")?;
        rest.trim_end().trim_end_matches('\'').split_once("' for '")
    };
    let target = report.lines().find_map(entry);
    let target = target.map_or(String::new(), |it| format!(" on {}", it.1));
    let (mut kernel, mut function, mut found) = ("", "", Vec::new());
    for line in report.lines() {
        if let Some(next) = entry(line) {
            kernel = next.0;
        } else if let Some((_, symbol)) = line.split_once("Function properties for ") {
            function = symbol.trim();
        } else if let Some((stored, loaded)) = sizes(line).filter(|it| *it != ("0", "0")) {
            let culprit = match (name(kernel), name(function)) {
                (name, _) if function == kernel => format!("the kernel `{name}`"),
                (_, name) if apart || kernel.is_empty() => format!("the function `{name}`"),
                (kernel, name) => format!("`{name}` in the kernel `{kernel}`"),
            };
            found.push(format!(
                "  {culprit}{target} spills {stored} bytes, and loads {loaded} back"
            ));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_named_with_its_kernel_unless_it_is_compiled_apart() {
        let report = "ptxas info    : Compiling entry function 'k' for 'sm_80'\r\n\
                      ptxas info    : Function properties for k\r\n    \
                      16 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\r\n\
                      ptxas info    : Function properties for _Z3mixi\r\n    \
                      0 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads\r\n";
        let told = |culprit| {
            [format!(
                "  {culprit} on sm_80 spills 8 bytes, and loads 12 back"
            )]
        };
        assert_eq!(spills(report, false), told("`mix(int)` in the kernel `k`"));
        assert_eq!(spills(report, true), told("the function `mix(int)`"));
    }
}
