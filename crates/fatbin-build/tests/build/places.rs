//! The file and line in the documentation of a generated item.

use crate::project::*;
use fatbin_build::{Step, Work};

const HEADER: &str = "#pragma once\n\nstruct Job { int n; };\n";
const SOURCE: &str = "#include \"../é inc/job.h\"
#include <outside.h>
__global__ void first(Job job, Far far, int* out) {
    *out = job.n;
}
enum Mode { Fast, Exact };
__device__ int counter;
template <class T> __global__ void
last(T* out, Mode mode) { *out = mode + counter; }
";

/// For `Job`, `Far`, `First`, `Mode`, `COUNTER` and `Last`.
fn places(rust: &str) -> String {
    let items = [
        "struct Job",
        "struct Far",
        "struct First",
        " Mode",
        "static COUNTER",
        "struct Last",
    ];
    let place = |item: &str| {
        let mut lines = rust.lines().map(str::trim);
        let at = lines.position(|it| it.starts_with("pub ") && it.contains(item));
        let above = Vec::from_iter(rust.lines().take(at.expect(item)).map(str::trim));
        let doc = above.iter().rfind(|it| it.starts_with("///")).unwrap();
        doc.replace("/// Defined at `", "").replace("`.", "")
    };
    items.map(place).join(", ")
}

#[test]
fn places_follow_edits_without_a_new_signature_pass_and_are_in_a_bundle() {
    let mut project = Project::new(&[("cuda/k.cu", SOURCE), ("é inc/job.h", HEADER)]);
    project.write("../elsewhere/outside.h", "struct Far { int n; };");
    let elsewhere = project.root.with_file_name("elsewhere");
    let build = |project: &Project| {
        let mut build = project.build();
        build
            .include(&elsewhere)
            .instantiate("cuda/k.cu", "last<int>")
            .instantiate("cuda/k.cu", "last<float>");
        let steps = build.try_compile("kernels").unwrap().steps;
        let mut passes = steps
            .iter()
            .filter(|it| matches!(it.step, Step::Signatures(_)));
        let rust = project.read("target/out/kernels.rs");
        assert!(
            !rust.contains(project.home.path().to_str().unwrap()),
            "{rust}"
        );
        (places(&rust), passes.any(|it| it.work == Work::Built))
    };
    let before = "é inc/job.h:3, outside.h:1, cuda/k.cu:3, cuda/k.cu:6, cuda/k.cu:7, cuda/k.cu:9";
    assert_eq!(build(&project), (before.to_owned(), true));

    // The preprocessor writes a marker in place of that many empty lines.
    let longer = format!("    *out = 1;{}    *out += job.n;", "\n".repeat(20));
    let edited = format!("// New.\n{}", SOURCE.replace("    *out = job.n;", &longer));
    project.write("cuda/k.cu", edited);
    let after = "é inc/job.h:3, outside.h:1, cuda/k.cu:4, cuda/k.cu:27, cuda/k.cu:28, cuda/k.cu:30";
    assert_eq!(build(&project), (after.to_owned(), false));

    project.write(
        "é inc/job.h",
        format!("\u{feff}// New.\n{HEADER}").replace('\n', "\r\n"),
    );
    let after = (after.replace("job.h:3", "job.h:4"), false);
    assert_eq!(build(project.set("FATBIN_PREBUILT", "write")), after);
    project
        .set("FATBIN_PREBUILT", "use")
        .set("NVCC", "/no/nvcc");
    assert_eq!(build(&project), after);
}
