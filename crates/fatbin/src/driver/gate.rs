//! Keeps our captures apart from the calls that wait for a whole GPU, which would spoil them.
//!
//! A recording captures one piece of work at a time, so others seldom wait here for long.

use super::lock;
use crate::{GraphError, Result};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A capture that is open for this long probably waits for the thread that waits for it.
const PATIENCE: Duration = Duration::from_secs(10);

struct Gate {
    /// Open ones and those about to open, so that a run of waits cannot keep a capture out.
    captures: usize,
    waits: usize,
    put_off: Vec<Box<dyn FnOnce() + Send>>,
}

static GATE: Mutex<Gate> = Mutex::new(Gate {
    captures: 0,
    waits: 0,
    put_off: Vec::new(),
});
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static OWN_CAPTURES: Cell<usize> = const { Cell::new(0) };
}

/// While this lives, its thread may capture.
pub(crate) struct Capturing(PhantomData<*const ()>);

/// While this lives, no capture of ours is open.
pub(crate) struct Uncaptured(());

impl Capturing {
    pub(super) fn begin() -> Self {
        let mut gate = lock(&GATE);
        gate.captures += 1;
        drop(CHANGED.wait_while(gate, |gate| gate.waits > 0));
        OWN_CAPTURES.set(OWN_CAPTURES.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for Capturing {
    fn drop(&mut self) {
        OWN_CAPTURES.set(OWN_CAPTURES.get() - 1);
        let mut gate = lock(&GATE);
        gate.captures -= 1;
        CHANGED.notify_all();
        if gate.captures == 0 && !gate.put_off.is_empty() {
            let jobs = mem::take(&mut gate.put_off);
            let _uncaptured = Uncaptured::enter(gate);
            jobs.into_iter().for_each(|job| job());
        }
    }
}

impl Uncaptured {
    /// Waits until the captures have ended.
    pub fn wait() -> Result<Self> {
        if OWN_CAPTURES.get() > 0 {
            return Err(GraphError::Wait.error());
        }
        let mut gate = lock(&GATE);
        while gate.captures > 0 {
            let waited = CHANGED.wait_timeout_while(gate, PATIENCE, |gate| gate.captures > 0);
            gate = waited.unwrap_or_else(PoisonError::into_inner).0;
            // Behind another wait, the captures have not opened yet.
            if gate.captures > 0 && gate.waits == 0 {
                return Err(GraphError::Busy.error());
            }
        }
        Ok(Self::enter(gate))
    }

    /// Runs `job` now, or when the captures have ended.
    pub(super) fn run(job: impl FnOnce() + Send + 'static) {
        let mut gate = lock(&GATE);
        if gate.captures > 0 {
            return gate.put_off.push(Box::new(job));
        }
        let _uncaptured = Self::enter(gate);
        job();
    }

    fn enter(mut gate: MutexGuard<'_, Gate>) -> Self {
        gate.waits += 1;
        Self(())
    }
}

impl Drop for Uncaptured {
    fn drop(&mut self) {
        lock(&GATE).waits -= 1;
        CHANGED.notify_all();
    }
}
