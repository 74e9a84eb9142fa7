//! `deny_spills`.

use crate::project::*;
use fatbin_build::{Build, ErrorKind, Outcome, Result};

const MEDIAN: &str = "
__global__ void __launch_bounds__(1024, 2) median(float* image, int width) {
    float window[49];
#pragma unroll
    for (int i = 0; i < 49; ++i) window[i] = image[i / 7 * width + i % 7];
#pragma unroll
    for (int i = 0; i < 25; ++i) {
#pragma unroll
        for (int j = i + 1; j < 49; ++j) {
            float less = window[i] < window[j] ? window[i] : window[j];
            window[j] = window[i] < window[j] ? window[j] : window[i];
            window[i] = less;
        }
    }
    *image = window[24];
}
__global__ void other(int* out) { *out = 1; }
";

/// A kernel that fits its registers, but not with bounds checks.
const TIGHT: &str = "
__global__ void __launch_bounds__(1024, 2) mix(float* values, const float* more, int rounds, int step) {
    float held[20];
#pragma unroll
    for (int i = 0; i < 20; ++i) held[i] = values[i * step];
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < 20; ++i) held[i] *= held[(i + 7) % 20];
        held[0] += more[(int)values[round]];
    }
#pragma unroll
    for (int i = 0; i < 20; ++i) values[i * step] = held[i];
}
";

/// A kernel whose function has to save registers only under `-G`.
const CALLS: &str = "
__device__ int twice(int x) { return 2 * x; }
__device__ int both(int x) { return twice(x) + twice(x + 1); }
__global__ void calls(int* out) { *out = both(*out); }
";

fn build(project: &Project) -> Build {
    let mut build = project.build();
    build.include("bare");
    build
}

#[track_caller]
fn refusal(result: Result<Outcome>) -> String {
    let error = result.expect_err("the median spills");
    assert_eq!(error.kind(), ErrorKind::Spills, "{error}");
    error.to_string()
}

#[test]
fn a_spill_is_an_error_that_no_cache_hides() {
    let mut project = Project::new(&[("cuda/k.cu", MEDIAN)]).without_the_runtime();
    let mut allowed = build(&project);
    let report = project.try_images(allowed.flag("-Xptxas=-v")).unwrap();
    let report = report.warnings.concat();
    let mut sizes = report
        .split(" bytes spill stores")
        .filter_map(|it| it.rsplit(' ').next());
    let bytes = sizes.find(|&it| it != "0").unwrap();
    let told = format!("the kernel `median(float*, int)` on sm_90 spills {bytes} bytes");

    allowed.file_with("cuda/k.cu", |file| file.deny_spills(true));
    for _ in 0..2 {
        let said = refusal(project.try_images(&allowed));
        assert_says(&said, &["cuda/k.cu", &told]);
        assert!(!said.contains("other"), "{said}");
    }
    for targets in ["90-virtual", "90"] {
        let mut library = project.set("FATBIN_ARCHS", targets).build();
        let said = refusal(library.deny_spills(true).try_library("ops"));
        assert_says(&said, &[&told]);
    }
    project.set("FATBIN_INCREMENTAL", "1");
    let mut denied = build(&project);
    assert_says(
        &refusal(project.try_images(denied.deny_spills(true))),
        &[&told],
    );
}

#[test]
fn spills_that_debugging_causes_are_allowed_and_a_clean_build_is_silent() {
    let mut project = Project::new(&[("cuda/k.cu", TIGHT)]).without_the_runtime();
    let spills = |outcome: &Outcome| outcome.warnings.concat().contains("spilled");
    let mut denied = build(project.set("FATBIN_DEBUG", "bounds"));
    let outcome = project.try_images(denied.deny_spills(true)).unwrap();
    assert_eq!(outcome.warnings, [""; 0]);

    project.write("cuda/k.cu", CALLS);
    let mut denied = build(project.set("FATBIN_DEBUG", "full"));
    denied.deny_spills(true).flag("-Xptxas=--warn-on-spills");
    assert!(spills(&project.try_images(&denied).unwrap()));
}
