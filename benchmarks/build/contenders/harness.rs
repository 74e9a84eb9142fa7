//! The build script around each contender's `kernels` function. It times that step alone.

mod contender;

use std::{env, fs, time::Instant};

const FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];

fn main() {
    // Careful users of the other tools add this line, since they do not watch headers.
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rerun-if-env-changed=BENCH_TARGETS");
    let targets = env::var("BENCH_TARGETS").unwrap();
    let started = Instant::now();
    contender::kernels(&Vec::from_iter(targets.split(',')));
    let seconds = started.elapsed().as_secs_f64();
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
        format!("{seconds} {peak}"),
    )
    .unwrap();
}

#[allow(dead_code)]
fn gencodes(targets: &[&str]) -> Vec<String> {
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
