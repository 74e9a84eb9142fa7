//! A thread for what waits for the whole GPU, as freeing pinned memory does, and so must hold up
//! neither an executor nor a waker.

use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(10);

type Job = Box<dyn FnMut() -> bool + Send>;

/// Calls `job` now and then until it gives `true`. If no thread can be had, that happens here.
pub(crate) fn in_background(job: impl FnMut() -> bool + Send + 'static) {
    static JOBS: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, new) = mpsc::channel();
        let thread = thread::Builder::new().name("fatbin-free".into());
        let _ = thread.spawn(move || new.iter().for_each(|job| finish(job, &new)));
        sender
    });
    if let Err(mpsc::SendError(job)) = JOBS.send(Box::new(job)) {
        finish(job, &mpsc::channel().1);
    }
}

/// Ends `first`, and those that come meanwhile.
fn finish(first: Job, new: &mpsc::Receiver<Job>) {
    let mut jobs = vec![first];
    loop {
        jobs.extend(new.try_iter());
        jobs.retain_mut(|job| !job());
        if jobs.is_empty() {
            return;
        }
        thread::sleep(PAUSE);
    }
}
