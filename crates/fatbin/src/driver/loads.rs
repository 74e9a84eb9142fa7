//! Keeps the loading of kernels apart from the start of CUPTI, which can miss one or crash.

use super::lock;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A call that takes longer is probably past its loading, or waits for the thread that waits for it.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// Only threads that are in a call may begin more, since those calls are being waited for.
    Closing,
    Paused,
}

struct Loads {
    phase: Phase,
    own: usize,
    calls: usize,
}

static LOADS: Mutex<Loads> = Mutex::new(Loads {
    phase: Phase::Open,
    own: 0,
    calls: 0,
});
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static CALLS_OF_THREAD: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loader {
    Us,
    /// A user's closure, which may call C++. The CUDA runtime loads a kernel at its first use.
    Call,
}

/// While this lives, its thread may load kernels.
#[must_use]
pub(crate) struct Loading(Loader, PhantomData<*const ()>);

/// While this lives, none does.
#[must_use]
pub(crate) struct Paused(());

impl Loads {
    fn count(&mut self, loader: Loader) -> &mut usize {
        match loader {
            Loader::Us => &mut self.own,
            Loader::Call => &mut self.calls,
        }
    }
}

impl Loading {
    pub fn begin(loader: Loader) -> Self {
        let calls = CALLS_OF_THREAD.get();
        let must_wait = |loads: &mut Loads| match loads.phase {
            Phase::Open => false,
            Phase::Closing => calls == 0,
            Phase::Paused => true,
        };
        let loads = CHANGED.wait_while(lock(&LOADS), must_wait);
        *loads.unwrap_or_else(PoisonError::into_inner).count(loader) += 1;
        CALLS_OF_THREAD.set(calls + usize::from(loader == Loader::Call));
        Self(loader, PhantomData)
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        CALLS_OF_THREAD.set(CALLS_OF_THREAD.get() - usize::from(self.0 == Loader::Call));
        let mut loads = lock(&LOADS);
        *loads.count(self.0) -= 1;
        if loads.phase != Phase::Open {
            CHANGED.notify_all();
        }
    }
}

impl Paused {
    /// Waits for the loads of other threads. Only one thread at a time may call this.
    pub fn begin() -> Self {
        let mut loads = lock(&LOADS);
        loads.phase = Phase::Closing;
        let others_call = |loads: &mut Loads| loads.calls > CALLS_OF_THREAD.get();
        let waited = CHANGED.wait_timeout_while(loads, PATIENCE, others_call);
        loads = waited.unwrap_or_else(PoisonError::into_inner).0;
        loads.phase = Phase::Paused;
        drop(CHANGED.wait_while(loads, |loads| loads.own > 0));
        Self(())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        lock(&LOADS).phase = Phase::Open;
        CHANGED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn a_pause_waits_for_other_threads_calls_and_lets_them_load() {
        let call = Loading::begin(Loader::Call);
        let pause = thread::spawn(|| {
            let _own_call = Loading::begin(Loader::Call);
            let _paused = Paused::begin();
            let loads = lock(&LOADS);
            (loads.calls, loads.own)
        });
        while lock(&LOADS).phase == Phase::Open {
            thread::yield_now();
        }
        drop((Loading::begin(Loader::Us), call));
        assert_eq!(pause.join().unwrap(), (1, 0));
    }
}
