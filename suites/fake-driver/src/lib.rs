//! A stand-in for `libcuda.so.1` that lets tests reach error paths. It runs no kernel, so it is
//! never evidence that one ran.
//!
//! Cargo builds this crate as a shared library too. [`FakeDriver`] puts that on the loader's path
//! of a child process, and configures it through these variables:
//!
//! | Variable | Example | Meaning |
//! |---|---|---|
//! | `FAKE_CUDA_GPUS` | `8.6,9.0/132/81559` | each GPU's capability, then optionally its SMs and MiB |
//! | `FAKE_CUDA_VERSION` | `12040` | what `cuDriverGetVersion` gives |
//! | `FAKE_CUDA_FAIL` | `cuInit=100,cuEventRecord=1x2` | functions that fail, how, and optionally how often; `*` is all of them |
//! | `FAKE_CUDA_ATTRIBUTES` | `115=0` | device attributes, by number |
//! | `FAKE_CUDA_VARIABLES` | `taps=64` | the variables that every module has, and their bytes |
//! | `FAKE_CUDA_CAPTURING` | `1` | every stream is being captured |
//! | `FAKE_CUDA_CAPTURING_ELSEWHERE` | `1` | some other stream is, so a thread can wait only in the relaxed mode |
//! | `FAKE_CUDA_HELD` | `held` | a folder: while it has a file named by a stream's handle, in decimal, that stream's events wait |
//! | `FAKE_CUDA_DROPPED` | `3` | how many records its CUPTI, which records nothing, says it lost |
#![cfg(unix)]

mod captures;
mod entry;
mod machine;
mod pending;
mod profiler;
mod streams;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs, io, thread};

/// Set in a process that [`FakeDriver::run`] started, to the file that lists its driver calls.
const LOG: &str = "FAKE_CUDA_LOG";
/// Starts a line of that file which is a [`Wait`], and no call.
const WAIT: &str = "wait ";

/// A machine to pretend to be. The default has one GPU of capability 9.0 and a CUDA 13.5 driver.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FakeDriver {
    variables: Vec<(&'static str, OsString)>,
    failures: Vec<String>,
    has_cupti: bool,
}

impl FakeDriver {
    /// The default machine.
    pub fn new() -> Self {
        Self::default()
    }

    /// These GPUs, each written as in `FAKE_CUDA_GPUS`.
    pub fn gpus(self, gpus: &[&str]) -> Self {
        self.variable("FAKE_CUDA_GPUS", gpus.join(","))
    }

    /// A driver of this version, such as 12040.
    pub fn version(self, number: u32) -> Self {
        self.variable("FAKE_CUDA_VERSION", number.to_string())
    }

    /// Makes `function` fail with `code`. After a crash such as 700, every call in a context does.
    pub fn fail(mut self, function: &str, code: u32) -> Self {
        self.failures.push(format!("{function}={code}"));
        self
    }

    /// Makes only the first `calls` of `function` fail with `code`.
    pub fn fail_at_first(mut self, function: &str, code: u32, calls: u32) -> Self {
        self.failures.push(format!("{function}={code}x{calls}"));
        self
    }

    /// Behaves as the toolkit's stub does.
    pub fn stub(self) -> Self {
        self.fail("*", 34)
    }

    /// Also stands in for CUPTI, and hides the variables that lead to the real one.
    pub fn cupti(self) -> Self {
        let hidden = ["NVCC", "CUDACXX", "CUDA_PATH", "CUDA_HOME"].into_iter();
        hidden.fold(
            Self {
                has_cupti: true,
                ..self
            },
            |fake, name| fake.variable(name, ""),
        )
    }

    /// Sets any other variable.
    pub fn variable(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    /// The variables that a process needs.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = [self.folder()]
            .into_iter()
            .chain(env::split_paths(&inherited));
        let path =
            env::join_paths(folders.filter(|folder| !folder.as_os_str().is_empty())).unwrap();
        let own = [
            ("LD_LIBRARY_PATH", path),
            ("FAKE_CUDA_FAIL", self.failures.join(",").into()),
        ];
        own.into_iter().chain(self.variables.clone()).collect()
    }

    /// Makes `command` run on this machine.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env_remove("CUDA_VISIBLE_DEVICES").envs(self.env())
    }

    /// Runs `test` on this machine, with [`rerun`].
    pub fn run(&self, test: impl FnOnce()) {
        let log = self
            .folder()
            .join(format!("{}-{}.log", process::id(), test_name()));
        rerun(|command| _ = self.apply(command).env(LOG, &log), test);
        fs::remove_file(log).ok();
    }

    /// A folder in which the shared library goes by the names of what it stands in for.
    fn folder(&self) -> PathBuf {
        // Cargo puts test programs and the libraries that they depend on in one folder.
        let library = env::current_exe()
            .unwrap()
            .with_file_name("libfake_driver.so");
        assert!(library.is_file(), "{} was not built", library.display());
        let (folder, names) = match self.has_cupti {
            true => (
                "fake-driver-and-cupti",
                &["libcuda.so.1", "libcupti.so.13"][..],
            ),
            false => ("fake-driver", &["libcuda.so.1"][..]),
        };
        let folder = library.with_file_name(folder);
        fs::create_dir_all(&folder).unwrap();
        for name in names {
            match std::os::unix::fs::symlink("../libfake_driver.so", folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => panic!("{error}"),
                _ => {}
            }
        }
        folder
    }
}

/// Within [`FakeDriver::run`], the driver functions that `work` calls, in order.
pub fn calls_of(work: impl FnOnce()) -> Vec<String> {
    let mut lines = log_of(work);
    lines.retain(|line| !line.starts_with(WAIT));
    lines
}

/// The stream `waiter` waits for the first `work` launches, copies and fills of `stream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type describes its fields")]
pub struct Wait {
    pub waiter: usize,
    pub stream: usize,
    pub work: usize,
}

/// Within [`FakeDriver::run`], what `work` makes streams wait for. They go by their handles.
pub fn waits_of(work: impl FnOnce()) -> Vec<Wait> {
    let parse = |line: &String| {
        let mut numbers = line.strip_prefix(WAIT)?.split(' ');
        let mut next = || numbers.next()?.parse().ok();
        Some(Wait {
            waiter: next()?,
            stream: next()?,
            work: next()?,
        })
    };
    log_of(work).iter().filter_map(parse).collect()
}

fn log_of(work: impl FnOnce()) -> Vec<String> {
    let read = || {
        fs::read_to_string(env::var_os(LOG).expect("call this within `run`")).unwrap_or_default()
    };
    let before = read().len();
    work();
    read()[before..].lines().map(Into::into).collect()
}

/// Starts the calling `#[test]` again in a new process, where this runs `test` and gives `None`.
///
/// In the first process it checks that the second passed, and gives its output. A test can
/// therefore call this only once.
pub fn rerun(configure: impl FnOnce(&mut Command), test: impl FnOnce()) -> Option<String> {
    const IS_RERUN: &str = "FATBIN_TEST_IS_RERUN";
    if env::var_os(IS_RERUN).is_some() {
        test();
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    configure(
        command
            .env(IS_RERUN, "1")
            .args(["--nocapture", "--exact", &test_name()]),
    );
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    print!("{text}");
    assert!(
        output.status.success() && text.contains(" 1 passed"),
        "{}",
        output.status
    );
    Some(text)
}

fn test_name() -> String {
    thread::current()
        .name()
        .expect("tests run on threads of their name")
        .into()
}
