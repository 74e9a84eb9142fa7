//! The bindings of a documentation build show the kernels, and never run.

use crate::project::{rustc, Project};
use fatbin_build::{Build, Environment};

const SOURCE: &str = "struct Size { int rows; }; __device__ int total;
                      namespace { __global__ void count(Size size) { total = size.rows; } }
                      template <class T> __global__ void set(T* x) { *x = 1; }
                      template __global__ void set(int*);";

fn snapshot(project: &Project, targets: &str) -> String {
    let environment = project.environment(targets).with("FATBIN_DOCS", "write");
    project
        .build_with(Build::new().environment(environment))
        .unwrap();
    std::fs::read_to_string(project.out_dir().join("../fatbin-docs/kernels.rs")).unwrap()
}

/// A project that is built as on a documentation builder.
fn build_without_toolkit(project: &Project) {
    let environment = project.environment("75").with("DOCS_RS", "1");
    let environment = ["NVCC", "CUDACXX", "CUDA_PATH", "CUDA_HOME"]
        .into_iter()
        .fold(environment, Environment::without);
    project
        .build_with(
            Build::new()
                .environment(environment)
                .require_toolkit(">=99"),
        )
        .unwrap();
}

#[test]
fn a_snapshot_is_the_same_in_any_folder_and_for_any_target() {
    let [first, second] =
        ["75", "80"].map(|targets| snapshot(&Project::new(&[("k.cu", SOURCE)]), targets));
    assert_eq!(first, second);
    assert!(first.contains("SetI32<'a> = Set<'a, i32>"), "{first}");
    assert!(
        first.contains("/// __global__ void count(Size size)"),
        "{first}"
    );
}

#[test]
fn without_a_snapshot_the_crate_still_compiles_for_documentation_only() {
    let project = Project::new(&[("k.cu", SOURCE)]);
    build_without_toolkit(&project);
    let user = "pub use kernels::{load_all, IMAGES};";
    rustc(&project.out_dir(), user, |command| {
        _ = command.env("DOCS_RS", "1")
    })
    .unwrap();
    assert!(project
        .check(user)
        .unwrap_err()
        .contains("a placeholder for documentation"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_was_built_from_a_snapshot_cannot_load_it() {
    let project = Project::new(&[("k.cu", SOURCE)]);
    snapshot(&project, "75");
    build_without_toolkit(&project);
    assert!(project
        .check("")
        .unwrap_err()
        .contains("a placeholder for documentation"));

    let user = "fn main() -> fatbin::Result<()> {
                    let gpu = fatbin::Gpu::open(0)?;
                    println!(\"{}\", kernels::load_all(&gpu).unwrap_err());
                    println!(\"{}\", gpu.load::<kernels::k::Count>().err().unwrap());
                    println!(\"{}\", kernels::k::TOTAL.get(&gpu.stream()?).unwrap_err());
                    Ok(())
                }";
    let program = project.out_dir().join("program");
    rustc(&project.out_dir(), user, |command| {
        command.env("DOCS_RS", "1").arg("--crate-type=bin");
        command.arg(format!("--emit=link={}", program.display()));
    })
    .unwrap();
    let mut command = std::process::Command::new(program);
    let output = fake_driver::FakeDriver::new()
        .apply(&mut command)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert_eq!(
        said.matches("this is a documentation build").count(),
        3,
        "{output:?}"
    );
}
