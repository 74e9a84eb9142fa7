//! That types are the compiler's, for every target and however a kernel is written.

use crate::assert_snapshot;
use crate::project::Project;
use fatbin_build::Build;

/// The line after `struct NAME`'s macro opens: its size, alignment and default.
fn header<'a>(rust: &'a str, name: &str) -> &'a str {
    let end = rust.find(&format!("pub struct {name} {{"));
    let before = &rust[..end.unwrap_or_else(|| panic!("no {name} in {rust}"))];
    let (_, header) = before.rsplit_once("unsafe { ").unwrap();
    header.split_once(" }\n").unwrap().0
}

#[test]
fn members_that_differ_between_targets_are_an_error_wherever_they_are_declared() {
    let swapped =
        "class\nalignas(16) Box {\npublic:\n#if __CUDA_ARCH__ >= 800\nint count; float scale;\n\
                   #else\nfloat scale; int count;\n#endif\n};";
    let system = format!("#pragma GCC system_header\n{swapped}");
    let messages = [
        (swapped, "Box b"),
        (&system, "const Box* b"),
        (
            "struct alignas(__CUDA_ARCH__ >= 800 ? 8 : 4) In { int x, y; }; struct Box { In* in; };",
            "Box b",
        ),
        ("struct Box { int tile = __CUDA_ARCH__; };", "Box b"),
        ("enum Box { Tile = __CUDA_ARCH__ };", "Box b"),
    ]
    .map(|(header, parameter)| {
        let source = format!("#include \"box.cuh\"\n__global__ void k({parameter}) {{}}");
        let project = Project::new(&[("k.cu", &source), ("box.cuh", header)]);
        project.build("75,80").unwrap_err()
    });
    assert_snapshot("members.txt", &(messages.join("\n\n") + "\n"));
}

#[test]
fn alignments_signs_and_defaults_are_asked_for_every_type_that_is_reached() {
    let source = r#"
        struct alignas(16) Quad { float a, b, c, d; };
        struct Options { float gain = 1.0f; int steps = 4; };
        struct Host { constexpr Host() : x(3) {} short x; };
        struct Runs { __device__ Runs() : x(clock()) {} int x; };
        struct Text { const char* text = "x"; };
        enum Slope : int { Down = -1, Flat, Up };
        enum class Wide : long long { Zero };
        struct Cell { Slope slope : 2; int rest : 30; };
        template <class T> struct alignas(32) Lane { T lanes[8]; };
        template <class T> struct Far { Lane<T>* lane; };
        struct Nothing {};
        template <int n> struct Leaf { struct alignas(8 * n) Value { int x[2 * n]; }; Value* value; };
        class Tuple : Nothing, Leaf<1>, Leaf<2> { Far<int>* größe; public: float* __restrict__ rows; };
        namespace mine { struct alignas(32) double4 { double x, y, z, w; }; }
        struct alignas(64) Stored { char bytes[64]; };
        namespace { __device__ Stored* stored; }
        typedef struct { int x; } job;
        struct Member { int job::* which; int _vptr_count; };
        struct alignas(64) Large { int x[48]; };

        __global__ void k(const Quad* __restrict__, Options, Host, Runs*, Text, Cell, Wide, Tuple,
                          mine::double4*, job job, Large, Member, float _Complex*, const __grid_constant__ Options unused = {}) {
            stored->bytes[0] = job.x;
        }"#;
    let project = Project::new(&[("k.cu", source)]);
    let built = project.build("75").unwrap();
    assert_eq!(built.warnings, "");
    for (name, expected) in [
        ("Quad", "size: 16, align: 16"),
        (
            "Options",
            r#"size: 8, align: 4, default: b"\x00\x00\x80?\x04\x00\x00\x00""#,
        ),
        ("Host", r#"size: 2, align: 2, default: b"\x03\x00""#),
        ("Runs", "size: 4, align: 4, default: none"),
        ("LaneI32", "size: 32, align: 32"),
        ("Leaf1Value", "size: 8, align: 8"),
        ("Leaf2Value", "size: 16, align: 16"),
        ("Double4", "size: 32, align: 32"),
        (
            "Member",
            r#"size: 16, align: 8, default: b"\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00""#,
        ),
        ("Large", "size: 192, align: 64"),
        ("Stored", "size: 64, align: 64"),
    ] {
        assert_eq!(header(&built.rust, name), expected, "{name}");
    }
    let user = "use kernels::k::*;
                pub fn f(k: K<'_>) -> (i32, i64, f32, impl Sized) {
                    (k.arg5.slope(), k.arg6.0, k.unused.gain, (k.arg7.leaf1_value, k.job.x, k.arg11.vptr_count))
                }";
    project.check(user).unwrap();
}

#[test]
fn what_only_the_optimiser_or_nobody_compiles_does_not_cost_the_types() {
    let source = r#"
        __device__ void never_defined();
        __constant__ const float table[4] = {1, 2, 3, 4};
        __constant__ float gains[4];
        __device__ int zero() { return 0; }
        struct NoNumber { int x; };
        template <class T> struct Broken { constexpr Broken() : value(1, 2, 3) {} T value; };
        struct Declared;
        struct Holder { Broken<Declared>* opaque; };
        __global__ void look_up(int i, float* y, const Broken<NoNumber>* b, Holder, Broken<void>*) {
            if (zero()) never_defined();
            *y = table[i] * gains[b->value.x];
        }"#;
    let project = Project::new(&[("k.cu", source)]);
    let mut build = Build::new();
    build
        .environment(project.environment("75"))
        .flag("-dopt=on");
    let built = project.build_with(&mut build).unwrap();
    assert!(!built.rust.contains("TABLE"), "{}", built.rust);
    let user = "use kernels::k::*;
                pub fn f(k: LookUp<'_>) -> (i32, &'static fatbin::Variable<[f32; 4]>) { (k.i, &GAINS) }";
    project.check(user).unwrap();
}

#[test]
fn what_only_a_body_instantiates_and_what_a_lambda_captures_is_bound() {
    let source = r#"
        namespace { struct alignas(8) Pair { int a, b; }; }
        template <class T> __device__ T total;
        __global__ void add(int x, int* sum) { *sum = total<Pair>.a += x; }
        template <class F> __global__ void each(F f) { f(); }
        struct Secret { int x; };
        template <class F> struct With { F f; struct alignas(32) Size { int n; } size; };
        template <class F> __global__ void wrapped(With<F> with) { with.f(); }
        template <class F> void both(F f) { each<<<1, 1>>>(f); wrapped<<<1, 1>>>(With<F>{f}); }
        void start(int* out, Secret secret) { both([=] __device__ { *out = secret.x; }); }"#;
    let project = Project::new(&[("k.cu", source)]);
    let mut build = Build::new();
    build.environment(project.environment("75"));
    let built = project.build_with(build.flag("--extended-lambda")).unwrap();
    assert_eq!(header(&built.rust, "Pair"), "size: 8, align: 8");
    assert!(
        built.rust.contains("{ size: 32, align: 32 }"),
        "{}",
        built.rust
    );
    let user =
        "pub fn f() -> &'static fatbin::Variable<kernels::k::Pair> { &kernels::k::TOTAL_PAIR }";
    project.check(user).unwrap();
}

#[test]
fn a_kernel_that_cannot_be_asked_about_stops_the_build() {
    let source =
        "struct Job { int* out; }; __attribute__ ( (global) ) void k(Job job) { *job.out = 1; }";
    let refusal = Project::new(&[("k.cu", source)]).build("75").unwrap_err();
    assert!(
        refusal.contains("the types of `k`") && refusal.contains("write `__global__`"),
        "{refusal}"
    );
}

#[test]
fn textures_and_tensor_maps_borrow_in_arguments_and_are_plain_in_memory() {
    let source = r#"
        #include <cuda.h>
        using Image = cudaTextureObject_t;
        union Either { Image texture; float pair[2]; };
        template <class T> struct Job { CUtensorMap map; Image images[2]; T scale; };
        template <class T> struct Span { const T* data; int len; };
        __constant__ Job<float> stored;
        __constant__ Image image;
        template <class T> __global__ void run(const Image from, Job<T> job, Either, T* to) {
            *to = tex2D<T>(from, 0, 0) + job.scale + stored.scale + image;
        }
        template <class T> __global__ void peek(Span<T> span) { if (span.data[0]) __trap(); }
        template __global__ void run(Image, Job<float>, Either, float*);
        template __global__ void run(Image, Job<int>, Either, int*);
        template __global__ void peek(Span<float>);
        template __global__ void peek(Span<int>);"#;
    let project = Project::new(&[("k.cu", source)]);
    project.build("75").unwrap();
    let user = "use kernels::k::*; use fatbin::{Variable, types::{TensorMap, Texture}};
        pub fn f<'a, T: RunInstance>(k: Run<'a, T>) -> (Texture<'a>, TensorMap<'a>, [Texture<'a>; 2], u64) {
            (k.from, k.job.map, k.job.images, k.arg2.texture())
        }
        pub fn g(job: JobF32Data) -> ([u64; 16], [u64; 2]) { (job.map.opaque, job.images) }
        pub fn h() -> (&'static Variable<JobF32Data>, &'static Variable<u64>) { (&STORED, &IMAGE) }
        pub fn twice<T: PeekInstance>(k: Peek<'_, T>) -> [Peek<'_, T>; 2] { [k, k] }";
    project.check(user).unwrap();
}
