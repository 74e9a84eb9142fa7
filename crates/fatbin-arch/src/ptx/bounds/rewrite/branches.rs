//! Two things that checks would otherwise do to a function's branches.

use super::frame::negated;
use super::origin::Origins;
use super::statement::{Role, Statement};
use super::{Body, Edits};
use std::collections::HashMap;
use std::mem::{replace, take};
use std::ops::Range;

/// The longest stretch that is worth running without its branch.
const SHORT: usize = 32;
/// On integers they cannot fail, and round nothing.
const PURE: [&str; 15] = [
    "mov", "add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor", "neg", "cvt", "cvta",
    "setp", "selp",
];
/// Whether a thread would have reached this point of a flattened stretch.
const RUNS: &str = "%fatbin_runs";

/// Turns `if (i < n) v = x[i];` into code without a branch.
///
/// The assembler does that itself, and can then start many loads together. With a check inside, it
/// finds the stretch too long, and each load waits for the one before.
pub(super) fn flatten(body: &mut Body<'_>) -> Edits {
    let mut mentions = vec![None::<Range<usize>>; body.registers.len()];
    for (index, it) in body.statements.iter().enumerate() {
        for register in it.sources().chain(it.written()) {
            mentions[register].get_or_insert(index..index).end = index + 1;
        }
    }
    let (mut edits, mut done) = (Edits::new(), 0);
    for start in 0..body.statements.len() {
        let Some(end) = stretch_end(body, start).filter(|_| start >= done) else {
            continue;
        };
        for (at, it) in (start..).zip(&mut body.statements[start..end]) {
            // What nothing outside can see may as well be computed.
            let is_private = |register: usize| {
                let mentions = mentions[register].clone().unwrap_or_default();
                register >= body.formal_registers
                    && (mentions.start == at && mentions.end <= end)
                    && it.sources().all(|source| source != register)
            };
            let is_private = it.written().all(is_private);
            it.is_private = is_private;
            if let Some(stays) = it.guard.take().as_deref().map(negated) {
                let so_far = if at == start { &stays } else { RUNS };
                edits.push((
                    it.span.clone(),
                    format!("and.pred {RUNS}, {so_far}, {stays};"),
                ));
            } else if !it.is_private || !PURE.contains(&it.opcode()) {
                (it.guard, it.is_flattened) = (Some(RUNS.to_owned()), true);
            }
        }
        done = end;
    }
    edits
}

/// Where the branch at `start` goes, if it skips an access and little else.
fn stretch_end(body: &Body<'_>, start: usize) -> Option<usize> {
    let next = body.labels.partition_point(|&(_, at)| at <= start);
    let &(label, end) = body
        .labels
        .get(next)
        .filter(|(_, end)| end - start <= SHORT)?;
    let is_simple = |it: &Statement<'_>| match it.opcode() {
        _ if it.scope > 0 => false,
        "bra" => it.guard.is_some() && it.term(0).is_some_and(|it| it.text == label),
        _ if it.guard.is_some() || it.has(".cc") => false,
        "ld" | "st" => !it.has(".param"),
        "mov" => true,
        opcode => PURE.contains(&opcode) && !it.has_floats(),
    };
    let is_global = |it: &Statement<'_>| matches!(it.opcode(), "ld" | "st") && it.has(".global");
    let stretch = &body.statements[start..end];
    let fits = stretch[0].opcode() == "bra" && stretch.iter().all(is_simple);
    (fits && stretch.iter().any(is_global)).then_some(end)
}

/// For each statement, whether it is a branch that a value from memory can decide. A bad read gives
/// zeros, with which a loop that has such a branch may never end.
pub(super) fn swayed_by_memory(body: &Body<'_>, origins: &Origins<'_, '_>) -> Vec<bool> {
    let statements = &body.statements;
    let labels = HashMap::<_, _>::from_iter(body.labels.iter().copied());
    let mut written = vec![None::<Range<usize>>; body.registers.len()];
    for (index, it) in statements.iter().enumerate() {
        for register in it.written() {
            written[register].get_or_insert(index..index).end = index + 1;
        }
    }
    let reads = |it: &Statement<'_>| match it.opcode() {
        "ld" => {
            let is_launched =
                matches!(origins.parameter_at(it, 1, 0), Some((Role::Launched(_), _)));
            !it.has(".const") && !is_launched
        }
        opcode => matches!(opcode, "ldu" | "ldmatrix" | "wmma" | "atom" | "call"),
    };
    let mut is_loaded = Vec::from_iter((0..written.len()).map(|it| it < body.formal_registers));
    let (mut is_swayed, mut has_changed) = (vec![false; statements.len()], true);
    while take(&mut has_changed) {
        for (index, it) in statements.iter().enumerate() {
            if !reads(it) && !it.sources().any(|register| is_loaded[register]) {
                continue;
            }
            let mut results = Vec::from_iter(it.written());
            if matches!(it.opcode(), "bra" | "brx" | "ret" | "exit")
                && !replace(&mut is_swayed[index], true)
            {
                // It also chooses between what is assigned on its way and what is elsewhere.
                let target = it.term(0).and_then(|it| labels.get(it.text).copied());
                let end = if it.opcode() == "brx" {
                    statements.len()
                } else {
                    index
                };
                let target = target.unwrap_or(end);
                let way = index.min(target)..index.max(target);
                let leaves_way = |&register: &usize| {
                    (written[register].as_ref())
                        .is_some_and(|it| it.start < way.start || it.end > way.end)
                };
                let assigned = statements[way.clone()].iter().flat_map(Statement::written);
                results.extend(assigned.filter(leaves_way));
            }
            for register in results {
                has_changed |= !replace(&mut is_loaded[register], true);
            }
        }
    }
    is_swayed
}
