//! The thread's current context, which most driver calls act on, and which other libraries use too.

use super::{Context, Handle, call};
use crate::Result;
use fatbin_sys::cuda::{self, CUcontext};
use std::cell::Cell;
use std::ptr;

thread_local! {
    /// The context that was current when we last looked. Other libraries may have changed it.
    static SEEN: Cell<CUcontext> = const { Cell::new(ptr::null_mut()) };
    /// Whether that is only left over from a call of ours, so that nobody relies on its staying.
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// While this lives, a context is current. Then the thread gets back the one that was another's, or
/// that of an enclosing guard.
#[must_use]
pub(crate) struct Bound {
    context: &'static Context,
    displaced: Option<Handle<cuda::CUctx_st>>,
    was_ours: bool,
}

/// While this lives, the thread may allocate and wait although another library is capturing a graph.
#[must_use]
pub(crate) struct OutsideCaptures {
    context: &'static Context,
    earlier: cuda::CUstreamCaptureMode,
}

impl Context {
    /// Makes this the calling thread's current context.
    pub fn bind(&'static self) -> Result<Bound> {
        let (own, mut found) = (self.handle(), ptr::null_mut());
        // SAFETY: writes one handle.
        unsafe { call!(self, cuCtxGetCurrent(&mut found)) }?;
        if found != own {
            // SAFETY: the context is never released.
            unsafe { call!(self, cuCtxSetCurrent(own)) }?;
        }
        let was_ours = found.is_null() || (found == SEEN.get() && IS_OURS.get());
        SEEN.set(own);
        IS_OURS.set(false);
        Ok(Bound {
            context: self,
            displaced: (!was_ours && found != own).then_some(Handle(found)),
            was_ours,
        })
    }

    /// Whether this is the current context, unless another library has changed that.
    #[inline]
    pub fn seems_bound(&self) -> bool {
        SEEN.get() == self.handle()
    }

    /// The driver has shown that another library changed it.
    pub fn note_unbound(&self) {
        SEEN.set(ptr::null_mut());
    }

    /// For setting up what outlasts every graph, so that no capture needs to know of it.
    pub fn outside_captures(&'static self) -> Result<OutsideCaptures> {
        let mut mode = cuda::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: reads and writes one integer.
        unsafe { call!(self, cuThreadExchangeStreamCaptureMode(&mut mode)) }?;
        Ok(OutsideCaptures {
            context: self,
            earlier: mode,
        })
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        if let Some(Handle(displaced)) = self.displaced {
            // It fails only if the owner has destroyed the context meanwhile.
            // SAFETY: the driver gave us the handle, and checks it.
            unsafe { self.context.driver.cuCtxSetCurrent(displaced) };
            SEEN.set(displaced);
        }
        IS_OURS.set(self.was_ours && self.context.seems_bound());
    }
}

impl Drop for OutsideCaptures {
    fn drop(&mut self) {
        let driver = self.context.driver;
        // SAFETY: reads and writes one integer, which the driver gave us.
        unsafe { driver.cuThreadExchangeStreamCaptureMode(&mut self.earlier) };
    }
}
