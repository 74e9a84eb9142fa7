//! Seeded random C++ structs, with kernels that touch their members and Rust that reads them.
//!
//! The build script makes GPU tests of them, and `tests/suite/layouts.rs` compares them with nvcc.
#![allow(dead_code, reason = "each of the two users leaves a part unused")]

mod members;
pub mod nvcc;
mod reader;
mod records;

pub use members::Leaf;
pub use reader::Generated;
pub use records::{Construction, Record};

use fastrand::Rng;
use nvcc::Questions;
use std::env;

pub const COUNT_VARIABLE: &str = "LAYOUT_STRUCTS";
pub const SEED_VARIABLE: &str = "LAYOUT_SEED";
const RECORDS_PER_BATCH: usize = 50;

/// What the random structs are made of, besides each other.
pub const PRELUDE: &str = "\
struct Probe;
struct Nothing {};
struct Blank {};
enum Slope : int { Down = -1, Flat, Up };
enum Size { Small, Large = 5 };
enum class Level : unsigned char { Low, High = 3 };
enum class Turn : short { Back = -4, Ahead = 3 };
";

fn setting(variable: &str, default: usize) -> usize {
    env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

/// How many structs to test.
pub fn count() -> usize {
    setting(COUNT_VARIABLE, 2 * RECORDS_PER_BATCH)
}

/// The random numbers of one batch, which do not depend on how many batches there are.
pub fn numbers(batch: usize) -> Rng {
    Rng::with_seed(((setting(SEED_VARIABLE, 1) as u64) << 32) + batch as u64)
}

pub fn batches() -> impl Iterator<Item = Batch> {
    let starts = (0..count()).step_by(RECORDS_PER_BATCH).enumerate();
    starts.map(|(batch, start)| {
        Batch::new(&mut numbers(batch), RECORDS_PER_BATCH.min(count() - start))
    })
}

/// The structs of one file: `S0`, `S1` and so on. Each may hold or inherit earlier ones.
pub struct Batch {
    pub records: Vec<Record>,
    /// For each struct whose code has other offsets than nvcc says, a file with a kernel that takes it.
    pub miscompiled: Vec<String>,
}

impl Batch {
    /// Leaves out the structs that nvcc itself gets wrong, since no binding can be right for them.
    pub fn new(random: &mut Rng, count: usize) -> Self {
        let (mut records, mut questions) = (Vec::new(), Questions::default());
        for _ in 0..count + count / 2 + 4 {
            let record = Record::new(random, &records);
            for error in errors_of_nvcc(&record) {
                questions.add("error", record.index, &error);
            }
            for error in misalignments(&record) {
                questions.add("misaligned", record.index, &error);
            }
            records.push(record);
        }
        let mut batch = Self {
            records,
            miscompiled: Vec::new(),
        };
        let answers = questions.ask(&batch.definitions(), &[]);
        let is_zero = |topic, index| answers.on(topic, index).iter().all(|&by| by == 0);
        let is_consistent =
            |&index: &usize| is_zero("error", index) && is_zero("misaligned", index);
        let miscompiled = batch.records.iter().filter(|record| {
            !is_zero("error", record.index) && record.needs.iter().all(is_consistent)
        });
        let source = |record| {
            let (definitions, n) = (batch.excerpt(record), record.index);
            format!("{PRELUDE}{definitions}__global__ void k(S{n}*) {{}}")
        };
        batch.miscompiled = miscompiled.map(source).collect();
        batch.records.retain(|record| {
            record
                .needs
                .iter()
                .chain([&record.index])
                .all(is_consistent)
        });
        batch.records.truncate(count);
        if batch.records.len() < count {
            return Self::new(random, count);
        }
        batch
    }

    pub fn definitions(&self) -> String {
        let definitions = self.records.iter().map(|record| &*record.definition);
        [PRELUDE].into_iter().chain(definitions).collect()
    }

    /// The definition of `record`, after those that it needs.
    pub fn excerpt(&self, record: &Record) -> String {
        let needed = self
            .records
            .iter()
            .filter(|other| record.needs.contains(&other.index));
        needed.chain([record]).map(|r| &*r.definition).collect()
    }

    /// The structs, each with the kernel `fillN`, and most with `takeN`.
    ///
    /// `fillN` sets one leaf in each element, and every active one in the element after those. It
    /// reports the size, the alignment and the leaves of `SN{}`. `takeN` reports the leaves that it got.
    pub fn source(&self) -> String {
        let (mut methods, mut kernels) = (String::new(), String::new());
        for record in &self.records {
            let (n, all) = (record.index, record.leaves.len());
            let (mut fill, mut report) = (String::new(), String::new());
            for (place, leaf) in record.leaves.iter().enumerate() {
                fill += &leaf.assignment(&format!("each[{place}]"));
                if leaf.is_active {
                    fill += &leaf.assignment(&format!("each[{all}]"));
                    fill += &format!("out[{place}] = {};", record.initial(leaf));
                    report += &format!("out[{place}] = (long long)value{};", leaf.cpp());
                }
            }
            let parameters = format!("S{n}* each, long long* facts, long long* out");
            methods += &format!(
                "static __device__ void fill{n}({parameters}) {{
                    facts[0] = sizeof(S{n}); facts[1] = alignof(S{n}); {fill}
                }}\n"
            );
            kernels += &format!(
                "__global__ void fill{n}({parameters}) {{ Probe::fill{n}(each, facts, out); }}\n"
            );
            if record.is_passed_by_value {
                methods += &format!(
                    "static __device__ void take{n}(const S{n}& value, long long* out) {{ {report} }}\n"
                );
                kernels += &format!(
                    "__global__ void take{n}(signed char before, S{n} value, long long* out) {{
                        Probe::take{n}(value, out); out[{all}] = before;
                    }}\n"
                );
            }
        }
        let definitions = self.definitions();
        format!("{definitions}struct Probe {{\n{methods}}};\n{kernels}")
    }
}

/// Expressions that should all be zero. With some mixtures of packing and bases, nvcc's code uses
/// other sizes and offsets than its `sizeof` and `offsetof` give.
fn errors_of_nvcc(record: &Record) -> Vec<String> {
    let name = format!("S{}", record.index);
    let pointer = format!("(({name}*)somewhere)");
    let mut errors = vec![format!(
        "{} - sizeof({name})",
        distance(format!("{pointer} + 1"))
    )];
    let leaves = record.leaves.iter().filter(|leaf| !leaf.is_bit_field);
    let paths = leaves.map(|leaf| leaf.cpp()[1..].to_owned());
    for path in paths.chain(record.hollow.iter().cloned()) {
        let used = distance(format!("&{pointer}->{path}"));
        errors.push(format!("{used} - offsetof({name}, {path})"));
    }
    errors
}

/// Likewise. nvcc's code crashes on a base that packing has misaligned, and on a parameter whose
/// base holds such a struct.
fn misalignments(record: &Record) -> impl Iterator<Item = String> + '_ {
    let name = format!("S{}", record.index);
    let is_at_risk = |_: &_| record.is_passed_by_value && !record.bases.is_empty();
    let within = record.needs.iter().filter(is_at_risk);
    let within = within.map(|part| format!("alignof(S{}) % alignof(S{part})", record.index));
    within.chain(record.bases.iter().map(move |base| {
        let offset = distance(format!("&static_cast<S{base}&>(*({name}*)somewhere)"));
        format!("({offset} | alignof({name})) % alignof(S{base})")
    }))
}

fn distance(address: String) -> String {
    format!("((char*)({address}) - somewhere)")
}
