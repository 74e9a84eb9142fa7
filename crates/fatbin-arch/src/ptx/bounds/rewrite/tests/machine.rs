//! Runs one thread of a kernel that has only integer instructions, to see what its checks do.

use super::super::Body;
use super::super::checks::DYNAMIC;
use super::super::helpers::{GAP, REPORT};
use super::super::outline::Outline;
use super::super::statement::{Class, Meaning, Statement, Term};
use super::programs::SPARE;
use std::collections::{BTreeMap, HashSet};

/// Parameters and the one local variable lie this far apart, below all global memory.
const PARAMETER_STEP: u64 = 1 << 16;
const LOCAL: u64 = 1 << 8;
/// Dynamic shared memory has 64 bytes.
const DYNAMIC_AT: u64 = 1 << 10;
const MOST_STEPS: usize = 1 << 20;

/// What a thread has done.
#[derive(Default)]
pub struct Trace {
    /// Each access to global memory: its line, its address, and what it stored.
    pub accesses: Vec<(usize, u64, Option<u64>)>,
    /// The address, and the site and tag, of what it reported.
    pub finding: Option<(u64, u32)>,
    pub has_gap: bool,
}

struct Machine<'a> {
    body: &'a Body<'a>,
    registers: Vec<u64>,
    bytes: BTreeMap<u64, u8>,
}

/// Global memory holds a hash of its address, whatever is stored there. Spare memory holds zeros.
pub fn run(text: &str, parameters: &[Vec<u8>]) -> Trace {
    let outline = Outline::read(text).unwrap();
    let kernel = outline.functions.iter().find(|it| it.is_kernel).unwrap();
    let body = &Body::read(text, &outline, kernel, &HashSet::new()).unwrap();
    let mut machine = Machine {
        body,
        // What is used before it is set must not pass for zero.
        registers: vec![0x0bad_0bad_0bad_0bad; body.registers.len()],
        bytes: BTreeMap::new(),
    };
    for (position, bytes) in (1..).zip(parameters) {
        machine
            .bytes
            .extend((position * PARAMETER_STEP..).zip(bytes.iter().copied()));
    }
    let (mut trace, mut next) = (Trace::default(), 0);
    for _ in 0..MOST_STEPS {
        let it = &body.statements[next];
        next += 1;
        if let (Some(guard), Some(register)) = (&it.guard, it.condition)
            && (machine.registers[register] & 1 == 1) == guard.starts_with('!')
        {
            continue;
        }
        let label = it.term(0).map(|it| it.text);
        match (it.opcode(), label) {
            ("ret" | "exit", _) => return trace,
            ("bra", Some(label)) => next = body.labels.iter().find(|it| it.0 == label).unwrap().1,
            ("call", Some(GAP)) => trace.has_gap = true,
            ("call", Some(REPORT)) => {
                trace.finding = Some((machine.load(LOCAL, 8), machine.load(LOCAL + 8, 4) as u32));
            }
            ("wmma", _) => {}
            ("ld" | "st", _) => {
                let line = body
                    .lines
                    .describe(it.line, &outline.files)
                    .unwrap_or_default();
                let line = line.rsplit(':').next().and_then(|it| it.parse().ok());
                trace.accesses.extend(
                    machine
                        .access(it)
                        .map(|(at, value)| (line.unwrap(), at, value)),
                );
            }
            _ => machine.set(it.terms(0)[0], machine.compute(it)),
        }
    }
    panic!("the thread does not end");
}

impl Machine<'_> {
    fn get(&self, term: Term<'_>) -> u64 {
        match term.meaning {
            Meaning::Register(register) => {
                self.registers[register] ^ u64::from(term.text.starts_with('!'))
            }
            Meaning::Parameter(position) => (position as u64 + 1) * PARAMETER_STEP,
            Meaning::Variable => LOCAL,
            Meaning::DynamicShared => DYNAMIC_AT,
            _ if term.text == DYNAMIC => DYNAMIC_AT,
            _ if term.text == "%dynamic_smem_size" => 64,
            Meaning::Integer(number) => number as u64,
            _ => offset(term.text.trim_start_matches('0')),
        }
    }

    fn set(&mut self, term: Term<'_>, value: u64) {
        self.registers[term.register().unwrap()] = match self.body.class(term) {
            Some(Class::Predicate) => value & 1,
            Some(Class::Integer(32)) => value & 0xffff_ffff,
            _ => value,
        };
    }

    fn load(&self, address: u64, bytes: u64) -> u64 {
        (0..bytes).fold(0, |value, at| {
            value | u64::from(self.bytes[&(address + at)]) << (8 * at)
        })
    }

    /// Gives the address and the stored value if they are in global memory.
    fn access(&mut self, it: &Statement<'_>) -> Option<(u64, Option<u64>)> {
        let is_load = it.opcode() == "ld";
        let address = it.address(usize::from(is_load)).unwrap();
        let at = self.get(address.base).wrapping_add(offset(address.offset));
        let (value, bytes) = (it.terms(usize::from(!is_load))[0], it.instruction.bytes());
        match (is_load, it.has(".global")) {
            (true, true) if at >> 32 == SPARE >> 32 => self.set(value, 0),
            (true, true) => self.set(value, at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40),
            (true, false) => self.set(value, self.load(at, bytes)),
            (false, true) => {}
            (false, false) => self
                .bytes
                .extend((at..at + bytes).zip(self.get(value).to_le_bytes())),
        }
        it.has(".global")
            .then(|| (at, (!is_load).then(|| self.get(value))))
    }

    fn compute(&self, it: &Statement<'_>) -> u64 {
        let kind = it.head.rsplit('.').next().unwrap();
        let raw = |index| it.term(index).map_or(0, |term| self.get(term));
        let [a, b] = [1, 2].map(|index| match kind {
            "s32" => i128::from(raw(index) as i32),
            "u32" | "b32" => i128::from(raw(index) as u32),
            "s64" => i128::from(raw(index) as i64),
            _ => i128::from(raw(index)),
        });
        let result = match it.opcode() {
            "mov" | "cvta" | "cvt" => a,
            "add" => a + b,
            "sub" => a - b,
            "neg" => -a,
            "mul" if it.has(".hi") => (a * b) >> 32,
            "shr" => a >> b,
            // The warp has one thread.
            "vote" => a,
            "xor" => a ^ b,
            "mul" => a.wrapping_mul(b),
            "mad" => a.wrapping_mul(b) + i128::from(raw(3)),
            "and" => a & b,
            "or" => a | b,
            "min" => a.min(b),
            "max" => a.max(b),
            "selp" => [b, a][raw(3) as usize & 1],
            "setp" => {
                let tests = [
                    (".eq", a == b),
                    (".ne", a != b),
                    (".lt", a < b),
                    (".le", a <= b),
                    (".gt", a > b),
                    (".ge", a >= b),
                ];
                let holds = tests.iter().find(|(name, _)| it.has(name)).unwrap().1;
                (holds && (!it.has(".and") || raw(3) & 1 == 1)).into()
            }
            other => panic!("the machine has no `{other}`"),
        };
        result as u64
    }
}

fn offset(text: &str) -> u64 {
    match text.trim_start_matches('+') {
        "" => 0,
        digits => digits.parse::<i64>().unwrap() as u64,
    }
}
