//! Asks nvcc for numbers on the device side, with a plain command that shares no code with fatbin's.

use fatbin_build::{Environment, Toolkit};
use std::collections::HashMap;
use std::fs;
use std::process::Command;

/// Expressions that the optimiser folds into constants, each of which a comment in the PTX then names.
///
/// They can use `noise`, which points to known bytes, and `somewhere`, an address that is not null.
#[derive(Default)]
pub struct Questions(String);

pub struct Answers(HashMap<String, Vec<i64>>);

impl Questions {
    pub fn add(&mut self, topic: &str, record: usize, expression: &str) {
        self.0 += &format!(
            "asm volatile(\"// answer {topic}{record} %0\" :: \"l\"((long long)({expression})));\n"
        );
    }

    pub fn ask(self, definitions: &str, noise: &[u8]) -> Answers {
        let noise: String = noise.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        let source = format!(
            "#include <cstddef>\n{definitions}
             struct Probe {{ static __device__ void ask(char* somewhere, const char* noise) {{ {} }} }};
             __global__ void k() {{ Probe::ask((char*)4096, \"{noise}\"); }}",
            self.0
        );
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("k.cu"), source).unwrap();
        let environment = Environment::process();
        let toolkit = Toolkit::find(&environment).unwrap();
        let output = Command::new(toolkit.nvcc())
            .arg("-ccbin")
            .arg(toolkit.host_compiler(&environment).unwrap().path)
            .args(["-w", "-std=c++17", "-arch=sm_90", "-ptx", "k.cu"])
            .current_dir(&folder)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{errors}");
        Answers::read(&fs::read_to_string(folder.path().join("k.ptx")).unwrap())
    }
}

impl Answers {
    fn read(ptx: &str) -> Self {
        let mut registers = HashMap::<&str, &str>::new();
        let mut answers = HashMap::<_, Vec<_>>::new();
        for line in ptx.lines() {
            let words = line.split([' ', '\t', ',', ';']).filter(|w| !w.is_empty());
            match words.collect::<Vec<_>>()[..] {
                ["//", "answer", topic, operand] => {
                    let value = number(registers.get(operand).unwrap_or(&operand));
                    let value = value.expect("nvcc left an answer to run time");
                    answers.entry(topic.to_owned()).or_default().push(value);
                }
                // The conversion of a float is not folded.
                [copy, to, from] if copy.starts_with("mov.") || copy.starts_with("cvt.rzi.") => {
                    registers.insert(to, *registers.get(from).unwrap_or(&from));
                }
                _ => {}
            }
        }
        Self(answers)
    }

    /// In the order of the questions.
    pub fn on(&self, topic: &str, record: usize) -> &[i64] {
        self.0
            .get(&format!("{topic}{record}"))
            .map_or(&[], |all| all)
    }
}

fn number(literal: &str) -> Option<i64> {
    let bits = || u64::from_str_radix(&literal[2..], 16).ok();
    match literal.get(..2) {
        Some("0f") => Some(f32::from_bits(bits()? as u32) as i64),
        Some("0d") => Some(f64::from_bits(bits()?) as i64),
        _ => literal.parse().ok(),
    }
}
