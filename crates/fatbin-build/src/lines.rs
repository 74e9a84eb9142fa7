//! Where declarations stand in the user's files.
//!
//! A cached description outlives edits that move lines. So it gives a declaration's index among the
//! lines of code outside kernels' bodies, which its key covers, and each build says where that is now.

/// Maps runs of consecutive numbers to others. It is bytes, since a large library has many runs
/// and every build reads them from the cache.
#[derive(Clone, Default)]
pub(crate) struct Runs(pub Vec<u8>);

impl Runs {
    /// `count` numbers from `from` on go to those from `to` on. `from` must not decrease.
    pub fn push(&mut self, [from, to, count]: [u64; 3]) {
        for number in [from, to, count] {
            self.0.extend_from_slice(&number.to_le_bytes());
        }
    }

    pub fn get(&self, number: u64) -> Option<u64> {
        let (runs, _) = self.0.as_chunks::<8>().0.as_chunks::<3>();
        let after = runs.partition_point(|it| u64::from_le_bytes(it[0]) <= number);
        let [from, to, count] = runs[..after].last()?.map(u64::from_le_bytes);
        (number - from < count).then(|| to + (number - from))
    }
}

/// A file's number and a line, as one number.
pub(crate) fn position(file: u64, line: u64) -> u64 {
    file << u32::BITS | u64::from(line as u32)
}

/// The place of each line of code that is the user's.
#[derive(Clone, Default)]
pub(crate) struct Places {
    /// As documentation shows them.
    pub files: Vec<String>,
    /// From an index to a [`position`] in those.
    pub positions: Runs,
}

impl Places {
    /// Such as `cuda/k.cu:12`.
    pub fn of(&self, index: u64) -> Option<String> {
        let position = self.positions.get(index)?;
        let file = self.files.get((position >> u32::BITS) as usize)?;
        Some(format!("{file}:{}", position as u32))
    }
}
