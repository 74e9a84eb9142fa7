//! What a library is linked with, and what other code can use of it.

use super::link_from_c;
use crate::project::*;
use std::process::Command;

fn shell(project: &Project, script: &str) -> String {
    let mut shell = Command::new("sh");
    succeed(shell.args(["-ec", script]).current_dir(&project.root))
}

#[test]
fn libraries_of_the_driver_the_system_and_the_user_are_linked() {
    let source = r#"
        #include <cuda.h>
        #ifdef __OPTIMIZE__
        #error its own -O0 was overridden
        #endif
        extern "C" int omp_get_num_procs(), mine(), shared();
        extern "C" int sum(int use) {
            int version = 0;
            cuDriverGetVersion(&version);
            if (use) cuStreamSynchronize(0);
            return version + (omp_get_num_procs() > 0) * 100 + mine() + shared();
        }"#;
    let project = Project::new(&[
        ("cuda/sum.cpp", source),
        ("own/mine.c", "int mine(void) { return 20; }"),
        ("own/shared.c", "int shared(void) { return 3; }"),
        (
            "driver/fake.c",
            "int cuDriverGetVersion(int* v) { *v = 7000; }\nint cuStreamSynchronize_ptsz() {}",
        ),
    ]);
    shell(
        &project,
        "cd own; cc -c mine.c; ar crs libmine.a mine.o
         cc -shared -fPIC shared.c -Wl,-soname,libshared.so.1 -o libshared.so.1
         cd ../driver; cc -shared -fPIC fake.c -o libcuda.so.1",
    );
    let mut build = project.build();
    build.define("CUDA_API_PER_THREAD_DEFAULT_STREAM", None);
    build.link("cuda").link("gomp").link("shared");
    build.flag("-L").flag("own").flag("-lmine");
    build.flag("-Xcompiler=-O0");
    let library = build.try_library("ops").unwrap();
    let main = "#include <stdio.h>\nint sum(int);\nint main() { printf(\"%d\", sum(0)); }";
    link_from_c(&project, &[&library], main);
    // As under `cargo run`, the build's own folders are searched first.
    let run = "o=target/out/fatbin/ops; LD_LIBRARY_PATH=$o/lib:$o/shared:driver ./main";
    assert_eq!(shell(&project, run), "7123");
    let watched = format!("rerun-if-changed={}/own/libmine.a", project.root.display());
    assert!(library.directives.contains(&watched));

    let refusal = build.try_compile("kernels").unwrap_err().to_string();
    assert_says(&refusal, &["`-lmine` is for host code", "`library`"]);
    let library = build.flag("-cudart=shared").try_library("ops").unwrap();
    assert!(library.directives.contains(&"rustc-link-lib=cudart".into()));
    assert!(!library.directives.concat().contains("cudart_static"));
}

#[test]
fn other_code_uses_a_librarys_templates_and_classes() {
    let header = "template <class T> T twice(T);\n\
                  struct Shape { virtual int corners() { return 3; } virtual int sides(); virtual ~Shape() {} };\n\
                  template <class T> struct Count { static __thread T calls; };\n\
                  extern template struct Count<int>;\n\
                  Shape* make();";
    let inside = "#include \"../api.h\"\n\
                  template <class T> T twice(T x) { return 2 * x; }\ntemplate int twice<int>(int);\n\
                  template <class T> __thread T Count<T>::calls;\ntemplate struct Count<int>;\n\
                  int Shape::sides() { return ++Count<int>::calls; }\nShape* make() { return new Shape; }";
    let outside = "#include \"../api.h\"\n\
                   struct Square : Shape { int corners() override { return 4; } };\n\
                   extern \"C\" int all() {\n\
                       Shape plain, *volatile square = new Square;\n\
                       int kinds = !dynamic_cast<Square*>(make()) + !!dynamic_cast<Square*>(square);\n\
                       make()->sides(), square->sides();\n\
                       return twice(500) + 100 * kinds + 10 * square->corners() + Count<int>::calls;\n\
                   }";
    let project = Project::new(&[
        ("api.h", header),
        ("cuda/inside.cpp", inside),
        ("other/outside.cpp", outside),
    ]);
    let inside = project.build().try_library("inside").unwrap();
    let mut outside = project.build();
    outside.dir("other").exclude("inside.cpp");
    let outside = outside.try_library("outside").unwrap();
    let main = "#include <stdio.h>\nint all(void);\nint main() { printf(\"%d\", all()); }";
    link_from_c(&project, &[&outside, &inside], main);
    assert_eq!(shell(&project, "./main"), "1242");
}

/// What C++ does not mangle is merged by the linker too. Both also launch kernels from kernels.
#[test]
fn two_libraries_in_one_program_keep_their_own() {
    let source = r#"
        #include <cstdio>
        static __global__ void child() {}
        static __global__ void parent() { child<<<1, 1>>>(); }
        inline int plain = OWN, counted = plain++;
        inline thread_local int local = OWN;
        extern "C" inline __attribute__((noinline)) int inlined() { return OWN; }
        extern "C" __attribute__((weak)) int hook() { return 0; }
        struct Thrown { virtual int own() { return OWN; } };
        extern "C" void NAME(int use) {
            if (use) parent<<<1, 1>>>();
            try { throw Thrown(); } catch (Thrown& it) {
                printf("%d%d%d%d%d%d ", plain, counted, local, inlined(), it.own(), hook());
            }
        }"#;
    let project = Project::new(&[("cuda/k.cu", source)]);
    let [one, two] = [("one", "1"), ("two", "5")].map(|(name, own)| {
        let mut build = project.build();
        build.define("NAME", name).define("OWN", own).rdc(true);
        build.flag("-Xcompiler=-O0").try_library(name).unwrap()
    });
    let main = "void one(int), two(int);\nint hook(void) { return 9; }\n\
                int main() { one(0), two(0); }";
    link_from_c(&project, &[&one, &two], main);
    assert_eq!(shell(&project, "./main"), "211119 655559 ");
}

#[test]
fn host_code_that_is_left_to_the_linker_is_refused() {
    let project = Project::new(&[("cuda/f.c", "void f(void) {}"), ("options", "-flto")]);
    let mut build = project.build();
    let refusal = build.flag("-Xcompiler=@options").try_library("ops");
    assert_says(&refusal.unwrap_err().to_string(), &["cuda/f.c", "-flto"]);
}
