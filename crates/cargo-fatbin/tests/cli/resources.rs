//! What `inspect` says that kernels take, against what ptxas and the driver say.

use crate::support::{Exits, Folder, toolkit};
use fatbin_arch::CudaVersion;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::process::Command;

/// Makes r.fatbin, and returns the report of ptxas.
fn compile(folder: &Folder, arch: &str) -> String {
    let mut nvcc = Command::new(toolkit().nvcc());
    nvcc.args(["-fatbin", "resources.cu", "-o", "r.fatbin", "-Xptxas=-v"]);
    nvcc.arg(format!("-gencode=arch=compute_{arch},code=sm_{arch}"));
    nvcc.current_dir(folder.path("")).exits(0).err
}

fn inspect(folder: &Folder, options: &str) -> BTreeMap<String, Value> {
    let command = format!("inspect r.fatbin --json {options}");
    let report = folder.fatbin(&command).exits(0).json();
    let kernels = report["modules"][0]["images"][0]["kernel_details"].as_array();
    let named = |it: &Value| (it["symbol"].as_str().unwrap().to_owned(), it.clone());
    kernels.unwrap().iter().map(named).collect()
}

/// The sum of the numbers that stand before `unit`.
fn total(report: &str, unit: &str) -> u64 {
    let before = report.match_indices(unit).map(|(at, _)| &report[..at]);
    let number = |text: &str| text.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    before.map(number).sum()
}

#[test]
fn resources_are_the_assemblers_and_occupancy_names_its_limit() {
    let folder = Folder::new();
    let said = compile(&folder, "90");
    let kernels = inspect(&folder, "");
    let marks_spills = toolkit().version() >= CudaVersion::new(12, 9);
    assert_eq!(kernels.len(), 5);
    assert_eq!(kernels["array_on_the_stack"]["stack_bytes"], 1024);
    for (name, ours) in &kernels {
        let mut parts = said.split("Compiling entry function '");
        let theirs = parts.find(|it| it.starts_with(name)).unwrap();
        for (key, unit) in [
            ("registers", " registers"),
            ("stack_bytes", " bytes stack frame"),
            ("static_shared_bytes", " bytes smem"),
            ("spill_store_bytes", " bytes spill stores"),
            ("spill_load_bytes", " bytes spill loads"),
        ] {
            let is_told = marks_spills || !key.starts_with("spill") || ours["stack_bytes"] == 0;
            let expected = json!(is_told.then(|| total(theirs, unit)));
            assert_eq!(ours[key], expected, "{key} of {name}: {theirs}");
        }
        let spills = total(theirs, " bytes spill stores") > 0;
        assert_eq!(spills, matches!(&**name, "median" | "spills_in_a_call"));
        assert_eq!(ours["constant_bytes"], 256);
    }

    for (options, kernel, blocks, percent, limit) in [
        ("", "median", 2, 100.0, None),
        ("", "much_shared", 5, 31.25, Some("shared memory")),
        ("--block 256", "much_shared", 0, 0.0, Some("declared block")),
        ("--block 1024", "many_registers", 1, 50.0, Some("registers")),
        ("--block 32", "median", 32, 50.0, Some("block count")),
        ("--block 768", "median", 2, 75.0, Some("block size")),
        ("--shared 120000", "median", 1, 50.0, Some("shared memory")),
    ] {
        let found = &inspect(&folder, options)[kernel]["occupancy"];
        let found = ["blocks_per_multiprocessor", "percent", "limited_by"].map(|it| &found[it]);
        assert_eq!(json!(found), json!([blocks, percent, limit]), "{options}");
    }

    let median = &kernels["median"];
    let spills = median["spill_store_bytes"].to_string().replace("null", "?");
    let text = folder.fatbin("inspect r.fatbin").exits(0);
    text.says(&[
        "Image Registers Stack Spills Shared Constant Block Occupancy Limited by Kernel",
        &format!(
            "sm_90 32 {} {spills} 4096 256 1024 100% median",
            median["stack_bytes"]
        ),
        "40000 256 128 31% shared memory much_shared",
    ]);
    assert_eq!(text.out.contains("Spills are ?"), !marks_spills);
    folder.fatbin("inspect r.fatbin --block 0").exits(2);
}

/// There a function has code of its own, and the stack is added up by the linker.
#[test]
fn a_linked_kernel_counts_the_functions_that_it_calls() {
    let folder = Folder::new();
    folder.nvcc("-arch=sm_90 -rdc=true -maxrregcount=32 -cubin resources.cu -o r.cubin");
    let tool = |name| toolkit().nvcc().with_file_name(name);
    folder.run(tool("nvlink"), "-arch=sm_90 r.cubin -o linked.cubin");
    let caller = |cubin: &str| {
        let pack = format!("--create=r.fatbin -64 --image3=kind=elf,sm=90,file={cubin}");
        folder.run(tool("fatbinary"), &pack);
        let kernels = inspect(&folder, "");
        // Only the link adds the system's kilobyte.
        assert_eq!(kernels["median"]["static_shared_bytes"], 4096, "{cubin}");
        kernels["spills_in_a_call"].clone()
    };
    assert_eq!(caller("r.cubin")["stack_bytes"], Value::Null);
    let linked = caller("linked.cubin");
    assert!(linked["stack_bytes"].as_u64().unwrap() > 0, "{linked}");
    let spills = linked["spill_store_bytes"].as_u64().map(|it| it > 0);
    let marks_spills = toolkit().version() >= CudaVersion::new(12, 9);
    assert_eq!(spills, marks_spills.then_some(true), "{linked}");
}

#[cfg(feature = "gpu")]
mod gpu {
    use super::*;

    #[test]
    fn resources_and_occupancy_are_the_drivers() -> fatbin::Result<()> {
        let (folder, gpu) = (Folder::new(), fatbin::Gpu::open(0)?);
        compile(&folder, &gpu.capability().number().to_string());
        let bytes = std::fs::read(folder.path("r.fatbin")).unwrap();
        let mut loaded = BTreeMap::new();
        for name in inspect(&folder, "").into_keys() {
            // SAFETY: nvcc has just made these bytes.
            let kernel = unsafe { fatbin::DynamicKernel::new("resources.cu", &bytes, &name) }?;
            loaded.insert(name, kernel);
        }
        assert_eq!(loaded.len(), 5);
        for block in [
            "",
            "--block 32",
            "--block 100",
            "--block 384",
            "--block 1024",
        ] {
            for shared in [0, 5000, 70_000] {
                for (name, ours) in inspect(&folder, &format!("{block} --shared {shared}")) {
                    let (driver, occupancy) = (loaded[&name].limits(&gpu)?, &ours["occupancy"]);
                    let threads = occupancy["block_threads"].as_u64().unwrap() as u32;
                    let blocks = driver.resident_blocks(threads, shared).unwrap_or(0);
                    let blocks = blocks / driver.multiprocessors();
                    assert_eq!(
                        json!([
                            ours["registers"],
                            ours["stack_bytes"],
                            occupancy["blocks_per_multiprocessor"]
                        ]),
                        json!([driver.registers(), driver.local_bytes(), blocks]),
                        "{ours}"
                    );
                }
            }
        }
        Ok(())
    }
}
