//! After any edit, an incremental build equals one from nothing, byte for byte.
//!
//! `NEVER_STALE_STEPS=500` makes the walk longer. `NEVER_STALE_NVCC` names a second toolkit to
//! switch between; without it, the toolkit changes by way of its variables and host compiler.

use crate::project::*;
use fastrand::Rng;
use fatbin_build::Outcome;
use std::{fs, time::SystemTime};

struct Walk {
    project: Project,
    random: Rng,
    offset: u8,
}

impl Walk {
    fn edit(&mut self, kind: usize) -> String {
        // Few values, so that old states come back and the cache has answers to be wrong with.
        let value = self.random.u8(1..4);
        let comments = "// note\n".repeat(self.random.usize(..3));
        let project = &mut self.project;
        let toggle = |project: &Project, path: &str, text: String| {
            if fs::remove_file(project.root.join(path)).is_err() {
                project.write(path, text);
            }
        };
        match kind {
            0 => project.write("cuda/k.cu", format!("{comments}{}", source("k", value))),
            1 => project.write(
                "include/deep/inner.cuh",
                format!("{comments}#define INNER {value}\n"),
            ),
            2 => project.write(
                "include/outer.cuh",
                format!(
                    "{comments}{}",
                    outer(["float", "int", "double"][usize::from(value) - 1])
                ),
            ),
            3 => toggle(project, "cuda/more/extra.cu", source("extra", value)),
            4 => toggle(
                project,
                "first/deep/inner.cuh",
                format!("#define INNER 1{value}\n"),
            ),
            5 => self.offset = value,
            6 => {
                _ = project.set(
                    "FATBIN_ARCHS",
                    ["90", "80", "80,90"][usize::from(value) - 1],
                )
            }
            7 => {
                // The same size, and a time from the past.
                let path = "include/deep/inner.cuh";
                let text = project.read(path);
                project.write(path, format!("{}{value}\n", &text[..text.len() - 2]));
                fs::File::open(project.root.join(path))
                    .unwrap()
                    .set_modified(SystemTime::UNIX_EPOCH)
                    .unwrap();
            }
            8 => _ = project.set("FATBIN_DEBUG", if value == 1 { "lineinfo" } else { "" }),
            _ => {
                project.set(
                    "NVCC_APPEND_FLAGS",
                    if value == 1 { "--use_fast_math" } else { "" },
                );
                project.set("NVCC_CCBIN", if self.random.bool() { "g++" } else { "" });
                let second = variable("NEVER_STALE_NVCC").filter(|_| self.random.bool());
                project.set("NVCC", second.map_or(TOOLKIT.nvcc().to_owned(), Into::into));
            }
        }
        format!("edit {kind} with value {value}")
    }

    fn build(&self, out: &str, cache: &str) -> (Outcome, Vec<Vec<u8>>, String) {
        let environment = self
            .project
            .environment
            .clone()
            .with("OUT_DIR", self.project.root.join(out));
        let mut build = self.project.build();
        build.environment(environment.with("FATBIN_CACHE", self.project.root.join(cache)));
        build
            .include("first")
            .include("include")
            .define("OFFSET", &*format!("({} + 0)", self.offset));
        let outcome = build.try_compile("kernels").unwrap();
        let images = contents(&outcome);
        (
            outcome,
            images,
            self.project.read(&format!("{out}/kernels.rs")),
        )
    }
}

fn source(name: &str, value: u8) -> String {
    format!(
        "#include <outer.cuh>\n__global__ void {name}(Real* x) {{ int idle; *x = INNER / x[{value}] + OFFSET; }}\n"
    )
}

fn outer(real: &str) -> String {
    format!("#include <deep/inner.cuh>\ntypedef {real} Real;\n")
}

#[expect(
    clippy::disallowed_methods,
    reason = "a setting of the test, not of a build"
)]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

#[test]
fn random_edits_never_leave_a_stale_byte() {
    const KINDS: usize = 10;
    let steps = variable("NEVER_STALE_STEPS").map_or(KINDS, |steps| steps.parse().unwrap());
    let project = Project::new(&[
        ("cuda/k.cu", &source("k", 1)),
        ("include/outer.cuh", &outer("float")),
        ("include/deep/inner.cuh", "#define INNER 1\n"),
        ("first/.keep", ""),
    ]);
    let mut walk = Walk {
        project,
        random: Rng::with_seed(7),
        offset: 0,
    };
    walk.build("kept/out", "kept/cache");
    let (mut kinds, mut spared) = (Vec::new(), 0);
    for step in 0..steps {
        if kinds.is_empty() {
            kinds.extend(0..KINDS);
            walk.random.shuffle(&mut kinds);
        }
        let edit = walk.edit(kinds.pop().unwrap());
        let (incremental, images, rust) = walk.build("kept/out", "kept/cache");
        let (fresh, fresh_images, fresh_rust) = walk.build("fresh/out", "fresh/cache");
        assert!(
            images == fresh_images,
            "stale images at step {step}, after {edit}: {:#?}",
            incremental.steps
        );
        assert_eq!(
            (rust, &incremental.warnings),
            (fresh_rust, &fresh.warnings),
            "step {step}, after {edit}"
        );
        spared += compiled(&fresh).len() - compiled(&incremental).len();
        fs::remove_dir_all(walk.project.root.join("fresh")).unwrap();
    }
    println!("{steps} steps agreed; the cache spared {spared} compiles");
    assert!(
        spared > 0,
        "the cache was never used, so nothing was proved"
    );
}
