//! Orders the uses of an allocation across streams, as its [`Ledger`] decides.

use super::Access;
use super::ledger::Ledger;
use crate::context::{Context, lock};
use crate::stream::Queue;
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Who is using an allocation.
pub(crate) struct Usage {
    context: &'static Context,
    bytes: Range<u64>,
    /// The address of the ledger's sole user, or zero. That stream need not take the lock.
    ///
    /// Relaxed loads do: a change that matters to a use came under a conflicting borrow, and the
    /// end of that borrow happened before this one.
    sole_user: AtomicUsize,
    ledger: Mutex<Ledger<User>>,
}

#[derive(Clone)]
struct User(Arc<Queue>);

impl User {
    fn of(queue: &Arc<Queue>) -> Self {
        Self(queue.stand_in.as_ref().unwrap_or(queue).clone())
    }
}

impl PartialEq for User {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Usage {
    /// The usage of `bytes`, which are ready after the work now on `queue`.
    pub fn new(queue: &Arc<Queue>, bytes: Range<u64>) -> Self {
        let user = User::of(queue);
        Self {
            context: queue.context,
            sole_user: AtomicUsize::new(Arc::as_ptr(&user.0).addr()),
            ledger: Mutex::new(Ledger::new(user, bytes.clone())),
            bytes,
        }
    }

    /// Makes `queue` wait for every use so far.
    pub fn gather(&self, queue: &Arc<Queue>) -> Result<()> {
        self.claim(queue, self.bytes.clone(), Access::Write)
    }

    /// The stream that most likely has the least to wait for.
    pub fn latest(&self) -> Option<Arc<Queue>> {
        lock(&self.ledger).latest().map(|user| user.0.clone())
    }

    fn claim(&self, queue: &Arc<Queue>, bytes: Range<u64>, access: Access) -> Result<()> {
        if !self.context.is(queue.context) {
            let (owner, user) = (self.context.index, queue.context.index);
            return Err(Error::new(ErrorKind::WrongGpu { owner, user }));
        }
        if bytes.is_empty() {
            return Ok(());
        }
        let user = User::of(queue);
        let mut ledger = lock(&self.ledger);
        ledger.claim(&user, bytes, access, |other| user.0.follow(&other.0))?;
        ledger.forget_spent(|other| *other != user && other.0.is_spent());
        let sole_user = ledger.sole_user(&self.bytes);
        self.sole_user.store(
            sole_user.map_or(0, |user| Arc::as_ptr(&user.0).addr()),
            Relaxed,
        );
        queue
            .stand_in
            .as_ref()
            .map_or(Ok(()), |stand_in| queue.follow(stand_in))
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
    /// Makes the next work on `queue` follow every earlier use that conflicts with `access`.
    ///
    /// That work must be queued before the view's borrow ends.
    #[inline]
    pub fn claim(self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        match self.usage {
            Some(usage) if usage.sole_user.load(Relaxed) != Arc::as_ptr(queue).addr() => usage
                .claim(
                    queue,
                    self.address..self.address + self.bytes as u64,
                    access,
                ),
            _ => Ok(()),
        }
    }
}
