//! What the tools take in apart from the source and its headers, by their own account.
//!
//! nvcc's dry run shows each command with the effect of every variable that nvcc reads. The host
//! compiler, asked with `-v`, shows what its own variables, wrappers and defaults add.

use super::dry_run::DryRun;
use crate::{
    config::{Environment, shell},
    engine::{Digest, Key, answer},
    lean::Gather,
    paths,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// The variables that the tools are known to read. Cargo must be given names to watch, and the
/// effect of some, such as cicc's own, shows in no command.
#[rustfmt::skip]
const VARIABLES: [&str; 37] = [
    "CUDAFE_FLAGS", "LLVMC_FLAGS", "LLVMDIS_FLAGS", "NVASM_FLAGS", "NVDISASM_FLAGS", "NVLINK_FLAGS",
    "NVVM_FLAGS", "OCG_FLAGS", "PTXAS_FLAGS", "INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES",
    "CICC_PATH", "NVVMIR_LIBRARY_DIR", "compiler-bindir", "EDG_BASE", "EDG_MODULES_PATH",
    "USR_INCLUDE", "NVVMCCWIZ", "NV_NVVM_VERSION", "NVVM_IR_VER_CHK", "LLVM_OVERRIDE_PRODUCER",
    "CAN_FINALIZE_DEBUG", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH",
    "GCC_EXEC_PREFIX", "GCC_ROOT", "G++_ROOT", "BINUTILS_ROOT", "GCC_COMPARE_DEBUG",
    "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS", "NIX_CFLAGS_COMPILE", "CL", "_CL_",
];

/// These differ between an editor and a terminal. The programs that they lead to are what counts.
const SEARCH_PATHS: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];

pub(super) struct Consumed {
    variables: Key,
    /// Of the commands for the flags of the whole build.
    pub commands: Digest,
    pub programs: BTreeSet<PathBuf>,
    pub files: BTreeMap<String, Digest>,
    pub search: Option<BTreeSet<String>>,
    pub forced: BTreeSet<String>,
    pub macros: BTreeSet<String>,
    pub records_lines: bool,
    /// All that ptxas is given, with the words of its files of options.
    pub assembler_options: Vec<String>,
}

impl Consumed {
    pub fn of(dry_run: &DryRun, environment: &Environment) -> Self {
        let values = VARIABLES.iter().map(|name| environment.setting(name));
        let values = values.map(|it| it.unwrap_or_default().as_encoded_bytes());
        let set = dry_run
            .variables()
            .filter(|(name, _)| !SEARCH_PATHS.contains(name));
        let mut consumed = Self {
            commands: Digest::of(&[]),
            variables: Key::new("variables")
                .parts(values)
                .parts(set.flat_map(<[&str; 2]>::from)),
            programs: dry_run.which(Path::new("as")).gather::<BTreeSet<_>>(),
            files: BTreeMap::new(),
            search: Some(BTreeSet::new()),
            forced: BTreeSet::new(),
            macros: BTreeSet::new(),
            records_lines: false,
            assembler_options: Vec::new(),
        };
        let commands = consumed.add(dry_run, environment);
        consumed.records_lines |= commands
            .iter()
            .flat_map(|it| it.split(' '))
            .any(asks_for_lines);
        // What the shell expands could be anything, so no result of it is ever used again.
        let expands = |command: &str| {
            let command = command
                .replace("$CICC_PATH", "")
                .replace("$NVVMIR_LIBRARY_DIR", "");
            command.contains(['$', '`'])
        };
        let unique = dry_run.commands().any(expands).then(paths::unique_name);
        let root = dry_run.root.to_string_lossy();
        let commands = commands.iter().map(|command| {
            // clang names the working folder, which counts only where lines are recorded.
            command.replace(&format!("-compilation-dir={root}"), "")
        });
        consumed.commands = Key::new("commands").parts(commands).parts(unique).finish();
        consumed
    }

    /// Takes in what a dry run names, and returns its commands with those of the host compiler.
    pub fn add(&mut self, dry_run: &DryRun, environment: &Environment) -> Vec<String> {
        let mut commands = Vec::from_iter(dry_run.commands().map(str::to_owned));
        let said = ask_the_host(dry_run, environment);
        let (inner, search) = said
            .split_once("search starts here:")
            .unwrap_or((&said, ""));
        // gcc hands the folders from a file of options on in a temporary one.
        let lasting = |line: &str| {
            Vec::from_iter(line.split(' ').filter(|it| !it.starts_with('@'))).join(" ")
        };
        commands.extend(inner.lines().filter(|it| it.starts_with(' ')).map(lasting));
        match search.split_once("End of search list.") {
            None => self.search = None,
            Some((list, _)) => {
                let listed = list.lines().filter_map(|line| line.strip_prefix(' '));
                let ignored = inner.lines().filter(|line| line.starts_with("ignoring "));
                let folders = listed.chain(ignored.filter_map(|line| line.split('"').nth(1)));
                if let Some(search) = &mut self.search {
                    search.extend(folders.map(str::to_owned));
                }
            }
        }
        for command in &commands {
            if let [program, arguments @ ..] = &shell::words(command)[..] {
                // nvcc shows as a command that it removes a file, which it does by itself.
                let program = Some(program).filter(|it| *it != "rm");
                self.programs
                    .extend(program.and_then(|it| dry_run.which(Path::new(it))));
                let mut words = arguments.to_vec();
                words.extend(self.read_arguments(&dry_run.root, arguments));
                if program.is_some_and(|it| it == "ptxas") {
                    self.assembler_options.extend(words);
                }
            }
        }
        commands
    }

    /// Of the variables and the files.
    pub fn digest(&self) -> Digest {
        let key = self.variables.clone().parts(self.files.keys());
        key.parts(self.files.values()).finish()
    }

    /// Any argument, or part of one, that names a file counts as read. Returns the words of those
    /// that are new.
    fn read_arguments(&mut self, root: &Path, arguments: &[String]) -> Vec<String> {
        let (mut words, mut found) = (arguments.iter().map(String::as_str), Vec::new());
        let (mut folders, mut libraries) = (Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            let mut value = |flag| match word.strip_prefix(flag)? {
                "" => words.next(),
                joined => Some(joined),
            };
            if let Some(definition) = value("-D") {
                self.macros.insert(definition.to_owned());
            } else if let Some(header) = value("-include") {
                // The preprocessor names it, and an edit to it need not mean a compile.
                self.forced.insert(header.to_owned());
            } else if let Some(folder) = value("-L") {
                folders.push(folder);
            } else if value("--host-ccbin").is_none() {
                libraries.extend(word.strip_prefix("-l").filter(|it| *it != "cudadevrt"));
                let tails = word
                    .match_indices(['=', ',', '@'])
                    .map(|(at, _)| &word[at + 1..]);
                for tail in tails.chain([word]) {
                    found.extend(self.read_file(root, tail));
                    if let Some((item, _)) = tail.split_once(',') {
                        found.extend(self.read_file(root, item));
                    }
                }
            }
        }
        for folder in folders {
            for library in &libraries {
                self.read_file(root, &format!("{folder}/lib{library}.a"));
                self.read_file(root, &format!("{folder}/{library}.lib"));
            }
        }
        found
    }

    fn read_file(&mut self, root: &Path, name: &str) -> Vec<String> {
        let path = root.join(name);
        let is_the_toolkits = name.ends_with("link.stub") || name.ends_with("libdevice.10.bc");
        if is_the_toolkits || self.files.contains_key(name) || !path.is_file() {
            return Vec::new();
        }
        let bytes = fs::read(path).unwrap_or_default();
        self.files.insert(name.to_owned(), Digest::of(&bytes));
        if bytes.contains(&0) {
            return Vec::new();
        }
        // It is text, so it may hold more options.
        let words = shell::words(&String::from_utf8_lossy(&bytes).replace('\'', "\""));
        self.records_lines |= words.iter().map(String::as_str).any(asks_for_lines);
        [self.read_arguments(root, &words), words].concat()
    }
}

fn asks_for_lines(word: &str) -> bool {
    word.starts_with("-g")
        || ["-lineinfo", "--generate-line-info", "--device-debug"].contains(&word)
}

/// Runs the preprocessor as nvcc would, but on nothing, and returns what it says of itself.
fn ask_the_host(dry_run: &DryRun, environment: &Environment) -> String {
    let command = dry_run.commands().find(|it| it.contains("__CUDA_ARCH__"));
    let words = shell::words(command.unwrap_or_default());
    let [program, arguments @ .., _source, to, _output] = &words[..] else {
        return String::new();
    };
    // cl.exe has no such account to give.
    if to != "-o" {
        return String::new();
    }
    let mut command = environment.command(dry_run.which(Path::new(program)).unwrap_or_default());
    command
        .current_dir(&dry_run.root)
        .env("PATH", dry_run.search_path());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-include" => _ = arguments.next(),
            _ => _ = command.arg(argument),
        }
    }
    answer(command.args(["-v", "-"])).unwrap_or_else(|said| said)
}
