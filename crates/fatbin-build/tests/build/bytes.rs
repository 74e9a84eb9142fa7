//! Our images are those of one plain nvcc command, byte for byte.

use crate::project::*;
use fatbin_build::arch::{Image, container::Fatbinary};
use std::{collections::BTreeMap, fs, path::Path, process::Command};

const MATH: &str =
    "__global__ void k(float* x) { x[threadIdx.x] = sinf(x[0]) / x[1] + x[2] * x[3]; }\n";

/// CUB's kernel names hold the list of all targets, as this one's does.
const CUB: &str = "#include <cub/warp/warp_reduce.cuh>\n\
    template <int... Archs> __global__ void listed(int* x) { *x = sizeof...(Archs); }\n\
    template __global__ void listed<__CUDA_ARCH_LIST__>(int*);\n\
    __global__ void sum(int* x) {\n\
        __shared__ cub::WarpReduce<int>::TempStorage storage;\n\
        *x = cub::WarpReduce<int>(storage).Sum(x[threadIdx.x]);\n\
    }\n";

fn payloads(file: &Path) -> BTreeMap<Image, Vec<u8>> {
    let bytes = fs::read(file).unwrap();
    Fatbinary::parse(&bytes)
        .unwrap()
        .entries
        .iter()
        .map(|it| (it.image, it.payload.to_vec()))
        .collect()
}

fn compare(project: &Project, flags: &[&str]) {
    let mut build = project.build();
    flags.iter().for_each(|&flag| _ = build.flag(flag));
    let mut nvcc = Command::new(TOOLKIT.nvcc());
    nvcc.current_dir(&project.root)
        .args(build.plan().unwrap().gencode_flags())
        .args(flags);
    succeed(nvcc.args(["-fatbin", "cuda/k.cu", "-o", "plain.fatbin"]));
    let ours = project.try_images(&build).unwrap();
    assert!(
        payloads(&ours.files[0]) == payloads(&project.root.join("plain.fatbin")),
        "with {flags:?}"
    );
}

#[test]
fn flags_have_the_same_effect() {
    // The first build is one nvcc run; the later ones stop at the PTX on the way.
    let project = Project::new(&[("cuda/k.cu", MATH)]);
    for flags in [
        &[][..],
        &["--use_fast_math"],
        &["-lineinfo"],
        &["-Xptxas", "-O1,-dlcm=cg", "-maxrregcount=32"],
    ] {
        compare(&project, flags);
    }
}

#[test]
fn an_edited_file_keeps_the_private_names_that_nvcc_gives_it() {
    let project = Project::new(&[("cuda/other.txt", ""), ("real/named.cu", MATH)]);
    project.link("cuda/k.cu", "../real/named.cu");
    project.images();
    let private = "#warning from the preprocessor\n\
        namespace { __global__ void hidden(int* x) { *x = 1; } }\nvoid* used = (void*)hidden;\n";
    project.write("real/named.cu", private);
    compare(&project, &[]);
    assert_says(
        &project.images().warnings.concat(),
        &["from the preprocessor"],
    );
}

#[test]
fn cub_on_two_targets_is_the_same() {
    let mut project = Project::new(&[("cuda/k.cu", CUB)]);
    compare(project.set("FATBIN_ARCHS", "80,90"), &[]);
}
