//! The order within a graph. Each stream of its recording is a lane, and where a stream would wait,
//! the lane's next node gets an edge.

use super::{Access, End, Ledger, Ticket, Use};
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneId(usize);

/// The user of an allocation before the graph starts. A replay is ordered after that as a whole.
const OUTSIDE: LaneId = LaneId(usize::MAX);

/// `A` names an allocation, and `N` a node.
pub(crate) struct Lanes<A, N> {
    /// What the next node of each lane must follow.
    tails: Vec<BTreeSet<N>>,
    ledgers: BTreeMap<A, Ledger<LaneId, Vec<N>>>,
}

impl<A: Ord, N: Copy + Ord> Lanes<A, N> {
    pub fn new() -> Self {
        Self {
            tails: Vec::new(),
            ledgers: BTreeMap::new(),
        }
    }

    pub fn add(&mut self) -> LaneId {
        self.tails.push(BTreeSet::new());
        LaneId(self.tails.len() - 1)
    }

    pub fn tail(&self, lane: LaneId) -> Vec<N> {
        self.tails[lane.0].iter().copied().collect()
    }

    pub fn follow(&mut self, lane: LaneId, nodes: &[N]) {
        self.tails[lane.0].extend(nodes);
    }

    /// Makes the lane follow the earlier uses that conflict with this one.
    pub fn enter(
        &mut self,
        lane: LaneId,
        allocation: A,
        bytes: Range<u64>,
        access: Access,
    ) -> Option<Ticket> {
        let unused = || Ledger::new(OUTSIDE, 0..0, Access::Read);
        let ledger = self.ledgers.entry(allocation).or_insert_with(unused);
        ledger.tidy(|_| false);
        let new = Use {
            stream: lane,
            bytes,
            access,
            can_mark: true,
        };
        let Ok(ticket) = ledger.enter(new, |end| {
            let nodes = match end {
                End::Mark(nodes) => nodes.clone(),
                End::Stream(other) => self.tails[other.0].iter().copied().collect(),
            };
            self.tails[lane.0].extend(&nodes);
            Ok::<_, Infallible>(Some(nodes))
        });
        ticket
    }

    /// Tells that the use is in the lane.
    pub fn mark(&mut self, lane: LaneId, allocation: &A, ticket: Ticket) {
        let tail = self.tail(lane);
        if let Some(ledger) = self.ledgers.get_mut(allocation) {
            ledger.mark(ticket, &tail);
        }
    }

    /// What work must follow that is in one lane, or else in all.
    pub fn before(&self, lane: Option<LaneId>) -> Vec<N> {
        let all = || BTreeSet::from_iter(self.tails.iter().flatten().copied());
        lane.map_or_else(|| all().into_iter().collect(), |lane| self.tail(lane))
    }

    /// Tells that such work ends with `nodes`.
    pub fn advance(&mut self, lane: Option<LaneId>, nodes: &[N]) {
        let tails = match lane {
            Some(LaneId(index)) => &mut self.tails[index..=index],
            None => &mut self.tails[..],
        };
        tails.fill(nodes.iter().copied().collect());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Touch = (u8, Range<u64>, Access);

    /// Each node with its uses, and all the nodes that it follows.
    struct Graph(Lanes<u8, usize>, Vec<(Vec<Touch>, BTreeSet<usize>)>);

    impl Graph {
        fn add(&mut self, lane: LaneId, in_all_lanes: bool, uses: Vec<Touch>) -> usize {
            let Self(lanes, nodes) = self;
            let mut tickets = Vec::new();
            for (allocation, bytes, access) in uses.clone() {
                let ticket = lanes.enter(lane, allocation, bytes, access);
                tickets.extend(ticket.map(|ticket| (allocation, ticket)));
            }
            let (within, node) = ((!in_all_lanes).then_some(lane), nodes.len());
            let edges = lanes.before(within);
            let further = edges.iter().flat_map(|&it| nodes[it].1.iter().copied());
            let follows = further.chain(edges.iter().copied()).collect();
            nodes.push((uses, follows));
            lanes.advance(within, &[node]);
            for (allocation, ticket) in tickets {
                lanes.mark(lane, &allocation, ticket);
            }
            node
        }
    }

    #[test]
    fn of_two_conflicting_nodes_the_later_follows_the_earlier() {
        for seed in 0..60 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let mut graph = Graph(Lanes::new(), Vec::new());
            let lanes = Vec::from_iter((0..random.u8(2..5)).map(|_| graph.0.add()));
            for _ in 0..80 {
                let uses = (0..random.u8(1..3)).map(|_| {
                    let start = random.u64(..16);
                    let access = [Access::Read, Access::Read, Access::Write][random.usize(..3)];
                    (random.u8(..4), start..random.u64(start + 1..=16), access)
                });
                let uses = uses.collect();
                graph.add(
                    lanes[random.usize(..lanes.len())],
                    random.u8(..40) == 0,
                    uses,
                );
            }
            let conflict = |(a, x, p): &Touch, (b, y, q): &Touch| {
                a == b && x.start < y.end && y.start < x.end && *p.max(q) == Access::Write
            };
            for (later, (uses, follows)) in graph.1.iter().enumerate() {
                for (earlier, (others, _)) in graph.1[..later].iter().enumerate() {
                    let meet = uses.iter().any(|a| others.iter().any(|b| conflict(a, b)));
                    assert!(!meet || follows.contains(&earlier), "seed {seed}");
                }
            }
        }
    }

    #[test]
    fn a_lane_follows_the_write_that_it_reads_and_nothing_after_it() {
        let mut graph = Graph(Lanes::new(), Vec::new());
        let [first, second] = [(); 2].map(|()| graph.0.add());
        let written = graph.add(first, false, vec![(0, 0..8, Access::Write)]);
        graph.add(first, false, vec![(0, 0..8, Access::Read)]);
        let read = graph.add(second, false, vec![(0, 0..8, Access::Read)]);
        assert_eq!(graph.1[read].1, [written].into());
    }
}
