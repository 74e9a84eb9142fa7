//! Pinned memory that downloads pass through. Pinning takes a millisecond, so some is kept.

use crate::driver::{Context, lock};
use crate::queue::in_background;
use crate::{Pinned, Result};
use std::mem;
use std::sync::Mutex;

const SMALLEST: usize = 4 << 10;
/// The most bytes that are kept.
const KEPT: usize = 64 << 20;

/// Any GPU can use any of them.
static SPARE: Mutex<Vec<Pinned<u8>>> = Mutex::new(Vec::new());

/// Dropping it does not wait.
pub(crate) struct Staging(Option<Pinned<u8>>);

impl Staging {
    /// At least `bytes`, aligned as any [`DeviceData`](crate::DeviceData) in a buffer is.
    pub fn take(context: &'static Context, bytes: usize) -> Result<Self> {
        let bytes = match bytes <= KEPT {
            true => bytes.next_power_of_two().max(SMALLEST),
            false => bytes,
        };
        let mut spare = lock(&SPARE);
        let found = spare.iter().position(|block| block.len() == bytes);
        let found = found.map(|index| spare.remove(index));
        drop(spare);
        let block = found.map_or_else(|| Pinned::zeroed(context, bytes), Ok)?;
        Ok(Self(Some(block)))
    }

    pub fn start<T>(&self) -> *mut T {
        let start = |block: &Pinned<u8>| block.memory.start();
        self.0.as_ref().map_or(std::ptr::null_mut(), start)
    }

    pub fn free_spare() {
        let spare = mem::take(&mut *lock(&SPARE));
        drop(spare);
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        spare.extend(self.0.take());
        // The oldest go first, but one that is too large to keep displaces none.
        let mut excess = Vec::from_iter(spare.pop_if(|block| block.len() > KEPT));
        while spare.iter().map(|block| block.len()).sum::<usize>() > KEPT {
            excess.push(spare.remove(0));
        }
        drop(spare);
        if !excess.is_empty() {
            in_background(move || {
                excess.clear();
                true
            });
        }
    }
}
