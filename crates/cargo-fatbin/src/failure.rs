//! Why a command did not succeed, and the exit code that says so.

use fatbin_sys::HOW_TO_INSTALL;
use std::fmt::Display;

/// The exit codes. Scripts rely on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Anything that has no code of its own: an unreadable file, a compile error.
    Other = 1,
    /// The command line is wrong. clap uses the same number.
    Usage = 2,
    /// A program that is needed is not installed: nvcc, ncu, nsys, pip or conda.
    ToolMissing = 3,
    /// There is no driver or no usable GPU.
    NoGpu = 4,
    /// The images do not run on the GPU or the driver in question.
    WrongImages = 5,
    /// The program or its kernel crashed, or the driver refused a launch.
    ProgramFailed = 6,
    /// This user may not read the GPU's performance counters.
    CountersDenied = 7,
    /// The program launched no kernel, or the file holds none.
    NoKernels = 8,
}

/// For `--help`.
pub const EXIT_CODES: &str = "Exit codes:
  0  success                        5  the images do not fit the GPU or the driver
  1  any other failure              6  the program or its kernel failed
  2  wrong command line             7  the GPU's counters are denied to this user
  3  a tool is missing              8  no kernel was launched, or the file has none
  4  no driver or no usable GPU";

impl Exit {
    pub fn because(self, message: impl Display) -> Failure {
        // Whoever reads this has it installed.
        let message = message.to_string();
        let lines = message.lines().filter(|it| !it.contains(HOW_TO_INSTALL));
        Failure {
            exit: self,
            message: Vec::from_iter(lines).join("\n"),
        }
    }
}

/// A message for the user, with its exit code.
#[derive(Clone, Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Turns an error from below into a failure that says what we were doing.
pub trait Context<T> {
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|error| Exit::Other.because(format!("cannot {action}: {error}")))
    }
}

impl From<fatbin_sys::OpenError> for Failure {
    fn from(error: fatbin_sys::OpenError) -> Self {
        Exit::NoGpu.because(error)
    }
}

impl From<fatbin_build::Error> for Failure {
    fn from(error: fatbin_build::Error) -> Self {
        use fatbin_build::ErrorKind::{HostCompiler, NoToolkit, Toolkit};
        let exit = match error.kind() {
            NoToolkit | Toolkit | HostCompiler => Exit::ToolMissing,
            _ => Exit::Other,
        };
        exit.because(error)
    }
}

impl From<fatbin::Error> for Failure {
    fn from(error: fatbin::Error) -> Self {
        use fatbin::ErrorKind::{Fault, Incompatible, NoSuchGpu, Unavailable, Unverified};
        let exit = match error.kind() {
            Unavailable(_) | NoSuchGpu { .. } => Exit::NoGpu,
            Incompatible { .. } => Exit::WrongImages,
            Fault { .. } | Unverified(_) => Exit::ProgramFailed,
            _ => Exit::Other,
        };
        exit.because(error)
    }
}
