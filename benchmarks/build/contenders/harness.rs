//! The build script around each contender's `kernels` function. It times that step alone.

mod contender;

use std::{env, fs, time::Instant};

const FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];

const OWN: i32 = 0;
const CHILDREN: i32 = -1;

/// The CPU seconds, and the peak memory of the largest process in KiB.
fn usage(whose: i32) -> (f64, i64) {
    unsafe extern "C" {
        fn getrusage(whose: i32, usage: *mut [i64; 18]) -> i32;
    }
    let mut usage = [0; 18];
    // SAFETY: on 64-bit Linux, `struct rusage` is 18 such words.
    assert_eq!(unsafe { getrusage(whose, &mut usage) }, 0);
    let seconds = (usage[0] + usage[2]) as f64 + (usage[1] + usage[3]) as f64 / 1e6;
    (seconds, usage[4])
}

fn main() {
    // Careful users of the other tools add this line, since they do not watch headers.
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rerun-if-env-changed=BENCH_TARGETS");
    let targets = env::var("BENCH_TARGETS").unwrap();
    let (started, before) = (Instant::now(), usage(OWN).0);
    contender::kernels(&Vec::from_iter(targets.split(',')));
    let seconds = started.elapsed().as_secs_f64();
    let (tools, largest) = usage(CHILDREN);
    let cpu = usage(OWN).0 - before + tools;
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    fs::write(
        env::var("BENCH_RESULT").unwrap(),
        format!("{seconds} {peak} {cpu} {largest}"),
    )
    .unwrap();
}

#[allow(dead_code)]
fn gencodes(targets: &[&str]) -> Vec<String> {
    let targets = Vec::from_iter(targets.iter().map(|it| it.trim_end_matches("-real")));
    let highest = targets.iter().max().unwrap();
    let pairs = targets
        .iter()
        .map(|it| format!("-gencode=arch=compute_{it},code=sm_{it}"));
    pairs
        .chain([format!(
            "-gencode=arch=compute_{highest},code=compute_{highest}"
        )])
        .collect()
}

/// Largest first, which is the best order for whoever runs them in parallel.
#[allow(dead_code)]
fn sources() -> Vec<std::path::PathBuf> {
    let files = fs::read_dir("cuda")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = files.filter(|it| it.extension().unwrap() == "cu").collect();
    sources.sort_by_key(|it| std::cmp::Reverse(it.metadata().unwrap().len()));
    sources
}
