//! Random structs have the same bytes in Rust as the host's C++ compiler gives them.
//!
//! Each side makes the structs from the same noise, and prints their members.

use crate::project::{rustc, Project};
use std::fmt::Write;
use std::process::Command;

const STRUCTS: usize = 60;
const INTEGERS: [(&str, u32); 4] = [
    ("signed char", 8),
    ("short", 16),
    ("int", 32),
    ("long long", 64),
];

struct Record {
    definition: String,
    /// The members to print, inherited ones too, all of them signed integers.
    probes: Vec<String>,
}

fn random_member(
    random: &mut fastrand::Rng,
    name: &str,
    earlier: usize,
    probes: &mut Vec<String>,
) -> String {
    let (integer, bits) = INTEGERS[random.usize(..INTEGERS.len())];
    let (declaration, is_probed) = match random.u32(..12) {
        0 if earlier > 0 => (format!("S{} {name};", random.usize(..earlier)), false),
        1 => (
            format!("{} {name};", ["float4", "char3", "int*"][random.usize(..3)]),
            false,
        ),
        2 => (format!("{integer} {name}[{}];", random.u32(1..4)), false),
        3 => (
            format!("alignas({}) {integer} {name};", 8 << random.u32(..3)),
            true,
        ),
        4 => (
            format!("union {{ {integer} {name}; float other_{name}; }};"),
            true,
        ),
        5 => (format!("{integer} {name} __attribute__((packed));"), true),
        6..=8 => (
            format!("{integer} {name} : {};", random.u32(1..=bits)),
            true,
        ),
        _ => (format!("{integer} {name};"), true),
    };
    probes.extend(is_probed.then(|| name.to_owned()));
    declaration
}

fn random_record(random: &mut fastrand::Rng, earlier: &[Record]) -> Record {
    let index = earlier.len();
    let mut probes = Vec::new();
    let members: String = (0..random.usize(..6))
        .map(|n| random_member(random, &format!("m{index}_{n}"), index.min(12), &mut probes))
        .collect();
    let definition = match random.u32(..8) {
        // nvcc and g++ themselves disagree about these members in packed structs.
        0 if !members.contains('S') => {
            format!("struct __attribute__((packed)) S{index} {{ {members} }};")
        }
        1 if !members.contains("alignas") => {
            format!("#pragma pack(push, 2)\nstruct S{index} {{ {members} }};\n#pragma pack(pop)")
        }
        2 => format!("struct alignas(64) S{index} {{ {members} }};"),
        3 if index > 0 => {
            let base = random.usize(..index);
            probes.extend_from_slice(&earlier[base].probes);
            format!("struct S{index} : S{base} {{ {members} }};")
        }
        _ => format!("struct S{index} {{ {members} }};"),
    };
    Record { definition, probes }
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn random_structs_have_the_bytes_that_cpp_gives_them() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut records = Vec::new();
    for _ in 0..STRUCTS {
        records.push(random_record(&mut random, &records));
    }
    let definitions: String = records
        .iter()
        .map(|record| record.definition.clone() + "\n")
        .collect();
    // Only some are passed by value, which is what reveals an alignment.
    let kernels: String = (0..STRUCTS)
        .map(|n| {
            format!(
                "__global__ void k{n}(S{n}*, {}) {{}}\n",
                if n % 2 == 0 {
                    format!("S{n}")
                } else {
                    "int".into()
                }
            )
        })
        .collect();
    let project = Project::new(&[("k.cu", &(definitions.clone() + &kernels))]);
    let generated = project.build("75").unwrap().rust;

    let (mut cpp, mut rust) = (String::new(), String::new());
    for (index, record) in records.iter().enumerate() {
        let data = format!("S{index}Data");
        let name = if generated.contains(&data) {
            data
        } else {
            format!("S{index}")
        };
        let methods = generated.split(&format!("unsafe impl {name};")).nth(1);
        let methods = methods
            .and_then(|rest| rest.split('}').next())
            .unwrap_or_default();
        for member in &record.probes {
            let label = format!("S{index}.{member}");
            writeln!(
                cpp,
                "printf(\"{label} %lld\\n\", (long long)((S{index}*)noise)->{member});"
            )
            .unwrap();
            let call = if methods.contains(&format!("fn {member},")) {
                "()"
            } else {
                ""
            };
            writeln!(rust, "println!(\"{label} {{}}\", {{ read::<kernels::k::{name}>(&noise, 0).{member}{call} }});").unwrap();
        }
    }
    let noise: Vec<_> = (0..4096).map(|_| random.u8(..).to_string()).collect();
    let (noise, out) = (noise.join(","), project.out_dir());
    let host = format!(
        "#include <cstdio>
         struct alignas(16) float4 {{ float x, y, z, w; }}; struct char3 {{ char x, y, z; }};
         {definitions} alignas(64) unsigned char noise[] = {{ {noise} }}; int main() {{ {cpp} }}"
    );
    std::fs::write(out.join("host.cpp"), host).unwrap();
    stdout_of(
        Command::new("c++")
            .current_dir(&out)
            .args(["-w", "host.cpp", "-o", "from_cpp"]),
    );
    let user = format!(
        "use fatbin::generated::read_member as read; fn main() {{ let noise = [{noise}]; {rust} }}"
    );
    rustc(&out, &user, |command| {
        command.arg("--crate-type=bin");
        command.arg(format!("--emit=link={}", out.join("from_rust").display()));
    })
    .unwrap();

    let [expected, found] =
        ["from_cpp", "from_rust"].map(|name| stdout_of(&mut Command::new(out.join(name))));
    assert_eq!(found.lines().count(), cpp.lines().count());
    for (found, expected) in found.lines().zip(expected.lines()) {
        assert_eq!(found, expected, "seed {seed}:\n{definitions}");
    }
}
