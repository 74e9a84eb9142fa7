//! The user's own nvcc flags: which are allowed, and what they say.

mod check;
mod parse;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use check::{check_assembler_options, check_text};
pub(crate) use table::Purpose;

use super::{
    environment::{Environment, FLAG_VARIABLES},
    shell,
};
use crate::Result;
use check::{Origin, checked};
use parse::Flag;

pub(crate) fn has(flags: &[String], purpose: Purpose) -> bool {
    Flag::all(flags).any(|flag| flag.purpose == purpose)
}

fn those(flags: &[String], is_wanted: &dyn Fn(Purpose) -> bool) -> Vec<String> {
    let wanted = Flag::all(flags).filter(|flag| is_wanted(flag.purpose));
    wanted.flat_map(|flag| flag.words).cloned().collect()
}

/// The flags that have this purpose, as they were given.
pub(crate) fn only(flags: &[String], purpose: Purpose) -> Vec<String> {
    those(flags, &|it| it == purpose)
}

/// The items of the comma lists that such flags have as values.
pub(crate) fn values(flags: &[String], purpose: Purpose) -> impl Iterator<Item = &str> {
    Flag::all(flags)
        .filter(move |flag| flag.purpose == purpose)
        .flat_map(Flag::items)
}

/// The flags that the build script gives, as nvcc gets them.
pub(crate) fn given(flags: &[String]) -> Result<Vec<String>> {
    checked(flags, Origin::BuildScript)
}

/// The build script's flags between those of nvcc's variables.
pub(crate) fn complete(environment: &Environment, flags: &[String]) -> Result<Vec<String>> {
    let [before, after] = FLAG_VARIABLES.map(|variable| {
        let words = shell::words(&environment.text(variable).unwrap_or_default());
        checked(&words, Origin::Variable(variable))
    });
    Ok([before?, given(flags)?, after?].concat())
}

/// Whether the flags say to read a file as CUDA, whatever its name.
pub(crate) fn force_cuda(flags: &[String]) -> bool {
    values(flags, Purpose::Language).any(|language| language == "cu")
}

/// What goes to the host compiler.
pub(crate) fn for_the_host(flags: &[String]) -> Vec<String> {
    let forwards = has(flags, Purpose::ForwardsUnknown);
    let mut options = Vec::new();
    for flag in Flag::all(flags) {
        match flag.purpose {
            Purpose::HostOptions => options.extend(flag.options()),
            Purpose::Unknown if forwards => options.push(&flag.words[0]),
            _ => {}
        }
    }
    options.into_iter().map(str::to_owned).collect()
}

/// Whether the flags choose how the host's code is optimised. nvcc puts its own `-O` after the
/// options for the host compiler, so ours would beat one of those.
pub(crate) fn optimise_the_host(flags: &[String]) -> bool {
    let is_a_level =
        |it: &String| it.starts_with("-O") || ["/Od", "/O1", "/O2", "/Ox"].contains(&&**it);
    has(flags, Purpose::HostOptimisation) || for_the_host(flags).iter().any(is_a_level)
}

/// Whether `-G` is among the flags.
pub(crate) fn debug_the_device(flags: &[String]) -> bool {
    flags.iter().any(|it| it == "-G" || it == "--device-debug")
}

/// Whether the code may record the lines that it came from. The host's `-f` options can, as
/// sanitizers do, so all count but those that are known not to.
pub(crate) fn record_lines(flags: &[String]) -> bool {
    #[rustfmt::skip]
    const BLIND: [&str; 12] = [
        "-fPI", "-fpi", "-fno-", "-fopenmp", "-fvisibility", "-fsigned", "-funsigned",
        "-ffast-math", "-ffunction-sections", "-fdata-sections", "-fexceptions", "-fstack-protector",
    ];
    let records = |flag: &String| match flag.as_bytes() {
        [b'-', b'f', ..] => !BLIND.iter().any(|known| flag.starts_with(known)),
        [b'-', b'g', ..] | b"--coverage" => true,
        _ => false,
    };
    has(flags, Purpose::DeviceDebug)
        || has(flags, Purpose::HostDebug)
        || for_the_host(flags).iter().any(records)
}

/// The macros that the flags define, each as `NAME=value`.
pub(crate) fn macros(flags: &[String]) -> Vec<String> {
    let all = [flags, &for_the_host(flags)].concat();
    values(&all, Purpose::Define).map(str::to_owned).collect()
}

/// The flags apart from those that only suit a build to its machine. Bundles store these.
pub(crate) fn for_any_machine(flags: &[String]) -> Vec<String> {
    use Purpose::{AnyHostCompiler, HostCompiler, LibraryFolder, Threads};
    those(flags, &|it| {
        !matches!(it, HostCompiler | AnyHostCompiler | Threads | LibraryFolder)
    })
}

/// The flags that can name a file, a folder or a program.
pub(crate) fn without_macros(flags: &[String]) -> Vec<String> {
    those(flags, &|it| {
        !matches!(it, Purpose::Define | Purpose::Undefine)
    })
}

/// The flags for the pass that only describes signatures. Those left out tune machine code: nvcc
/// refuses several of them together with `-G`, and others drop its types. Its questions need C++11.
pub(crate) fn for_describing(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    for flag in Flag::all(flags) {
        match flag.purpose {
            Purpose::Tuning | Purpose::AssemblerOptions | Purpose::DeviceDebug => {}
            Purpose::FrontEndOptions => {
                let clashes =
                    |it: &str| it == "-g" || it.starts_with("-O") || it.starts_with("-opt=");
                let options = flag.options().filter(|it| !clashes(it));
                kept.extend(options.map(|it| format!("-Xcicc={it}")));
            }
            _ => kept.extend(flag.words.iter().map(|it| it.replace("c++03", "c++11"))),
        }
    }
    kept
}

/// The folders that the flags add to the search for headers.
pub(crate) fn include_folders(flags: &[String]) -> Vec<String> {
    let forwarded = for_the_host(flags);
    values(flags, Purpose::HeaderFolder)
        .chain(values(&forwarded, Purpose::HeaderFolder))
        .map(str::to_owned)
        .collect()
}

/// What the flags tell the preprocessor about macros, forced headers and the standard, as clang spells it.
pub(crate) fn for_clang(flags: &[String]) -> Vec<String> {
    let all = [flags, &for_the_host(flags)].concat();
    let spellings = [
        (Purpose::Define, "-D"),
        (Purpose::Undefine, "-U"),
        (Purpose::ForcedHeader, "-include"),
        (Purpose::Standard, "-std="),
    ];
    let spelled = spellings.iter().flat_map(|&(purpose, spelling)| {
        values(&all, purpose).map(move |value| format!("{spelling}{value}"))
    });
    spelled.collect()
}
