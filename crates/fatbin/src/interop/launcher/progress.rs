//! What the shims have told of the checked call that a thread is in.

use super::Library;
use super::order::Order;
use super::shim::{Happening, Notice};
use crate::driver::{Capturing, Context};
use crate::queue::Queue;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::ptr;

thread_local! {
    /// The innermost call's. It is on the stack of [`Progress::during`], which outlasts each use.
    static CURRENT: Cell<*const RefCell<Progress<'static>>> = const { Cell::new(ptr::null()) };
}

pub(super) struct Progress<'a> {
    order: Order<'a>,
    /// The first launch that had no image or no body, or the first failure to order a stream.
    error: Option<Error>,
    /// A kernel without an image that the C++ asked about, if it has launched nothing since.
    given_up: Option<Error>,
    has_output: bool,
    context: &'static Context,
    /// They keep other threads' waits for the whole GPU from spoiling the launcher's open captures.
    captures: Vec<Capturing>,
}

impl<'a> Progress<'a> {
    /// Runs `launcher`, and returns its value with what went wrong within it.
    pub fn during<T>(
        queue: &'a Queue,
        library: &'static Library,
        launcher: impl FnOnce() -> T,
    ) -> (T, Result<()>) {
        /// Also after a panic, the buffers' frees must follow what was launched.
        struct Leave<'a, 'b> {
            progress: &'a RefCell<Progress<'b>>,
            outer: *const RefCell<Progress<'static>>,
        }

        impl Drop for Leave<'_, '_> {
            fn drop(&mut self) {
                CURRENT.set(self.outer);
                let mut progress = self.progress.borrow_mut();
                let joined = progress.order.join();
                progress.keep(joined.err());
            }
        }

        let progress = RefCell::new(Self {
            order: Order::new(queue, library),
            error: None,
            given_up: None,
            has_output: false,
            context: queue.context(),
            captures: Vec::new(),
        });
        let leave = Leave {
            outer: CURRENT.replace(ptr::from_ref(&progress).cast()),
            progress: &progress,
        };
        let value = launcher();
        drop(leave);
        let progress = progress.into_inner();
        // CUB asks first, and gives up without a launch. With nothing to write, it only asked.
        let given_up = progress.given_up.filter(|_| progress.has_output);
        (value, progress.error.or(given_up).map_or(Ok(()), Err))
    }

    /// The call's stream has been made to wait for another buffer.
    pub fn note_buffer(&mut self, is_output: bool) {
        self.has_output |= is_output;
        self.order.renew();
    }

    pub fn take(&mut self, notice: &Notice) {
        let error = match notice.happening {
            Happening::Entering => self.order.enter(notice).err(),
            Happening::Left => self.order.leave(notice).err(),
            Happening::Failed | Happening::Refused => notice.diagnosis(),
            Happening::Launched | Happening::Replayed => return self.given_up = None,
            Happening::Capturing => return self.captures.push(Capturing::begin(self.context)),
            Happening::Captured => return drop(self.captures.pop()),
            Happening::Unanswered => {
                return self.given_up = self.given_up.take().or_else(|| notice.diagnosis());
            }
        };
        self.keep(error);
    }

    fn keep(&mut self, error: Option<Error>) {
        if self.error.is_none() {
            self.error = error;
        }
    }
}

/// Runs `update` if this thread is in a checked call.
pub(super) fn with_progress<T>(update: impl FnOnce(&mut Progress<'_>) -> T) -> Option<T> {
    // SAFETY: a pointer that is set is to the variable of a `during` that has not returned, and
    // `update` cannot keep or replace what that borrows, since it must take any lifetime.
    let progress = unsafe { CURRENT.get().as_ref() }?;
    Some(update(&mut *progress.try_borrow_mut().ok()?))
}
