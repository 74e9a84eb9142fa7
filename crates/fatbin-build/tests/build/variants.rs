//! Files that are compiled for several values of a macro. `suites/tuning` uses their bindings.

use crate::project::*;
use fatbin_build::Build;

const FILE: &str = "cuda/k.cu";

#[test]
fn settings_that_cannot_be_meant_are_refused_before_anything_is_compiled() {
    let project = Project::new(&[(FILE, "#error compiled"), ("a.ptx", "")]);
    type Script = fn(&mut Build) -> &mut Build;
    let cases: [(Script, &str); 10] = [
        (
            |it| {
                it.file_with(FILE, |it| it.define("N", "8"))
                    .file_with("./cuda/k.cu", |it| it.define("N", "16"))
            },
            r#"`.variants("cuda/k.cu", "N", [..])`"#,
        ),
        (
            |it| {
                it.variants(FILE, "N", [1])
                    .file_with(FILE, |it| it.define("N", "1"))
            },
            "by `define` and by `variants`",
        ),
        (
            |it| it.variants(FILE, "N", [1]).variants(FILE, "N", [2]),
            "N is declared twice",
        ),
        (|it| it.variants(FILE, "N", []), "N has no values"),
        (|it| it.variants(FILE, "N", [1, 2, 1]), "N has 1 twice"),
        (|it| it.variants(FILE, "../N", [1]), "does not name a macro"),
        (|it| it.variants(FILE, "N", 0..), "the limit is 256"),
        (
            |it| it.variants(FILE, "N", 0..16).variants(FILE, "M", 0..17),
            "the limit is 256",
        ),
        (
            |it| it.variants(FILE, "N", [1]).rdc(true),
            "cannot be linked",
        ),
        (|it| it.variants("a.ptx", "N", [1]), "PTX has no macros"),
    ];
    for (script, phrase) in cases {
        assert_says(&project.refusal(script(&mut project.build())), &[phrase]);
    }
    let library = project.build().variants(FILE, "N", [1]).try_library("k");
    assert_says(
        &library.unwrap_err().to_string(),
        &["cannot be linked into a `library`"],
    );

    // The same value again is none, and the build's own macro gives way.
    let mut build = project.build();
    build.define("N", "5").variants(FILE, "N", [1]);
    build.file_with(FILE, |it| it.define("M", None));
    build.file_with(FILE, |it| it.define("M", "1"));
    assert_says(
        &project.refusal(&build),
        &["compile cuda/k.cu with N=1 for sm_"],
    );
}

#[test]
fn variants_are_cached_and_bundled_apart_and_must_fit_one_struct() {
    let source = "#if N == 3\n__global__ void k(const int* out) {}\n\
                  #elif N == 4\n__device__ int count;\n\
                  #else\nstruct Same { int* out; };\n__global__ void k(Same same) { *same.out = N; }\n#endif\n";
    let mut project = Project::new(&[(FILE, source)]).without_the_runtime();
    let compile = |project: &Project, values: &[i32]| {
        let mut build = project.build();
        build
            .variants(FILE, "N", values.iter().copied())
            .try_compile("kernels")
    };
    project.set("FATBIN_PREBUILT", "write");
    let written = contents(&compile(&project, &[1, 2]).unwrap());
    assert!(written.len() == 2 && written[0] != written[1]);
    let rust = project.read("target/out/kernels.rs");
    assert_says(
        &rust,
        &["['a, const N: i32]", "KN2<'a> = ", "pub same: Same<'a>"],
    );
    assert_eq!(compiled(&compile(&project, &[1, 2]).unwrap()), [""; 0]);

    project.unset("FATBIN_PREBUILT");
    let refusal = |project: &Project, values| compile(project, values).unwrap_err().to_string();
    assert_says(
        &refusal(&project, &[1, 3]),
        &["with N=1, it is k(", "with N=3, it is k(const int"],
    );
    assert_says(
        &refusal(&project, &[1, 4]),
        &["`__device__` variable `count`"],
    );

    project
        .set("FATBIN_PREBUILT", "use")
        .set("NVCC", "/no/nvcc");
    project.write("target/out/kernels.rs", "");
    assert_eq!(contents(&compile(&project, &[1, 2]).unwrap()), written);
    assert_eq!(project.read("target/out/kernels.rs"), rust);
    assert_says(
        &refusal(&project, &[1, 5]),
        &["cuda/k.cu with N=2 is gone", "with N=5 is new"],
    );
}

#[test]
fn each_variant_has_its_own_reports_and_headers() {
    let source = "#if N == 1\n#include \"one.h\"\n#else\n#include \"two.h\"\n#endif\n\
                  __global__ void k(int* out) { *out = N; }\n";
    let files = [(FILE, source), ("cuda/one.h", ""), ("cuda/two.h", "")];
    let project = Project::new(&files).without_the_runtime();
    let mut build = project.build();
    build.variants(FILE, "N", [1, 2]).flag("-Xptxas=-v");
    let outcome = build.try_compile("kernels").unwrap();

    let mut named = Vec::from_iter(outcome.steps.iter().map(|it| &it.source));
    named.retain(|it| !it.ends_with(" with N=1") && !it.ends_with(" with N=2"));
    assert_eq!(named, [""; 0]);
    assert_says(
        &outcome.warnings.join("\n"),
        &["cuda/k.cu with N=1 [sm_", "cuda/k.cu with N=2 [sm_"],
    );
    let database = project.read("target/out/fatbin/kernels/compile_commands.json");
    let entries = Vec::from_iter(database.lines().filter(|it| it.starts_with('{')));
    assert_eq!(entries.len(), 3, "{database}");
    assert_says(entries[0], &["k.cu", "-DN=1"]);
    assert_says(entries[1], &["one.h", "-DN=1"]);
    assert_says(entries[2], &["two.h", "-DN=2"]);
}
