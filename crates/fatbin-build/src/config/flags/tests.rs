use super::{parse::look_up, table::ENTRIES, *};
use crate::{engine::answer, toolkit::Toolkit};
use fatbin_arch::CudaVersion;

/// The latest release whose options were all gone through.
const LAST_READ: CudaVersion = CudaVersion::new(13, 5);

fn flags(text: &str) -> Vec<String> {
    shell::words(text)
}

fn refusal(text: &str) -> String {
    given(&flags(text)).unwrap_err().to_string()
}

#[test]
fn the_table_has_each_option_that_nvcc_lists() {
    let environment = Environment::process();
    let toolkit = Toolkit::find(&environment).unwrap();
    let help = answer(environment.command(toolkit.nvcc()).arg("--help")).unwrap();
    let headings = Vec::from_iter(help.lines().filter(|line| line.starts_with("--")));
    assert!(headings.len() > 100, "{help}");
    for heading in headings {
        let words = Vec::from_iter(heading.split_whitespace());
        let Some((entry, None)) = look_up(words[0]) else {
            assert!(toolkit.version() > LAST_READ, "the table lacks {heading}");
            continue;
        };
        if let Some(short) = words[words.len() - 1].strip_prefix("(-") {
            assert_eq!(short, format!("{})", entry.short), "{heading}");
        }
        // Its help leaves the value out.
        let takes_a_value = words.len() > 2 || ["MF", "qpp-config"].contains(&entry.short);
        assert_eq!(entry.takes_a_value, takes_a_value, "{heading}");
    }
}

#[test]
fn each_option_is_passed_on_or_handled_or_refused_by_its_name() {
    for (index, entry) in ENTRIES.iter().enumerate() {
        assert!(ENTRIES[..index].iter().all(|it| it.long != entry.long));
        let names = [format!("--{}", entry.long), format!("-{}", entry.short)];
        let endings: &[_] = match entry.takes_a_value {
            true => &["=cu", " cu"],
            false => &[""],
        };
        for text in endings
            .iter()
            .flat_map(|it| names.clone().map(|name| name + it))
        {
            let then_another = flags(&format!("{text} -w"));
            match entry.purpose {
                Purpose::Refused(_) => assert!(refusal(&text).contains(&format!("`{text}`"))),
                Purpose::Threads | Purpose::Language => {
                    assert_eq!(given(&then_another).unwrap(), ["-w"]);
                }
                Purpose::ResourceUsage => assert_eq!(given(&then_another).unwrap().len(), 3),
                _ => assert_eq!(given(&then_another).unwrap(), then_another),
            }
        }
    }
}

#[test]
fn an_option_of_a_later_nvcc_is_left_to_it() {
    let later = flags("--later 3 --later-switch -later=x -w");
    assert_eq!(given(&later).unwrap(), later);
    assert_eq!(for_describing(&later), later);
}

#[test]
fn a_refusal_gives_the_flag_the_reason_and_the_method() {
    for (text, phrases) in [
        ("--ptx", ["`--ptx`", "another kind of output", "`compile`"]),
        ("-flto", ["`-flto`", "launches", "remove"]),
        (
            "-Xcompiler -O2,-flto=auto",
            ["-flto=auto", "launches", "remove"],
        ),
        (
            "-Xcompiler=-Wl,-z,now",
            ["-z,now", "rustc runs", "rustc-link-arg"],
        ),
        (
            "-Xcompiler -lgomp",
            ["-lgomp", "rustc runs", "`Build::link`"],
        ),
        (
            "-Xlinker -rpath",
            ["-rpath", "rustc runs", "rustc-link-arg"],
        ),
        (
            "-w extra.cu",
            ["`extra.cu`", "another file", "`Build::file`"],
        ),
        ("-Xptxas -O3,-e,k", ["-e,k`", "kernels out", "`#if`"]),
        ("-Xptxas=--entry=k", ["--entry=k`", "kernels out", "`#if`"]),
        ("--ptxas-options=-c", ["=-c`", "linked", "`Build::rdc`"]),
        ("-x c++", ["`-x c++`", "ending", "rename"]),
        ("-w -include", ["`-include`", "no value", "next flag"]),
        ("\"-Xcompiler -fPIC\"", ["-fPIC", "more than one", "`flag`"]),
        (
            "\"-gencode arch=x\"",
            ["-gencode", "images", "`Build::archs`"],
        ),
        ("-DX='a'", ["-DX='a'", "quotes", "`Build::define`"]),
        (
            "-Xcompiler -Xa -arch=sm_80",
            ["-arch", "images", "FATBIN_ARCHS"],
        ),
    ] {
        let refusal = refusal(text);
        assert!(phrases.iter().all(|it| refusal.contains(it)), "{refusal}");
    }
    let environment = Environment::process().with("NVCC_APPEND_FLAGS", "-x cu");
    let refusal = complete(&environment, &[]).unwrap_err().to_string();
    assert!(refusal.contains("(from NVCC_APPEND_FLAGS)"), "{refusal}");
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
fn a_library_is_told_from_an_option_that_starts_alike() {
    let given = flags("-lineinfo -lm -l a,b -ldir=c --library=d -L/e -t0");
    let libraries = Vec::from_iter(values(&given, Purpose::Library));
    assert_eq!(libraries, ["m", "a", "b", "d"]);
    assert!(has(&given, Purpose::Threads) && has(&given, Purpose::LibraryFolder));
}

#[test]
fn the_host_compiler_gets_what_nvcc_forwards() {
    let given = flags("-Xcompiler -Xassembler -Xcompiler --fatal-warnings -fPIC");
    assert_eq!(for_the_host(&given), ["-Xassembler", "--fatal-warnings"]);
    let given = flags("-funsigned-char -forward-unknown-to-host-compiler -w");
    assert_eq!(for_the_host(&given), ["-funsigned-char"]);
}

#[test]
fn the_signature_pass_gets_no_tuning() {
    let given = flags("-Xptxas -O3 --split-compile 2 -lineinfo -DA=1 -Xcicc -O3,-g,--a -Ofc=max");
    assert_eq!(for_describing(&given), flags("-DA=1 -Xcicc=--a"));
}

#[test]
fn only_debug_flags_record_lines() {
    assert!(record_lines(&flags("-Xcompiler=-O2,-g3")) && record_lines(&flags("-lineinfo")));
    assert!(!record_lines(&flags(
        "-gencode=arch=compute_90,code=sm_90 -Xlinker -G"
    )));
}
