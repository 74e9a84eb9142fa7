//! Making the compilers' words fit to show.

use super::reports;
use crate::{Error, ErrorKind, engine::Exit, error, toolkit::advice_on_header};
use std::{fs, path::Path};

/// The first errors are the ones to fix; templates can add thousands of lines after them.
const MOST_LINES: usize = 60;

/// Splits a compiler's output into its messages, each with its context and source excerpt.
pub(crate) fn messages(said: &str) -> Vec<String> {
    let mut messages = Vec::<String>::new();
    let mut leads_in = false;
    for line in said.lines().map(str::trim_end) {
        if line.is_empty() || line.starts_with("Remark: The warnings can be suppressed") {
            continue;
        }
        if cfg!(windows) && is_a_sources_name(line) {
            continue;
        }
        let continues = leads_in || line.starts_with(' ') || line.contains(": note");
        match messages.last_mut().filter(|_| continues) {
            Some(message) => message.extend(["\n", line]),
            None => messages.push(line.to_owned()),
        }
        leads_in = !reports::is_information(line)
            && line.ends_with([':', ','])
            && !line.contains(" | ")
            && (!continues || leads_in);
    }
    messages
}

/// On Windows, nvcc and cl.exe print the name of each file that they take up.
fn is_a_sources_name(line: &str) -> bool {
    let endings = [
        ".cu", ".cup", ".ptx", ".c", ".cc", ".cpp", ".cxx", ".obj", ".o",
    ];
    !line.starts_with(' ') && !line.contains(':') && endings.iter().any(|it| line.ends_with(it))
}

/// The file and line in a message of nvcc's own form: `cuda/k.cu(12): warning ...`.
pub(crate) fn location(message: &str) -> Option<(&str, u64)> {
    let (place, _) = message.lines().next()?.split_once("): ")?;
    let (file, line) = place.rsplit_once('(')?;
    Some((file, line.parse().ok()?))
}

/// The files that messages point at, in either nvcc's form or the host compiler's.
pub(super) fn files(said: &str) -> impl Iterator<Item = &str> {
    said.lines().filter_map(|line| {
        Some(
            location(line)
                .map(|it| it.0)
                .or(line.split(':').next())?
                .trim(),
        )
    })
}

/// nvcc passes on a killed child's fate as a shell does, or in words.
pub(super) fn was_killed(exit: &Exit) -> bool {
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&exit.status) == Some(libc::SIGKILL) {
        return true;
    }
    let last_words = [
        "died due to signal 9",
        "Killed signal",
        "error: out of memory",
    ];
    // An indented line is an excerpt of the user's source.
    let mut own_lines = exit.said.lines().filter(|line| !line.starts_with(' '));
    exit.status.code() == Some(137)
        || own_lines.any(|line| last_words.iter().any(|words| line.contains(words)))
}

pub(super) fn failure(doing: &str, exit: &Exit, said: &str, scratch: &Path) -> Error {
    let all = messages(said).into_iter();
    let (asked_for, all): (Vec<_>, Vec<_>) = all.partition(|it| reports::is_information(it));
    let (errors, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| !is_warning(it));
    let mut shown = if errors.is_empty() { rest } else { errors };
    shown.retain(|message| !message.contains("detected in the compilation of"));
    let shown: Vec<_> = shown
        .into_iter()
        .map(|message| with_ptx_line(message, scratch))
        .collect();
    let mut lines: Vec<_> = shown
        .iter()
        .flat_map(|it| it.lines())
        .map(str::to_owned)
        .collect();
    // The length of one error is for `-ftemplate-backtrace-limit` to decide.
    let most = shown
        .first()
        .map_or(0, |it| it.lines().count())
        .max(MOST_LINES);
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(format!("... and {more} more lines"));
    }
    if lines.is_empty() {
        lines.push(format!(
            "the compiler said nothing, and ended with {}",
            exit.status
        ));
    }
    let text = [&lines[..], &asked_for].concat().join("\n");
    let known = KNOWN
        .iter()
        .find(|(signs, ..)| signs.iter().all(|sign| said.contains(sign)));
    match known {
        Some((_, ErrorKind::Io, next_step)) => error!(
            Io,
            "cannot {doing}: the disk that holds {} is full",
            scratch.display()
        )
        .help(*next_step),
        Some((_, kind, next_step)) => {
            let first_lines = lines[..lines.len().min(4)].join("\n");
            Error::new(*kind, format!("cannot {doing}:\n{first_lines}")).help(*next_step)
        }
        None => match advice_on_header(said) {
            Some(next_step) => error!(Toolkit, "cannot {doing}:\n{text}").help(next_step),
            None => error!(Compile, "cannot {doing}:\n{text}"),
        },
    }
}

/// Failures whose cause is the installation, by the words that they all contain.
const KNOWN: [(&[&str], ErrorKind, &str); 5] = [
    (
        &["exception specification is incompatible", "mathcalls.h"],
        ErrorKind::Toolkit,
        "this toolkit's math headers clash with a newer glibc; `cargo fatbin setup` installs one \
         that suits this glibc and driver, or says what to do if none does",
    ),
    (
        &["host_config.h", "unsupported"],
        ErrorKind::HostCompiler,
        "the C++ compiler is too new for this toolkit; set NVCC_CCBIN to an older one, or try \
         the latest toolkit (`cargo fatbin setup newest`)",
    ),
    (
        &["cc1plus", "cannot execute"],
        ErrorKind::HostCompiler,
        "gcc is installed without C++; install g++",
    ),
    (
        &["cuda_runtime.h: No such file"],
        ErrorKind::Toolkit,
        "the toolkit lacks the CUDA runtime's headers for this platform (the package is \
         cuda-cudart-dev); install them, or run `cargo fatbin setup` for a complete toolkit",
    ),
    (
        &["No space left on device"],
        ErrorKind::Io,
        "free some disk space",
    ),
];

pub(crate) fn is_from_assembler(message: &str) -> bool {
    message.starts_with("ptxas")
}

fn is_warning(message: &str) -> bool {
    let says = |word| {
        message
            .lines()
            .any(|line| !line.starts_with(' ') && line.contains(word))
    };
    says("warning") && !says("error")
}

/// ptxas points into PTX that the user never sees, so show the line that it means.
fn with_ptx_line(message: String, scratch: &Path) -> String {
    let quoted = || {
        let (file, rest) = message.strip_prefix("ptxas ")?.split_once(", line ")?;
        let number: usize = rest.split_once(';')?.0.parse().ok()?;
        let ptx = fs::read(scratch.join(file)).ok()?;
        Some(
            String::from_utf8_lossy(&ptx)
                .lines()
                .nth(number.checked_sub(1)?)?
                .trim()
                .to_owned(),
        )
    };
    quoted().map_or(message.clone(), |line| format!("{message}\n  {line}"))
}
