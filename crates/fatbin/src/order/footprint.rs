//! The bytes of one allocation that a graph uses, and whether a replay's borrows cover them.

use super::Access;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Footprint {
    /// Each is in order, with gaps between its ranges.
    read: Vec<Range<u64>>,
    written: Vec<Range<u64>>,
}

impl Footprint {
    pub fn add(&mut self, mut bytes: Range<u64>, access: Access) {
        let ranges = match access {
            Access::Read => &mut self.read,
            Access::Write => &mut self.written,
        };
        let first = ranges.partition_point(|it| it.end < bytes.start);
        let end = ranges.partition_point(|it| it.start <= bytes.end);
        for touching in ranges.drain(first..end) {
            bytes = bytes.start.min(touching.start)..bytes.end.max(touching.end);
        }
        ranges.insert(first, bytes);
    }

    /// The uses that stand for all that were added.
    pub fn uses(&self) -> impl Iterator<Item = (Range<u64>, Access)> {
        let written = self.written.iter().map(|it| (it.clone(), Access::Write));
        let only_read = self.read.iter().map(|it| (it.clone(), Access::Read));
        let adds = {
            let written = written.clone();
            move |(bytes, access): &_| !is_covered(bytes, *access, written.clone())
        };
        written.chain(only_read.filter(adds))
    }
}

/// Whether `loans`, in the order of their starts, allow `access` to all of `bytes`.
pub(crate) fn is_covered(
    bytes: &Range<u64>,
    access: Access,
    loans: impl Iterator<Item = (Range<u64>, Access)>,
) -> bool {
    let mut reached = bytes.start;
    for (lent, allowed) in loans {
        if allowed >= access && lent.start <= reached {
            reached = reached.max(lent.end);
        }
    }
    reached >= bytes.end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_uses(random: &mut fastrand::Rng) -> Vec<(Range<u64>, Access)> {
        let uses = (0..random.u8(..8)).map(|_| {
            let start = random.u64(..12);
            let access = [Access::Read, Access::Write][random.usize(..2)];
            (start..random.u64(start + 1..=12), access)
        });
        uses.collect()
    }

    fn access_to(byte: u64, uses: &[(Range<u64>, Access)]) -> Option<Access> {
        let reaching = uses.iter().filter(|(bytes, _)| bytes.contains(&byte));
        reaching.map(|&(_, access)| access).max()
    }

    #[test]
    fn loans_cover_a_footprint_just_when_they_cover_each_byte() {
        let (random, mut covered) = (&mut fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let (added, mut loans) = (random_uses(random), random_uses(random));
            loans.sort_by_key(|(bytes, _)| bytes.start);
            let mut footprint = Footprint::default();
            for (bytes, access) in added.clone() {
                footprint.add(bytes, access);
            }
            let uses = Vec::from_iter(footprint.uses());
            assert!((0..12).all(|byte| access_to(byte, &uses) == access_to(byte, &added)));
            let is_lent = |(bytes, access): &_| is_covered(bytes, *access, loans.iter().cloned());
            let expected = (0..12).all(|byte| access_to(byte, &loans) >= access_to(byte, &added));
            assert_eq!(uses.iter().all(is_lent), expected, "{added:?} {loans:?}");
            covered += u32::from(expected);
        }
        assert!((500..4500).contains(&covered));
    }
}
