//! With neither a toolkit nor a bundle, a crate compiles for documentation, and for nothing else.

use crate::project::{rustc, Project};
use fatbin_build::{Build, Environment};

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
fn a_crate_without_kernels_compiles_for_documentation_only() {
    let project = Project::new(&[("k.cu", "__global__ void k() {}")]);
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
