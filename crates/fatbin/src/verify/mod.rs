//! The execution check: proof that kernels ran.
//!
//! [`scope`] keeps a [`log`] of what each thread issued. When the closure has returned, [`verdict`]
//! waits for that work, compares it with the records of [`cupti`], and makes the [`Report`].

mod cupti;
mod log;
mod name;
mod report;
mod scope;
mod table;
mod verdict;

pub use cupti::find_cupti;
pub use report::{Activity, Report, Times};
pub use scope::Scope;

use crate::error::Locate;
use crate::{CuptiUnavailable, Error, ErrorKind, Gpu, Result, Unverified};
use cupti::Tracing;
use std::fmt;

/// Who says that the kernels ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    /// The driver accepted our launches and those of our libraries, outside any graph capture, and finished them without a fault.
    Driver,
    /// The GPU's own record of every kernel, ours or not, with times. It needs `libcupti`.
    Cupti,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Driver => "driver",
            Self::Cupti => "CUPTI",
        })
    }
}

impl Gpu {
    /// Runs `work`, waits for what it queued on this GPU, and reports which kernels ran.
    ///
    /// It is an error if none ran, if one crashed, or if one was accepted and never executed. The
    /// witness is CUPTI where that is installed and free, and otherwise the driver. Only the calling
    /// thread's launches count, unless others join through a [`Scope`].
    #[track_caller]
    pub fn verify<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Report)> {
        self.try_verify(work)
    }

    /// [`verify`](Self::verify), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_verify<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, Report), E> {
        self.verifier().try_run(work)
    }

    /// [`verify`](Self::verify) with options.
    pub fn verifier(&self) -> Verifier {
        Verifier {
            gpu: self.clone(),
            witness: None,
            extras: Extras::default(),
        }
    }
}

/// The options of an execution check.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verifier {
    gpu: Gpu,
    witness: Option<Witness>,
    extras: Extras,
}

/// What a report has besides kernels.
#[derive(Clone, Copy, Debug, Default)]
struct Extras {
    copies: bool,
    api_calls: bool,
}

impl Verifier {
    /// Demands a witness. [`Witness::Driver`] never loads CUPTI, and [`Witness::Cupti`] is an error,
    /// before `work` runs, where CUPTI cannot be used.
    pub fn witness(self, witness: Witness) -> Self {
        Self {
            witness: Some(witness),
            ..self
        }
    }

    /// Also reports copies and fills, if the witness is CUPTI. It slows every CUDA call
    /// from then on.
    pub fn copies(mut self) -> Self {
        self.extras.copies = true;
        self
    }

    /// Also reports the host's time in each CUDA function, if the witness is CUPTI. It slows every CUDA call
    /// from then on.
    pub fn api_calls(mut self) -> Self {
        self.extras.api_calls = true;
        self
    }

    /// Does what [`Gpu::verify`] does, with these options.
    #[track_caller]
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Report)> {
        self.try_run(work)
    }

    /// [`run`](Self::run), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_run<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, Report), E> {
        let context = self.gpu.context;
        let tracing = match self.witness {
            Some(Witness::Driver) => Err(CuptiUnavailable::NotWanted),
            _ => Tracing::start(self.extras, scope::current_sink()),
        };
        if let (Some(Witness::Cupti), Err(reason)) = (self.witness, &tracing) {
            let kind = ErrorKind::Unverified(Unverified::NoCupti(reason.clone()));
            return Err(Error::new(kind).into());
        }
        let own_sink = tracing.as_ref().ok().map(|tracing| tracing.sink.clone());
        let mut watch = scope::Watch::begin(own_sink.or_else(scope::current_sink));
        let value = work()?;
        let report = watch
            .end()
            .and_then(|log| verdict::judge(context, log, &tracing, self.extras));
        Ok((value, report.at_caller()?))
    }
}
