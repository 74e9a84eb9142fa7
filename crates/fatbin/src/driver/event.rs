use super::{Context, Handle, call, lock, status};
use crate::Result;
use fatbin_sys::cuda::{self, CUstream};
use std::time::Duration;
use std::{fmt, ptr};

/// Making and destroying an event costs more than recording it, so a context keeps this many.
const SPARE: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Timing {
    Timed,
    /// Cheaper to record and to wait for.
    Untimed,
}

/// The driver's event. Making, recording and waiting on the GPU leave the current context alone.
pub(crate) struct RawEvent {
    pub context: &'static Context,
    handle: Handle<cuda::CUevent_st>,
    /// Whether it is untimed, and known to be of `context`.
    is_reusable: bool,
}

impl RawEvent {
    /// Makes one in the current context.
    pub fn create(context: &'static Context, timing: Timing) -> Result<Self> {
        let flags = match timing {
            Timing::Timed => cuda::CU_EVENT_DEFAULT,
            Timing::Untimed => cuda::CU_EVENT_DISABLE_TIMING,
        };
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle.
        unsafe { call!(context, cuEventCreate(&mut handle, flags)) }?;
        Ok(Self {
            context,
            handle: Handle(handle),
            is_reusable: false,
        })
    }

    /// One of `context`, which becomes the current one.
    pub(super) fn of(context: &'static Context, timing: Timing) -> Result<Self> {
        context.bind()?;
        let is_reusable = matches!(timing, Timing::Untimed);
        if let Some(handle) = is_reusable
            .then(|| lock(&context.spare_events).pop())
            .flatten()
        {
            return Ok(Self {
                context,
                handle,
                is_reusable,
            });
        }
        let mut event = Self::create(context, timing)?;
        event.is_reusable = is_reusable;
        Ok(event)
    }

    /// Moves it behind all that `stream` has been given.
    ///
    /// # Safety
    ///
    /// The stream must be alive.
    pub unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the event is alive too.
        unsafe { call!(self.context, cuEventRecord(self.handle.0, stream)) }
    }

    /// Makes later work on `stream` wait for it.
    ///
    /// # Safety
    ///
    /// The stream must be alive.
    pub unsafe fn hold(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the event is alive too, and the wait outlasts its destruction.
        unsafe { call!(self.context, cuStreamWaitEvent(stream, self.handle.0, 0)) }
    }

    pub fn synchronize(&self) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(self.context, cuEventSynchronize(self.handle.0)) }
    }

    pub fn is_done(&self) -> Result<bool> {
        self.context.bind()?;
        // SAFETY: the event is alive.
        self.context
            .has_ended(unsafe { status!(self.context, cuEventQuery(self.handle.0)) })
    }

    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        earlier.synchronize()?;
        self.synchronize()?;
        let (context, start, end, mut millis) =
            (self.context, earlier.handle.0, self.handle.0, 0.0);
        // SAFETY: both events are alive, and one float is written.
        unsafe { call!(context, cuEventElapsedTime(&mut millis, start, end)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

impl Drop for RawEvent {
    fn drop(&mut self) {
        // Recording it again does not disturb those who wait for it.
        let spare = self.is_reusable.then(|| lock(&self.context.spare_events));
        if let Some(mut spare) = spare.filter(|spare| spare.len() < SPARE) {
            return spare.push(Handle(self.handle.0));
        }
        // A failure here is a lost context, which every other call reports.
        // SAFETY: the event is not used again. The driver keeps it until it has happened.
        unsafe { self.context.driver.cuEventDestroy_v2(self.handle.0) };
    }
}

impl fmt::Debug for RawEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {:p} of GPU {}", self.handle.0, self.context.index)
    }
}
