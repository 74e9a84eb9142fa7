//! Random structs are in Rust what nvcc says they are on the device, or the build is refused.

#[path = "../../random/mod.rs"]
mod random;

use crate::project::{rustc, Project};
use fatbin_build::Build;
use random::nvcc::{Answers, Questions};
use random::{Batch, Generated, Leaf, Record};
use std::process::Command;

const TARGETS: &str = "80,90";

/// A bit-field has no offset, so nvcc is asked for its value in a struct that is made of `noise`.
fn ask(batch: &Batch, noise: &[u8]) -> Answers {
    let mut questions = Questions::default();
    for record in &batch.records {
        let n = record.index;
        questions.add("type", n, &format!("sizeof(S{n})"));
        questions.add("type", n, &format!("alignof(S{n})"));
        for leaf in &record.leaves {
            let path = &leaf.cpp()[1..];
            match leaf.is_bit_field {
                true => questions.add("leaves", n, &format!("((const S{n}*)noise)->{path}")),
                false => questions.add("leaves", n, &format!("offsetof(S{n}, {path})")),
            }
            match leaf.is_active {
                true => questions.add("default", n, &record.initial(leaf)),
                false => questions.add("default", n, "0"),
            }
        }
    }
    questions.ask(&batch.definitions(), noise)
}

/// The arguments of `against_nvcc::check` after the first.
fn expectations(record: &Record, answers: &Answers) -> String {
    let on = |topic| answers.on(topic, record.index);
    let sample = |(leaf, &answer): (&Leaf, &i64)| match leaf.is_bit_field {
        true => format!("({}, NOISE, 0),", leaf.widen(answer)),
        false => format!("({}, &{:?}, {answer}),", leaf.value, leaf.bytes()),
    };
    let samples: String = record.leaves.iter().zip(on("leaves")).map(sample).collect();
    format!("{:?}, &{:?}, &[{samples}]", on("type"), on("default"))
}

/// What differs between Rust and nvcc.
fn faults(batch: &Batch) -> Result<String, String> {
    let project = Project::new(&[("k.cu", &batch.source())]);
    let environment = project.environment(TARGETS);
    let built = project.build_with(Build::new().environment(environment).flag("-w"))?;
    let largest = batch.records.iter().map(|record| record.most_bytes).max();
    let mut noise = vec![0; largest.unwrap()];
    random::numbers(0).fill(&mut noise);
    let (generated, answers) = (Generated::new(&built.rust), ask(batch, &noise));
    let check = |record| {
        let binding = generated.binding(batch, record);
        format!(
            "against_nvcc::check({binding}, {});\n",
            expectations(record, &answers)
        )
    };
    let program = format!(
        "#[allow(unused)] mod binding {{ {} }}
         mod against_nvcc {{ {} }}
         #[allow(unused)] const NOISE: &[u8] = &{noise:?};
         #[allow(unused)] fn main() {{ use binding::*; use kernels::k::*; {} }}",
        include_str!("../../random/binding.rs"),
        include_str!("../../random/against_nvcc.rs"),
        batch.records.iter().map(check).collect::<String>()
    );
    let executable = project.out_dir().join("check");
    rustc(&project.out_dir(), &program, |command| {
        command.arg("--crate-type=bin");
        command.arg(format!("--emit=link={}", executable.display()));
    })?;
    let output = Command::new(executable).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let output = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.matches("checked\n").count(), batch.records.len());
    Ok(output.replace("checked\n", ""))
}

#[test]
fn random_structs_are_what_nvcc_says() {
    let mut report = String::new();
    for (index, batch) in random::batches().enumerate() {
        let faults = faults(&batch).unwrap_or_else(|refusal| refusal + "\n");
        if !faults.is_empty() {
            report += &format!("In batch {index}:\n{faults}");
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn structs_about_which_nvcc_contradicts_itself_are_refused() {
    let known = "struct __attribute__((packed)) B { alignas(16) float f; char c; short d[4]; __device__ B() {} };
                 struct S : B { int y : 29; char z; };
                 __global__ void k(S*) {}";
    // Here the size is right, and the second base is misplaced.
    let same_size = "struct Nothing {};
                     union __attribute__((packed)) U { int : 11; union { alignas(4) unsigned x; }; __device__ U() {} };
                     struct A { unsigned a : 5; int* p; char c = 1; int : 7; bool d : 1; U u[1]; unsigned long long b : 1; };
                     struct B : Nothing { bool flags[2]; int x; long long y : 1; };
                     struct S : A, B { alignas(32) char last; };
                     __global__ void k(S*) {}";
    let random = random::batches().flat_map(|batch| batch.miscompiled);
    let mut report = String::new();
    for source in random.chain([known, same_size].map(str::to_owned)) {
        match Project::new(&[("k.cu", &source)]).build("90-real") {
            Err(error) if error.contains("nvcc contradicts itself") => {}
            other => report += &format!("{source}\n=> {:?}\n\n", other.map(drop)),
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// Members as two targets see them. Most pairs have one size, so no parameter table tells them apart.
const DIFFERENCES: [[&str; 2]; 8] = [
    ["int a; float b;", "float b; int a;"],
    ["int a; int b;", "int b; int a;"],
    ["int a;", "unsigned a;"],
    ["int a : 3; int b : 5;", "int a : 5; int b : 3;"],
    ["int a; char b;", "int a; char b; char c;"],
    ["short a[2][3];", "short a[3][2];"],
    ["alignas(128) char a[128];", "char a[128];"],
    ["float* a;", "int* a;"],
];

/// Where the `#if` stands, in a definition that has `BEFORE` and either `NEW` or `OLD`.
const DEFINITIONS: [&str; 3] = [
    "struct Varying {\nBEFORE\n#if __CUDA_ARCH__ >= 900\nNEW\n#else\nOLD\n#endif\n};",
    "class\nalignas(64) Varying {\npublic: BEFORE\n#if __CUDA_ARCH__ >= 900\nNEW\n#else\nOLD\n#endif\n};",
    "#if __CUDA_ARCH__ >= 900\n#define REST NEW\n#else\n#define REST OLD\n#endif\nstruct Varying { BEFORE REST };",
];

/// How the kernel's parameter leads to `Varying`, and a type between them.
const ROUTES: [(&str, &str); 7] = [
    ("Varying value", ""),
    ("const Varying* value", ""),
    (
        "Outer value",
        "struct Outer { char tag; Varying inner[2]; };",
    ),
    ("Outer* value", "struct Outer : Varying { char tag; };"),
    ("Outer value", "struct Outer { Varying* inner; };"),
    ("Outer* value", "union Outer { Varying inner; char tag; };"),
    (
        "Outer<Varying>* value",
        "template <class T> struct Outer { T inner; };",
    ),
];

#[test]
fn random_structs_whose_members_depend_on_the_target_are_refused() {
    let mut report = String::new();
    for case in 0..DIFFERENCES.len().max(random::count() / 20) {
        let mut random = random::numbers(case);
        let batch = Batch::new(&mut random, 4);
        let mut sides = DIFFERENCES[case % DIFFERENCES.len()];
        random.shuffle(&mut sides);
        // The lists' lengths have no common factor, so every combination comes up in time.
        let (parameter, outer) = ROUTES[case % ROUTES.len()];
        let varying = DEFINITIONS[case % DEFINITIONS.len()]
            .replace("BEFORE", &format!("S{} before;", batch.records[3].index))
            .replace("NEW", sides[0])
            .replace("OLD", sides[1]);
        let source = format!(
            "{}{varying}\n{outer}\n\
             __global__ void k({parameter}, void* out) {{ memcpy(out, &value, sizeof(value)); }}\n",
            batch.definitions()
        );
        // A complaint of the compiler about the source could name it too.
        let names_it = |error: &str| {
            let names_a_type = error.contains("Varying") || error.contains("Outer");
            // Some releases of nvcc miscompile a class with a base, which is refused first.
            let has_a_cause = error.contains("target") || error.contains("contradicts itself");
            names_a_type && has_a_cause && !error.contains("): error")
        };
        match Project::new(&[("k.cu", &source)]).build(TARGETS) {
            Err(error) if names_it(&error) => {}
            Err(error) => report += &format!("{source}=> {error}\n\n"),
            Ok(_) => report += &format!("{source}=> was accepted\n\n"),
        }
    }
    assert!(report.is_empty(), "{report}");
}
