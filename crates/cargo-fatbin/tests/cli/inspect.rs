use crate::support::{Exits, Folder, data, toolkit};
use serde_json::Value;

const PTX_80: &str = "-gencode=arch=compute_80,code=compute_80";
const SASS_80: &str = "-gencode=arch=compute_80,code=sm_80";
const SASS_90A: &str = "-gencode=arch=compute_90a,code=sm_90a";
const REVERSE: &str = "_ZN4demo7reverseIfEEvPT_";

/// "kind arch kernel..." for each image that has kernels, sorted.
fn images(report: &Value) -> Vec<String> {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let images = list(&report["modules"])
        .into_iter()
        .flat_map(|module| list(&module["images"]));
    let mut lines: Vec<_> = images
        .filter(|image| !list(&image["kernels"]).is_empty())
        .map(|image| {
            let words = [
                vec![image["kind"].clone(), image["arch"].clone()],
                list(&image["kernels"]),
            ];
            let words = words.iter().flatten().map(|word| word.as_str().unwrap());
            words.collect::<Vec<_>>().join(" ")
        })
        .collect();
    lines.sort();
    lines
}

fn with_fixture(name: &str) -> Folder {
    let folder = Folder::new();
    std::fs::copy(data(name), folder.path("k.fatbin")).unwrap();
    folder
}

#[test]
fn every_kind_of_file_gives_the_same_images_and_cuobjdump_agrees() {
    let folder = Folder::new();
    let targets = format!("{SASS_80} {SASS_90A} {PTX_80}");
    folder.nvcc(&format!(
        "{targets} -Xcompiler=-fPIC -Xfatbin=-compress-all -c kernels.cu -o k.o"
    ));
    folder.write("main.c", "int main(void) { return 0; }");
    folder.run("cc", "-c main.c");
    folder.run("ar", "rcs k.a main.o k.o kernels.cu");
    folder.run("cc", "-shared k.o -o k.so");
    // This adds nvcc's module without kernels, for its default target only.
    folder.nvcc("k.o main.o -o k.exe");
    folder.run("objcopy", "-O binary -j .nv_fatbin k.o k.fatbin");
    let mut files = vec!["k.o", "k.a", "k.so", "k.exe", "k.fatbin"];
    if cfg!(target_arch = "x86_64") {
        folder.write("pe.s", ".section .nv_fatb,\"a\"\n.incbin \"k.fatbin\"\n");
        folder.run("as", "pe.s -o pe.o");
        folder.run("objcopy", "-O pe-x86-64 pe.o k.obj");
        folder.run("ld", "-m i386pep --shared k.obj -o k.dll");
        files.extend(["k.obj", "k.dll"]);
    }

    let expected = [
        format!("ptx 80 {REVERSE} f"),
        format!("sass 80 {REVERSE} f"),
        format!("sass 90a {REVERSE} f from_hopper_on"),
    ];
    for file in files {
        let inspect = format!("inspect {file} --json --require 80,90,120");
        assert_eq!(
            images(&folder.fatbin(&inspect).exits(0).json()),
            expected,
            "{file}"
        );

        let bytes = std::fs::read(folder.path(file)).unwrap();
        folder.write("cut", &bytes[..bytes.len() / 2]);
        folder
            .fatbin("inspect cut")
            .exits(1)
            .says(&["cut off or corrupt"]);
    }

    let cuobjdump = toolkit().nvcc().with_file_name("cuobjdump");
    let theirs = folder.run(cuobjdump, "-res-usage k.o");
    let theirs: Vec<_> = theirs.split("Function ").collect();
    let report = folder.fatbin("inspect k.o --json").exits(0).json();
    let images = report["modules"][0]["images"].as_array().unwrap().iter();
    for image in images.filter(|image| image["kind"] == "sass") {
        assert_ne!(image["compression"], "none");
        for kernel in image["kernel_details"].as_array().unwrap() {
            let (symbol, shared) = (kernel["symbol"].as_str().unwrap(), &kernel["shared_bytes"]);
            let line = format!(
                "{symbol}:\n  REG:{} STACK:0 SHARED:{shared} ",
                kernel["registers"]
            );
            assert!(
                theirs.iter().any(|theirs| theirs.starts_with(&line)),
                "{line} {theirs:?}"
            );
        }
    }
}

#[test]
fn groups_of_images_are_read_with_either_compression() {
    for fixture in ["concat-lz4.fatbin", "concat-zstd.fatbin"] {
        let report = with_fixture(fixture)
            .fatbin("inspect k.fatbin --json")
            .exits(0)
            .json();
        let expected = [
            format!("ptx 80 {REVERSE} f"),
            format!("ptx 90 {REVERSE} f from_hopper_on"),
            format!("sass 80 {REVERSE} f"),
            format!("sass 90a {REVERSE} f from_hopper_on"),
        ];
        assert_eq!(images(&report), expected);
    }
}

#[test]
fn the_report_reads_as_documented_and_needs_no_toolkit() {
    let folder = with_fixture("concat-lz4.fatbin");
    let report = folder.fatbin("inspect k.fatbin").env_clear().exits(0);
    assert_eq!(report.out, include_str!("../data/inspect.txt"));
    let coloured = folder
        .fatbin("inspect k.fatbin")
        .env_clear()
        .env("CLICOLOR_FORCE", "1")
        .exits(0);
    assert!(coloured.out.contains("\x1b[32mnative"));

    let list = folder.fatbin("inspect k.fatbin --images").exits(0);
    list.says(&["Module 1: PTX compute_80, PTX compute_90, sm_80, sm_90a"]);
    assert!(!list.out.contains("reverse"));
}

#[test]
fn require_is_a_release_gate() {
    let folder = with_fixture("concat-zstd.fatbin");
    let inspect = |options: &str| folder.fatbin(&format!("inspect k.fatbin --require {options}"));
    inspect("8.6,sm_90,120").exits(0);
    assert_eq!(
        inspect("75,90,120 --native").exits(5).err,
        "error: k.fatbin does not meet --require
  compute capability 7.5: no image in 1 of 1 module
  compute capability 12.0: the driver would have to compile PTX
help: rebuild it with machine code for 7.5 and 12.0
  nvcc:   add -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_120,code=sm_120
  fatbin: FATBIN_ARCHS=75,80,90,90a,120
  CMake:  -DCMAKE_CUDA_ARCHITECTURES=\"75;80;90;90a;120\"
"
    );
    inspect("85").exits(2).says(&["no GPU", "8.5", "86 87"]);
    inspect("750").exits(2).says(&["no GPU", "75.0"]);
}

#[test]
fn one_module_without_an_image_fails_the_gate() {
    let folder = with_fixture("concat-zstd.fatbin");
    folder.nvcc(&format!("{SASS_80} -fatbin kernels.cu -o narrow.fatbin"));
    let both = ["k.fatbin", "narrow.fatbin"].map(|file| std::fs::read(folder.path(file)).unwrap());
    folder.write("both", both.concat());
    folder.fatbin("inspect both --require 86").exits(0);
    let gate = folder.fatbin("inspect both --require 90").exits(5);
    gate.says(&["Hopper 9.0 partly", "no image in 1 of 2 modules"]);
}

#[test]
fn relocatable_code_counts_before_and_after_the_device_link() {
    let folder = Folder::new();
    folder.nvcc(&format!(
        "{SASS_80} {PTX_80} -rdc=true -c program.cu -o p.o"
    ));
    folder.nvcc(&format!("{SASS_80} {PTX_80} -rdc=true p.o -o p"));
    for file in ["p.o", "p"] {
        let report = folder
            .fatbin(&format!("inspect {file} --require 80,90"))
            .exits(0);
        report.says(&[
            "(relocatable)",
            "column_of_tile",
            "Hopper 9.0 compiled by the driver",
        ]);
        folder
            .fatbin(&format!("inspect {file} --require 75"))
            .exits(5);
    }
}

#[test]
fn other_files_get_an_answer_that_says_what_they_are() {
    let folder = Folder::new();
    folder.write("empty", "");
    for (file, code, words) in [
        ("/bin/sh", 8, "holds no CUDA kernels"),
        ("/bin/sh --require 90", 8, "holds no CUDA kernels"),
        ("kernels.cu", 1, "not an executable, library"),
        ("empty", 1, "not an executable, library"),
        (".", 1, "not a regular file"),
        ("absent", 1, "cannot read absent"),
    ] {
        folder
            .fatbin(&format!("inspect {file}"))
            .exits(code)
            .says(&[words]);
    }
}
