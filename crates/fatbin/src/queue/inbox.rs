//! Where checked kernels leave their findings, and which wait is told of each.
//!
//! An inbox is host memory that the GPU writes, so looking into it needs no call of the driver.
//! Each stream and each graph has its own, and tests that run side by side get their own errors.

use super::{Queue, observer};
use crate::driver::{Context, HostMemory, lock};
use crate::{Error, Result};
use fatbin_arch::ptx::bounds::{Finding, Inbox};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};

/// Pinning memory is slow, so it is done for many inboxes at once.
const PAGE: usize = 512;
/// A dropped stream's kernels may still run, so its inbox rests behind so many others.
const RESTING: usize = 64;

/// Whether any inbox exists. Without one, a wait takes no lock.
static IS_OPEN: AtomicBool = AtomicBool::new(false);
static OFFICE: Mutex<Office> = Mutex::new(Office {
    unused: 0..0,
    slots: Vec::new(),
    resting: VecDeque::new(),
    explainers: Vec::new(),
});

type Explainer = Box<dyn Fn(&Finding) -> Error + Send>;

struct Office {
    /// The addresses that are left in the latest page. No page is ever freed.
    unused: std::ops::Range<usize>,
    slots: Vec<Slot>,
    resting: VecDeque<usize>,
    explainers: Vec<Explainer>,
}

struct Slot {
    address: usize,
    /// Who last queued work that reports here.
    sender: Sender,
    /// The latest finding that a wait for the whole GPU has told of, and left for its own stream.
    told: u32,
    /// The latest finding that a wait has taken, and its number.
    taken: Option<(u32, Finding)>,
    /// How many leases it has had before this one.
    leases: u64,
}

/// An inbox as it was before a launch. It tells of later findings whichever wait has taken them.
#[derive(Clone, Copy)]
pub(crate) struct Stub {
    /// The slot and its lease.
    pub inbox: (usize, u64),
    taken: Option<u32>,
}

impl Stub {
    pub fn check(self) -> Result<()> {
        let (office, (index, lease)) = (lock(&OFFICE), self.inbox);
        let slot = &office.slots[index];
        let is_later = |&(number, _): &_| slot.leases == lease && Some(number) != self.taken;
        match slot.taken.filter(is_later) {
            Some((_, finding)) => Err(office.explain(&finding)),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
struct Sender {
    gpu: usize,
    stream: u64,
    thread: ThreadId,
}

/// What a wait was for. It is also told of what its thread has launched elsewhere.
#[derive(Clone, Copy)]
pub(crate) enum Awaited {
    /// Work of the queue that has this number.
    Stream(u64),
    Gpu(usize),
}

/// The right to an inbox, which is made when it is first needed.
#[derive(Default)]
pub(crate) struct Lease(OnceLock<usize>);

impl Lease {
    /// The inbox's address, for work that this thread is about to give to `queue`.
    pub fn address(&self, queue: &Queue) -> Result<u64> {
        let (context, mut office) = (queue.context(), lock(&OFFICE));
        let sender = Sender {
            gpu: context.index,
            stream: queue.number,
            thread: thread::current().id(),
        };
        let index = match self.0.get() {
            Some(&index) => index,
            None => {
                let index = office.assign(context, sender)?;
                *self.0.get_or_init(|| index)
            }
        };
        let slot = &mut office.slots[index];
        slot.sender = sender;
        if let Some(observer) = observer().filter(|_| queue.lane.is_none()) {
            observer.may_report(Stub {
                inbox: (index, slot.leases),
                taken: slot.taken.map(|(number, _)| number),
            });
        }
        Ok(slot.address as u64)
    }

    /// Tells that recorded work is about to run on `queue`.
    #[inline]
    pub fn forward(&self, queue: &Queue) -> Result<()> {
        match self.0.get() {
            Some(_) => self.address(queue).map(drop),
            None => Ok(()),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(&index) = self.0.get() {
            lock(&OFFICE).resting.push_back(index);
        }
    }
}

impl Office {
    fn explain(&self, finding: &Finding) -> Error {
        self.explainers[finding.launch as usize](finding)
    }

    fn assign(&mut self, context: &'static Context, sender: Sender) -> Result<usize> {
        if self.resting.len() > RESTING
            && let Some(index) = self.resting.pop_front()
        {
            // A finding that nobody has waited for is not the new owner's.
            if self.slots[index].news().is_none() {
                self.slots[index].leases += 1;
                return Ok(index);
            }
            self.resting.push_back(index);
        }
        let address = self.room(context)?;
        self.slots.push(Slot {
            address,
            sender,
            told: 0,
            taken: None,
            leases: 0,
        });
        IS_OPEN.store(true, Relaxed);
        Ok(self.slots.len() - 1)
    }

    /// The address of zeroed room for an inbox, which lasts as long as the process.
    fn room(&mut self, context: &'static Context) -> Result<usize> {
        let size = size_of::<Inbox>();
        if self.unused.is_empty() {
            let _outside = context.outside_captures()?;
            let page = Box::leak(Box::new(HostMemory::zeroed(context, (PAGE + 1) * size)?));
            let start = page
                .start::<u8>()
                .expose_provenance()
                .next_multiple_of(size);
            self.unused = start..start + PAGE * size;
        }
        self.unused.start += size;
        Ok(self.unused.start - size)
    }
}

impl Slot {
    fn inbox(&self) -> *mut Inbox {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// The number of a finding that has not been taken, and the finding.
    fn news(&self) -> Option<(u32, Finding)> {
        let inbox = self.inbox();
        // SAFETY: the memory is never freed. The GPU stores `posted` last and as a whole, and then
        // leaves the inbox alone until `taken` has caught up.
        unsafe {
            let posted = AtomicU32::from_ptr(&raw mut (*inbox).posted).load(Acquire);
            let is_new = posted != (*inbox).taken;
            is_new.then(|| (posted, (&raw const (*inbox).finding).read_volatile()))
        }
    }

    fn take(&mut self, posted: u32, finding: Finding) {
        self.taken = Some((posted, finding));
        // SAFETY: the memory is never freed, and the GPU only reads this word.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.inbox()).taken) }.store(posted, Release);
    }
}

/// A word that starts at zero, and that kernels can set.
pub(crate) fn flag(context: &'static Context) -> Result<&'static AtomicU32> {
    let address = lock(&OFFICE).room(context)?;
    // SAFETY: the room is aligned and never freed, and the GPU stores the word as a whole.
    Ok(unsafe { AtomicU32::from_ptr(std::ptr::with_exposed_provenance_mut(address)) })
}

/// Gives the number that a launch's findings must carry to be put into words by `explain`.
pub(crate) fn register(explain: impl Fn(&Finding) -> Error + Send + 'static) -> u64 {
    let explainers = &mut lock(&OFFICE).explainers;
    explainers.push(Box::new(explain));
    explainers.len() as u64 - 1
}

impl Awaited {
    /// Passes on the answer to a question of whether the work has ended.
    pub fn collect_if(self, is_done: bool) -> Result<bool> {
        match is_done {
            true => self.collect().map(|()| true),
            false => Ok(false),
        }
    }

    /// Fails if a checked kernel has reported something to the one who has just waited.
    pub fn collect(self) -> Result<()> {
        if !IS_OPEN.load(Relaxed) {
            return Ok(());
        }
        let (mut office, this_thread) = (lock(&OFFICE), thread::current().id());
        let found = office.slots.iter_mut().find_map(|slot| {
            let ((posted, finding), sender) = (slot.news()?, slot.sender);
            match self {
                _ if sender.thread == this_thread => slot.take(posted, finding),
                Self::Stream(stream) if sender.stream == stream => slot.take(posted, finding),
                Self::Gpu(gpu) if sender.gpu == gpu && slot.told != posted => slot.told = posted,
                _ => return None,
            }
            Some(finding)
        });
        let Some(finding) = found else { return Ok(()) };
        let error = office.explain(&finding);
        drop(office);
        // It fails a `verify` even if the work within ignores it.
        if let Some(observer) = observer() {
            observer.refused(error.clone());
        }
        Err(error)
    }
}
