//! Decides which use of memory must wait for which. Pure: a stream `S` is anything that can be
//! compared, and a mark `M` anything that names a point in a stream's work.
//!
//! A use is entered just before its work is queued, and no lock is held in between. That is enough,
//! because Rust's borrows keep conflicting uses of the same bytes apart in time: when a use meets a
//! conflicting one, the work behind that one is already on its stream.

mod footprint;
mod lanes;
#[cfg(test)]
mod tests;

pub(crate) use footprint::{Footprint, is_covered};
pub(crate) use lanes::{LaneId, Lanes};

use std::mem;
use std::ops::Range;

/// The fewest claims that are worth asking the GPU about.
const FEW: usize = 16;
/// With more claims than this, a stream's are merged into one, which can only cause more waiting.
const CLAIMS_PER_STREAM: usize = 64;
/// After so many uses in a row by one stream, memory is at home there and its uses need no marks.
const SETTLING: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub(crate) struct Use<S> {
    pub stream: S,
    pub bytes: Range<u64>,
    pub access: Access,
    /// Whether the user will know when its work has been queued, and so can mark its end.
    pub can_mark: bool,
}

/// The end of some earlier work.
pub(crate) enum End<'a, S, M> {
    Mark(&'a M),
    /// All that the stream has been given so far.
    Stream(&'a S),
}

/// A request to [`mark`](Ledger::mark) the end of a use, once its work is queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

/// The uses of one allocation that may not have finished.
pub(crate) struct Ledger<S, M> {
    claims: Vec<Claim<S, M>>,
    latest: S,
    /// How many more uses by `latest` are marked, and how many after the next change of stream.
    to_mark: u32,
    settling: u32,
    tickets: u64,
    tidy_at: usize,
}

#[derive(Clone)]
struct Claim<S, M> {
    stream: S,
    bytes: Range<u64>,
    /// What others must wait for.
    access: Access,
    until: Until<M>,
    /// What the stream may do again within `bytes` without waiting for anyone.
    cleared_for: Option<Access>,
}

#[derive(Clone)]
enum Until<M> {
    /// It also stands for later uses that it clears, so only the stream's end is behind them all.
    Open,
    /// Its mark is to come, if all goes well.
    Pending(Ticket),
    Marked(M),
}

impl<S: Clone + PartialEq, M: Clone> Ledger<S, M> {
    /// The ledger of memory that `stream` has just allocated, or of code that it is about to read.
    pub fn new(stream: S, bytes: Range<u64>, access: Access) -> Self {
        Self {
            claims: vec![Claim::new(stream.clone(), bytes, access, Until::Open)],
            latest: stream,
            to_mark: 0,
            settling: 0,
            tickets: 0,
            tidy_at: FEW,
        }
    }

    /// Enters a use, after calling `wait_for` with each end that it must follow. If that fails,
    /// nothing is entered. For a stream's end, `wait_for` may give a mark that later uses can share.
    pub fn enter<E>(
        &mut self,
        new: Use<S>,
        mut wait_for: impl FnMut(End<'_, S, M>) -> Result<Option<M>, E>,
    ) -> Result<Option<Ticket>, E> {
        let mut followed: Vec<(S, Option<M>)> = Vec::new();
        if !self.claims.iter().any(|claim| claim.clears(&new)) {
            let conflicts = || self.claims.iter().filter(|claim| claim.conflicts(&new));
            // Unmarked ones first, since the end of their stream is behind its marks too.
            let unmarked = conflicts().filter(|claim| !claim.is_marked());
            for claim in unmarked.chain(conflicts().filter(|claim| claim.is_marked())) {
                if !followed.iter().any(|(stream, _)| *stream == claim.stream) {
                    let mark = wait_for(claim.end())?;
                    followed.extend((!claim.is_marked()).then(|| (claim.stream.clone(), mark)));
                }
            }
        }
        let is_marked = self.count_use(&new.stream) && new.can_mark;
        let stands_for_it = |claim: &Claim<S, M>| claim.is_open() && claim.clears(&new);
        if !(is_marked && new.access == Access::Write) && self.claims.iter().any(stands_for_it) {
            return Ok(None);
        }
        self.make_way(&new, &followed);
        self.tickets += 1;
        let ticket = is_marked.then_some(Ticket(self.tickets));
        let until = ticket.map_or(Until::Open, Until::Pending);
        self.claims
            .push(Claim::new(new.stream, new.bytes, new.access, until));
        Ok(ticket)
    }

    /// Tells that the use ends at `mark`, so that others need wait for nothing after it.
    pub fn mark(&mut self, ticket: Ticket, mark: &M) {
        for claim in &mut self.claims {
            if matches!(claim.until, Until::Pending(it) if it == ticket) {
                claim.until = Until::Marked(mark.clone());
            }
        }
    }

    /// Makes later uses wait for the ends of streams, for one that cannot wait for a mark.
    pub fn forget_marks(&mut self) {
        for claim in &mut self.claims {
            claim.until = Until::Open;
        }
    }

    /// Keeps the ledger small. Reads displace no other stream's claims, so data that every request
    /// reads on a stream of its own would keep all those streams alive.
    ///
    /// `is_past` must say of a stream's end that it has been reached only if no more work can come.
    pub fn tidy(&mut self, is_past: impl Fn(End<'_, S, M>) -> bool) {
        if self.claims.len() < self.tidy_at {
            return;
        }
        self.claims.retain(|claim| !is_past(claim.end()));
        let mut index = 0;
        while let Some(stream) = self.claims.get(index).map(|claim| claim.stream.clone()) {
            let is_own = |claim: &Claim<S, M>| claim.stream == stream;
            if self.claims.iter().filter(|claim| is_own(claim)).count() > CLAIMS_PER_STREAM {
                let own = self.claims.extract_if(.., |claim| is_own(claim));
                let merged = own.reduce(Claim::merge);
                self.claims.extend(merged);
            }
            index += 1;
        }
        self.tidy_at = FEW.max(2 * self.claims.len());
    }

    /// The stream that may do anything with `bytes` and leave no trace here, if there is one.
    pub fn sole_user(&self, bytes: &Range<u64>) -> Option<&S> {
        let [only] = &self.claims[..] else {
            return None;
        };
        let has_all = only.cleared_for == Some(Access::Write) && contains(&only.bytes, bytes);
        (has_all && only.is_open() && self.to_mark == 0).then_some(&only.stream)
    }

    /// The stream of the newest use.
    pub fn latest(&self) -> &S {
        &self.latest
    }

    /// The streams that may still be using it.
    pub fn streams(&self) -> impl Iterator<Item = &S> {
        self.claims
            .iter()
            .map(|claim| &claim.stream)
            .chain([&self.latest])
    }

    /// Whether the memory is on the move, so that a use by `stream` is worth a mark.
    fn count_use(&mut self, stream: &S) -> bool {
        if *stream != self.latest {
            // Memory that moves after it has settled is slower to settle again.
            if self.to_mark == 0 {
                self.settling = SETTLING.max(self.settling.saturating_mul(16));
            }
            (self.latest, self.to_mark) = (stream.clone(), self.settling);
        }
        let is_moving = self.to_mark > 0;
        self.to_mark -= u32::from(is_moving);
        is_moving
    }

    /// Cuts out of the claims what `new`, which follows them, makes needless.
    fn make_way(&mut self, new: &Use<S>, followed: &[(S, Option<M>)]) {
        for mut claim in mem::take(&mut self.claims) {
            let shared = overlap(&claim.bytes, &new.bytes);
            let found = followed.iter().find(|(stream, _)| *stream == claim.stream);
            let mark = found.and_then(|(_, mark)| mark.clone());
            if shared.is_empty() {
                self.claims.push(claim);
            } else if new.access == Access::Write {
                self.claims.extend(claim.outside(&shared));
            } else if let Some(mark) = mark.filter(|_| claim.conflicts(new) && !claim.is_marked()) {
                // Every write to these bytes came before the mark. A read may not be queued yet.
                self.claims.extend(claim.outside(&shared));
                claim.cleared_for = claim.cleared_for.min(Some(Access::Read));
                claim.bytes = shared;
                self.claims.push(Claim {
                    until: Until::Marked(mark),
                    ..claim.clone()
                });
                self.claims.push(Claim {
                    access: Access::Read,
                    ..claim
                });
            } else if claim.conflicts(new) {
                claim.cleared_for = claim.cleared_for.min(Some(Access::Read));
                self.claims.push(claim);
            } else if !claim.is_repeated_by(new) {
                self.claims.push(claim);
            }
        }
    }
}

impl<S: Clone + PartialEq, M: Clone> Claim<S, M> {
    fn new(stream: S, bytes: Range<u64>, access: Access, until: Until<M>) -> Self {
        Self {
            stream,
            bytes,
            access,
            until,
            cleared_for: Some(access),
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.until, Until::Open)
    }

    fn is_marked(&self) -> bool {
        matches!(self.until, Until::Marked(_))
    }

    fn end(&self) -> End<'_, S, M> {
        match &self.until {
            Until::Marked(mark) => End::Mark(mark),
            Until::Open | Until::Pending(_) => End::Stream(&self.stream),
        }
    }

    fn clears(&self, new: &Use<S>) -> bool {
        self.stream == new.stream
            && contains(&self.bytes, &new.bytes)
            && self.cleared_for >= Some(new.access)
    }

    fn conflicts(&self, new: &Use<S>) -> bool {
        self.stream != new.stream
            && self.access.max(new.access) == Access::Write
            && !overlap(&self.bytes, &new.bytes).is_empty()
    }

    /// Only a mark shows that its work is queued, and so comes before that of `new`.
    fn is_repeated_by(&self, new: &Use<S>) -> bool {
        self.stream == new.stream
            && self.is_marked()
            && self.access <= new.access
            && contains(&new.bytes, &self.bytes)
    }

    fn outside(&self, part: &Range<u64>) -> impl Iterator<Item = Self> {
        let sides = [self.bytes.start..part.start, part.end..self.bytes.end];
        let sides = sides.into_iter().filter(|bytes| !bytes.is_empty());
        sides.map(|bytes| Self {
            bytes,
            ..self.clone()
        })
    }

    fn merge(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.start.min(other.bytes.start)..self.bytes.end.max(other.bytes.end),
            access: self.access.max(other.access),
            until: Until::Open,
            cleared_for: None,
            stream: self.stream,
        }
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn contains(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
