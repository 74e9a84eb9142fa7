//! What can be told of a thread's work, to whoever wants to know.

use super::inbox::Stub;
use super::{Queue, Work};
use crate::{Error, Result};
use fatbin_arch::Image;
use std::cell::Cell;
use std::cmp::Ordering;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

thread_local! {
    static OBSERVER: Cell<Option<&'static dyn Observer>> = const { Cell::new(None) };
}

/// It is called on the thread that queues the work.
pub(crate) trait Observer: Sync {
    /// Work is about to be queued. An error stops it. Otherwise `end` follows, and pairs nest.
    fn begin(&self, queue: &Arc<Queue>, work: Work<'_>) -> Result<()>;

    fn end(&self, queue: &Arc<Queue>, work: Work<'_>, is_queued: bool);

    /// If not, a kernel's `begin` and `end` may be replaced by [`launched`](Self::launched).
    fn needs_beginnings(&self) -> bool;

    fn launched(&self, queue: &Arc<Queue>, kernel: &Label);

    /// A checked kernel is about to be given this inbox.
    fn may_report(&self, stub: Stub);

    /// A launch had no blocks.
    fn skipped(&self, kernel: &Label);

    /// Another library launched a kernel.
    fn sighted(&self, launch: Sighting, is_captured: bool);

    /// Another library's launch did not happen, or a checked kernel made a bad access.
    fn refused(&self, error: Error);
}

/// This thread's observer.
#[inline(always)]
pub(crate) fn observer() -> Option<&'static dyn Observer> {
    OBSERVER.get()
}

pub(crate) fn set_observer(observer: Option<&'static dyn Observer>) {
    OBSERVER.set(observer);
}

/// One of our kernels on one GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label {
    /// Its address tells the kernel from another file's of the same name.
    pub name: &'static &'static str,
    pub symbol: &'static str,
    pub image: Image,
    pub gpu: usize,
    /// If it has bounds checks: whether it has made an access that they could not cover.
    pub gap: Option<&'static AtomicU32>,
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |it: &Self| (ptr::from_ref(it.name), it.gpu, it.image, it.symbol.as_ptr());
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Label {}

/// A kernel that another library launched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sighting {
    pub gpu: usize,
    /// There is none if it was not compiled into a library of ours.
    pub symbol: Option<&'static str>,
    pub is_replayed: bool,
}
