//! Gives each launch to the scope that its thread is in, and to no other.

use super::cupti::{self, Sink};
use super::log::Log;
use crate::driver::lock;
use crate::queue::inbox::Stub;
use crate::queue::{Label, Observer, Queue, Sighting, Work, observer, set_observer};
use crate::{Error, ErrorKind, Result, Unverified};
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::{fmt, mem};

thread_local! {
    /// The scopes that this thread is in, innermost last, each with what it has issued there.
    static FRAMES: RefCell<Vec<(Scope, Log)>> = const { RefCell::new(Vec::new()) };
}

/// A running [`Gpu::verify`](crate::Gpu::verify), for worker threads to join.
///
/// ```no_run
/// # let gpu = fatbin::Gpu::open(0)?;
/// # let launch_kernels = || Ok(());
/// gpu.verify(|| {
///     let scope = fatbin::Scope::current();
///     std::thread::scope(|threads| threads.spawn(|| scope.enter(launch_kernels)).join().unwrap())
/// })?;
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone)]
pub struct Scope(Option<Arc<Mutex<Workers>>>);

#[derive(Default)]
struct Workers {
    inside: usize,
    /// Where CUPTI's records go, if this scope or one around it wants them.
    sink: Option<Arc<Sink>>,
    /// What those that have left issued.
    log: Log,
}

impl Scope {
    /// The innermost scope of this thread. Outside any, the result counts nothing, so code can
    /// pass it to its workers whether or not it is being verified.
    pub fn current() -> Self {
        let innermost = FRAMES.try_with(|frames| Some(frames.borrow().last()?.0.clone()));
        innermost.ok().flatten().unwrap_or(Self(None))
    }

    /// Runs `work` with this thread's launches counted in the scope.
    ///
    /// It must return before the scope's own closure does: otherwise the check is an error.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        Visit::begin(self).run(work)
    }

    /// Counts the launches of `work` in the scope, whichever threads poll it.
    ///
    /// It must end or be dropped before the scope's own closure returns: otherwise the check is an error.
    pub fn carry<F: IntoFuture>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let (visit, work) = (Visit::begin(self), work.into_future());
        async move {
            let (visit, mut work) = (visit, pin!(work));
            poll_fn(|context| visit.run(|| work.as_mut().poll(context))).await
        }
    }
}

/// A worker that the scope must not end without.
struct Visit(Scope);

impl Visit {
    fn begin(scope: &Scope) -> Self {
        scope.0.iter().for_each(|it| lock(it).inside += 1);
        Self(scope.clone())
    }

    fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Leave<'a>(&'a Mutex<Workers>);

        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let log = pop();
                lock(self.0).log.absorb(log);
            }
        }

        let _leave = self.0.0.as_deref().map(|workers| {
            push(self.0.clone(), lock(workers).sink.clone());
            Leave(workers)
        });
        work()
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.0.iter().for_each(|it| lock(it).inside -= 1);
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// The thread that called `verify`. However that ends, its log goes on to the enclosing scope.
pub(super) struct Watch {
    workers: Arc<Mutex<Workers>>,
    /// Set when the frame has been popped.
    log: Option<Log>,
}

impl Watch {
    pub fn begin(sink: Option<Arc<Sink>>) -> Self {
        let workers = Arc::<Mutex<Workers>>::default();
        lock(&workers).sink.clone_from(&sink);
        push(Scope(Some(workers.clone())), sink);
        Self { workers, log: None }
    }

    /// Stops watching, and gives all that was issued.
    pub fn end(&mut self) -> Result<&Log> {
        let mut workers = lock(&self.workers);
        let log = self.log.get_or_insert_with(pop);
        log.absorb(mem::take(&mut workers.log));
        match workers.inside {
            0 => Ok(log),
            threads => Err(Error::new(ErrorKind::Unverified(
                Unverified::WorkersInside { threads },
            ))),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // `verify` has reported this error, or is leaving with another or with a panic.
        let _ = self.end();
        let log = self.log.take().unwrap_or_default();
        with_log(|outer| outer.absorb(log));
    }
}

fn push(scope: Scope, sink: Option<Arc<Sink>>) {
    FRAMES.with_borrow_mut(|frames| frames.push((scope, Log::new(sink))));
    set_observer(Some(&Innermost));
}

fn pop() -> Log {
    FRAMES.with_borrow_mut(|frames| {
        if frames.len() <= 1 {
            set_observer(None);
        }
        frames.pop().map(|(_, log)| log).unwrap_or_default()
    })
}

pub(super) fn current_sink() -> Option<Arc<Sink>> {
    with_log(|log| log.tracer.sink.clone())?
}

/// Runs `write` on this thread's log, if it is in a scope.
pub(super) fn with_log<T>(write: impl FnOnce(&mut Log) -> T) -> Option<T> {
    observer()?;
    // Tidying a log asks the driver about streams, and CUPTI then calls back while it is borrowed.
    FRAMES.with(|frames| Some(write(&mut frames.try_borrow_mut().ok()?.last_mut()?.1)))
}

/// Writes to the log of the thread's innermost scope.
struct Innermost;

impl Observer for Innermost {
    fn begin(&self, queue: &Arc<Queue>, work: Work<'_>) -> Result<()> {
        if work.suspect().is_some() {
            let is_captured = queue.is_capturing()?;
            with_log(|log| log.begin(queue, work, is_captured));
        }
        Ok(())
    }

    fn end(&self, queue: &Arc<Queue>, work: Work<'_>, is_queued: bool) {
        with_log(|log| log.end(queue, work, is_queued));
    }

    fn needs_beginnings(&self) -> bool {
        cupti::calls_back()
    }

    fn launched(&self, queue: &Arc<Queue>, kernel: &Label) {
        // A failure is a crash, which the next wait reports.
        let is_captured = queue.is_capturing().unwrap_or(false);
        with_log(|log| log.count_launch(queue, kernel, is_captured));
    }

    fn may_report(&self, stub: Stub) {
        with_log(|log| log.keep(stub));
    }

    fn skipped(&self, kernel: &Label) {
        with_log(|log| log.own.entry(*kernel).or_default().empty += 1);
    }

    fn sighted(&self, launch: Sighting, is_captured: bool) {
        with_log(|log| log.see(launch, is_captured));
    }

    fn refused(&self, error: Error) {
        with_log(|log| _ = log.refusal.get_or_insert(error));
    }
}
