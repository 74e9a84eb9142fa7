use super::*;
use std::sync::{Barrier, Mutex, atomic::AtomicUsize};

fn scheduler(tokens: usize, most_slots: usize, memory: u64) -> Scheduler {
    Scheduler {
        client: Some(Client::new(tokens).unwrap()),
        most_slots,
        memory,
    }
}

fn demand(seconds: u64, memory: u64) -> Demand {
    Demand {
        time: Duration::from_secs(seconds),
        memory,
        width: 1,
    }
}

/// The most jobs that ran at once. They meet in groups of `together`, so fewer would hang.
fn peak(scheduler: &Scheduler, demands: &[Demand], together: usize) -> usize {
    let (now, peak, meeting) = (
        AtomicUsize::new(0),
        AtomicUsize::new(0),
        Barrier::new(together),
    );
    let work = |_, _: &Grant<'_>| {
        peak.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        meeting.wait();
        thread::sleep(Duration::from_millis(5));
        now.fetch_sub(1, Ordering::SeqCst);
        Ok(())
    };
    scheduler.run(demands, work, |_, ()| ()).unwrap();
    peak.into_inner()
}

#[test]
fn the_longest_job_starts_first() {
    let mut order = Vec::new();
    let demands = [demand(1, 0), demand(9, 0), demand(5, 0)];
    scheduler(0, 1, 0)
        .run(&demands, |_, _| Ok(()), |job, ()| order.push(job))
        .unwrap();
    assert_eq!(order, [1, 2, 0]);
}

#[test]
fn slots_and_memory_each_limit_how_many_run() {
    let six = [demand(1, 4); 6];
    assert_eq!(
        peak(&scheduler(0, 8, 100), &six, 1),
        1,
        "the jobserver has no spare slot"
    );
    assert_eq!(peak(&scheduler(7, 3, 100), &six, 3), 3, "-j3");
    assert_eq!(peak(&scheduler(7, 8, 9), &six, 2), 2, "memory for two");
    assert_eq!(
        peak(&scheduler(7, 8, 1), &six, 1),
        1,
        "too big jobs still run, alone"
    );
}

#[test]
fn a_wide_job_takes_idle_slots() {
    let scheduler = Scheduler {
        client: None,
        most_slots: 4,
        memory: 100,
    };
    let mut granted = Vec::new();
    let wide = [Demand {
        width: 3,
        ..demand(1, 1)
    }];
    scheduler
        .run(
            &wide,
            |_, grant| Ok(grant.slots),
            |_, slots| granted.push(slots),
        )
        .unwrap();
    assert_eq!(granted, [3]);
}

#[test]
fn the_first_error_cancels_running_jobs_and_starts_no_more() {
    let (started, meeting) = (Mutex::new(Vec::new()), Barrier::new(2));
    let work = |job, grant: &Grant<'_>| -> Result<()> {
        started.lock().unwrap().push(job);
        meeting.wait();
        while job == 1 && !grant.cancelled.load(Ordering::Relaxed) {
            thread::yield_now();
        }
        Err(error!(Compile, "job {job}"))
    };
    let demands = [demand(3, 0), demand(2, 0), demand(1, 0)];
    let error = scheduler(1, 2, 100)
        .run(&demands, work, |_, ()| ())
        .unwrap_err();
    assert_eq!(error.to_string(), "job 0");
    assert!(!started.into_inner().unwrap().contains(&2));
}

#[test]
fn a_killed_job_gets_one_run_alone() {
    for (kills, succeeds) in [(1, true), (2, false)] {
        let tries = AtomicUsize::new(0);
        let work =
            |job, _: &Grant<'_>| match job == 0 && tries.fetch_add(1, Ordering::SeqCst) < kills {
                true => Err(error!(OutOfMemory, "killed")),
                false => Ok(()),
            };
        let result = scheduler(1, 2, 100).run(&[demand(2, 1), demand(1, 1)], work, |_, ()| ());
        assert_eq!((result.is_ok(), tries.into_inner()), (succeeds, 2));
    }
}
