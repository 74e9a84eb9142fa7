//! What work uses beside borrowed memory. Nobody could lend it to a replay, so a graph keeps it.

use super::{Allocation, Queue, Store, Usage, later};
use crate::Result;
use crate::driver::{RawTexture, Timing};
use crate::order::Access;
use std::sync::Arc;

pub(crate) enum Kept {
    /// What a replay sets a variable to.
    Value(Allocation),
    Variable(Arc<Store>),
    Texture(Arc<TextureObject>),
}

impl Kept {
    pub fn usage(&self) -> &Usage {
        match self {
            Self::Value(it) => &it.usage,
            Self::Variable(it) => &it.usage,
            Self::Texture(it) => &it.usage,
        }
    }
}

/// It can be dropped at any time, and is destroyed once the kernels that were given it have ended.
pub(crate) struct TextureObject {
    pub raw: RawTexture,
    /// A launch reads the object as it reads a buffer.
    pub usage: Usage,
}

impl TextureObject {
    pub fn new(queue: &Arc<Queue>, create: impl FnOnce() -> Result<RawTexture>) -> Result<Self> {
        let queue = queue.running();
        if queue.is_live() {
            later::retry_some(queue.context());
        }
        Ok(Self {
            raw: create()?,
            usage: Usage::new(queue, 0..1, Access::Read),
        })
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // The graph of another library can run at any later time, so it keeps the object for good.
        if !matches!(self.usage.is_captured(), Ok(false)) {
            return;
        }
        let (raw, queue) = (self.raw, self.usage.latest());
        let gathered = self.usage.gather(&queue).map(|mut submit| submit.end());
        if let Ok(end) = gathered.and_then(|()| queue.raw.record(Timing::Untimed)) {
            later::release(queue.context(), move || match end.is_done()? {
                // SAFETY: the event followed every use, and nothing is left to make another.
                true => unsafe { raw.destroy() }.map(|()| true),
                false => Ok(false),
            });
        }
    }
}
