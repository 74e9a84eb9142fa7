use super::message::runtime_error;
use std::fmt;

/// Why [`Gpu::verify`](crate::Gpu::verify) cannot say that the kernels ran.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Unverified {
    /// No kernel ran. The counts are of our launches that came to nothing here.
    NoKernelRan {
        captured: u64,
        empty: u64,
        on_other_gpus: u64,
        without_cupti: Option<CuptiUnavailable>,
    },
    /// The driver `accepted` more launches of `kernel` than the GPU `recorded`.
    NotRecorded {
        kernel: &'static str,
        accepted: u64,
        recorded: u64,
    },
    /// C++ code launched a kernel with the runtime function `call`, which failed with `code`.
    Refused { call: &'static str, code: i32 },
    /// A launch in a checked call into `library` was accepted, and the GPU has no record of it.
    LauncherNotRecorded { library: &'static str },
    /// CUPTI lost this many `records`.
    Dropped { records: u64 },
    /// A stream with unfinished launches is being captured, so it cannot be waited for.
    StillCapturing,
    /// This many `threads` were still in [`Scope::enter`](crate::Scope::enter).
    WorkersInside { threads: usize },
    /// CUPTI was demanded and cannot be used, or it failed on the way.
    NoCupti(CuptiUnavailable),
    /// A report was asked about a `kernel` that only CUPTI could have seen.
    CannotObserve {
        kernel: String,
        reason: CuptiUnavailable,
    },
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoKernelRan { captured, empty, on_other_gpus, without_cupti } => {
                f.write_str("no kernel ran inside `verify`")?;
                let counts = [
                    (empty, "launches over no elements"),
                    (captured, "launches captured into a graph"),
                    (on_other_gpus, "launches on other GPUs"),
                ];
                for (count, what) in counts.into_iter().filter(|&(&count, _)| count > 0) {
                    write!(f, "\n  {what}: {count}")?;
                }
                if let Some(reason) = without_cupti {
                    write!(
                        f,
                        "\nThe kernels of other libraries, such as cuBLAS, and their graphs could not be seen: {reason}.\n\
                         If the closure runs only those, it needs CUPTI. {}",
                        reason.advice()
                    )?;
                }
                f.write_str(
                    "\nLaunch inside the closure. Another thread's launches count only within `Scope::enter`.",
                )
            }
            Self::NotRecorded { kernel, accepted, recorded } => write!(
                f,
                "of the launches of `{kernel}`, the driver accepted {accepted} and the GPU recorded {recorded}\n\
                 Do not trust the results. If this repeats, CUPTI may not support this GPU or driver:\n\
                 install the CUPTI of a newer toolkit, or demand `Witness::Driver`."
            ),
            Self::Refused { call, code } => write!(
                f,
                "a kernel that C++ code launched did not run: {call} failed with {}\n\
                 Call the launcher through `Stream::call` to get the cause, or run `cargo fatbin doctor PROGRAM`.",
                runtime_error(*code)
            ),
            Self::LauncherNotRecorded { library } => write!(
                f,
                "the driver accepted a launch from the library `{library}`, and the GPU recorded no run\n\
                 Do not trust the results. If that launcher only captures a graph, call it outside `verify`."
            ),
            Self::Dropped { records } => write!(
                f,
                "CUPTI lost {records} records, so it cannot say what ran\n\
                 Verify fewer launches at a time, or demand `Witness::Driver`."
            ),
            Self::StillCapturing => f.write_str(
                "`verify` cannot wait for its kernels, because their stream is being captured into a graph\n\
                 End the capture before the closure returns.",
            ),
            Self::WorkersInside { threads } => write!(
                f,
                "the closure of `verify` returned with {threads} of its threads still in `Scope::enter`\n\
                 Join them inside the closure, so that all their launches are checked."
            ),
            Self::NoCupti(reason) => write!(f, "the CUPTI witness cannot be used: {reason}\n{}", reason.advice()),
            Self::CannotObserve { kernel, reason } => write!(
                f,
                "cannot observe whether `{kernel}` ran: no launch of it was seen, and {reason}\n{}",
                reason.advice()
            ),
        }
    }
}

/// Why the witness is not CUPTI.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum CuptiUnavailable {
    /// The caller demanded the driver.
    NotWanted,
    /// No library for this driver was found.
    NotFound,
    /// A profiler, debugger or sanitizer has it.
    Held,
    /// Its function `call` failed with the error `name`.
    Failed { call: &'static str, name: String },
}

impl CuptiUnavailable {
    /// What to do about it.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::NotWanted => "Do not demand `Witness::Driver`.",
            Self::NotFound => {
                "Run `cargo fatbin setup --with cupti`, or set CUDA_HOME to a toolkit that has CUPTI."
            }
            Self::Held => "Run without the other tool.",
            Self::Failed { .. } => {
                "Install the CUPTI of a toolkit that supports this GPU and driver."
            }
        }
    }
}

impl fmt::Display for CuptiUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotWanted => f.write_str("CUPTI was not asked for"),
            Self::NotFound => f.write_str("the CUPTI library was not found"),
            Self::Held => f.write_str("a tool such as ncu, nsys or compute-sanitizer holds CUPTI"),
            Self::Failed { call, name } => write!(f, "{call} failed with {name}"),
        }
    }
}

impl std::error::Error for CuptiUnavailable {}
