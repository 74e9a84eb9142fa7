//! Keeps the GPU away from host memory once the call that lent it has returned, even by an error.

use crate::driver::Timing;
use crate::error::Locate;
use crate::queue::{Queue, Region, Signal, later};
use crate::{Error, GraphError, Result};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{process, thread};

/// How long every way to wait may fail. A graph capture can forbid them until it ends.
const PATIENCE: Duration = Duration::from_secs(5);

/// Waits for a copy that uses `memory`. After an error, that is kept until the copy has ended.
#[track_caller]
pub(crate) fn wait_owning<M: Send + 'static>(queue: &Arc<Queue>, memory: M) -> Result<M> {
    match queue.raw.synchronize().at_caller() {
        Ok(()) => queue.awaited().collect().map(|()| memory).at_caller(),
        Err(error) => {
            keep_until_idle(queue, memory);
            Err(error)
        }
    }
}

/// The end of a copy that uses `memory`. After an error, that is kept until the copy has ended.
pub(crate) fn signal_owning<M: Send + 'static>(
    queue: &Arc<Queue>,
    memory: M,
) -> Result<(Signal, M)> {
    match Signal::after(queue) {
        Ok(signal) => Ok((signal, memory)),
        Err(error) => {
            keep_until_idle(queue, memory);
            Err(error)
        }
    }
}

fn keep_until_idle(queue: &Arc<Queue>, memory: impl Send + 'static) {
    let queue = queue.clone();
    later::release(queue.context(), move || {
        let _kept = &memory;
        queue.is_idle()
    });
}

/// Queues a copy between borrowed memory and `on_gpu`, and returns only when it has ended or never
/// will run. If the driver can confirm neither, the process ends, as nothing else keeps the borrow.
#[track_caller]
pub(crate) fn lend(
    queue: &Arc<Queue>,
    on_gpu: Region<'_>,
    queue_copy: impl FnOnce() -> Result<()>,
) -> Result<()> {
    queue
        .refuse_if_recording(GraphError::Transfer)
        .at_caller()?;
    // No patience would outlast this thread's own capture, if the stream is in it or could join it
    // through the memory. This question then fails. It is too slow to ask before every copy.
    if !(on_gpu.is_at_home(queue) && queue.is_live()) {
        queue.named().raw.is_idle().at_caller()?;
    }
    queue_copy().at_caller()?;
    let waited = queue.raw.synchronize().at_caller();
    waited.inspect_err(|failure| outlast(queue, failure))?;
    queue.awaited().collect().at_caller()
}

#[cold]
fn outlast(queue: &Queue, failure: &Error) {
    let has_ended = |wait: Result<()>| wait.map_or_else(|error| error.stops_all_work(), |()| true);
    let (raw, start) = (&queue.raw, Instant::now());
    // A capture of other streams, even this thread's, then forbids nothing.
    let _outside = raw.context.outside_captures();
    while start.elapsed() < PATIENCE {
        if failure.stops_all_work()
            || has_ended(raw.synchronize())
            || has_ended(
                raw.record(Timing::Untimed)
                    .and_then(|event| event.synchronize()),
            )
            || has_ended(raw.context.synchronize())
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
