//! Makes streams wait as the [`Ledger`] of an allocation decides.

use super::{Queue, Submit, Work};
use crate::driver::{Context, RawEvent, Timing, lock};
use crate::order::{Access, End, Ledger, Ticket, Use};
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

type SharedLedger = Arc<Mutex<Ledger<User, Arc<RawEvent>>>>;

/// Who is using an allocation.
pub(crate) struct Usage {
    pub context: &'static Context,
    bytes: Range<u64>,
    /// The address of the ledger's sole user, or zero. That stream need not take the lock.
    ///
    /// Relaxed loads do: a change that matters to a use came under a conflicting borrow, and the
    /// end of that borrow happened before this one.
    sole_user: AtomicUsize,
    ledger: SharedLedger,
}

/// Two wrappers of one foreign stream are one user.
#[derive(Clone)]
struct User(Arc<Queue>);

impl PartialEq for User {
    fn eq(&self, other: &Self) -> bool {
        self.0.raw.handle() == other.0.raw.handle()
    }
}

/// A use whose end its ledger would like to know.
pub(super) struct Receipt(SharedLedger, Ticket);

impl Receipt {
    pub fn mark(&self, event: &Arc<RawEvent>) {
        lock(&self.0).mark(self.1, event);
    }
}

impl Usage {
    /// The usage of `bytes`, which the work now on `queue` has `access` to.
    pub fn new(queue: &Arc<Queue>, bytes: Range<u64>, access: Access) -> Self {
        let user = queue.named();
        Self {
            context: queue.context(),
            sole_user: AtomicUsize::new(Arc::as_ptr(user).addr()),
            ledger: Arc::new(Mutex::new(Ledger::new(
                User(user.clone()),
                bytes.clone(),
                access,
            ))),
            bytes,
        }
    }

    /// The same usage, to outlive an owner that is being dropped.
    pub fn successor(&mut self) -> Self {
        Self {
            context: self.context,
            bytes: self.bytes.clone(),
            sole_user: AtomicUsize::new(*self.sole_user.get_mut()),
            ledger: self.ledger.clone(),
        }
    }

    pub fn whole(&self) -> Region<'_> {
        Region {
            address: self.bytes.start,
            bytes: (self.bytes.end - self.bytes.start) as usize,
            usage: Some(self),
        }
    }

    /// Begins work on `queue` that follows every use so far.
    pub fn gather<'a>(&self, queue: &'a Arc<Queue>) -> Result<Submit<'a>> {
        let submit = Submit::begin(queue, Work::OpenEnded)?;
        submit.uses(self.whole(), Access::Write)?;
        Ok(submit)
    }

    /// The stream that most likely has the least to wait for.
    pub fn latest(&self) -> Arc<Queue> {
        lock(&self.ledger).latest().0.clone()
    }

    /// Whether waiting for its uses would touch a graph capture.
    pub fn is_captured(&self) -> Result<bool> {
        lock(&self.ledger)
            .streams()
            .try_fold(false, |any, user| Ok(any || user.0.is_capturing()?))
    }

    #[inline(always)]
    pub(super) fn is_only_on(&self, queue: &Arc<Queue>) -> bool {
        self.sole_user.load(Relaxed) == Arc::as_ptr(queue).addr()
    }

    pub(super) fn enter(
        &self,
        queue: &Arc<Queue>,
        bytes: Range<u64>,
        access: Access,
        can_mark: bool,
    ) -> Result<Option<Receipt>> {
        if !self.context.is(queue.context()) {
            let (owner, user) = (self.context.index, queue.context().index);
            return Err(Error::new(ErrorKind::WrongGpu { owner, user }));
        } else if bytes.is_empty() {
            return Ok(None);
        }
        let (user, mut ledger) = (queue.named(), lock(&self.ledger));
        // A capture can wait only for its own events, and must not ask about any.
        let is_live = queue.is_live();
        if !is_live {
            ledger.forget_marks();
        }
        ledger.tidy(|end| match end {
            _ if !is_live => false,
            End::Mark(event) => matches!(event.is_done(), Ok(true)),
            End::Stream(User(other)) => !other.is_held_elsewhere() && other.is_spent(),
        });
        let new = Use {
            stream: User(user.clone()),
            bytes,
            access,
            can_mark,
        };
        let ticket = ledger.enter(new, |end| match end {
            End::Mark(event) => user.raw.wait(event).map(|()| None),
            End::Stream(User(other)) => {
                let mark = other.mark(Timing::Untimed)?;
                user.wait(&mark)?;
                Ok((!mark.is_captured).then(|| Arc::new(mark.event)))
            }
        })?;
        let sole_user = ledger.sole_user(&self.bytes);
        self.sole_user
            .store(sole_user.map_or(0, |it| Arc::as_ptr(&it.0).addr()), Relaxed);
        if let Some(stand_in) = &queue.stand_in {
            queue.wait(&stand_in.mark(Timing::Untimed)?)?;
        }
        Ok(ticket.map(|ticket| Receipt(self.ledger.clone(), ticket)))
    }
}

/// The bytes that a view covers. Foreign memory has no usage: its owner orders it.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub address: u64,
    pub bytes: usize,
    pub usage: Option<&'a Usage>,
}

impl Region<'_> {
    #[inline]
    pub(super) fn range(self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }
}
