//! The user's own nvcc flags: which are allowed, and what they say.

use crate::{Environment, Error, ErrorKind, Result, shell};

/// The variables from which nvcc takes further flags.
pub(crate) const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// Flags that would replace what was planned or hide an input, and what to use instead.
const TAKEN: [(&[&str], &str); 4] = [
    (
        &[
            "arch",
            "gpu-architecture",
            "code",
            "gpu-code",
            "gencode",
            "generate-code",
        ],
        "choose targets with FATBIN_ARCHS or `Build::archs`",
    ),
    (
        &["rdc", "relocatable-device-code", "dc", "device-c"],
        "use `Build::rdc(true)`",
    ),
    (
        &["optf", "options-file"],
        "pass its flags one by one, so that a change is noticed",
    ),
    (
        &[
            "dryrun",
            "o",
            "output-file",
            "odir",
            "output-directory",
            "keep-dir",
            "dlto",
            "lto",
        ],
        "remove it: fatbin decides what nvcc writes, and where",
    ),
];

/// The name in `-name`, `--name` or `--name=value`.
fn name(flag: &str) -> Option<&str> {
    flag.strip_prefix('-')?
        .trim_start_matches('-')
        .split(['=', ' '])
        .next()
}

pub(crate) fn has(flags: &[String], names: &[&str]) -> bool {
    grouped(flags)
        .filter_map(|group| name(&group[0]))
        .any(|name| names.contains(&name))
}

/// Whether the value of this flag is the next argument, and is meant for another tool.
fn forwards_next(flag: &str) -> bool {
    let forwards =
        name(flag).is_some_and(|name| name.starts_with('X') || name.ends_with("-options"));
    forwards && !flag.contains(['=', ' '])
}

/// Each flag together with the value that it forwards.
fn grouped(flags: &[String]) -> impl Iterator<Item = &[String]> {
    flags.chunk_by(|flag, _| forwards_next(flag))
}

pub(crate) fn check_text(text: &str, origin: &str) -> Result<()> {
    shell::special(text).map_or(Ok(()), |special| {
        Err(Error::new(
            ErrorKind::Setting,
            format!("{text:?} ({origin}) has {special:?}, which nvcc's shell would act on"),
        )
        .help("pass macros with `Build::define` and folders with `Build::include`; both take any text"))
    })
}

pub(crate) fn check(flags: &[String], origin: &str) -> Result<()> {
    flags.iter().try_for_each(|flag| check_text(flag, origin))?;
    for group in grouped(flags) {
        if let Some((_, instead)) = TAKEN.iter().find(|(names, _)| has(group, names)) {
            let cause = format!(
                "with the flag `{}` ({origin}), nvcc's output would not be what was planned",
                group[0]
            );
            return Err(Error::new(ErrorKind::Setting, cause).help(*instead));
        }
    }
    Ok(())
}

pub(crate) fn of_environment(environment: &Environment) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for variable in VARIABLES {
        let flags = shell::words(&environment.text(variable).unwrap_or_default());
        check(&flags, &format!("from {variable}"))?;
        all.extend(flags);
    }
    Ok(all)
}

/// Whether the code will record the lines that it came from.
pub(crate) fn record_lines(flags: &[String]) -> bool {
    has(
        flags,
        &[
            "G",
            "device-debug",
            "lineinfo",
            "generate-line-info",
            "g",
            "debug",
        ],
    ) || flags
        .iter()
        .flat_map(|flag| flag.split(['=', ',', ' ']))
        .any(|part| part.starts_with("-g"))
}

/// The flags for the pass that only describes signatures. Those left out tune machine code,
/// and ptxas refuses several of them together with `-G`.
pub(crate) fn for_describing(flags: &[String]) -> Vec<String> {
    let tuning = [
        "Xptxas",
        "ptxas-options",
        "lineinfo",
        "generate-line-info",
        "G",
        "device-debug",
    ];
    grouped(flags)
        .filter(|group| !has(group, &tuning))
        .flatten()
        .cloned()
        .collect()
}

/// The folders that the flags add to the search for headers.
pub(crate) fn include_folders(flags: &[String]) -> Vec<&str> {
    let parts: Vec<_> = flags
        .iter()
        .flat_map(|flag| flag.split(['=', ',']))
        .collect();
    let separate = parts.windows(2).filter_map(|pair| {
        matches!(
            name(pair[0])?,
            "I" | "include-path" | "isystem" | "system-include" | "iquote"
        )
        .then_some(pair[1])
    });
    let joined = parts.iter().filter_map(|part| part.strip_prefix("-I"));
    separate
        .chain(joined)
        .filter(|folder| !folder.is_empty())
        .collect()
}

pub(crate) fn sets_optimisation(flags: &[String]) -> bool {
    has(flags, &["O", "O0", "O1", "O2", "O3", "optimize"])
}
