//! That a name comes from what the item is, and never passes to another.

use crate::project::Project;
use fatbin_build::Build;
use std::collections::BTreeMap;

/// Each kernel's Rust name, with its first symbol.
fn kernels(rust: &str) -> BTreeMap<&str, &str> {
    let each = rust.split("::fatbin::__kernel!").skip(1).map(|kernel| {
        let after = |start| kernel.split_once(start).unwrap().1;
        let name = after("pub struct ").split(['<', ' ']).next().unwrap();
        (name, after("symbols: [\"").split('"').next().unwrap())
    });
    each.collect()
}

#[test]
fn a_type_is_named_by_its_class_and_its_namespace() {
    let source = "
        template <class T> struct Span { T* data; int size; };
        template <class Element> struct Op { struct Params { Span<Element> in; }; };
        template <class Element> struct Alone { struct Size { int n; }; };
        typedef short Element; __global__ void spelled(Span<Element>) {}
        namespace a { struct T { int x; }; } namespace b { struct T { float x; }; }
        __global__ void aaa(Op<double>::Params, b::T, Span<b::T>) {}
        __global__ void k(Op<float>::Params, Op<int>::Params, a::T, Span<a::T>, Alone<char>::Size) {}
        static __device__ float plus(float a, float b) { return a + b; }
        template <float (*op)(float, float)> __global__ void zip(float* x) { *x = op(*x, 1); }
        void use() { zip<plus><<<1, 1>>>(nullptr); }";
    let project = Project::new(&[("k.cu", source)]);
    project.build("75").unwrap();
    let user = "use kernels::k::*; use fatbin::ViewMut;
        pub fn f<'a>(p: OpF32Params<'a>, q: OpF64Params<'a>, s: SpanBT<'a>, _: ZipPlus<'a>)
            -> (ViewMut<'a, f32>, ViewMut<'a, f64>, ViewMut<'a, BT>) { (p.r#in.data, q.r#in.data, s.data) }
        pub fn g(a: AT, b: BT, size: Size, _: SpanI16<'_>) -> (i32, f32, AloneCharSize) { (a.x, b.x, size) }";
    project.check(user).unwrap();
    let refusal = project.check("pub use kernels::k::Params;").unwrap_err();
    assert!(refusal.contains("no `Params`"), "{refusal}");
}

#[test]
fn a_type_with_a_long_name_has_a_short_one_without_its_arguments() {
    let source = "
        template <int N> struct ThreadblockShapeOfAVeryThoroughLibrary {};
        template <class Shape> struct Iterator { struct Params { long stride; }; };
        template <class Shape> struct Gemm { struct Params { typename Iterator<Shape>::Params left, right, n; }; };
        __global__ void k(Gemm<ThreadblockShapeOfAVeryThoroughLibrary<128>>::Params) {}";
    let project = Project::new(&[("k.cu", source)]);
    project.build("75").unwrap();
    let user = "use kernels::k::{GemmParams, Left, Right};
        pub fn f(it: GemmParams) -> GemmParams { GemmParams { left: Left { stride: 1 }, right: Right { stride: 2 }, ..it } }";
    project.check(user).unwrap();
    // One letter could hide a parameter of a generic struct.
    assert!(project.check("pub use kernels::k::N;").is_err());
}

#[test]
fn private_items_of_linked_files_are_named_by_their_file() {
    let source = |ty, user| {
        format!(
            "namespace {{ struct Job {{ {ty} x; }}; }} static __device__ {ty} last;
             constexpr int BYTES = sizeof({ty});
             static __global__ void fill(float* out, Job job) {{ *out = last; last = job.x; }}
             void {user}() {{ fill<<<1, 1>>>(nullptr, {{}}); }}"
        )
    };
    let sources = [source("float", "a"), source("short", "b")];
    let project = Project::new(&[("a.cu", &sources[0]), ("deep/b.cu", &sources[1])]);
    let mut build = Build::new();
    build.environment(project.environment("75,80")).rdc(true);
    for file in ["cuda/a.cu", "cuda/deep/b.cu"] {
        build.constants(file, ["BYTES"]);
    }
    let rust = project.build_with(&mut build).unwrap().rust;
    assert!(!rust.contains("Only some"), "{rust}");
    let user = "use kernels::linked::*; use fatbin::Variable;
        pub fn f(a: AFill<'_>, b: DeepBFill<'_>) -> (AJob, f32, i16) { (a.job, a.job.x, b.job.x) }
        pub fn g() -> (&'static Variable<f32>, &'static Variable<i16>) { (&A_LAST, &DEEP_B_LAST) }
        const _: () = assert!(A_BYTES == 4 && DEEP_B_BYTES == 2);";
    project.check(user).unwrap();
}

#[test]
fn an_added_kernel_never_takes_over_a_name() {
    let before = "struct Blur { int x; }; __global__ void blur(Blur) {}
                  __global__ void f(int, float) {} __global__ void f(int, double) {}
                  __global__ void g(int) {} __global__ void my_op(int) {} __global__ void stays() {}
                  template <class F> __global__ void apply(F) {}
                  void host() { EARLIER; apply<<<1, 1>>>([] __device__ {}); apply<<<1, 1>>>([] __device__ {}); }";
    let added = "__global__ void blur_kernel(Blur) {} __global__ void f(float) {}
                 __global__ void g() {} __global__ void MyOp(int) {}";
    let after =
        format!("{before}\n{added}").replace("EARLIER", "apply<<<1, 1>>>([] __device__ {})");
    let [before, after] = [before.replace("EARLIER", ""), after].map(|source| {
        let project = Project::new(&[("k.cu", &source)]);
        let mut build = Build::new();
        build
            .environment(project.environment("75-real"))
            .flag("--extended-lambda");
        project.build_with(&mut build).unwrap().rust
    });
    let (before, after) = (kernels(&before), kernels(&after));
    assert_eq!((before.len(), after.len()), (8, 13));
    let kept = before.iter().filter(|(name, _)| after.contains_key(*name));
    assert_eq!(
        Vec::from_iter(kept.map(|(name, symbol)| (*name, after[name] == *symbol))),
        [("Stays", true)]
    );
}
