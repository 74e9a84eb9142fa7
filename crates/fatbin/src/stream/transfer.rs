//! The copies that go on while the host does.

use crate::driver::{RawEvent, Timing};
use crate::error::Locate;
use crate::memory::{copy, loan, zero_padding_of};
use crate::queue::later;
use crate::{DeviceData, Pinned, Result, Stream, View, ViewMut};
use std::fmt;

/// A copy in progress. It owns the host memory, so nothing can touch that too early.
///
/// Dropping it waits for the copy. Forgetting it leaks the memory.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T>(Option<(Pinned<T>, RawEvent)>);

impl Stream {
    /// Starts to copy `from` into GPU memory of the same length.
    #[track_caller]
    pub fn upload_async<'a, T: DeviceData>(
        &self,
        mut from: Pinned<T>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<Transfer<T>> {
        zero_padding_of(&mut from);
        // SAFETY: the transfer keeps `from` until the copy has ended.
        unsafe { copy::upload(&self.queue, &from, to.into()) }.at_caller()?;
        self.transfer(from).at_caller()
    }

    /// Starts to copy `from` into host memory of the same length.
    #[track_caller]
    pub fn download_async<'a, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: Pinned<T>,
    ) -> Result<Transfer<T>> {
        let (start, len) = (to.memory.start(), to.len());
        // SAFETY: the transfer keeps `to` until the copy has ended.
        unsafe { copy::download(&self.queue, from.into(), start, len) }.at_caller()?;
        self.transfer(to).at_caller()
    }

    fn transfer<T>(&self, host: Pinned<T>) -> Result<Transfer<T>> {
        match self.queue.raw.record(Timing::Untimed) {
            Ok(done) => Ok(Transfer(Some((host, done)))),
            Err(error) => {
                loan::keep_until_idle(&self.queue, host.memory);
                Err(error)
            }
        }
    }
}

impl<T> Transfer<T> {
    /// Whether the copy has ended. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        self.0
            .as_ref()
            .map_or(Ok(true), |(_, done)| done.is_done())
            .at_caller()
    }

    /// Waits for the copy, and gives the host memory back.
    #[track_caller]
    pub fn wait(mut self) -> Result<Pinned<T>> {
        let (host, done) = self
            .0
            .take()
            .expect("only `wait` and `drop` take the memory");
        finish(host, done).at_caller()
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        if let Some((host, done)) = self.0.take() {
            // A drop has nobody to tell of a failure.
            let _ = finish(host, done);
        }
    }
}

/// Waits for `done`. After an error, the memory is kept until that has happened.
fn finish<T>(host: Pinned<T>, done: RawEvent) -> Result<Pinned<T>> {
    let Err(error) = done.synchronize() else {
        return Ok(host);
    };
    let memory = host.memory;
    later::release(done.context, move || {
        let _kept = &memory;
        done.is_done()
    });
    Err(error)
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer").finish_non_exhaustive()
    }
}
