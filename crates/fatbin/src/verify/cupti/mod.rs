//! The GPU's own record of what ran.
//!
//! CUPTI has one subscriber and one stream of records for the whole process. Scopes share them:
//! [`calls`] tells a thread's [`tracer`] the correlation number of each call, [`records`] receives
//! what the GPU did under those numbers, and [`sums`] adds it up for the scope that made the call.
//!
//! Once on, tracing stays on, and records outside any scope are thrown away: turning it off
//! deadlocks CUPTI 12.9 when another thread is in a driver call.

mod calls;
mod locate;
mod records;
mod sums;
mod tracer;

pub(super) use calls::calls_back;
pub use locate::find_cupti;
pub(super) use sums::{Origin, Row, Sink};
pub(super) use tracer::Tracer;

use super::Extras;
use crate::driver::{Handle, Paused, Uncaptured, lock};
use crate::{CuptiUnavailable, Unverified};
use fatbin_sys::cupti::*;
use std::ffi::CStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{ptr, thread};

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

/// Our hold on CUPTI. It is dropped only if opening it fails.
struct Session {
    cupti: &'static Cupti,
    subscriber: Handle<CUpti_Subscriber_st>,
    kinds: Vec<CUpti_ActivityKind>,
    /// How many records have been lost, in all.
    dropped: u64,
}

impl Session {
    fn open() -> Result<Self> {
        let cupti = &locate::library()?.api;
        // CUPTI prepares the kernels that are loaded when it starts, and then each as it is loaded.
        // One that is loaded while it starts is missed, and would never be recorded.
        let _no_loads = Paused::begin();
        // Starting it waits for every GPU. A capture that cannot be waited out reports its own failure.
        let _uncaptured = Uncaptured::wait(None);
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
            dropped: 0,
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
            calls::expect_copies();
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

    fn flush(&mut self, flags: CUpti_ActivityFlag) -> Result<u64> {
        // SAFETY: takes no pointers, and the buffer callbacks are registered.
        unsafe { call!(self.cupti, cuptiActivityFlushAll(flags)) }?;
        self.count_dropped()
    }

    fn count_dropped(&mut self) -> Result<u64> {
        let (cupti, whole_process, mut more) = (self.cupti, ptr::null_mut(), 0);
        // SAFETY: writes one integer.
        unsafe {
            call!(
                cupti,
                cuptiActivityGetNumDroppedRecords(whole_process, 0, &mut more)
            )
        }?;
        self.dropped += more as u64;
        Ok(self.dropped)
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
    pub sink: Arc<Sink>,
    /// What was lost before it began is no concern of this scope.
    dropped_before: u64,
}

impl Tracing {
    pub fn start(extras: Extras, outer: Option<Arc<Sink>>) -> Result<Self> {
        let mut slot = lock(&SESSION);
        let session = slot.take().map_or_else(Session::open, Ok)?;
        let session = slot.insert(session);
        session.add(extras)?;
        Ok(Self {
            dropped_before: session.count_dropped()?,
            sink: Sink::new(outer),
        })
    }

    /// Has CUPTI deliver its records. The scope's own work must have finished.
    ///
    /// `patience` tells how long it is worth asking for more than have come, if at all.
    pub fn collect(
        &self,
        patience: impl Fn() -> Option<Duration>,
    ) -> std::result::Result<(), Unverified> {
        let flush = |flags| match lock(&SESSION).as_mut().map(|session| session.flush(flags)) {
            Some(Err(failure)) => Err(Unverified::NoCupti(failure)),
            // A lost record could be anyone's, so it fails every scope that was open.
            Some(Ok(dropped)) if dropped > self.dropped_before => Err(Unverified::Dropped {
                records: dropped - self.dropped_before,
            }),
            _ => Ok(()),
        };
        // A plain flush holds back every buffer in which some kernel is still running. A forced one
        // does not, at the price of that kernel's times, so it comes second.
        flush(0)?;
        if patience().is_none() {
            return Ok(());
        }
        // Even that can return while another thread still has the buffer.
        let start = Instant::now();
        loop {
            let waited = start.elapsed();
            flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)?;
            match patience() {
                Some(longest) if waited < longest => thread::sleep(waited / 2),
                _ => return Ok(()),
            }
        }
    }
}

impl Drop for Tracing {
    fn drop(&mut self) {
        self.sink.close();
    }
}
