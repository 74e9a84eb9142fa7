//! What the bindings cost for CUTLASS and the code that is built on it.

use crate::{
    Result,
    package::{Contender, Package, benchmark_folder},
    toolkit::CountingToolkit,
};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const FLASH: (&str, &str) = ("candle-flash-attn", "0.11.1");

pub struct Study {
    pub name: &'static str,
    targets: &'static str,
    /// Finds the source, given the folder of CUTLASS.
    source: fn(&Path) -> Result<PathBuf>,
}

pub const STUDIES: [Study; 3] = [
    Study {
        name: "gemm",
        targets: "80,86,90",
        source: |_| Ok(benchmark_folder().join("../../suites/cutlass/cuda/gemm.cu")),
    },
    Study {
        name: "cute",
        // Without the suffix, fatbin would also compile a fallback for other GPUs.
        targets: "90a-real",
        source: |cutlass| Ok(cutlass.join("examples/cute/tutorial/hopper/wgmma_tma_sm90.cu")),
    },
    Study {
        name: "flash",
        targets: "80",
        source: |_| Ok(flash_attention()?.join("kernels/flash_fwd_hdim64_fp16_sm80.cu")),
    },
];

impl Study {
    pub fn run(&self, folder: &Path, toolkit: &CountingToolkit) -> Result<()> {
        let cutlass = env::var_os("CUTLASS").ok_or("set CUTLASS as CONTRIBUTING.md says")?;
        let cutlass = PathBuf::from(cutlass);
        let source = (self.source)(&cutlass)?;
        let beside = source.parent().ok_or("the source is in no folder")?;
        let folders = [
            &cutlass.join("include"),
            &cutlass.join("tools/util/include"),
            beside,
        ];
        let includes = folders.map(|it| format!("-I{}", it.display())).join(" ");
        let files = [(format!("{}.cu", self.name), source.clone())];
        let measure = |contender: Contender| {
            let root = folder.join(contender.name());
            let mut package = Package::create(root, contender, &files, toolkit)?;
            package.targets = self.targets;
            let flags = format!("--expt-extended-lambda {includes}");
            package.variables.push(("NVCC_APPEND_FLAGS", flags));
            package.measure(&["build"])
        };
        let (plain, ours) = (measure(Contender::Nvcc)?, measure(Contender::Fatbin)?);
        let memory = ours.tool_mebibytes + ours.mebibytes;
        println!(
            "\n{} for {}: {:.1} s of CPU and {} cicc against nvcc's {:.1} s and {}, {:.2}x; \
             {memory:.0} MiB against {:.0}, {:.2}x",
            self.name,
            self.targets,
            ours.cpu_seconds,
            ours.runs.cicc,
            plain.cpu_seconds,
            plain.runs.cicc,
            ours.cpu_seconds / plain.cpu_seconds,
            plain.tool_mebibytes,
            memory / plain.tool_mebibytes
        );
        Ok(())
    }
}

/// `cargo info` unpacks the crate without fetching all that it depends on.
fn flash_attention() -> Result<PathBuf> {
    let (name, version) = FLASH;
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["info", &format!("{name}@{version}")])
        .output()?;
    let candle = candle_source::folder();
    let registries = candle.ancestors().nth(3).ok_or("cargo has no registry")?;
    let places = fs::read_dir(registries)?.flatten();
    let mut places = places.map(|it| it.path().join(format!("{name}-{version}")));
    Ok(places
        .find(|it| it.is_dir())
        .ok_or(format!("cargo could not fetch {name}"))?)
}
