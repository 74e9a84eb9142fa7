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
