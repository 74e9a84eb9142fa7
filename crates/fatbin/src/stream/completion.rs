//! The end of some work, as a future.

use crate::error::Locate;
use crate::memory::{Staging, copy, loan};
use crate::queue::Signal;
use crate::{DeviceData, Result, Stream, View};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, slice};

/// Work that the GPU has been given, as a future that any executor can run.
///
/// The work goes on whether or not this is polled. It ends with an error if a kernel crashes.
/// Dropping it never waits: host memory that the work uses is freed when that has ended.
#[must_use = "await it to get its result"]
pub struct Completion<T: 'static> {
    /// It is taken with the result.
    pending: Option<Result<(Signal, Finish<T>)>>,
    caller: &'static Location<'static>,
}

/// It owns the memory that the work uses, and is called only when that has ended.
type Finish<T> = Box<dyn FnOnce() -> Result<T> + Send + Sync>;

impl<T: 'static> Completion<T> {
    #[track_caller]
    pub(super) fn new(
        pending: Result<(Signal, impl FnOnce() -> Result<T> + Send + Sync + 'static)>,
    ) -> Self {
        Self {
            pending: Some(pending.map(|(signal, finish)| (signal, Box::new(finish) as _))),
            caller: Location::caller(),
        }
    }
}

impl Stream {
    /// Ends when everything queued so far has, as [`synchronize`](Self::synchronize) does.
    #[track_caller]
    pub fn finished(&self) -> Completion<()> {
        let settle = self.queue.raw.settler();
        let finish = || {
            settle();
            Ok(())
        };
        Completion::new(Signal::after(&self.queue).map(|signal| (signal, finish)))
    }

    /// Starts to copy `from` to the host, and ends with what [`download`](Self::download) gives.
    ///
    /// The data passes through pinned memory, of which 64 MiB are kept for the next time. For more,
    /// await [`download_async`](Self::download_async) with pinned memory of your own.
    #[track_caller]
    pub fn downloaded<'a, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
    ) -> Completion<Vec<T>> {
        let (from, queue) = (from.into(), &self.queue);
        let len = from.len();
        let start = || {
            let mut to = super::copy::with_room(len)?;
            let staging = Staging::take(queue.context(), from.region().bytes)?;
            // SAFETY: the completion keeps the staging memory until the copy has ended.
            unsafe { copy::download(queue, from, staging.start(), len) }?;
            let (signal, staging) = loan::signal_owning(queue, staging)?;
            Ok((signal, move || {
                // SAFETY: the copy wrote so many aligned elements, and any bits are a valid `T`.
                to.extend_from_slice(unsafe { slice::from_raw_parts(staging.start(), len) });
                Ok(to)
            }))
        };
        Completion::new(start())
    }
}

impl<T: 'static> Future for Completion<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let ended = match &mut self.pending {
            Some(Ok((signal, _))) => ready!(signal.poll(context.waker())),
            _ => Ok(()),
        };
        let pending = self
            .pending
            .take()
            .expect("a future is not polled after its end");
        let result = pending.and_then(|(signal, finish)| match ended {
            Ok(()) => finish().and_then(|value| signal.awaited().collect().map(|()| value)),
            Err(error) => {
                signal.abandon(finish);
                Err(error)
            }
        });
        Poll::Ready(result.at(self.caller))
    }
}

impl<T: 'static> Drop for Completion<T> {
    fn drop(&mut self) {
        if let Some(Ok((signal, finish))) = self.pending.take() {
            signal.abandon(finish);
        }
    }
}

impl<T: 'static> fmt::Debug for Completion<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "completion of the work at {}", self.caller)
    }
}
