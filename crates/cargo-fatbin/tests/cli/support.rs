//! Starting the tool and nvcc, and checking what they print.

use fake_driver::FakeDriver;
use fatbin_build::{Environment, Toolkit};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

static TOOLKIT: LazyLock<Toolkit> =
    LazyLock::new(|| Toolkit::find(&Environment::process()).unwrap());

pub fn toolkit() -> &'static Toolkit {
    &TOOLKIT
}

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name)
}

/// A folder to work in, which also takes the cache and any toolkit that is installed.
pub struct Folder(tempfile::TempDir);

impl Folder {
    /// It starts with the .cu files of tests/data.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("kernels.cu", include_str!("../data/kernels.cu"));
        folder.write("program.cu", include_str!("../data/program.cu"));
        folder.write("resources.cu", include_str!("../data/resources.cu"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// `cargo fatbin` with these arguments, which are split at spaces.
    pub fn fatbin(&self, arguments: &str) -> Command {
        // In a pack of GPU tests, the tool lies beside them.
        let packed = std::env::current_exe()
            .unwrap()
            .with_file_name("cargo-fatbin");
        let built = PathBuf::from(env!("CARGO_BIN_EXE_cargo-fatbin"));
        let mut command = Command::new(if packed.exists() { packed } else { built });
        command.arg("fatbin").args(arguments.split_whitespace());
        for name in [
            "FATBIN_ARCHS",
            "CUDAARCHS",
            "CUDA_COMPUTE_CAP",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(name);
        }
        command.current_dir(&self.0).env("NVCC", toolkit().nvcc());
        command.env("FATBIN_CACHE", self.path("cache"));
        command.env("XDG_DATA_HOME", self.path("data"));
        command
    }

    /// The same, with a fake driver.
    pub fn fatbin_on(&self, driver: FakeDriver, arguments: &str) -> Command {
        let mut command = self.fatbin(arguments);
        driver.apply(command.env_remove("CUDA_VISIBLE_DEVICES"));
        command
    }

    /// Runs a program that must succeed.
    pub fn run(&self, program: impl AsRef<Path>, arguments: &str) -> String {
        let mut command = Command::new(program.as_ref());
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0);
        // The wheels keep their libraries where nvcc does not look.
        command.env("LIBRARY_PATH", toolkit().nvcc().with_file_name("../lib"));
        command.exits(0).out
    }

    pub fn nvcc(&self, arguments: &str) {
        self.run(toolkit().nvcc(), arguments);
    }
}

pub fn hopper() -> FakeDriver {
    FakeDriver::new().gpus(&["9.0"]).version(13990)
}

pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Printed {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// Each phrase is in one of the two streams. Runs of spaces count as one.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Self {
        let all = format!("{}{}", self.out, self.err);
        let words = all.split(' ').filter(|word| !word.is_empty());
        let squeezed = words.collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(squeezed.contains(phrase), "no {phrase:?} in:\n{all}");
        }
        self
    }
}

pub trait Exits {
    fn exits(&mut self, code: i32) -> Printed;
}

impl Exits for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Printed {
        let output = self.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{self:?}\n{out}{err}");
        Printed { out, err }
    }
}

/// `PATH` with the stand-ins for ncu, nsys and pip in front.
pub fn path_with_fakes() -> String {
    format!(
        "{}:{}",
        data("fakes").display(),
        std::env::var("PATH").unwrap()
    )
}
