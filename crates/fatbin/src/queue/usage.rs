//! Makes streams wait as the [`Ledger`] of an allocation decides.

use super::tape::TapeId;
use super::{Queue, Submit, Work};
use crate::driver::{Context, RawEvent, Timing, lock};
use crate::order::{Access, End, Ledger, Ticket, Use};
use crate::{Error, ErrorKind, GraphError, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

type LockedLedger = Mutex<Ledger<User, Arc<RawEvent>>>;
type SharedLedger = Arc<LockedLedger>;

/// Who is using an allocation.
pub(crate) struct Usage {
    pub context: &'static Context,
    bytes: Range<u64>,
    /// The address of the ledger's sole user, or zero. That stream need not take the lock.
    ///
    /// Relaxed loads do: a change that matters to a use came under a conflicting borrow, and the
    /// end of that borrow happened before this one.
    sole_user: AtomicUsize,
    /// The recording whose replay will first set the memory, or zero.
    unset_until: AtomicU64,
    ledger: SharedLedger,
}

/// Tells an allocation from all others that are alive or have an [`Identity`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(usize);

/// Keeps an allocation's key from passing to another, as its address can.
#[derive(Clone)]
pub(crate) struct Identity(Weak<LockedLedger>);

impl Identity {
    pub fn key(&self) -> Key {
        Key(self.0.as_ptr().addr())
    }

    pub fn is_dropped(&self) -> bool {
        self.0.strong_count() == 0
    }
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

    pub fn parts(&self) -> (Key, Ticket) {
        (Key(Arc::as_ptr(&self.0).addr()), self.1)
    }
}

impl Usage {
    /// The usage of `bytes`, which the work now on `queue` has `access` to.
    pub fn new(queue: &Arc<Queue>, bytes: Range<u64>, access: Access) -> Self {
        let user = queue.named();
        Self {
            context: queue.context(),
            sole_user: AtomicUsize::new(Arc::as_ptr(user).addr()),
            unset_until: AtomicU64::new(0),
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
            unset_until: AtomicU64::new(*self.unset_until.get_mut()),
            ledger: self.ledger.clone(),
        }
    }

    #[inline]
    pub fn key(&self) -> Key {
        Key(Arc::as_ptr(&self.ledger).addr())
    }

    pub(super) fn identity(&self) -> Identity {
        Identity(Arc::downgrade(&self.ledger))
    }

    pub(super) fn receipt(&self, ticket: Ticket) -> Receipt {
        Receipt(self.ledger.clone(), ticket)
    }

    /// Refuses its use until [`note_replay`](Self::note_replay) of that recording.
    pub(super) fn await_replay(&mut self, tape: TapeId) {
        *self.unset_until.get_mut() = tape.0.get();
        *self.sole_user.get_mut() = 0;
    }

    #[inline]
    pub fn note_replay(&self, tape: TapeId) {
        if self.unset_until.load(Relaxed) == tape.0.get() {
            self.unset_until.store(0, Relaxed);
        }
    }

    pub(super) fn require_gpu(&self, context: &Context) -> Result<()> {
        let (owner, user) = (self.context.index, context.index);
        match self.context.is(context) {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::WrongGpu { owner, user })),
        }
    }

    #[inline]
    pub fn whole(&self) -> Region<'_> {
        Region {
            address: self.bytes.start,
            bytes: (self.bytes.end - self.bytes.start) as usize,
            usage: Some(self),
        }
    }

    /// Begins work on `queue` that follows every use so far.
    pub fn gather<'a>(&self, queue: &'a Arc<Queue>) -> Result<Submit<'a>> {
        let submit = Submit::begin(queue, Work::Free)?;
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

    pub(super) fn enter(
        &self,
        queue: &Arc<Queue>,
        bytes: Range<u64>,
        access: Access,
        work: Work<'_>,
    ) -> Result<Option<Receipt>> {
        let unset_until = self.unset_until.load(Relaxed);
        match work {
            _ if unset_until == 0 => {}
            Work::Free => {}
            Work::Replay(contents, _) if contents.tape.0.get() == unset_until => {}
            _ => return Err(GraphError::Unset.error()),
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
            can_mark: work.has_an_end_to_mark(),
        };
        let ticket = ledger.enter(new, |end| match end {
            End::Mark(event) => user.raw.wait(event).map(|()| None),
            End::Stream(User(other)) => {
                let mark = other.mark(Timing::Untimed)?;
                user.wait(&mark)?;
                Ok((!mark.is_captured).then(|| Arc::new(mark.event)))
            }
        })?;
        let sole_user = ledger.sole_user(&self.bytes).filter(|_| unset_until == 0);
        self.sole_user
            .store(sole_user.map_or(0, |it| Arc::as_ptr(&it.0).addr()), Relaxed);
        if let Some(stand_in) = &queue.stand_in {
            queue.wait(&stand_in.mark(Timing::Untimed)?)?;
        }
        Ok(ticket.map(|ticket| self.receipt(ticket)))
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
    /// Mock views have the addresses from here on, which no GPU has.
    pub const FIRST_MOCK: u64 = 1 << 63;
    /// Each is shorter than this, and starts at a multiple of it.
    pub const MOCK_BYTES: u64 = 1 << 48;

    #[inline(always)]
    pub fn is_mock(self) -> bool {
        self.address >= Self::FIRST_MOCK
    }

    /// Refuses memory that is known not to be that of `context`.
    pub fn require_gpu(self, context: &Context) -> Result<()> {
        match self.usage {
            Some(usage) => usage.require_gpu(context),
            None if self.is_mock() => Err(Error::new(ErrorKind::Mock)),
            None => Ok(()),
        }
    }

    /// Whether a use on `queue` needs neither a wait nor a record.
    #[inline(always)]
    pub fn is_at_home(self, queue: &Arc<Queue>) -> bool {
        let user = Arc::as_ptr(queue).addr();
        match self.usage {
            Some(usage) => usage.sole_user.load(Relaxed) == user,
            None => !self.is_mock(),
        }
    }

    #[inline]
    pub fn range(self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }
}
