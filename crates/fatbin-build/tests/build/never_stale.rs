//! After any edit, an incremental build equals one from nothing, byte for byte.
//!
//! `NEVER_STALE_STEPS=500` makes the walk longer. `NEVER_STALE_NVCC` names a second toolkit to
//! switch between; without it, the toolkit changes by way of its variables.

use crate::project::*;
use fastrand::Rng;
use fatbin_build::{Outcome, Step, Why};
use std::fs;

const TWIN: &str = "#pragma once\n";

/// Its names are built by macros, so only the preprocessor knows what it looks for.
const CONDITIONAL: &str = "#include <version.cuh>
#define TEXT(x) #x
#define IN(folder) TEXT(folder/twin.cuh)
#include IN(a)
#include IN(b)
#ifndef TWIN
#define TWIN 1
#endif
#define HAS(name) __has_include(<name.cuh>)
#if HAS(optional)
#define CHOSEN (VERSION + TWIN * 4 + OPTION * 16)
#else
#define CHOSEN (VERSION + TWIN * 4 + OPTION * 16 + 64)
#endif
";

/// Two more kernels for `k.cu`, so that it has pieces. [`CHOICES`] fills in each `@`.
const PIECES: &str = "#define FACTOR @M
@V
__device__ @A int shared(int x) { return x * @S + variable; }
__device__ int private_one(int x) { return x ^ @F; }
__global__ void @L looping(int* x, int n) {
#pragma unroll @P
    for (int i = 0; i < n; i++) x[i] = shared(x[i + n]) + FACTOR;
}
__global__ void straight(int* x) { *x = shared(private_one(*x)) + @B; }
";

/// A body, a shared and a private function, a pragma, an attribute, launch bounds, a macro and a
/// variable. The last kind of variable makes the file compile whole.
const CHOICES: [(&str, [&str; 3]); 8] = [
    ("@B", ["1", "\n\n2", "x[3]"]),
    ("@S", ["3", "5", "x"]),
    ("@F", ["1", "2", "shared(x)"]),
    ("@P", ["1", "2", "4"]),
    ("@A", ["", "__noinline__", "__forceinline__"]),
    (
        "@L",
        ["", "__launch_bounds__(64)", "__launch_bounds__(1024, 2)"],
    ),
    ("@M", ["1", "2", "n"]),
    (
        "@V",
        [
            "__device__ int variable = 1;",
            "__constant__ int variable = 2;",
            "__managed__ int variable;",
        ],
    ),
];

/// The kinds of edit that are not one of [`CHOICES`].
const OTHER_KINDS: usize = 17;

struct Walk {
    project: Project,
    random: Rng,
    offset: u8,
    choices: [usize; CHOICES.len()],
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
                project.age(path);
            }
            8 => _ = project.set("FATBIN_DEBUG", if value == 1 { "lineinfo" } else { "" }),
            9 => project.link("current", &format!("versions/{value}")),
            10 => {
                // The edit makes sure of a compile, and the link is turned in the middle of it.
                project.write("cuda/k.cu", source("k", self.random.u8(4..)));
                project.write("meanwhile", format!("ln -sfn versions/{value} current"));
            }
            11 => toggle(project, "include/optional.cuh", String::new()),
            12 => {
                // A twin of the other header, or not quite.
                let text = [TWIN, "#define TWIN 2\n", "#define TWIN 3\n"][usize::from(value) - 1];
                project.write("include/b/twin.cuh", text);
                project.age("include/b/twin.cuh");
            }
            13 => project.write("options", format!("-DOPTION={value}")),
            14 => {
                let variable = self.random.choice(["OCG_FLAGS", "PTXAS_FLAGS"]).unwrap();
                project.set(variable, ["-O0", "-O1", ""][usize::from(value) - 1]);
            }
            15 => _ = project.set("FATBIN_INCREMENTAL", "0"),
            OTHER_KINDS.. => {
                project
                    .set("FATBIN_INCREMENTAL", "1")
                    .set("FATBIN_DEBUG", "");
                self.choices[kind - OTHER_KINDS] = usize::from(value) - 1;
                project.write("include/pieces.cuh", comments + &pieces(self.choices));
            }
            _ => {
                project.set(
                    "NVCC_APPEND_FLAGS",
                    if value == 1 { "--use_fast_math" } else { "" },
                );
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
            .include("bare")
            .include("first")
            .include("include")
            .include("current")
            .flag("-Xcompiler=@options")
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

fn pieces(choices: [usize; CHOICES.len()]) -> String {
    let all = CHOICES.iter().zip(choices);
    all.fold(PIECES.to_owned(), |text, ((mark, options), choice)| {
        text.replace(mark, options[choice])
    })
}

fn source(name: &str, value: u8) -> String {
    let more = if name == "k" {
        "#include <pieces.cuh>"
    } else {
        ""
    };
    format!(
        "{more}\n#include <outer.cuh>\n#include <conditional.cuh>\n__global__ void {name}(Real* x) {{ int idle; *x = INNER / x[{value}] + OFFSET * 256 + CHOSEN; }}\n"
    )
}

fn outer(real: &str) -> String {
    format!("#include <deep/inner.cuh>\ntypedef {real} Real;\n")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

#[test]
fn random_edits_never_leave_a_stale_byte() {
    const KINDS: usize = OTHER_KINDS + CHOICES.len();
    const EDITS_A_STEP: usize = 3;
    let steps = variable("NEVER_STALE_STEPS")
        .map_or(CHOICES.len() + KINDS.div_ceil(EDITS_A_STEP), |steps| {
            steps.parse().unwrap()
        });
    let mut project = Project::new(&[
        ("cuda/k.cu", &source("k", 1)),
        ("include/outer.cuh", &outer("float")),
        ("include/deep/inner.cuh", "#define INNER 1\n"),
        ("first/.keep", ""),
        ("include/conditional.cuh", CONDITIONAL),
        ("options", "-DOPTION=1"),
        ("include/pieces.cuh", &pieces(Default::default())),
    ])
    .without_the_runtime();
    for version in 1..4 {
        let path = format!("versions/{version}/version.cuh");
        project.write(&path, format!("#define VERSION {version}\n"));
    }
    project.link("current", "versions/1");
    for twin in ["include/a/twin.cuh", "include/b/twin.cuh"] {
        project.write(twin, TWIN);
        project.age(twin);
    }
    project.allow_interruptions().set("FATBIN_INCREMENTAL", "1");
    let mut walk = Walk {
        project,
        random: Rng::with_seed(7),
        offset: 0,
        choices: Default::default(),
    };
    walk.build("kept/out", "kept/cache");
    // It begins with the edits that reach only some pieces, one at a time.
    let mut kinds = Vec::from_iter((OTHER_KINDS..KINDS).rev());
    let (mut spared, mut spared_pieces) = (0, 0);
    for step in 0..steps {
        if kinds.is_empty() {
            kinds.extend(0..KINDS);
            walk.random.shuffle(&mut kinds);
        }
        // One edit can hide the other's effect, so half the steps of a long walk make one.
        let count = if step >= CHOICES.len() && (step / KINDS).is_multiple_of(2) {
            EDITS_A_STEP
        } else {
            1
        };
        let chosen = kinds.split_off(kinds.len().saturating_sub(count));
        let edit = Vec::from_iter(chosen.into_iter().map(|kind| walk.edit(kind))).join(" and ");
        let (incremental, images, rust) = walk.build("kept/out", "kept/cache");
        drop(fs::remove_file(walk.project.root.join("meanwhile")));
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
        // Only where the pieces were not given up for the whole file.
        if !fresh
            .steps
            .iter()
            .any(|it| matches!(it.why, Some(Why::Whole(_))) && it.source == "cuda/k.cu")
        {
            let pieces = incremental.steps.iter();
            spared_pieces += pieces
                .filter(|it| matches!(it.step, Step::Piece(..)) && it.why.is_none())
                .count();
        }
        println!("step {step} agreed: {edit}");
        fs::remove_dir_all(walk.project.root.join("fresh")).unwrap();
    }
    println!("{steps} steps agreed; the cache spared {spared} compiles and {spared_pieces} pieces");
    assert!(
        spared > 0 && spared_pieces > 0,
        "the cache was never used, so nothing was proved"
    );
}
