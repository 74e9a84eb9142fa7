//! GPU memory that is allocated and freed in order with its uses.

use super::tape::Scratch;
use super::{Queue, Submit, Usage, Work, later};
use crate::Result;
use crate::driver::Uncaptured;
use crate::order::Access;
use std::mem;
use std::sync::Arc;

/// It can be dropped at any time.
pub(crate) struct Allocation {
    pub usage: Usage,
    pub(super) origin: Origin,
}

pub(super) enum Origin {
    Stream,
    /// Another library's graph capture, where it can be freed too.
    Capture,
    /// If it is dropped within that recording, it goes to the graph.
    Recording(Scratch),
}

impl Allocation {
    /// Its contents must be set before anything reads them.
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        if let Some(lane) = &queue.lane {
            return lane.allocate(bytes);
        }
        let (context, mut address) = (queue.context(), 0);
        let origin = if queue.is_capturing()? {
            Origin::Capture
        } else {
            later::retry_some(context);
            Origin::Stream
        };
        let pool = context.pool()?;
        Submit::begin(queue, Work::Allocation)?
            .issue(|raw| raw.allocate(pool, &mut address, bytes))?;
        let usage = Usage::new(queue, address..address + bytes as u64, Access::Write);
        Ok(Self { usage, origin })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let usage = self.usage.successor();
        let is_captured = match mem::replace(&mut self.origin, Origin::Stream) {
            Origin::Stream => false,
            Origin::Capture => true,
            Origin::Recording(scratch) => {
                let origin = Origin::Stream;
                return scratch.release(Self { usage, origin });
            }
        };
        later::release(usage.context, move || {
            if !is_captured && usage.is_captured()? {
                return Ok(false);
            }
            match free(&usage) {
                // Its graph may be gone, and then the address can come to mean other memory.
                Err(_) if is_captured => Ok(true),
                freed => freed.map(|()| true),
            }
        });
    }
}

fn free(usage: &Usage) -> Result<()> {
    let queue = usage.latest();
    let mut submit = usage.gather(&queue)?;
    // Without pools, freeing waits for the whole GPU.
    let _uncaptured = if usage.context.has_pools {
        None
    } else {
        queue.raw.synchronize()?;
        Some(Uncaptured::wait(Some(usage.context))?)
    };
    // SAFETY: the stream follows every use, and no view is left to make another.
    submit.issue(|raw| unsafe { raw.free(usage.whole().address) })
}
