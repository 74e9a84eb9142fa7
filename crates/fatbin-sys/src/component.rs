//! The parts of a CUDA toolkit that can be installed one by one, and the files that each brings.

use crate::toolkit::{include_folders, program};
use std::path::{Path, PathBuf};

/// Follows any advice that names the command line, which a crate's user need not have.
pub const HOW_TO_INSTALL: &str = "`cargo fatbin` is installed by \
    `cargo install --path crates/cargo-fatbin` in a checkout of fatbin";

/// A library or tool of NVIDIA's that `cargo fatbin setup --with` adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Component {
    /// What `--with` calls it, and so do the extras of NVIDIA's `cuda-toolkit` wheel.
    pub name: &'static str,
    /// Its package on conda-forge.
    pub conda_package: &'static str,
    /// The others that it needs, which the wheels would fetch from any release or not at all.
    pub needs: &'static [&'static str],
    /// What programs include; one that ends in `/` is a folder. Every release has the first.
    headers: &'static [&'static str],
    libraries: &'static [&'static str],
    program: Option<&'static str>,
}

const fn library(
    name: &'static str,
    conda_package: &'static str,
    headers: &'static [&'static str],
    libraries: &'static [&'static str],
    needs: &'static [&'static str],
) -> Component {
    Component {
        name,
        conda_package,
        needs,
        headers,
        libraries,
        program: None,
    }
}

const fn tool(name: &'static str, conda_package: &'static str, program: &'static str) -> Component {
    Component {
        program: Some(program),
        ..library(name, conda_package, &[], &[], &[])
    }
}

impl Component {
    /// The debugger, which has no wheel.
    pub const DEBUGGER: Self = tool("cuda-gdb", "cuda-gdb", "cuda-gdb");

    /// Every component.
    #[rustfmt::skip]
    pub const ALL: [Self; 19] = [
        library("cublas", "libcublas-dev",
            &["cublas_v2.h", "cublas.h", "cublas_api.h", "cublasLt.h", "cublasXt.h", "nvblas.h"],
            &["cublas", "cublasLt", "nvblas"], &[]),
        library("cufft", "libcufft-dev",
            &["cufft.h", "cufftw.h", "cufftXt.h", "cudalibxt.h"], &["cufft", "cufftw"], &["nvjitlink"]),
        library("curand", "libcurand-dev",
            &["curand.h", "curand_kernel.h", "curand_normal.h", "curand_uniform.h", "curand_mtgp32.h",
              "curand_mtgp32_host.h", "curand_mtgp32_kernel.h", "curand_philox4x32_x.h"],
            &["curand"], &[]),
        library("cusolver", "libcusolver-dev",
            &["cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusolverMg.h", "cusolver_common.h"],
            &["cusolver", "cusolverMg"], &["cublas", "cusparse", "nvjitlink"]),
        library("cusparse", "libcusparse-dev", &["cusparse.h", "cusparse_v2.h"], &["cusparse"], &["nvjitlink"]),
        library("npp", "libnpp-dev",
            &["npp.h", "nppcore.h", "nppdefs.h", "nppi.h", "npps.h"],
            &["nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc", "npps"],
            &[]),
        library("nvjpeg", "libnvjpeg-dev", &["nvjpeg.h"], &["nvjpeg"], &[]),
        library("cufile", "libcufile-dev", &["cufile.h"], &["cufile", "cufile_rdma"], &[]),
        library("nvrtc", "cuda-nvrtc-dev", &["nvrtc.h"], &["nvrtc"], &[]),
        library("nvjitlink", "libnvjitlink-dev", &["nvJitLink.h"], &["nvJitLink"], &[]),
        library("nvfatbin", "libnvfatbin-dev", &["nvFatbin.h"], &["nvfatbin"], &[]),
        library("nvtx", "cuda-nvtx-dev", &["nvtx3/nvToolsExt.h", "nvtx3/"], &[], &[]),
        library("nvml", "cuda-nvml-dev", &["nvml.h"], &["nvidia-ml"], &[]),
        library("profiler", "cuda-profiler-api", &["cuda_profiler_api.h", "cudaProfiler.h"], &[], &[]),
        library("cupti", "cuda-cupti-dev", &["cupti.h"], &["cupti"], &[]),
        library("cccl", "cuda-cccl", &["cub/cub.cuh", "cub/", "thrust/", "cuda/std/", "nv/"], &[], &[]),
        tool("nvdisasm", "cuda-nvdisasm", "nvdisasm"),
        tool("sanitizer", "cuda-sanitizer-api", "compute-sanitizer"),
        Self::DEBUGGER,
    ];

    /// The one of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name == name)
    }

    /// The one that brings a header, as `#include` names it.
    pub fn with_header(header: &str) -> Option<Self> {
        let is_it = |own: &&str| *own == header || (own.ends_with('/') && header.starts_with(own));
        let mut all = Self::ALL.into_iter();
        all.find(|it| it.headers.iter().any(is_it))
    }

    /// The one that brings a library, as the linker's `-l` names it.
    pub fn with_library(name: &str) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|it| it.libraries.contains(&name))
    }

    /// The file that shows that the toolkit under `prefix` has it.
    pub fn find_in(&self, prefix: &Path) -> Option<PathBuf> {
        let Some(header) = self.headers.first() else {
            return program(prefix, self.program?);
        };
        let folders = include_folders(prefix).into_iter();
        folders.map(|it| it.join(header)).find(|it| it.is_file())
    }
}
