//! One stream of a recording.

use super::{Tape, TapeId};
use crate::driver::{Capturing, Node, Owner, RawStream, lock};
use crate::order::{Access, LaneId};
use crate::queue::allocation::Origin;
use crate::queue::inbox::Lease;
use crate::queue::usage::Receipt;
use crate::queue::{Allocation, Kept, Queue, Usage, Work};
use crate::{Error, GraphError, Result};
use std::ops::Range;
use std::sync::{Arc, Weak};

pub(crate) struct Lane {
    pub(super) tape: Arc<Tape>,
    id: LaneId,
}

/// A point in a lane's work.
pub(crate) struct Place(TapeId, Vec<Node>);

/// Where an allocation goes if it is dropped within its recording.
pub(in crate::queue) struct Scratch(Weak<Tape>, LaneId);

/// One long capture, which takes other libraries' work too. What that uses is not known, so it
/// follows all lanes, and they all follow it. One within another has no capture of its own.
pub(crate) struct Vouched<'a>(&'a Tape, Option<Capturing>);

impl Lane {
    pub(super) fn add(tape: &Arc<Tape>) -> Result<Arc<Queue>> {
        let lane = Self {
            id: tape.edit(|draft| Ok(draft.lanes.add()))?,
            tape: tape.clone(),
        };
        let RawStream { context, .. } = tape.stream;
        // SAFETY: the queue has the lane, and so the tape, whose stream this is.
        let raw = unsafe { RawStream::wrap(context, tape.stream.handle(), Owner::Caller) };
        Ok(Queue::with_lane(raw, Some(lane)))
    }

    /// Another lane of the same recording.
    pub fn sibling(&self) -> Result<Arc<Queue>> {
        Self::add(&self.tape)
    }

    /// A stream of the recording on which work does run.
    pub fn home(&self) -> &Arc<Queue> {
        &self.tape.home
    }

    pub fn tape(&self) -> TapeId {
        self.tape.id
    }

    pub(in crate::queue) fn keep(&self, kept: Kept) {
        if let Some(draft) = &mut *lock(&self.tape.draft) {
            draft.kept.entry(kept.usage().key()).or_insert(kept);
        }
    }

    pub fn inbox(&self) -> &Lease {
        &self.tape.inbox
    }

    pub fn place(&self) -> Result<Place> {
        let tape = &self.tape;
        tape.edit(|draft| Ok(Place(tape.id, draft.lanes.tail(self.id))))
    }

    pub fn follow(&self, Place(tape, nodes): &Place) -> Result<()> {
        self.tape.edit(|draft| {
            if *tape != self.tape.id {
                return Err(GraphError::OtherEvent.error());
            }
            draft.lanes.follow(self.id, nodes);
            Ok(())
        })
    }

    pub fn require_usable(&self) -> Result<()> {
        self.tape.edit(|_| Ok(()))
    }

    /// Refuses work that no contract covers, unless this thread has a [`Vouched`].
    #[cold]
    pub fn admit_unchecked(&self) -> Result<()> {
        let is_vouched = self.tape.edit(|draft| Ok(draft.is_vouched))?;
        match is_vouched && self.tape.is_this_threads() {
            true => Ok(()),
            false => Err(GraphError::Unvouched.error()),
        }
    }

    /// Fails the recording, for a mistake whose maker cannot be told.
    pub fn spoil(&self, error: Error) {
        self.tape.spoil(error);
    }

    pub fn vouch(&self) -> Result<Vouched<'_>> {
        let tape = &*self.tape;
        tape.edit(|draft| {
            // No other thread is sure to be done before the recording ends.
            if !tape.is_this_threads() {
                return Err(GraphError::Unvouched.error());
            }
            let open = (!draft.is_vouched).then(|| draft.open(&tape.stream, None));
            let capturing = open.transpose()?;
            draft.is_vouched = true;
            Ok(Vouched(tape, capturing))
        })
    }

    /// The memory is real at once, so that its address can be recorded.
    pub(in crate::queue) fn allocate(&self, bytes: usize) -> Result<Allocation> {
        // Taking another lane's would make this one wait for it.
        let fits =
            |(lane, it): &(_, Allocation)| *lane == self.id && it.usage.whole().bytes == bytes;
        let spare = self.tape.edit(|draft| {
            let found = draft.spare.iter().position(fits);
            Ok(found.map(|index| draft.spare.swap_remove(index).1))
        })?;
        let mut allocation = spare.map_or_else(|| Allocation::new(self.home(), bytes), Ok)?;
        allocation.usage.await_replay(self.tape.id);
        allocation.origin = Origin::Recording(Scratch(Arc::downgrade(&self.tape), self.id));
        Ok(allocation)
    }

    pub(in crate::queue) fn enter(
        &self,
        usage: &Usage,
        bytes: Range<u64>,
        access: Access,
        work: Work<'_>,
    ) -> Result<Option<Receipt>> {
        self.tape.edit(|draft| {
            draft.note_use(usage, bytes.clone(), access, work);
            let ticket = draft.lanes.enter(self.id, usage.key(), bytes, access);
            Ok(ticket.map(|ticket| usage.receipt(ticket)))
        })
    }

    pub(in crate::queue) fn mark(&self, uses: &[Receipt]) {
        if let Some(draft) = &mut *lock(&self.tape.draft) {
            for (key, ticket) in uses.iter().map(Receipt::parts) {
                draft.lanes.mark(self.id, &key, ticket);
            }
        }
    }

    /// Has `issue` give the driver some work, within a capture of its own or a vouched one.
    pub(in crate::queue) fn capture(
        &self,
        work: Work<'_>,
        issue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (stream, lane) = (&self.tape.stream, Some(self.id));
        self.tape.edit(|draft| {
            let open = (!draft.is_vouched).then(|| draft.open(stream, lane));
            let (capturing, issued) = (open.transpose()?, issue());
            if let (Work::Kernel(kernel, _), Ok(())) = (work, &issued) {
                draft.failure = draft.note_launch(stream, *kernel).err();
            }
            if let Some(capturing) = capturing {
                draft.close(stream, lane, capturing);
            }
            issued.and(draft.failure.clone().map_or(Ok(()), Err))
        })
    }
}

impl Vouched<'_> {
    pub fn end(self) -> Result<()> {
        let tape = self.0;
        drop(self);
        tape.edit(|_| Ok(()))
    }
}

impl Drop for Vouched<'_> {
    fn drop(&mut self) {
        if let (Some(draft), Some(capturing)) = (&mut *lock(&self.0.draft), self.1.take()) {
            draft.is_vouched = false;
            draft.close(&self.0.stream, None, capturing);
        }
    }
}

impl Scratch {
    pub fn release(self, allocation: Allocation) {
        if let Some(tape) = self.0.upgrade()
            && let Some(draft) = &mut *lock(&tape.draft)
        {
            draft.spare.push((self.1, allocation));
        }
    }
}
