//! A crate in a temporary folder, built without cargo.

use fatbin_build::{Build, Environment};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub struct Project(tempfile::TempDir);

/// The generated Rust and the warnings.
#[derive(Debug)]
pub struct Built {
    pub rust: String,
    pub warnings: String,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(project.out_dir()).unwrap();
        for (name, text) in files {
            let path = project.0.path().join("cuda").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        project
    }

    pub fn out_dir(&self) -> PathBuf {
        self.0.path().join("out")
    }

    pub fn environment(&self, targets: &str) -> Environment {
        Environment::process()
            .with("CARGO_MANIFEST_DIR", self.0.path())
            .with("OUT_DIR", self.out_dir())
            .with("PROFILE", "debug")
            .with("FATBIN_ARCHS", targets)
            .with("FATBIN_CACHE", "off")
    }

    pub fn build(&self, targets: &str) -> Result<Built, String> {
        self.build_with(Build::new().environment(self.environment(targets)))
    }

    pub fn build_with(&self, build: &mut Build) -> Result<Built, String> {
        let outcome = build
            .dir("cuda")
            .try_compile("kernels")
            .map_err(|error| error.to_string())?;
        Ok(Built {
            rust: fs::read_to_string(self.out_dir().join("kernels.rs")).unwrap(),
            warnings: outcome.warnings.join("\n"),
        })
    }

    /// Type-checks `code` beside this project's bindings.
    pub fn check(&self, code: &str) -> Result<(), String> {
        rustc(&self.out_dir(), code, |_| ())
    }
}

/// Type-checks `code` beside the bindings in `out_dir`, which are its module `kernels`.
pub fn rustc(
    out_dir: &Path,
    code: &str,
    configure: impl FnOnce(&mut Command),
) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let header = "#![crate_type = \"lib\"] #![forbid(unsafe_code)] #![deny(warnings)]
                  mod kernels { fatbin::include_kernels!(\"kernels\"); }";
    fs::write(folder.path().join("user.rs"), format!("{header}\n{code}")).unwrap();
    let dependencies = env::current_exe().unwrap().parent().unwrap().to_owned();
    let mut command = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    command
        .args(["--edition=2024", "--emit=metadata"])
        .arg(folder.path().join("user.rs"))
        .arg("--out-dir")
        .arg(folder.path())
        .arg(format!("-Ldependency={}", dependencies.display()))
        .arg(format!(
            "--extern=fatbin={}",
            newest_runtime(&dependencies).display()
        ))
        .env("OUT_DIR", out_dir)
        .env_remove("DOCS_RS");
    configure(&mut command);
    let output = command.output().unwrap();
    match output.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

/// Cargo has just brought one build of `fatbin` up to date, so none is newer than its sources.
fn newest_runtime(dependencies: &Path) -> PathBuf {
    let is_runtime = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libfatbin-") && name.ends_with(".rlib")
    };
    let paths = fs::read_dir(dependencies)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let modified = |path: &PathBuf| path.metadata().unwrap().modified().unwrap();
    paths.filter(is_runtime).max_by_key(modified).unwrap()
}
