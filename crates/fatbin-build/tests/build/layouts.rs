//! Toolkits whose parts lie apart or are missing, and settings that name more than a program.

use crate::project::*;
use fatbin_build::{ErrorKind, Toolkit};
use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

/// Fills `top` with links to the real toolkit's files, around a real nvcc in `compiler`, whose
/// profile names that folder's headers as `includes`.
fn link_toolkit(top: &Path, compiler: &Path, includes: &str) {
    let real = TOOLKIT.nvcc().ancestors().nth(2).unwrap();
    let of_conda = real.join(format!("targets/{}-linux", std::env::consts::ARCH));
    let files = if of_conda.exists() { &of_conda } else { real };
    fs::create_dir_all(top).unwrap();
    fs::create_dir_all(compiler.join("bin")).unwrap();
    let parts = [real.join("bin"), files.join("include"), files.join("lib")];
    succeed(Command::new("cp").arg("-rs").args(parts).arg(top));
    symlink(real.join("nvvm"), top.join("nvvm")).unwrap();
    for name in ["bin/nvcc", "bin/nvcc.profile"] {
        fs::remove_file(top.join(name)).unwrap();
    }
    succeed(
        Command::new("cp")
            .arg(TOOLKIT.nvcc())
            .arg(compiler.join("bin")),
    );
    let profile = format!(
        "TOP = $(_HERE_)/..\nCICC_PATH = $(TOP)/nvvm/bin\nNVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice\n\
         PATH += $(CICC_PATH):$(_HERE_):\nINCLUDES += \"-I{includes}\" $(_SPACE_)\n"
    );
    fs::write(compiler.join("bin/nvcc.profile"), profile).unwrap();
    for name in ["bin/nvcc", "bin/nvcc.profile"]
        .into_iter()
        .filter(|_| top != compiler)
    {
        symlink(compiler.join(name), top.join(name)).unwrap();
    }
}

#[test]
fn a_tree_of_links_into_many_packages_builds() {
    let mut project = Project::with_a_kernel();
    let [tree, package] = ["merged", "cuda_nvcc"].map(|it| project.home.path().join(it));
    // Nix writes the compiler's own package into its profile.
    link_toolkit(&tree, &package, &format!("{}/include", package.display()));
    project.link("nvcc", tree.join("bin/nvcc").to_str().unwrap());
    project.set("NVCC", project.root.join("nvcc"));
    assert_eq!(compiled(&project.images()), ["k.cu 90"]);
}

#[test]
fn the_hpc_sdk_gives_the_math_libraries_of_the_compilers_release() {
    let mut project = Project::new(&[
        (
            "cuda/k.cpp",
            "#include <cufftw.h>\nstatic_assert(RELEASE == 1);",
        ),
        ("sdk/math_libs/1.0/include/cufftw.h", "#define RELEASE 1\n"),
        ("sdk/math_libs/1.0/lib64/libcufftw.so", ""),
        ("sdk/math_libs/include/cufftw.h", "#define RELEASE 2\n"),
        ("sdk/math_libs/lib64/libcufftw.so", ""),
    ]);
    let top = project.root.join("sdk/cuda/1.0");
    link_toolkit(&top, &top, "$(TOP)/include");
    succeed(
        Command::new("find")
            .arg(&top)
            .args(["-name", "*cufft*", "-delete"]),
    );
    project.set("NVCC", top.join("bin/nvcc"));
    let outcome = project.build().link("cufftw").try_library("ops").unwrap();
    let directives = outcome.directives.join("\n");
    assert_says(&directives, &["math_libs/1.0/lib64"]);
    assert!(!directives.contains("math_libs/lib64"), "{directives}");

    fs::remove_dir_all(project.root.join("sdk/math_libs/1.0/lib64")).unwrap();
    let command = ["`cargo fatbin setup --with cufft`", "cargo install"];
    let lacks_library = project.build().link("cufftw").try_library("ops");
    assert_says(&lacks_library.unwrap_err().to_string(), &command);
    project.write("cuda/k.cpp", "#include <cufftXt.h>\n");
    let lacks_header = project.build().try_library("ops");
    assert_says(&lacks_header.unwrap_err().to_string(), &command);
}

#[test]
fn a_command_in_place_of_a_program_is_told_the_variables_to_use() {
    let mut project = Project::with_a_kernel();
    let launcher = project.script("ccache", "exec \"$@\"");
    let launcher = launcher.display();
    let named = project.environment.clone();
    let named = named.with("NVCC", format!("{launcher} nvcc -O3"));
    assert_says(
        &Toolkit::find(&named).unwrap_err().to_string(),
        &[&format!(
            "NVCC=nvcc and FATBIN_WRAPPER={launcher} and NVCC_APPEND_FLAGS=\"-O3\""
        )],
    );
    project.set("NVCC_CCBIN", "ccache g++");
    let refusal = project.refusal(&project.build());
    assert_says(&refusal, &["NVCC_CCBIN", "FATBIN_WRAPPER"]);
}

#[test]
fn a_library_for_musl_is_refused_with_the_cause() {
    let mut project = Project::with_a_kernel();
    project
        .set("HOST", "x86_64-unknown-linux-gnu")
        .set("TARGET", "x86_64-unknown-linux-musl");
    let error = project.build().try_library("ops").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setting);
    assert_says(&error.to_string(), &["only for glibc", "-linux-gnu"]);
}
