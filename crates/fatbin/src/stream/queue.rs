use super::Event;
use super::history::History;
use crate::Result;
use crate::context::{Context, Handle, call};
use fatbin_sys::cuda::{self, CUstream};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Relaxed, Release},
};

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`, which are casts that bindgen cannot read.
pub(crate) const LEGACY: CUstream = ptr::without_provenance_mut(1);
pub(crate) const PER_THREAD: CUstream = ptr::without_provenance_mut(2);

/// The driver's stream behind a [`Stream`](crate::Stream).
///
/// Buffers keep it alive while they may have work on it, so its address identifies it.
pub(crate) struct Queue {
    pub context: &'static Context,
    pub history: Arc<History>,
    /// The per-thread handle means another stream on each thread, so it cannot be waited for by
    /// name. The legacy stream waits for all of those, and stands in for it.
    pub stand_in: Option<Arc<Queue>>,
    handle: Handle<cuda::CUstream_st>,
    owner: Owner,
    /// Whether anyone else could capture it: they have its handle, or it has waited for such a stream.
    shared: AtomicBool,
    /// Set when no `Stream` leads here any more, so that nothing more can be launched.
    retired: AtomicBool,
}

/// Who destroys the stream.
pub(crate) enum Owner {
    Us,
    Caller,
    #[cfg(feature = "cudarc")]
    Cudarc {
        _alive: Arc<cudarc::driver::CudaStream>,
    },
}

impl Queue {
    pub fn create(context: &'static Context) -> Result<Arc<Self>> {
        context.bind()?;
        let mut handle = ptr::null_mut();
        // A blocking stream, so that C++ which launches on the default stream stays in order with it.
        // SAFETY: writes one handle.
        unsafe {
            call!(
                context,
                cuStreamCreate(&mut handle, cuda::CU_STREAM_DEFAULT)
            )
        }?;
        Ok(Self::wrap(context, handle, Owner::Us))
    }

    pub fn wrap(context: &'static Context, handle: CUstream, owner: Owner) -> Arc<Self> {
        Arc::new(Self {
            context,
            history: context.streams.add(),
            stand_in: (handle == PER_THREAD).then(|| Self::wrap(context, LEGACY, Owner::Caller)),
            handle: Handle(handle),
            shared: AtomicBool::new(!matches!(owner, Owner::Us)),
            retired: AtomicBool::new(false),
            owner,
        })
    }

    pub fn retire(&self) {
        self.retired.store(true, Release);
    }

    /// Whether it has no work, and will get none.
    pub fn is_spent(&self) -> bool {
        self.retired.load(Acquire)
            && !self.is_shared()
            // SAFETY: a stream that is not shared is ours, and lives until this is dropped.
            && unsafe { self.context.driver.cuStreamQuery(self.handle()) } == cuda::CUDA_SUCCESS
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

    pub fn synchronize(&self) -> Result<()> {
        self.context.bind()?;
        let mark = self.history.mark();
        match &self.stand_in {
            Some(legacy) => Event::untimed(legacy)?.synchronize()?,
            // SAFETY: the stream is alive.
            None => unsafe { call!(self.context, cuStreamSynchronize(self.handle())) }?,
        }
        self.history.settle(mark);
        Ok(())
    }

    /// Makes later work here wait for everything that `other` has been given so far.
    pub fn follow(&self, other: &Self) -> Result<()> {
        Event::untimed(other)?.hold(self)
    }

    pub fn share(&self) {
        self.shared.store(true, Relaxed);
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.shared.load(Relaxed)
    }

    /// Whether work given to it goes into a graph instead of running.
    #[inline]
    pub fn is_capturing(&self) -> Result<bool> {
        if !self.is_shared() {
            return Ok(false);
        }
        let mut status = cuda::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is alive, and one integer is written.
        unsafe {
            call!(
                self.context,
                cuStreamIsCapturing(self.handle(), &mut status)
            )
        }?;
        Ok(status != cuda::CU_STREAM_CAPTURE_STATUS_NONE)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !matches!(self.owner, Owner::Us) || self.context.bind().is_err() {
            return;
        }
        // SAFETY: the stream is ours and is not used again. The driver lets its work finish.
        unsafe {
            if self.context.driver.cuStreamQuery(self.handle()) == cuda::CUDA_SUCCESS {
                self.history.settle(self.history.mark());
            }
            // A failure here is a lost context, which every other call reports.
            self.context.driver.cuStreamDestroy_v2(self.handle());
        }
    }
}
