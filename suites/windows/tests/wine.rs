//! Each test is a build script in an ordinary terminal: Visual Studio is installed, and not on `PATH`.
#![cfg(windows)]

use fatbin_build::{Build, Environment, Outcome, Work};
use std::{env, fs, path::PathBuf, process::Command};

const TRIPLE: &str = "x86_64-pc-windows-msvc";
const KERNEL: &str = "__global__ void fill(long* out) { *out = 1; }\n";

struct Package(PathBuf, Environment);

impl Package {
    fn new(name: &str, source: &str) -> Self {
        let root = PathBuf::from(r"C:\work").join(name);
        _ = fs::remove_dir_all(&root);
        fs::create_dir_all(root.join("cuda")).unwrap();
        fs::write(root.join("cuda/k.cu"), source).unwrap();
        let environment = Environment::process()
            .with("CARGO_MANIFEST_DIR", &root)
            .with("CARGO_PKG_NAME", name)
            .with("OUT_DIR", root.join(r"target\out"))
            .with("PROFILE", "debug")
            .with("TARGET", TRIPLE)
            .with("HOST", TRIPLE)
            .with("FATBIN_CACHE", "off")
            .with("FATBIN_ARCHS", "90");
        Self(root, environment)
    }

    fn build(&self) -> Build {
        let mut build = Build::new();
        build.environment(self.1.clone()).dir("cuda");
        build
    }

    fn images(&self, build: &Build) -> Outcome {
        build.fatbinaries(self.0.join("images"), |_| ()).unwrap()
    }
}

#[test]
fn kernels_are_bound_and_an_edited_header_is_noticed() {
    let source = "#include \"k.h\"\n__global__ void fill(Pair pair, long* out) { *out = VALUE; }\n";
    let package = Package::new("my kernels", source);
    let build = |value| {
        let header = format!("struct Pair {{ char a; long b; }};\r\n#define VALUE {value}\r\n");
        fs::write(package.0.join("cuda/k.h"), header).unwrap();
        let outcome = package.build().try_compile("kernels").unwrap();
        let is_compiled = outcome.steps.iter().any(|it| it.work == Work::Built);
        (fs::read(&outcome.files[0]).unwrap(), is_compiled, outcome)
    };
    let (first, _, outcome) = build(1);
    assert!(outcome.directives.iter().any(|it| it.ends_with("k.h")));
    let rust = fs::read_to_string(package.0.join(r"target\out\kernels.rs")).unwrap();
    assert!(
        rust.contains("struct Fill") && rust.contains("pub b: i32"),
        "{rust}"
    );
    assert!(!build(1).1);
    assert!(build(2).0 != first);
}

#[test]
fn a_compiler_that_is_named_need_not_be_on_the_path() {
    let compiler = env::var("STAND_IN_CL").unwrap();
    let mut package = Package::new("named", KERNEL);
    package.1 = package.1.with("NVCC_CCBIN", &compiler);
    package.images(&package.build());
    package.1 = package.1.without("NVCC_CCBIN");
    package.images(package.build().flag(format!("-ccbin={compiler}")));
}

#[test]
fn the_temporary_folder_may_have_a_space_and_an_accent() {
    let temporary = r"C:\work\Zoë Doe\Temp";
    fs::create_dir_all(temporary).unwrap();
    let mut package = Package::new("temporary", KERNEL);
    package.1 = package.1.with("TEMP", temporary).with("TMP", temporary);
    package.images(&package.build());
}

#[test]
fn the_dialect_is_what_cub_needs_unless_a_flag_says_otherwise() {
    let demand = "#if _MSVC_LANG != WANTED || _MSVC_TRADITIONAL\n#error another dialect\n#endif\n";
    let package = Package::new("dialect", &format!("{demand}{KERNEL}"));
    package.images(package.build().define("WANTED", "201703"));
    let later = package.images(
        package
            .build()
            .define("WANTED", "202002")
            .flag("-std=c++20"),
    );
    assert_eq!(later.warnings, [""; 0]);
}

#[test]
fn the_templates_and_classes_of_two_libraries_are_kept_apart() {
    let library = |name: &str, value: u32, flag: &str| {
        let source = format!(
            "template <class T> __global__ void fill(T* out) {{ *out = {value}; }}
             template <class T> __declspec(noinline) T twice() {{ return {value}; }}
             struct Shape {{ virtual int sides() {{ return {value}0; }} virtual ~Shape() {{ gone = {value}00; }} int gone; }};
             extern \"C\" int {name}(int* out) {{
                 if (out) fill<<<1, 1>>>(out);
                 Shape shape, *volatile unknown = &shape;
                 int sides = unknown->sides();
                 unknown->~Shape();
                 return twice<int>() + sides + *(volatile int*)&unknown->gone;
             }}"
        );
        let outcome = Package::new(name, &source)
            .build()
            .flag(flag)
            .try_library("ops");
        outcome.unwrap().files.remove(0)
    };
    let libraries = [
        library("first", 1, "-lineinfo"),
        library("second", 2, "-Xcompiler=/bigobj"),
    ];
    let main = "extern \"C\" int first(int*), second(int*);
                extern \"C\" int main() { return first(0) * 1000 + second(0); }";
    let Package(root, _) = Package::new("program", main);
    let compiler = PathBuf::from(env::var_os("STAND_IN_CL").unwrap());
    let run = |command: &mut Command| command.current_dir(&root).status().unwrap().code();
    let compile = ["/nologo", "/c", "/TP", "/Fomain.obj", "cuda/k.cu"];
    assert_eq!(run(Command::new(&compiler).args(compile)), Some(0));
    let mut link = Command::new(compiler.with_file_name("link.exe"));
    link.args([
        "/NOLOGO",
        "/OUT:program.exe",
        "main.obj",
        "msvcrt.lib",
        "cudart64_13.lib",
    ]);
    link.args(libraries.map(|it| format!("/WHOLEARCHIVE:{}", it.display())));
    assert_eq!(run(&mut link), Some(0));
    assert_eq!(
        run(&mut Command::new(root.join("program.exe"))),
        Some(111_222)
    );
}

#[test]
fn cupti_is_found_by_its_dated_name() {
    let found = fatbin::find_cupti().unwrap();
    assert!(found.ends_with("cupti64_2025.3.1.dll"), "{found:?}");
}
