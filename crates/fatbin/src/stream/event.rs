use super::Queue;
use crate::Result;
use crate::context::{Context, Handle, call};
use crate::error::Locate;
use fatbin_sys::cuda;
use std::time::Duration;
use std::{fmt, ptr};

/// A point in a stream's work, made by [`Stream::record`](crate::Stream::record).
pub struct Event {
    context: &'static Context,
    handle: Handle<cuda::CUevent_st>,
    /// Waiting for an event of a captured stream joins the capture.
    of_shared_stream: bool,
}

impl Event {
    pub(crate) fn timed(queue: &Queue) -> Result<Self> {
        Self::record(queue, cuda::CU_EVENT_DEFAULT)
    }

    pub(crate) fn untimed(queue: &Queue) -> Result<Self> {
        Self::record(queue, cuda::CU_EVENT_DISABLE_TIMING)
    }

    fn record(queue: &Queue, flags: cuda::CUevent_flags) -> Result<Self> {
        let context = queue.context;
        context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle.
        unsafe { call!(context, cuEventCreate(&mut handle, flags)) }?;
        let event = Self {
            context,
            handle: Handle(handle),
            of_shared_stream: queue.is_shared(),
        };
        // SAFETY: the event and the stream are alive.
        unsafe { call!(context, cuEventRecord(handle, queue.handle())) }?;
        Ok(event)
    }

    /// Makes later work on `queue` wait for this.
    pub(crate) fn hold(&self, queue: &Queue) -> Result<()> {
        queue.context.bind()?;
        if self.of_shared_stream {
            queue.share();
        }
        // SAFETY: the event and the stream are alive, and the wait outlasts the event's destruction.
        unsafe {
            call!(
                queue.context,
                cuStreamWaitEvent(queue.handle(), self.handle.0, 0)
            )
        }
    }

    /// Waits until the GPU has reached this point.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.context.bind().at_caller()?;
        // SAFETY: the event is alive.
        unsafe { call!(self.context, cuEventSynchronize(self.handle.0)) }.at_caller()
    }

    /// Whether the GPU has reached this point. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        self.context.bind().at_caller()?;
        // SAFETY: the event is alive.
        match unsafe { self.context.driver.cuEventQuery(self.handle.0) } {
            cuda::CUDA_ERROR_NOT_READY => Ok(false),
            result => self
                .context
                .check("cuEventQuery", result)
                .map(|()| true)
                .at_caller(),
        }
    }

    /// Waits for both events, and tells the GPU's time from `earlier` to this one: zero if this
    /// one came first. The resolution is about half a microsecond.
    #[track_caller]
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        earlier.synchronize()?;
        self.synchronize()?;
        let (start, end, mut milliseconds) = (earlier.handle.0, self.handle.0, 0.0);
        // SAFETY: both events are alive, and one float is written.
        unsafe {
            call!(
                self.context,
                cuEventElapsedTime(&mut milliseconds, start, end)
            )
        }
        .at_caller()?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // A failure here is a lost context, which every other call reports.
        // SAFETY: the event is not used again. The driver keeps it until it has happened.
        unsafe { self.context.driver.cuEventDestroy_v2(self.handle.0) };
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {:p} of GPU {}", self.handle.0, self.context.index)
    }
}
