//! Work that is kept in a graph instead of run.
//!
//! Each submit on a [`Lane`] is a capture of its own, with edges that the ordering model gives.
//! Between them no capture is open, so there is nothing that another thread could spoil.

mod draft;
mod lane;

pub(crate) use draft::{Contents, Need, Plan};
pub(super) use lane::Scratch;
pub(crate) use lane::{Lane, Place};

use super::inbox::Lease;
use super::{Queue, Work};
use crate::driver::{Context, Priority, RawGraph, RawStream, lock};
use crate::{Error, GraphError, Result};
use draft::Draft;
use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

thread_local! {
    /// The tape that this thread's [`Recording`] is filling.
    static CURRENT: Cell<*const Tape> = const { Cell::new(ptr::null()) };
}

/// Tells one recording from all others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TapeId(pub(super) NonZeroU64);

struct Tape {
    id: TapeId,
    /// All lanes are captured on it. It takes no turns with the default stream.
    stream: RawStream,
    /// Scratch memory is allocated on it.
    home: Arc<Queue>,
    /// Where the graph's checked kernels report.
    inbox: Arc<Lease>,
    /// It is gone when the recording has ended.
    draft: Mutex<Option<Draft>>,
}

/// While this lives, its thread is recording.
pub(crate) struct Recording(Arc<Tape>, PhantomData<*const ()>);

impl Recording {
    pub fn begin(context: &'static Context) -> Result<Self> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        if is_recording() {
            return Err(GraphError::Nested.error());
        }
        let tape = Arc::new(Tape {
            id: TapeId(NonZeroU64::MIN.saturating_add(EARLIER.fetch_add(1, Relaxed))),
            draft: Mutex::new(Some(Draft::new(RawGraph::create(context)?))),
            stream: RawStream::create_apart(context)?,
            inbox: Arc::default(),
            home: Queue::new(RawStream::create(context, Priority::Normal)?),
        });
        CURRENT.set(Arc::as_ptr(&tape));
        Ok(Self(tape, PhantomData))
    }

    /// A new lane.
    pub fn queue(&self) -> Result<Arc<Queue>> {
        Lane::add(&self.0)
    }

    pub fn finish(self) -> Result<(RawGraph, Plan)> {
        let draft = lock(&self.0.draft).take();
        draft
            .ok_or_else(|| GraphError::Ended.error())?
            .finish(self.0.id, self.0.inbox.clone())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        CURRENT.set(ptr::null());
        self.0.home.retire();
        let unfinished = lock(&self.0.draft).take();
        drop(unfinished);
    }
}

/// Whether this thread has a [`Recording`].
#[inline(always)]
pub(crate) fn is_recording() -> bool {
    !CURRENT.get().is_null()
}

/// Fails this thread's recording, if it has one.
pub(crate) fn spoil_current(error: Error) {
    // SAFETY: the pointer is set only while this thread's `Recording` keeps the tape.
    if let Some(tape) = unsafe { CURRENT.get().as_ref() } {
        tape.spoil(error);
    }
}

/// Whether work on `queue` must pass [`admit`].
#[inline(always)]
pub(super) fn concerns(queue: &Queue) -> bool {
    queue.lane.is_some() || is_recording()
}

/// Refuses what a recording cannot keep, or would miss.
#[cold]
pub(super) fn admit(queue: &Queue, work: Work<'_>) -> Result<()> {
    let is_own = |lane: &&Lane| !is_recording() || lane.tape.is_this_threads();
    match (work, queue.lane.as_ref().filter(is_own)) {
        (Work::Allocation | Work::Free, _) => Ok(()),
        (Work::Replay(..), _) => Err(GraphError::Nested.error()),
        (_, None) => Err(GraphError::OtherStream.error()),
        (Work::Call(..) | Work::OpenEnded, Some(lane)) => lane.admit_unchecked(),
        (Work::Kernel(..) | Work::Copy, Some(lane)) => lane.require_usable(),
    }
}

impl Tape {
    fn edit<T>(&self, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        edit(Draft::usable(&mut lock(&self.draft))?)
    }

    fn spoil(&self, error: Error) {
        if let Some(draft) = &mut *lock(&self.draft) {
            draft.failure.get_or_insert(error);
        }
    }

    fn is_this_threads(&self) -> bool {
        ptr::eq(CURRENT.get(), self)
    }
}
