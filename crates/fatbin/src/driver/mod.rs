//! The driver's objects, with every call checked. Nothing here decides what waits for what.

mod context;
mod current;
mod descriptor;
mod device;
mod event;
mod gate;
mod graph;
mod history;
mod launch;
mod limits;
mod loads;
mod memory;
mod module;
mod pitched;
mod pool;
mod stream;

pub(crate) use context::Context;
pub(crate) use current::Bound;
pub(crate) use descriptor::{RawTexture, Tiled};
pub use device::{ComputeMode, DeviceInfo, PciAddress, TextureLimits, devices};
pub(crate) use event::{RawEvent, Timing};
pub(crate) use gate::{Capturing, Uncaptured};
pub(crate) use graph::{Executable, Node, RawGraph};
pub use limits::Limits;
pub(crate) use loads::{Loader, Loading, Paused};
pub(crate) use memory::HostMemory;
pub(crate) use module::RawModule;
pub(crate) use pitched::{Pattern, Side};
pub(crate) use pool::Pool;
pub use stream::Priority;
pub(crate) use stream::{LEGACY, Owner, PER_THREAD, RawStream, is_capturing};

use crate::{Error, ErrorKind};
use fatbin_sys::Code;
use fatbin_sys::cuda::{self, CUresult};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Calls the driver. The call is as unsafe as it would be without this.
macro_rules! status {
    ($context:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::Status {
            call: stringify!($function),
            result: $context.driver.$function($($argument),*),
        }
    };
}

/// Calls the driver, and checks the result.
macro_rules! call {
    ($context:expr, $($call:tt)*) => {
        $context.check($crate::driver::status!($context, $($call)*))
    };
}
use {call, status};

/// What a driver function answered. [`Context::check`] makes an error of it.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Status {
    call: &'static str,
    result: CUresult,
}

impl Status {
    #[inline]
    pub fn is_ok(self) -> bool {
        self.result == cuda::CUDA_SUCCESS
    }

    pub fn is_fault(self) -> bool {
        Code(self.result).is_fault()
    }

    /// Whether the driver did nothing because some handle is not of the current context.
    pub fn is_of_another_context(self) -> bool {
        matches!(
            self.result,
            cuda::CUDA_ERROR_INVALID_CONTEXT | cuda::CUDA_ERROR_INVALID_HANDLE
        )
    }
}

/// A pointer that names an object of the driver or of CUPTI, or memory that is lent to them.
#[derive(Debug)]
pub(crate) struct Handle<T>(pub *mut T);

// SAFETY: we never dereference a handle, and the driver takes any of them on any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

/// Makes the error of a driver call that no kernel can have caused.
fn failed(call: &'static str) -> impl Fn(Code) -> Error {
    move |code| Error::new(ErrorKind::Driver { call, code })
}

/// No code that can panic leaves the data of any of our locks half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
