//! Decides which streams must wait for which. Pure: a stream is anything that can be compared.
//!
//! A claim is entered just before its work is queued, and the lock is not held in between. That is
//! enough, because Rust's borrows keep conflicting uses of the same bytes apart in time: when a
//! claim meets a conflicting one, the work behind that one is already on its stream.

use std::ops::Range;

/// With more claims than this, a stream's are merged into one, which can only cause more waiting.
const CLAIMS_PER_STREAM: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// The uses of one allocation that may not have finished.
pub(super) struct Ledger<S> {
    claims: Vec<Claim<S>>,
}

struct Claim<S> {
    stream: S,
    bytes: Range<u64>,
    /// What others must wait for.
    pending: Access,
    /// What the stream may do again within `bytes` without waiting for anyone.
    cleared_for: Option<Access>,
}

impl<S: Clone + PartialEq> Ledger<S> {
    /// The ledger of memory that `stream` has just allocated.
    pub fn new(stream: S, bytes: Range<u64>) -> Self {
        Self {
            claims: vec![Claim::new(stream, bytes, Access::Write)],
        }
    }

    /// Enters a use of `bytes` by `stream`, after calling `wait_for` once with each stream that it
    /// must follow. If that fails, nothing is entered.
    pub fn claim<E>(
        &mut self,
        stream: &S,
        bytes: Range<u64>,
        access: Access,
        mut wait_for: impl FnMut(&S) -> Result<(), E>,
    ) -> Result<(), E> {
        if self
            .claims
            .iter()
            .any(|claim| claim.clears(stream, &bytes, access))
        {
            return Ok(());
        }
        let conflicts = |claim: &Claim<S>| claim.conflicts(stream, &bytes, access);
        for (index, claim) in self.claims.iter().enumerate() {
            let waited = |earlier: &Claim<S>| earlier.stream == claim.stream && conflicts(earlier);
            if conflicts(claim) && !self.claims[..index].iter().any(waited) {
                wait_for(&claim.stream)?;
            }
        }
        if access == Access::Write {
            // Whoever would have waited for these will wait for the new claim, which follows them.
            self.claims.retain(|claim| !contains(&bytes, &claim.bytes));
        }
        for claim in self.claims.iter_mut().filter(|claim| conflicts(claim)) {
            claim.cleared_for = match access {
                Access::Read => claim.cleared_for.min(Some(Access::Read)),
                Access::Write => None,
            };
        }
        self.merge_if_crowded(stream);
        self.claims.push(Claim::new(stream.clone(), bytes, access));
        Ok(())
    }

    /// Reads displace no claims, so data that every request reads on a stream of its own would
    /// keep all those streams alive.
    pub fn forget_spent(&mut self, is_spent: impl Fn(&S) -> bool) {
        if self.claims.len() > CLAIMS_PER_STREAM {
            self.claims.retain(|claim| !is_spent(&claim.stream));
        }
    }

    /// The stream that may do anything with `bytes` and leave no trace here, if there is one.
    pub fn sole_user(&self, bytes: &Range<u64>) -> Option<&S> {
        match &self.claims[..] {
            [only] if only.clears(&only.stream, bytes, Access::Write) => Some(&only.stream),
            _ => None,
        }
    }

    /// The stream of the newest claim.
    pub fn latest(&self) -> Option<&S> {
        self.claims.last().map(|claim| &claim.stream)
    }

    fn merge_if_crowded(&mut self, stream: &S) {
        let is_own = |claim: &Claim<S>| claim.stream == *stream;
        if self.claims.iter().filter(|claim| is_own(claim)).count() < CLAIMS_PER_STREAM {
            return;
        }
        let own = self.claims.extract_if(.., |claim| is_own(claim));
        let merged = own.reduce(|a, b| Claim {
            bytes: a.bytes.start.min(b.bytes.start)..a.bytes.end.max(b.bytes.end),
            pending: a.pending.max(b.pending),
            cleared_for: None,
            stream: a.stream,
        });
        self.claims.extend(merged);
    }
}

impl<S: PartialEq> Claim<S> {
    fn new(stream: S, bytes: Range<u64>, access: Access) -> Self {
        Self {
            stream,
            bytes,
            pending: access,
            cleared_for: Some(access),
        }
    }

    fn clears(&self, stream: &S, bytes: &Range<u64>, access: Access) -> bool {
        self.stream == *stream && contains(&self.bytes, bytes) && self.cleared_for >= Some(access)
    }

    fn conflicts(&self, stream: &S, bytes: &Range<u64>, access: Access) -> bool {
        self.stream != *stream
            && self.pending.max(access) == Access::Write
            && self.bytes.start < bytes.end
            && bytes.start < self.bytes.end
    }
}

fn contains(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;

    fn waits(
        ledger: &mut Ledger<usize>,
        stream: usize,
        bytes: Range<u64>,
        access: Access,
    ) -> Vec<usize> {
        let mut waits = Vec::new();
        let entered = ledger.claim(&stream, bytes, access, |&other| {
            waits.push(other);
            Ok::<(), ()>(())
        });
        entered.unwrap();
        waits
    }

    #[test]
    fn streams_wait_only_where_uses_conflict() {
        let ledger = &mut Ledger::new(0, 0..100);
        assert_eq!(waits(ledger, 0, 10..20, Write), []);
        assert_eq!(waits(ledger, 1, 0..100, Read), [0]);
        assert_eq!(waits(ledger, 1, 0..100, Read), [], "it has waited already");
        assert_eq!(
            waits(ledger, 2, 0..100, Read),
            [0],
            "readers do not wait for each other"
        );
        assert_eq!(waits(ledger, 0, 0..100, Write), [1, 2]);
        assert_eq!(ledger.sole_user(&(0..100)), Some(&0));
        assert_eq!(waits(ledger, 1, 0..50, Write), [0]);
        assert_eq!(
            waits(ledger, 2, 50..100, Write),
            [0],
            "the halves can overlap in time"
        );
        assert_eq!(ledger.sole_user(&(0..100)), None);
    }

    #[test]
    fn readers_that_have_ended_do_not_pile_up() {
        let ledger = &mut Ledger::new(0, 0..100);
        for stream in 1..1000 {
            assert_eq!(waits(ledger, stream, 0..100, Read), [0]);
            ledger.forget_spent(|&other| other != 0 && other != stream);
            assert!(ledger.claims.len() <= CLAIMS_PER_STREAM);
        }
    }

    #[test]
    fn a_failed_wait_is_tried_again() {
        let ledger = &mut Ledger::new(0, 0..100);
        assert_eq!(
            ledger.claim(&1, 0..100, Write, |_| Err("lost")),
            Err("lost")
        );
        assert_eq!(waits(ledger, 1, 0..100, Write), [0]);
    }

    /// Vector clocks say what each stream has waited for, directly or through others. Some work is
    /// queued long after its claim, as another thread's would be, while its borrow keeps conflicts away.
    #[test]
    fn every_conflicting_pair_of_random_uses_is_ordered() {
        const STREAMS: usize = 4;
        type Use = (usize, Range<u64>, Access);
        let conflict =
            |a: &Use, b: &Use| a.2.max(b.2) == Write && a.1.start < b.1.end && b.1.start < a.1.end;
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let ledger = &mut Ledger::new(0, 0..256);
            let mut clocks = [[0; STREAMS]; STREAMS];
            clocks[0][0] = 1;
            let mut queued: Vec<(Use, u32)> = vec![((0, 0..256, Write), 1)];
            let mut borrowed: Vec<Use> = Vec::new();
            let longest = [4, 32, 256][seed as usize % 3];
            for _ in 0..300 {
                let start = random.u64(0..256);
                let bytes = match random.u8(0..40) {
                    0 => 0..256,
                    _ => start..256.min(start + random.u64(1..=longest)),
                };
                let new = (
                    random.usize(0..STREAMS),
                    bytes,
                    [Read, Write][random.usize(0..2)],
                );
                if !borrowed.iter().any(|held| conflict(held, &new)) {
                    for other in waits(ledger, new.0, new.1.clone(), new.2) {
                        clocks[new.0] =
                            std::array::from_fn(|s| clocks[new.0][s].max(clocks[other][s]));
                    }
                    borrowed.push(new);
                }
                while !borrowed.is_empty() && random.u8(0..3) > 0 {
                    let work = borrowed.swap_remove(random.usize(..borrowed.len()));
                    for (earlier, time) in queued
                        .iter()
                        .filter(|(earlier, _)| conflict(earlier, &work))
                    {
                        assert!(
                            clocks[work.0][earlier.0] >= *time,
                            "seed {seed}: {work:?} races {earlier:?}"
                        );
                    }
                    clocks[work.0][work.0] += 1;
                    let time = clocks[work.0][work.0];
                    queued.push((work, time));
                }
                assert!(ledger.claims.len() <= STREAMS * CLAIMS_PER_STREAM);
            }
        }
    }
}
