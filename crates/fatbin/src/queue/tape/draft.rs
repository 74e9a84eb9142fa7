//! A graph while it is recorded, and what is known of it afterwards.

use super::TapeId;
use crate::driver::{Capturing, Node, RawGraph, RawStream};
use crate::image::lasting;
use crate::order::{Access, Footprint, LaneId, Lanes};
use crate::queue::inbox::Lease;
use crate::queue::{Allocation, Identity, Kept, Key, Label, Usage, Work};
use crate::{Error, GraphError, Result};
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

type User = (&'static str, &'static Location<'static>);

pub(super) struct Draft {
    pub graph: RawGraph,
    pub lanes: Lanes<Key, Node>,
    /// Whether a capture is held open for work that is not ours. All work then goes into that.
    pub is_vouched: bool,
    /// Scratch that has been dropped, and the lane that allocated it.
    pub spare: Vec<(LaneId, Allocation)>,
    pub kept: BTreeMap<Key, Kept>,
    /// Why the graph would not be what was asked for.
    pub failure: Option<Error>,
    used: BTreeMap<Key, Used>,
    launches: BTreeMap<Node, Label>,
}

struct Used {
    identity: Identity,
    footprint: Footprint,
    /// The first kernel or launcher with each kind of access.
    users: BTreeMap<Access, User>,
}

/// What the replays of a finished graph need.
pub(crate) struct Plan {
    pub contents: Arc<Contents>,
    /// In the order of their keys.
    pub needs: Vec<Need>,
    pub scratch: Vec<Allocation>,
    /// In the order of their keys.
    pub kept: Vec<Kept>,
    pub inbox: Arc<Lease>,
}

/// The kernels that one replay runs, and how often.
pub(crate) struct Contents {
    pub tape: TapeId,
    pub own: BTreeMap<Label, u64>,
    /// By their symbols.
    pub foreign: BTreeMap<&'static str, u64>,
    nodes: usize,
}

impl Contents {
    pub fn kernels(&self) -> u64 {
        self.own.values().chain(self.foreign.values()).sum()
    }

    /// Whether the two graphs may have one form.
    pub fn is_like(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.kernels() == other.kernels()
    }
}

/// Memory that a replay uses.
pub(crate) struct Need {
    pub identity: Identity,
    pub bytes: Range<u64>,
    pub access: Access,
    pub user: Option<User>,
}

impl Draft {
    pub fn new(graph: RawGraph) -> Self {
        Self {
            graph,
            lanes: Lanes::new(),
            is_vouched: false,
            spare: Vec::new(),
            kept: BTreeMap::new(),
            failure: None,
            used: BTreeMap::new(),
            launches: BTreeMap::new(),
        }
    }

    pub fn usable(draft: &mut Option<Self>) -> Result<&mut Self> {
        let draft = draft.as_mut().ok_or_else(|| GraphError::Ended.error())?;
        draft.failure.clone().map_or(Ok(draft), Err)
    }

    pub fn note_use(&mut self, usage: &Usage, bytes: Range<u64>, access: Access, work: Work<'_>) {
        let used = self.used.entry(usage.key()).or_insert_with(|| Used {
            identity: usage.identity(),
            footprint: Footprint::default(),
            users: BTreeMap::new(),
        });
        used.footprint.add(bytes, access);
        if let Some((name, caller)) = work.suspect() {
            used.users.entry(access).or_insert((name, caller));
        }
    }

    /// Tells that the work which `stream` has just been given is `kernel`.
    pub fn note_launch(&mut self, stream: &RawStream, kernel: Label) -> Result<()> {
        let nodes = self.graph.tail(stream)?.into_iter();
        self.launches.extend(nodes.map(|node| (node, kernel)));
        Ok(())
    }

    /// Begins to capture work that is in one lane, or else in all.
    pub fn open(&mut self, stream: &RawStream, lane: Option<LaneId>) -> Result<Capturing> {
        self.graph.begin_capture(stream, &self.lanes.before(lane))
    }

    pub fn close(&mut self, stream: &RawStream, lane: Option<LaneId>, capturing: Capturing) {
        let tail = self.graph.tail(stream);
        match self.graph.end_capture(stream, capturing).and(tail) {
            Ok(tail) => self.lanes.advance(lane, &tail),
            Err(error) => _ = self.failure.get_or_insert(error),
        }
    }

    pub fn finish(self, tape: TapeId, inbox: Arc<Lease>) -> Result<(RawGraph, Plan)> {
        self.failure.map_or(Ok(()), Err)?;
        let (mut own, mut foreign) = (BTreeMap::new(), BTreeMap::new());
        for &kernel in self.launches.values() {
            *own.entry(kernel).or_default() += 1;
        }
        let nodes = self.graph.nodes()?;
        for &node in nodes.iter().filter(|it| !self.launches.contains_key(it)) {
            if let Some(symbol) = self.graph.symbol(node)? {
                *foreign.entry(*lasting(&symbol)).or_default() += 1;
            }
        }
        let spare = self.spare.into_iter().map(|(_, allocation)| allocation);
        let is_used = |it: &Allocation| self.used.contains_key(&it.usage.key());
        let needs = self.used.values().flat_map(|used| {
            used.footprint.uses().map(|(bytes, access)| Need {
                identity: used.identity.clone(),
                user: used.users.get(&access).copied(),
                bytes,
                access,
            })
        });
        let plan = Plan {
            contents: Arc::new(Contents {
                tape,
                own,
                foreign,
                nodes: nodes.len(),
            }),
            needs: needs.collect(),
            inbox,
            scratch: spare.filter(is_used).collect(),
            kept: self.kept.into_values().collect(),
        };
        Ok((self.graph, plan))
    }
}
