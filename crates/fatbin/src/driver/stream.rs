use super::history::History;
use super::{Context, Handle, RawEvent, Timing, call, status};
use crate::Result;
use fatbin_sys::cuda::{self, CUstream};
use std::panic::{Location, RefUnwindSafe};
use std::ptr;
use std::sync::Arc;

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`, which are casts that bindgen cannot read.
pub(crate) const LEGACY: CUstream = ptr::without_provenance_mut(1);
pub(crate) const PER_THREAD: CUstream = ptr::without_provenance_mut(2);

/// The driver's stream, which is alive while this is.
pub(crate) struct RawStream {
    pub context: &'static Context,
    pub owner: Owner,
    history: Arc<History>,
    handle: Handle<cuda::CUstream_st>,
}

/// Who destroys the stream.
pub(crate) enum Owner {
    Us,
    Caller,
    /// Whoever drops the last reference to this.
    #[cfg_attr(not(feature = "cudarc"), expect(dead_code))]
    Counted(Arc<dyn Send + Sync + RefUnwindSafe>),
}

/// Whose blocks start first when several streams have some waiting. Running ones are not stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// That of [`Gpu::stream`](crate::Gpu::stream), and the lowest that CUDA has.
    #[default]
    Normal,
    /// Between the other two, if the GPU has more levels than two.
    High,
    /// The highest that the GPU has.
    Highest,
}

impl RawStream {
    /// A blocking stream, so that C++ which launches on the default stream stays in order with it.
    pub fn create(context: &'static Context, priority: Priority) -> Result<Self> {
        let (mut lowest, mut highest) = (0, 0);
        let _bound = context.bind()?;
        if priority != Priority::Normal {
            // SAFETY: writes two integers.
            unsafe {
                call!(
                    context,
                    cuCtxGetStreamPriorityRange(&mut lowest, &mut highest)
                )
            }?;
        }
        // Higher ones have lower numbers.
        let level = match priority {
            Priority::Normal => 0,
            Priority::High => (lowest + highest).div_euclid(2),
            Priority::Highest => highest,
        };
        Self::create_as(context, cuda::CU_STREAM_DEFAULT, level)
    }

    /// One that the default stream does not wait for, so that its work cannot spoil a capture.
    pub fn create_apart(context: &'static Context) -> Result<Self> {
        Self::create_as(context, cuda::CU_STREAM_NON_BLOCKING, 0)
    }

    /// Another of the same priority.
    pub fn sibling(&self) -> Result<Self> {
        let (context, mut level) = (self.context, 0);
        let _bound = context.bind()?;
        // SAFETY: the stream is alive, and one integer is written.
        unsafe { call!(context, cuStreamGetPriority(self.handle(), &mut level)) }?;
        Self::create_as(context, cuda::CU_STREAM_DEFAULT, level)
    }

    fn create_as(context: &'static Context, flags: u32, level: i32) -> Result<Self> {
        let _bound = context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle, which is then ours.
        unsafe {
            call!(
                context,
                cuStreamCreateWithPriority(&mut handle, flags, level)
            )?;
            Ok(Self::wrap(context, handle, Owner::Us))
        }
    }

    /// # Safety
    ///
    /// The stream must be of `context`, and `owner` must keep it alive while the result is used.
    pub unsafe fn wrap(context: &'static Context, handle: CUstream, owner: Owner) -> Self {
        Self {
            context,
            owner,
            history: context.streams.add(),
            handle: Handle(handle),
        }
    }

    #[inline]
    pub fn handle(&self) -> CUstream {
        self.handle.0
    }

    /// Whether the handle is one of the default streams, which mean that of the current context.
    #[inline]
    pub fn is_default(&self) -> bool {
        self.handle.0 <= PER_THREAD
    }

    /// Whether it is known to take turns with the legacy default stream.
    pub fn follows_legacy(&self) -> bool {
        matches!(self.owner, Owner::Us) || self.is_default()
    }

    /// Remembers a launch until it has been waited for, in case a kernel crashes.
    #[inline]
    pub fn note(&self, name: &'static &'static str, caller: &'static Location<'static>) {
        self.history.note(name, caller);
    }

    /// Call the result when the launches so far have ended, to clear them of a later crash.
    pub fn settler(&self) -> impl FnOnce() + Send + Sync + use<> {
        let (history, mark) = (self.history.clone(), self.history.mark());
        move || history.settle(mark)
    }

    /// An event behind all that it has been given.
    pub fn record(&self, timing: Timing) -> Result<RawEvent> {
        let _bound = self.context.bind()?;
        let event = RawEvent::of(self.context, timing)?;
        // SAFETY: the stream is alive.
        unsafe { event.record(self.handle()) }?;
        Ok(event)
    }

    pub fn wait(&self, event: &RawEvent) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the stream is alive.
        unsafe { event.hold(self.handle()) }
    }

    pub fn synchronize(&self) -> Result<()> {
        let (context, mark) = (self.context, self.history.mark());
        let _bound = context.bind()?;
        if self.handle() == PER_THREAD {
            // That handle means another stream on each thread. The legacy stream waits for them all.
            let event = RawEvent::of(context, Timing::Untimed)?;
            // SAFETY: the legacy stream always exists.
            unsafe { event.record(LEGACY) }?;
            event.synchronize()?;
        } else {
            // SAFETY: the stream is alive.
            unsafe { call!(context, cuStreamSynchronize(self.handle())) }?;
        }
        self.history.settle(mark);
        Ok(())
    }

    /// Whether all that it has been given has ended. Asking spoils a capture of it.
    pub fn is_idle(&self) -> Result<bool> {
        let _bound = self.context.bind()?;
        // SAFETY: the stream is alive.
        self.context
            .has_ended(unsafe { status!(self.context, cuStreamQuery(self.handle())) })
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        if matches!(self.owner, Owner::Us) {
            if matches!(self.is_idle(), Ok(true)) {
                self.history.settle(self.history.mark());
            }
            // A failure here is a lost context, which every other call reports.
            // SAFETY: the stream is ours and is not used again. The driver lets its work finish.
            unsafe { self.context.driver.cuStreamDestroy_v2(self.handle()) };
        }
    }
}

/// Whether work given to `stream` goes into a graph instead of running.
///
/// # Safety
///
/// The stream must be alive.
pub(crate) unsafe fn is_capturing(context: &Context, stream: CUstream) -> Result<bool> {
    let mut capture = cuda::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: one integer is written.
    unsafe { call!(context, cuStreamIsCapturing(stream, &mut capture)) }?;
    Ok(capture != cuda::CU_STREAM_CAPTURE_STATUS_NONE)
}
