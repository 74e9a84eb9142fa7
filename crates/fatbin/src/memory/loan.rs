//! Keeps the GPU away from host memory once the call that lent it has returned, even by an error.

use crate::context::call;
use crate::error::Locate;
use crate::stream::Queue;
use crate::{Code, Error, Event, Result, Stream};
use fatbin_sys::cuda;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};
use std::{process, thread};

/// How long every way to wait may fail. Another thread's graph capture forbids them until it ends.
const PATIENCE: Duration = Duration::from_secs(5);

impl Stream {
    /// Waits for a copy that uses `memory`, and leaks that if the copy may still be to come.
    #[track_caller]
    pub(super) fn wait_owning<M>(&self, memory: M) -> Result<M> {
        let memory = ManuallyDrop::new(memory);
        self.synchronize()?;
        Ok(ManuallyDrop::into_inner(memory))
    }

    /// Queues a copy that uses borrowed memory, and returns only when it has ended or never will
    /// run. If the driver can confirm neither, the process ends, as nothing else keeps the borrow.
    #[track_caller]
    pub(super) fn lend_to(&self, queue_copy: impl FnOnce() -> Result<()>) -> Result<()> {
        may_wait(&self.queue).at_caller()?;
        queue_copy().at_caller()?;
        self.synchronize()
            .inspect_err(|failure| outlast(&self.queue, failure))
    }
}

/// Fails if this thread's own graph capture forbids waiting, which no patience would outlast.
fn may_wait(queue: &Queue) -> Result<()> {
    let (context, waited_for) = (queue.context, queue.stand_in.as_deref().unwrap_or(queue));
    if waited_for.is_default() {
        context.bind()?;
    }
    // SAFETY: the stream is alive.
    match unsafe { context.driver.cuStreamQuery(waited_for.handle()) } {
        cuda::CUDA_ERROR_NOT_READY => Ok(()),
        result => context.check("cuStreamQuery", result),
    }
}

#[cold]
fn outlast(queue: &Queue, failure: &Error) {
    let has_ended = |wait: Result<()>| wait.map_or_else(|error| stops_all_work(&error), |()| true);
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if stops_all_work(failure)
            || has_ended(queue.synchronize())
            || has_ended(Event::untimed(queue).and_then(|event| event.synchronize()))
            // SAFETY: takes no arguments. Queueing the copy made the context current.
            || has_ended(unsafe { call!(queue.context, cuCtxSynchronize()) })
        {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
    // `eprintln!` could panic, and unwinding would end the borrow too.
    let _ = writeln!(
        io::stderr(),
        "fatbin cannot wait for a copy that uses borrowed host memory: {failure}\n\
         The GPU could still use that memory after the call, so the process ends here."
    );
    process::abort();
}

fn stops_all_work(error: &Error) -> bool {
    error.code().is_some_and(|code| {
        code.is_fault()
            || matches!(
                code,
                Code(cuda::CUDA_ERROR_DEINITIALIZED | cuda::CUDA_ERROR_CONTEXT_IS_DESTROYED)
            )
    })
}
