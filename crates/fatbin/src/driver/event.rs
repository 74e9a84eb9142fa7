use super::{Context, Handle, call, lock, status};
use crate::Result;
use fatbin_sys::cuda::{self, CUstream};
use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, ptr};

/// Making and destroying an event costs more than recording it, so a context keeps this many.
const SPARE: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Timing {
    Timed,
    /// Cheaper to record and to wait for.
    Untimed,
    /// Untimed, and a thread that waits for it sleeps.
    Sleeping,
}

#[derive(Default)]
pub(super) struct SpareEvents([Mutex<Vec<Handle<cuda::CUevent_st>>>; 3]);

/// The driver's event. Making, recording and waiting on the GPU leave the current context alone.
pub(crate) struct RawEvent {
    pub context: &'static Context,
    handle: Handle<cuda::CUevent_st>,
    /// Its kind, if it is known to be of `context`.
    reusable_as: Option<Timing>,
}

impl RawEvent {
    /// Makes one in the current context.
    pub fn create(context: &'static Context, timing: Timing) -> Result<Self> {
        let flags = match timing {
            Timing::Timed => cuda::CU_EVENT_DEFAULT,
            Timing::Untimed => cuda::CU_EVENT_DISABLE_TIMING,
            Timing::Sleeping => cuda::CU_EVENT_DISABLE_TIMING | cuda::CU_EVENT_BLOCKING_SYNC,
        };
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle.
        unsafe { call!(context, cuEventCreate(&mut handle, flags)) }?;
        Ok(Self {
            context,
            handle: Handle(handle),
            reusable_as: None,
        })
    }

    /// One of `context`, which must be the current one.
    pub(super) fn of(context: &'static Context, timing: Timing) -> Result<Self> {
        let reusable_as = Some(timing).filter(|it| !matches!(it, Timing::Timed));
        if let Some(handle) = lock(&context.spare_events.0[timing as usize]).pop() {
            return Ok(Self {
                context,
                handle,
                reusable_as,
            });
        }
        let mut event = Self::create(context, timing)?;
        event.reusable_as = reusable_as;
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
        let _bound = self.context.bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(self.context, cuEventSynchronize(self.handle.0)) }
    }

    pub fn is_done(&self) -> Result<bool> {
        // The event tells the driver its context, but a thread must have had one.
        let bound = (!self.context.seems_bound()).then(|| self.context.bind());
        let _bound = bound.transpose()?;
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
        let SpareEvents(spare) = &self.context.spare_events;
        let spare = self.reusable_as.map(|kind| lock(&spare[kind as usize]));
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
