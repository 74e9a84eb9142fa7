//! `FATBIN_INCREMENTAL=1`: an edit costs the pieces that it reaches, and the pieces make one module.

use crate::project::*;
use fatbin_build::{
    Outcome, Step, Why,
    arch::{ImageKind, container::Fatbinary, cubin::Cubin},
};

/// The kernels `first` and `third` are piece 0.
const SOURCE: &str = "__constant__ int scale;
namespace { __device__ int& counter() { static int count; return count; } }
static __device__ __noinline__ int twice(int x) { return x * 2; }
static __global__ void first(int* x) { int idle; counter() = *x * scale; }
static __global__ void second(int* x) { *x = twice(counter()) + scale; }
template <class T> __global__ void third(T* x) { *x = 3; }
template __global__ void third<int>(int*);
static void* used[] = {(void*)first, (void*)second};
";

fn incremental(source: &str) -> Project {
    let mut project = Project::new(&[("cuda/k.cu", source)]).without_the_runtime();
    project.set("NVCC_APPEND_FLAGS", "-Ibare");
    project.set("FATBIN_INCREMENTAL", "1");
    project
}

fn pieces_compiled(outcome: &Outcome) -> Vec<usize> {
    let ran = outcome.steps.iter().filter(|it| it.why.is_some());
    let pieces = ran.filter_map(|it| match it.step {
        Step::Piece(_, number) => Some(number),
        _ => None,
    });
    let mut pieces = Vec::from_iter(pieces);
    pieces.sort();
    pieces
}

fn why_whole(outcome: &Outcome) -> Option<&str> {
    outcome.steps.iter().find_map(|step| match &step.why {
        Some(Why::Whole(reason)) => Some(&**reason),
        _ => None,
    })
}

#[test]
fn an_edit_compiles_the_pieces_that_it_reaches() {
    let project = incremental(SOURCE);
    let build = || project.try_images(project.build().flag("--no-compress"));
    let outcome = build().unwrap();
    assert_eq!(why_whole(&outcome), None);
    assert_eq!(pieces_compiled(&outcome), [0, 1]);

    // One piece only writes the static, and the other only reads it.
    let packed = &contents(&outcome)[0];
    for entry in Fatbinary::parse(packed).unwrap().entries {
        if entry.image.kind == ImageKind::Sass {
            let cubin = Cubin::parse(entry.payload).unwrap();
            assert_eq!((cubin.kernels.len(), cubin.variables.len()), (3, 2));
        } else {
            let ptx = String::from_utf8_lossy(entry.payload);
            let uses = ptx.lines().filter(|it| it.contains("5count"));
            assert_says(&String::from_iter(uses), &["ld.global", "st.global"]);
            project.write("joined.ptx", ptx.trim_end_matches('\0'));
            let mut nvcc = std::process::Command::new(TOOLKIT.nvcc());
            let nvcc = nvcc.current_dir(&project.root);
            succeed(nvcc.args(["-cubin", "-arch=sm_90", "joined.ptx"]));
        }
    }

    for (old, new, reached, line) in [
        ("*x = 3;", "\n*x = 4;", 0, "k.cu(4)"),
        ("x * 2;", "\nx * 5;", 1, "k.cu(5)"),
    ] {
        project.write("cuda/k.cu", project.read("cuda/k.cu").replace(old, new));
        let outcome = build().unwrap();
        assert_eq!(pieces_compiled(&outcome), [reached], "{new}");
        assert_ne!(&contents(&outcome)[0], packed);
        // To piece 0, `twice` looks unused.
        let said = outcome.warnings.concat();
        assert_says(&said, &[line, "\"idle\""]);
        assert!(!said.contains("\"twice\""), "{said}");
    }

    project.write("cuda/k.cu", SOURCE.replace("*x = 3;", "*x = unknown;"));
    assert_says(&build().unwrap_err().to_string(), &["k.cu(6)", "unknown"]);
}

#[test]
fn a_file_that_cannot_be_cut_is_compiled_whole() {
    let source = "__device__ int f() { return 1; }\n__device__ int (*chosen)() = f;\n\
                  __global__ void a(int* x) { *x = chosen(); }\n__global__ void b(int* x) { *x = 2; }";
    let mut project = incremental(source);
    let outcome = project.images();
    assert_eq!(why_whole(&outcome), Some("it keeps the address of `_Z1fv`"));
    assert_eq!(why_whole(&project.images()), why_whole(&outcome));
    let whole = contents(&outcome);
    assert_eq!(
        whole,
        contents(&project.unset("FATBIN_INCREMENTAL").images())
    );

    project.set("FATBIN_INCREMENTAL", "1");
    let outcome = project.set("FATBIN_DEBUG", "bounds").images();
    assert_says(why_whole(&outcome).unwrap(), &["line numbers"]);

    project.set("FATBIN_INCREMENTAL", "yes");
    let refusal = project.refusal(&project.build());
    assert_says(&refusal, &["FATBIN_INCREMENTAL is \"yes\"", "set it to 1"]);
}

#[test]
fn a_warning_that_only_making_code_gives_is_not_lost() {
    let source = "int host();\ntemplate <class T> __host__ __device__ int both(T) { return host(); }\n\
                  __global__ void a(int* x) { *x = both(1); }\n__global__ void b(int* x) { *x = 2; }";
    let outcome = incremental(source).images();
    assert_says(&outcome.warnings.concat(), &["k.cu(2)", "\"host()\""]);
    assert_says(why_whole(&outcome).unwrap(), &["warning"]);
}
