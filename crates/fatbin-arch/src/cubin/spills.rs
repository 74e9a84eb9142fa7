//! The instructions that ptxas marks as spills, which it does from CUDA 12.9 on.
//!
//! Their sizes add up to the bytes that `ptxas -v` reports, but for the registers that a function
//! saves for its caller.

use super::{Budget, Cubin, MOST_READ_PER_BYTE, records, words};
use crate::{Capability, CudaVersion};
use std::collections::{HashMap, HashSet};

const FIRST_TO_MARK: CudaVersion = CudaVersion::new(12, 9);
const ANNOTATIONS: u8 = 0x55;
const SPILL: u32 = 1;
/// A record's length has 16 bits, and ptxas drops this many marks each time that it wraps.
const MARKS_IN_A_WRAP: usize = 8192;

const INSTRUCTION_BYTES: usize = 16;
const STORE_LOCAL: u128 = 0x387;
const LOAD_LOCAL: u128 = 0x983;
const STORE_SHARED: u128 = 0x388;
const LOAD_SHARED: u128 = 0x984;

/// What a kernel's code moves between registers and local memory, for lack of registers. Each
/// instruction counts once, however often it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spills {
    /// The bytes that it stores.
    pub stored: u64,
    /// The bytes that it loads again.
    pub loaded: u64,
}

impl Cubin<'_> {
    /// For each kernel, its spills and those of the functions that it calls by name. `None` where
    /// the cubin does not tell them from other uses of the stack.
    pub fn spills(
        &self,
        capability: Capability,
        toolkit: Option<CudaVersion>,
    ) -> Vec<Option<Spills>> {
        let kernels = self.kernels.iter();
        // Before sm_70, instructions have another encoding.
        if capability.major() < 7 || toolkit.is_none_or(|it| it < FIRST_TO_MARK) {
            let has_none = |stack| (stack == Some(0)).then(Spills::default);
            return kernels.map(|it| has_none(it.stack_bytes)).collect();
        }
        let mut callees = HashMap::<u32, Vec<u32>>::new();
        let (calls, _) = self
            .section(".nv.callgraph")
            .unwrap_or(&[])
            .as_chunks::<8>();
        // The list of direct calls ends at the heading of the next one.
        for [caller, callee] in calls.iter().skip(1).filter_map(|it| words(it)) {
            if caller == 0 {
                break;
            }
            callees.entry(caller).or_default().push(callee);
        }
        let mut budget = Budget(self.bytes.saturating_mul(MOST_READ_PER_BYTE));
        let mut known = HashMap::new();
        let mut with_callees = |kernel: u32| {
            let (mut seen, mut open) = (HashSet::from([kernel]), vec![kernel]);
            let mut total = Spills::default();
            while let Some(function) = open.pop() {
                let own = known.entry(function);
                let own = (*own.or_insert_with(|| self.own_spills(function, &mut budget)))?;
                total.stored += own.stored;
                total.loaded += own.loaded;
                let called = callees.get(&function).map_or(&[][..], Vec::as_slice);
                budget.0 = budget.0.checked_sub(called.len())?;
                open.extend(called.iter().filter(|&&it| seen.insert(it)));
            }
            Some(total)
        };
        kernels.map(|it| with_callees(it.number)).collect()
    }

    fn own_spills(&self, function: u32, budget: &mut Budget) -> Option<Spills> {
        let mut spills = Spills::default();
        // Another file has it, or the driver.
        let Some(&section) = self.code.get(&function) else {
            return Some(spills);
        };
        let name = budget.spend(section).ok()?.strip_prefix(b".text.")?;
        let table = self.sections.get(&*[b".nv.info.", name].concat());
        let records = records(budget.spend(table.copied().unwrap_or(&[])).ok()?).ok()?;
        let lists = records.iter().filter(|it| it.0 == ANNOTATIONS);
        let code = budget.spend(self.sections.get(section)?).ok()?;
        let mut marks = 0;
        for mark in lists.flat_map(|it| it.1.chunks(8)) {
            let [kind, offset] = words(mark)?;
            marks += 1;
            if kind != SPILL {
                continue;
            }
            let instruction = code.get(offset as usize..)?.first_chunk()?;
            let width = u128::from_le_bytes(*instruction) >> 73 & 7;
            let bytes = *[1, 1, 2, 2, 4, 8, 16].get(width as usize)?;
            match opcode(instruction) {
                STORE_LOCAL => spills.stored += bytes,
                LOAD_LOCAL => spills.loaded += bytes,
                // A pragma allows these, and ptxas does not count them either.
                STORE_SHARED | LOAD_SHARED => {}
                _ => return None,
            }
        }
        let instructions = code.as_chunks().0.iter();
        let local = instructions.filter(|it| matches!(opcode(it), STORE_LOCAL | LOAD_LOCAL));
        (local.count() < marks + MARKS_IN_A_WRAP).then_some(spills)
    }
}

fn opcode(instruction: &[u8; INSTRUCTION_BYTES]) -> u128 {
    u128::from_le_bytes(*instruction) & 0xfff
}
