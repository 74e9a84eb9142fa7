//! Reads that share one check, because they are made together at fixed distances from one register.
//!
//! An unrolled loop is mostly such. If the lowest and the highest are good, so are those between.

use super::Body;
use super::access::{Access, Size, Space, Use};
use super::statement::Statement;
use std::collections::HashMap;

/// Well within what a redirected read may reach.
const MOST_BYTES: u64 = 1 << 16;

/// Each read's statement and its distance from the register, in the order of the text.
pub(super) struct Run(pub Vec<(usize, i64)>);

impl Run {
    pub fn lowest(&self) -> i64 {
        self.0.iter().map(|it| it.1).min().unwrap_or(0)
    }

    /// How far above the lowest the read in this statement is.
    pub fn distance_of(&self, statement: usize) -> i64 {
        let found = self.0.iter().find(|it| it.0 == statement);
        found.map_or(0, |it| it.1 - self.lowest())
    }

    /// From the start of the lowest to that of the highest.
    pub fn reach(&self) -> i64 {
        self.0.iter().map(|it| it.1).max().unwrap_or(0) - self.lowest()
    }
}

/// The runs of at least two reads.
pub(super) fn find(body: &Body<'_>, uses: &[Vec<Use<'_>>]) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    // By register, space, size and alignment.
    let mut open = HashMap::<(usize, Space, u32, i64), usize>::new();
    let mut labels = body.labels.iter().map(|&(_, at)| at).peekable();
    for (index, (it, uses)) in body.statements.iter().zip(uses).enumerate() {
        while labels.next_if_eq(&index).is_some() {
            open.clear();
        }
        if let [Use::Checked(access)] = &uses[..]
            && let Some((register, bytes, distance)) = plain_read(it, access)
        {
            let key = (
                register,
                access.space,
                bytes,
                distance.rem_euclid(bytes.into()),
            );
            let is_near = |&run: &usize| runs[run].0[0].1.abs_diff(distance) < MOST_BYTES;
            match open.get(&key).copied().filter(is_near) {
                Some(run) => runs[run].0.push((index, distance)),
                None => {
                    open.insert(key, runs.len());
                    runs.push(Run(vec![(index, distance)]));
                }
            }
        }
        if matches!(
            it.opcode(),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap"
        ) {
            open.clear();
        }
        for register in it.written() {
            open.retain(|key, _| key.0 != register);
        }
    }
    runs.retain(|run| run.0.len() > 1);
    runs
}

/// Its register, its size and its distance from the register.
fn plain_read(it: &Statement<'_>, access: &Access<'_>) -> Option<(usize, u32, i64)> {
    let (Size::Fixed(bytes), "ld", None) = (access.size, it.opcode(), &it.guard) else {
        return None;
    };
    let address = it.address(access.operand)?;
    let distance = i32::try_from(address.distance()?).ok()?;
    Some((address.base.register()?, bytes, distance.into()))
}
