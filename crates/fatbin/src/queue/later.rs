//! Keeps what cannot be freed yet, as during a graph capture, and tries again later.

use crate::Result;
use crate::driver::{Context, lock};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

type Attempt = Box<dyn FnMut() -> Result<bool> + Send>;

/// An allocation stops after so many failures, so that its cost does not grow with the list.
const FAILURES: usize = 4;

/// By the GPU's index.
static WAITING: Mutex<BTreeMap<usize, VecDeque<Attempt>>> = Mutex::new(BTreeMap::new());

/// Held while an attempt is out of the list, so that [`retry`] misses none.
static RETRYING: Mutex<()> = Mutex::new(());

/// Calls `attempt` now, and at later retries, until it gives `true` or the GPU is lost. Only then
/// is it dropped, with what it owns.
pub(crate) fn release(
    context: &Context,
    mut attempt: impl FnMut() -> Result<bool> + Send + 'static,
) {
    if !is_over(attempt()) {
        keep(context, Box::new(attempt));
    }
}

/// Makes every attempt that is waiting.
pub(crate) fn retry(context: &Context) {
    let _turn = lock(&RETRYING);
    retry_until(context, usize::MAX);
}

/// Makes some, unless another thread is at it.
pub(crate) fn retry_some(context: &Context) {
    if let Ok(_turn) = RETRYING.try_lock() {
        retry_until(context, FAILURES);
    }
}

fn retry_until(context: &Context, most_failures: usize) {
    let waiting = lock(&WAITING).get(&context.index).map_or(0, VecDeque::len);
    let next = || lock(&WAITING).get_mut(&context.index)?.pop_front();
    let mut failures = 0;
    for mut attempt in (0..waiting).map_while(|_| next()) {
        if !is_over(attempt()) {
            keep(context, attempt);
            failures += 1;
            if failures == most_failures {
                return;
            }
        }
    }
}

fn keep(context: &Context, attempt: Attempt) {
    lock(&WAITING)
        .entry(context.index)
        .or_default()
        .push_back(attempt);
}

fn is_over(attempt: Result<bool>) -> bool {
    attempt.unwrap_or_else(|error| error.stops_all_work())
}
