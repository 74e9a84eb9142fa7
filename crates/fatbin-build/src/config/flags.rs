//! The user's own nvcc flags: which are allowed, and what they say.

use super::{
    environment::{Environment, FLAG_VARIABLES},
    shell,
};
use crate::{Result, error};

/// What a flag is for, if that matters to fatbin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Targets,
    Relocatable,
    OptionsFile,
    Outputs,
    Threads,
    Language,
    HostCompiler,
    AnyHostCompiler,
    HostOptions,
    HostOptimisation,
    HostDebug,
    DeviceDebug,
    Tuning,
    Seed,
    Define,
    Undefine,
    HeaderFolder,
    ForcedHeader,
    Standard,
}

impl Purpose {
    fn of(name: &str) -> Option<Self> {
        Some(match name {
            "arch" | "gpu-architecture" | "code" | "gpu-code" => Self::Targets,
            "gencode" | "generate-code" => Self::Targets,
            "rdc" | "relocatable-device-code" | "dc" | "device-c" => Self::Relocatable,
            "optf" | "options-file" => Self::OptionsFile,
            "o" | "output-file" | "odir" | "output-directory" | "keep-dir" => Self::Outputs,
            "dryrun" | "dlto" | "lto" => Self::Outputs,
            "t" | "threads" | "jobserver" => Self::Threads,
            "x" => Self::Language,
            "ccbin" | "compiler-bindir" => Self::HostCompiler,
            "allow-unsupported-compiler" => Self::AnyHostCompiler,
            "Xcompiler" | "compiler-options" => Self::HostOptions,
            "O" | "optimize" => Self::HostOptimisation,
            "g" | "debug" => Self::HostDebug,
            "G" | "device-debug" | "lineinfo" | "generate-line-info" => Self::DeviceDebug,
            "Xptxas" | "ptxas-options" | "split-compile" => Self::Tuning,
            "dopt" | "Ofc" | "Ofast-compile" => Self::Tuning,
            "frandom-seed" => Self::Seed,
            "D" | "define-macro" => Self::Define,
            "U" | "undefine-macro" => Self::Undefine,
            "I" | "include-path" | "isystem" | "system-include" => Self::HeaderFolder,
            "iquote" | "idirafter" => Self::HeaderFolder,
            "include" | "pre-include" => Self::ForcedHeader,
            "std" => Self::Standard,
            _ => return None,
        })
    }

    /// What to use in place of a flag that would replace what was planned, or hide an input.
    fn instead(self) -> Option<&'static str> {
        Some(match self {
            Self::Targets => "choose targets with FATBIN_ARCHS or `Build::archs`",
            Self::Relocatable => "use `Build::rdc(true)`",
            Self::OptionsFile => "pass its flags one by one, so that a change is noticed",
            Self::Outputs => "remove it: fatbin decides what nvcc writes, and where",
            _ => return None,
        })
    }
}

/// One flag, with its value if that is the next argument.
#[derive(Clone, Copy)]
struct Flag<'a>(&'a [String]);

impl<'a> Flag<'a> {
    fn all(arguments: &'a [String]) -> impl Iterator<Item = Self> {
        // What is forwarded to another tool looks like a flag itself.
        let takes = |flag: &String, next: &String| {
            let forwards = flag.starts_with("-X") || flag.ends_with("-options");
            flag.starts_with('-')
                && !flag.contains(['=', ' '])
                && (forwards || !next.starts_with('-'))
        };
        // A value takes no value of its own.
        arguments
            .chunk_by(takes)
            .flat_map(|it| it.chunks(2))
            .map(Self)
    }

    /// The name and value in `-name`, `--name=value`, `-name value` or `-Ivalue`.
    fn parts(self) -> (&'a str, &'a str) {
        let text = self.0[0].trim_start_matches('-');
        let short = !self.0[0].starts_with("--");
        let (name, value) = match text.as_bytes() {
            [b'I' | b'D' | b'U', next, ..] | [b'O' | b't', next @ b'0'..=b'9', ..]
                if short && *next != b'=' =>
            {
                text.split_at(1)
            }
            _ => text.split_once(['=', ' ']).unwrap_or((text, "")),
        };
        (name, self.0.get(1).map_or(value.trim(), String::as_str))
    }

    fn purpose(self) -> Option<Purpose> {
        Purpose::of(self.parts().0).filter(|_| self.0[0].starts_with('-'))
    }
}

pub(crate) fn has(flags: &[String], purpose: Purpose) -> bool {
    Flag::all(flags).any(|flag| flag.purpose() == Some(purpose))
}

fn without(flags: &[String], purposes: [Purpose; 2]) -> Vec<String> {
    Flag::all(flags)
        .filter(|flag| flag.purpose().is_none_or(|it| !purposes.contains(&it)))
        .flat_map(|flag| flag.0)
        .cloned()
        .collect()
}

/// The items of the comma lists that such flags have as values.
fn values(flags: &[String], purpose: Purpose) -> impl Iterator<Item = &str> {
    Flag::all(flags)
        .filter(move |flag| flag.purpose() == Some(purpose))
        .flat_map(|flag| flag.parts().1.split(','))
}

pub(crate) fn check_text(text: &str, origin: &str) -> Result<()> {
    shell::special(text).map_or(Ok(()), |special| {
        Err(error!(Setting, "{text:?} ({origin}) has {special:?}, which nvcc's shell would act on")
        .help("pass macros with `Build::define` and folders with `Build::include`; both take any text"))
    })
}

fn checked(flags: Vec<String>, origin: &str) -> Result<Vec<String>> {
    flags.iter().try_for_each(|flag| check_text(flag, origin))?;
    for flag in Flag::all(&flags) {
        if let Some(instead) = flag.purpose().and_then(Purpose::instead) {
            return Err(error!(
                Setting,
                "with the flag `{}` ({origin}), nvcc's output would not be what was planned",
                flag.0[0]
            )
            .help(instead));
        }
    }
    // The scheduler decides on threads, and the language goes only to the steps that read source.
    Ok(without(&flags, [Purpose::Threads, Purpose::Language]))
}

/// The flags that the build script gives, as nvcc gets them.
pub(crate) fn given(flags: &[String]) -> Result<Vec<String>> {
    checked(flags.to_vec(), "given to `flag`")
}

/// The build script's flags between those of nvcc's variables.
pub(crate) fn complete(environment: &Environment, flags: &[String]) -> Result<Vec<String>> {
    let [before, after] = FLAG_VARIABLES.map(|variable| {
        checked(
            shell::words(&environment.text(variable).unwrap_or_default()),
            &format!("from {variable}"),
        )
    });
    Ok([before?, given(flags)?, after?].concat())
}

/// Whether the flags say to read a file as CUDA, whatever its name.
pub(crate) fn force_cuda(flags: &[String]) -> bool {
    values(flags, Purpose::Language).any(|language| language == "cu")
}

/// What goes to the host compiler.
pub(crate) fn for_the_host(flags: &[String]) -> Vec<String> {
    values(flags, Purpose::HostOptions)
        .flat_map(str::split_whitespace)
        .map(str::to_owned)
        .collect()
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

/// The flags that can name a file, a folder or a program.
pub(crate) fn without_macros(flags: &[String]) -> Vec<String> {
    without(flags, [Purpose::Define, Purpose::Undefine])
}

/// The flags for the pass that only describes signatures. Those left out tune machine code: nvcc
/// refuses several of them together with `-G`, and others drop its types. Its questions need C++11.
pub(crate) fn for_describing(flags: &[String]) -> Vec<String> {
    let flags = without(flags, [Purpose::Tuning, Purpose::DeviceDebug]).into_iter();
    flags.map(|flag| flag.replace("c++03", "c++11")).collect()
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
#[cfg(feature = "bindgen")]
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

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(text: &str) -> Vec<String> {
        shell::words(text)
    }

    #[test]
    fn every_spelling_of_a_folder_is_found() {
        let given =
            flags("-Ia -I b,c -I=d --include-path=e -isystem f -Xcompiler -Ig,-iquote,h -O3 -DI=1");
        assert_eq!(
            include_folders(&given),
            ["a", "b", "c", "d", "e", "f", "g", "h"]
        );
    }

    #[test]
    fn threads_and_the_language_are_dropped_with_their_values() {
        let given = flags("-t0 -t 2 --threads 4 --threads=4 -x cu -Xptxas -t -time=t -std c++17");
        assert_eq!(
            checked(given, "").unwrap(),
            flags("-Xptxas -t -time=t -std c++17")
        );
    }

    #[test]
    fn a_forwarded_value_does_not_hide_the_flag_after_it() {
        let given = flags("-Xcompiler -Xassembler -Xcompiler --fatal-warnings");
        assert_eq!(for_the_host(&given), ["-Xassembler", "--fatal-warnings"]);
        assert!(checked(flags("-Xcompiler -Xa -arch=sm_80"), "").is_err());
    }

    #[test]
    fn the_signature_pass_gets_no_tuning() {
        let given = flags("-Xptxas -O3 --split-compile 2 -lineinfo -DA=1 --use_fast_math");
        assert_eq!(for_describing(&given), flags("-DA=1 --use_fast_math"));
    }

    #[test]
    fn only_debug_flags_record_lines() {
        assert!(record_lines(&flags("-Xcompiler=-O2,-g3")) && record_lines(&flags("-lineinfo")));
        assert!(!record_lines(&flags(
            "-gencode=arch=compute_90,code=sm_90 -Xlinker -G"
        )));
    }
}
