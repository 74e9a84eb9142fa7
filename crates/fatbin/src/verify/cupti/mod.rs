//! The GPU's own record of what ran.
//!
//! CUPTI has one subscriber and one stream of records for the whole process. Scopes share them:
//! [`calls`] tells each scope the correlation numbers of its threads' calls, and [`records`] keeps
//! what the GPU did under those numbers.
//!
//! Once on, tracing stays on, and records outside any scope are thrown away: turning it off
//! deadlocks CUPTI 12.9 when another thread is in a driver call.

mod calls;
mod locate;
mod records;

pub use locate::find_cupti;
pub(super) use records::{Record, Work};

use super::{Extras, Unverified};
use crate::context::{Handle, lock};
use fatbin_sys::cupti::*;
use std::ffi::CStr;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{fmt, ptr, thread};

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
                "Run `cargo fatbin setup`, or set CUDA_HOME to a toolkit that has CUPTI."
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

type Result<T> = std::result::Result<T, CuptiUnavailable>;

fn check(cupti: &Cupti, call: &'static str, result: CUptiResult) -> Result<()> {
    match result {
        CUPTI_SUCCESS => Ok(()),
        CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => Err(CuptiUnavailable::Held),
        _ => {
            let mut text = ptr::null();
            // SAFETY: writes one pointer to a constant, or nothing.
            let text = unsafe {
                cupti.cuptiGetResultString(result, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            };
            Err(CuptiUnavailable::Failed {
                call,
                name: text.unwrap_or_else(|| format!("error {result}")),
            })
        }
    }
}

/// Calls CUPTI and checks the result. The call is as unsafe as it would be without this.
macro_rules! call {
    ($cupti:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::verify::cupti::check($cupti, stringify!($function), $cupti.$function($($argument),*))
    };
}
use call;

/// The lock also keeps flushes apart, so that one cannot return while another delivers its records.
static SESSION: Mutex<Option<Session>> = Mutex::new(None);

/// CUPTI prepares the kernels that are loaded when it starts, and then each as it is loaded. One
/// that is loaded while it starts is missed, and would never be recorded.
static STARTING: RwLock<()> = RwLock::new(());

/// Runs `load`, which must not call this again, at a time when CUPTI is not starting.
pub(crate) fn while_not_starting<T>(load: impl FnOnce() -> T) -> T {
    let _shared = STARTING.read().unwrap_or_else(PoisonError::into_inner);
    load()
}

/// Our hold on CUPTI. It is dropped only if opening it fails.
struct Session {
    cupti: &'static Cupti,
    subscriber: Handle<CUpti_Subscriber_st>,
    kinds: Vec<CUpti_ActivityKind>,
    /// Where the records of each open scope begin.
    scopes: Vec<records::Position>,
}

impl Session {
    fn open() -> Result<Self> {
        let cupti = &locate::library()?.api;
        let _no_loads = STARTING.write().unwrap_or_else(PoisonError::into_inner);
        let mut subscriber = ptr::null_mut();
        // This comes first because it is the call that fails when another tool has CUPTI.
        // SAFETY: writes one handle, and the callback needs no data.
        unsafe {
            call!(
                cupti,
                cuptiSubscribe(&mut subscriber, Some(calls::on_call), ptr::null_mut())
            )
        }?;
        let mut session = Self {
            cupti,
            subscriber: Handle(subscriber),
            kinds: Vec::new(),
            scopes: Vec::new(),
        };
        // With one buffer for all, one scope's flush can lose another's records. This is the default
        // from CUDA 13. A release that lacks it refuses, and a lost record is then an error.
        let (mut size, mut on) = (1, 1_u8);
        // SAFETY: the value has the size that is given.
        unsafe {
            cupti.cuptiActivitySetAttribute(
                CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER,
                &mut size,
                (&raw mut on).cast(),
            )
        };
        // SAFETY: the two callbacks agree on how buffers are allocated.
        unsafe {
            call!(
                cupti,
                cuptiActivityRegisterCallbacks(Some(records::lend), Some(records::take_back))
            )
        }?;
        calls::watch_launches(cupti, &session.subscriber)?;
        // The other kind of kernel record would make kernels run one at a time.
        session.record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)?;
        Ok(session)
    }

    fn add(&mut self, extras: Extras) -> Result<()> {
        if extras.copies {
            self.record(CUPTI_ACTIVITY_KIND_MEMCPY)?;
            self.record(CUPTI_ACTIVITY_KIND_MEMSET)?;
        }
        if extras.copies || extras.api_calls {
            calls::watch_all(self.cupti, &self.subscriber)?;
        }
        Ok(())
    }

    fn record(&mut self, kind: CUpti_ActivityKind) -> Result<()> {
        if !self.kinds.contains(&kind) {
            // SAFETY: takes no pointers.
            unsafe { call!(self.cupti, cuptiActivityEnable(kind)) }?;
            self.kinds.push(kind);
        }
        Ok(())
    }

    fn flush(&self, flags: CUpti_ActivityFlag) -> Result<()> {
        // SAFETY: takes no pointers, and the buffer callbacks are registered.
        unsafe { call!(self.cupti, cuptiActivityFlushAll(flags)) }?;
        records::count_dropped(self.cupti)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The failure that led here is the one to report.
        // SAFETY: the subscriber is not used again.
        unsafe { self.cupti.cuptiUnsubscribe(self.subscriber.0) };
    }
}

/// One scope's share of the session.
pub(super) struct Tracing {
    start: records::Position,
}

impl Tracing {
    pub fn start(extras: Extras) -> Result<Self> {
        let mut slot = lock(&SESSION);
        let session = slot.take().map_or_else(Session::open, Ok)?;
        let session = slot.insert(session);
        session.add(extras)?;
        // What was lost before now is no concern of this scope.
        records::count_dropped(session.cupti)?;
        let start = records::keep_from_now();
        session.scopes.push(start);
        Ok(Self { start })
    }

    /// Every record since the start, of any scope. The scope's own work must have finished.
    ///
    /// `patience` tells how long it is worth asking for more than the given records, if at all.
    pub fn collect(
        &self,
        patience: impl Fn(&[Record]) -> Option<Duration>,
    ) -> std::result::Result<Vec<Record>, Unverified> {
        let flushed = |flags| {
            let session = lock(&SESSION);
            session
                .as_ref()
                .map_or(Ok(()), |session| session.flush(flags))
                .map_err(Unverified::NoCupti)?;
            records::since(self.start)
        };
        // A plain flush holds back every buffer in which some kernel is still running. A forced one
        // does not, at the price of that kernel's times, so it comes second.
        let records = flushed(0)?;
        if patience(&records).is_none() {
            return Ok(records);
        }
        // Even that can return while another thread still has the buffer.
        let start = Instant::now();
        loop {
            let (waited, records) = (start.elapsed(), flushed(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)?);
            match patience(&records) {
                Some(longest) if waited < longest => thread::sleep(waited / 2),
                _ => return Ok(records),
            }
        }
    }
}

impl Drop for Tracing {
    fn drop(&mut self) {
        let mut slot = lock(&SESSION);
        let Some(Session { scopes, .. }) = &mut *slot else {
            return;
        };
        if let Some(index) = scopes.iter().position(|&start| start == self.start) {
            scopes.remove(index);
        }
        records::forget_before(scopes.first().copied());
    }
}
