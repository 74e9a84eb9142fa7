//! Copies between GPUs, and ranges for a profiler.

use crate::on;
use fake_driver::{FakeDriver, calls_of, waits_of};
use fatbin::Gpu;
use std::{env, fmt};

#[test]
fn a_copy_from_another_gpu_follows_the_source_and_holds_back_its_next_write() {
    on(FakeDriver::new().gpus(&["9.0", "9.0"]), |_, here| {
        let there = Gpu::open(1)?.stream()?;
        let (mut from, mut to) = (there.upload(&[7_u8; 4])?, here.zeros(4)?);
        let waits = waits_of(|| {
            here.copy_from_peer(&from, &mut to).unwrap();
            there.fill_zero(&mut from).unwrap();
        });
        let [here_id, there_id] = [here, &there].map(|it| it.as_raw().addr());
        let agent = waits[0].waiter;
        assert_eq!(
            Vec::from_iter(waits.iter().map(|it| (it.waiter, it.stream))),
            [
                (agent, there_id),
                (here_id, agent),
                (agent, here_id),
                (there_id, agent)
            ]
        );
        assert_eq!(waits[2].work, 2, "the fill and the copy");
        assert_eq!(here.download(&to)?, [7; 4]);
        assert!(here.copy_from_peer(&to, &mut from).is_err());
        Ok(())
    });
}

#[test]
fn a_profiler_gets_ranges_that_nest_and_end_with_a_panic() {
    let profiler = env::current_exe()
        .unwrap()
        .with_file_name("libfake_driver.so");
    FakeDriver::new()
        .variable("NVTX_INJECTION64_PATH", profiler)
        .run(|| {
            let calls = calls_of(|| {
                let inner = || fatbin::range(format_args!("layer {}\0%s", 3), || panic!());
                assert!(std::panic::catch_unwind(|| fatbin::range("step", inner)).is_err());
            });
            assert_eq!(calls, ["push step", "push layer 3\\0%s", "pop", "pop"]);
        });
}

#[test]
fn without_a_profiler_a_name_is_not_even_formatted() {
    struct Costly;

    impl fmt::Display for Costly {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("it was formatted");
        }
    }

    FakeDriver::new()
        .variable("NVTX_INJECTION64_PATH", "")
        .run(|| assert_eq!(fatbin::range(Costly, || 7), 7));
}
