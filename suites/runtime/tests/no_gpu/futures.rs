//! Whose work a sleeping completion is woken by. A real driver may itself put a new stream behind
//! one that was destroyed, so only the fake can show this.

use crate::on;
use fake_driver::FakeDriver;
use fatbin::Stream;
use std::fs;
use std::path::Path;
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// Well past the time for which a completion spins.
const A_WHILE: Duration = Duration::from_millis(50);

#[test]
fn a_request_does_not_wait_for_one_that_was_given_up() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("held");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let hold = |stream: &Stream| {
        let file = folder.join(stream.as_raw().addr().to_string());
        fs::write(&file, "").unwrap();
        file
    };
    let machine = FakeDriver::new().variable("FAKE_CUDA_HELD", &folder);
    on(machine, |gpu, _| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().build().unwrap().block_on(async {
            let given_up = gpu.stream()?;
            let slow = hold(&given_up);
            assert!(timeout(A_WHILE, given_up.finished()).await.is_err());
            drop(given_up);
            // It will most likely have the address of that one.
            let stream = gpu.stream()?;
            let (quick, finished) = (hold(&stream), tokio::spawn(stream.finished()));
            sleep(A_WHILE).await;
            fs::remove_file(quick).unwrap();
            let woken = timeout(200 * A_WHILE, finished).await;
            fs::remove_file(slow).unwrap();
            woken.expect("it was not woken").unwrap()
        })
    });
}
