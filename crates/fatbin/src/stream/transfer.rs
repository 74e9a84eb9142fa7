//! The copies that go on while the host does.

use crate::error::Locate;
use crate::memory::{copy, loan, zero_padding_of};
use crate::queue::Signal;
use crate::{Completion, DeviceData, Pinned, Result, Stream, View, ViewMut};
use std::fmt;

/// A copy in progress. It owns the host memory, so nothing can touch that too early.
///
/// Dropping it waits for the copy. Forgetting it leaks the memory. Awaiting it, or calling
/// `into_future`, makes it a [`Completion`], whose drop does not wait.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T>(Option<(Signal, Pinned<T>)>);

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

    fn transfer<T: DeviceData>(&self, host: Pinned<T>) -> Result<Transfer<T>> {
        Ok(Transfer(Some(loan::signal_owning(&self.queue, host)?)))
    }
}

impl<T> Transfer<T> {
    /// Whether the copy has ended. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        let is_done = |(done, _): &(Signal, _)| done.awaited().collect_if(done.is_done()?);
        self.0.as_ref().map_or(Ok(true), is_done).at_caller()
    }

    /// Waits for the copy, and gives the host memory back.
    #[track_caller]
    pub fn wait(self) -> Result<Pinned<T>> {
        let (done, host) = self.into_parts();
        let awaited = done.awaited();
        let host = finish((done, host)).at_caller()?;
        awaited.collect().map(|()| host).at_caller()
    }

    fn into_parts(mut self) -> (Signal, Pinned<T>) {
        self.0.take().expect("only its end takes the memory")
    }
}

impl<T: DeviceData> IntoFuture for Transfer<T> {
    type Output = Result<Pinned<T>>;
    type IntoFuture = Completion<Pinned<T>>;

    #[track_caller]
    fn into_future(self) -> Self::IntoFuture {
        let (done, host) = self.into_parts();
        Completion::new(Ok((done, || Ok(host))))
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        // A drop has nobody to tell of a failure.
        let _ = self.0.take().map(finish);
    }
}

/// Waits for `done`. After an error, the memory is kept until that has happened.
fn finish<T>((mut done, host): (Signal, Pinned<T>)) -> Result<Pinned<T>> {
    let Err(error) = done.wait() else {
        return Ok(host);
    };
    done.outlast(host.memory);
    Err(error)
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer").finish_non_exhaustive()
    }
}
