//! A package in a temporary folder, with its own cache.

use fatbin_build::{Build, Environment, Outcome, Step, Toolkit, Work, arch::container::Fatbinary};
use std::{
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};
use tempfile::TempDir;

pub const KERNEL: &str = "__global__ void fill(int* out) { *out = 1; }\n";

pub static TOOLKIT: LazyLock<Toolkit> =
    LazyLock::new(|| Toolkit::find(&Environment::process()).unwrap());

pub struct Project {
    pub home: TempDir,
    pub root: PathBuf,
    pub environment: Environment,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::named("project", files)
    }

    pub fn named(name: &str, files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        let unset = [
            "CUDAARCHS",
            "CUDA_COMPUTE_CAP",
            "FATBIN_DEBUG",
            "FATBIN_INCREMENTAL",
            "FATBIN_PREBUILT",
            "FATBIN_WRAPPER",
            "DOCS_RS",
            "NUM_JOBS",
        ];
        let environment = unset
            .iter()
            .fold(Environment::process(), |environment, name| {
                environment.without(name)
            })
            .with("NVCC", TOOLKIT.nvcc())
            .with("CARGO_MANIFEST_DIR", &root)
            .with("OUT_DIR", root.join("target/out"))
            .with("PROFILE", "debug")
            .with("FATBIN_CACHE", home.path().join("cache"))
            .with("FATBIN_ARCHS", "90");
        let project = Self {
            home,
            root,
            environment,
        };
        files
            .iter()
            .for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn with_a_kernel() -> Self {
        Self::new(&[("cuda/k.cu", KERNEL)])
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Writes a shell script. Another process makes the file: one that this process had open
    /// while a parallel test forked could not be run.
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        let text = format!("{path}.text");
        self.write(&text, format!("#!/bin/sh\n{body}\n"));
        let path = self.root.join(path);
        succeed(Command::new("cp").arg(self.root.join(text)).arg(&path));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Makes a link or turns it, as `ln -sfn` does.
    pub fn link(&self, path: &str, target: &str) {
        let path = self.root.join(path);
        drop(fs::remove_file(&path));
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    /// Gives a file or folder a modification time from long ago.
    pub fn age(&self, path: &str) {
        let file = fs::File::open(self.root.join(path)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    /// Takes a host compiler that runs the file `meanwhile` once, if there is one, between
    /// preprocessing a source and compiling it.
    pub fn allow_interruptions(&mut self) -> &mut Self {
        let body = "g++ \"$@\" || exit\n\
                    case \"$*\" in *.cpp1.ii|*/unit.ii) mv meanwhile running 2>/dev/null && sh running;; esac\n\
                    exit 0";
        let compiler = self.script("bin/g++", body);
        self.set("NVCC_CCBIN", compiler)
    }

    /// Puts a header without declarations in place of the runtime's, for a build that includes the
    /// folder `bare`. Reading the real one is most of a small compile.
    pub fn without_the_runtime(self) -> Self {
        self.write(
            "bare/cuda_runtime.h",
            "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n#include <crt/host_defines.h>\n",
        );
        self
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.environment = self.environment.clone().with(name, value);
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.environment = self.environment.clone().without(name);
        self
    }

    /// A build of `cuda/`.
    pub fn build(&self) -> Build {
        let mut build = Build::new();
        build.environment(self.environment.clone()).dir("cuda");
        build
    }

    /// The images alone, which is quicker where bindings are beside the point.
    pub fn try_images(&self, build: &Build) -> fatbin_build::Result<Outcome> {
        build.fatbinaries(self.root.join("target/images"), |_| ())
    }

    pub fn images(&self) -> Outcome {
        self.try_images(&self.build()).unwrap()
    }

    pub fn refusal(&self, build: &Build) -> String {
        self.try_images(build)
            .expect_err("the build must fail")
            .to_string()
    }
}

/// The units that went through the compiler, as `k.cu 90`.
pub fn compiled(outcome: &Outcome) -> Vec<String> {
    let ran = outcome
        .steps
        .iter()
        .filter(|it| matches!(it.work, Work::Built | Work::SamePtx));
    let mut units: Vec<_> = ran
        .filter_map(|it| {
            let name = it.source.trim_start_matches("cuda/");
            match it.step {
                Step::Image(arch) => Some(format!("{name} {arch}")),
                Step::Signatures(_) => Some(format!("{name} signatures")),
                Step::Object => Some(format!("{name} object")),
                _ => None,
            }
        })
        .collect();
    units.sort();
    units
}

pub fn images_in(file: &Path) -> Vec<String> {
    let bytes = fs::read(file).unwrap();
    let mut images: Vec<_> = Fatbinary::parse(&bytes).unwrap().images().collect();
    images.sort();
    images.iter().map(ToString::to_string).collect()
}

pub fn contents(outcome: &Outcome) -> Vec<Vec<u8>> {
    outcome
        .files
        .iter()
        .map(|file| fs::read(file).unwrap())
        .collect()
}

pub fn holds(file: &Path, text: &str) -> bool {
    fs::read(file)
        .unwrap()
        .windows(text.len())
        .any(|it| it == text.as_bytes())
}

pub fn succeed(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{said}");
    said
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}
