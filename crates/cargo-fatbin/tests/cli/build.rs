use crate::support::{Exits, Folder, hopper};
use fake_driver::FakeDriver;
use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

#[test]
fn a_dry_run_prints_only_the_flags_for_this_machines_gpus() {
    let folder = Folder::new();
    let driver = FakeDriver::new()
        .gpus(&["8.6", "9.0", "9.0"])
        .version(13990);
    let printed = folder.fatbin_on(driver, "build --dry-run").exits(0);
    printed.says(&["sm_86: this machine has"]);
    let flags = ["86,code=sm_86", "90,code=sm_90", "90,code=compute_90"];
    let flags = flags.map(|pair| format!("-gencode=arch=compute_{pair}"));
    assert_eq!(printed.out, flags.join(" ") + "\n");

    let mut explicit = folder.fatbin_on(hopper(), "build --dry-run --archs 80-real kernels.cu");
    let explicit = explicit.env("FATBIN_ARCHS", "75").exits(0);
    assert_eq!(explicit.out, "-gencode=arch=compute_80,code=sm_80\n");
    assert!(!folder.path("kernels.fatbin").exists());
}

#[test]
fn a_build_writes_fatbinaries_and_fills_a_cache_that_can_be_emptied() {
    let folder = Folder::new();
    folder.write(
        "headers/h.cuh",
        "#define KERNEL(name) extern \"C\" __global__ void name(int* p)",
    );
    folder.write("src/k.cu", "#include \"h.cuh\"\nKERNEL(NAME) { *p = ON; }");
    let build = || {
        let arguments = "build src -o out -I headers -D NAME=chosen -D ON --json -- -lineinfo";
        folder.fatbin_on(hopper(), arguments).exits(0)
    };
    let first = build();
    first.says(&["k.cu [sm_90]: built", "; 0 of"]);
    let inspect = folder
        .fatbin("inspect")
        .arg(first.json()["files"][0].as_str().unwrap())
        .exits(0);
    inspect.says(&["sm_90, PTX compute_90", "chosen"]);
    build().says(&["k.cu [sm_90]: reused"]);

    let entries = |arguments| {
        folder.fatbin(arguments).exits(0).json()["entries"]
            .as_u64()
            .unwrap()
    };
    assert!(entries("cache --json") > 0);
    assert_eq!(entries("cache --json --clear"), 0);
    folder
        .fatbin("cache")
        .env("FATBIN_CACHE", "off")
        .exits(0)
        .says(&["is off"]);
}

#[test]
fn failures_have_their_own_exit_codes() {
    let folder = Folder::new();
    folder.write("bad.cu", "\n__global__ void k() { nonsense; }");
    folder
        .fatbin("build bad.cu --archs 90")
        .exits(1)
        .says(&["bad.cu(2)", "nonsense"]);
    folder
        .fatbin("build bad.cu")
        .env("NVCC", "/nowhere")
        .exits(3)
        .says(&["NVCC"]);
    folder.fatbin("build").exits(2);
}

#[test]
fn builds_that_are_killed_leave_nothing_that_misleads_the_next() {
    use std::os::unix::process::CommandExt;
    let folder = Folder::new();
    folder.write("k.cu", "__global__ void k(int* p) { *p = 1; }");
    let build = |out: &str| folder.fatbin(&format!("build k.cu --archs 80,90 -o {out}"));
    build("clean").env("FATBIN_CACHE", "off").exits(0);

    // Each is killed with its compilers, a little later than the last, until one gets to the end.
    let mut kills = 0;
    loop {
        let mut child = build("out")
            .process_group(0)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        thread::sleep(Duration::from_millis(60) * 3_u32.pow(kills) / 2_u32.pow(kills));
        let group = format!("kill -9 -{} 2>/dev/null", child.id());
        Command::new("sh").args(["-c", &group]).status().unwrap();
        match child.wait().unwrap().code() {
            None => kills += 1,
            Some(code) => break assert_eq!(code, 0),
        }
    }
    assert!(kills > 0);
    let fatbinary = |out: &str| fs::read(folder.path(out).join("k.fatbin")).unwrap();
    assert!(fatbinary("out") == fatbinary("clean"));
}
