//! Work that is recorded once, and replayed at the cost of one launch.

mod lend;

pub use lend::{Lend, Loans};

use crate::driver::{Context, Executable, RawGraph};
use crate::error::Locate;
use crate::order::Access;
use crate::queue::tape::{self, Plan};
use crate::queue::{Kept, Queue, Submit, Work};
use crate::{Error, Gpu, GraphError, Result, Stream};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// Launches, copies and fills that [`Gpu::graph`] recorded, for [`Stream::replay`].
///
/// It owns its scratch memory and borrows nothing, so it can sit in one struct with the buffers that
/// it uses. Each replay borrows those anew. It can be dropped while it runs.
pub struct Graph {
    context: &'static Context,
    /// An update that the driver fails can cost it the older one too.
    executable: Result<Executable>,
    plan: Plan,
    /// Which loan of the last replay met each need.
    met_by: Vec<usize>,
}

impl Gpu {
    /// Records what `work` puts on the stream that it is given. None of it runs.
    ///
    /// ```no_run
    /// # let gpu = fatbin::Gpu::open(0)?;
    /// let stream = gpu.stream()?;
    /// let (mut x, mut y) = (stream.zeros::<f32>(4)?, stream.zeros(4)?);
    /// let ((), mut graph) = gpu.graph(|stream| stream.copy(&x, &mut y))?;
    /// stream.upload_into(&[1.0; 4], &mut x)?;
    /// stream.replay(&mut graph, (&x, &mut y))?;
    /// assert_eq!(stream.download(&y)?, [1.0; 4]);
    /// # Ok::<(), fatbin::Error>(())
    /// ```
    ///
    /// Scalars and shapes are recorded as they are now. A buffer that `work` allocates and drops is
    /// the graph's scratch. One that it keeps is an output, which the first replay sets.
    ///
    /// A wait, a copy from or to the host, and this thread's work on any other stream are errors.
    /// For several streams, [`fork`](Stream::fork) the one that is given.
    #[track_caller]
    pub fn graph<T>(&self, work: impl FnOnce(&Stream) -> Result<T>) -> Result<(T, Graph)> {
        self.try_graph(work)
    }

    /// [`graph`](Self::graph), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_graph<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&Stream) -> Result<T, E>,
    ) -> Result<(T, Graph), E> {
        let (value, raw, plan) = record(self.context, work)?;
        let graph = Graph {
            context: self.context,
            executable: Ok(raw.instantiate().at_caller()?),
            plan,
            met_by: Vec::new(),
        };
        Ok((value, graph))
    }
}

#[track_caller]
fn record<T, E: From<Error>>(
    context: &'static Context,
    work: impl FnOnce(&Stream) -> Result<T, E>,
) -> Result<(T, RawGraph, Plan), E> {
    let recording = tape::Recording::begin(context).at_caller()?;
    let value = work(&Stream::on(recording.queue().at_caller()?))?;
    let (graph, plan) = recording.finish()?;
    Ok((value, graph, plan))
}

impl Graph {
    /// Records it again, as for other scalars or buffers. If only those differ, that is quicker
    /// than a new graph. Replays that are already queued do the older work, and so do later ones
    /// if `work` fails.
    #[track_caller]
    pub fn update<T>(&mut self, work: impl FnOnce(&Stream) -> Result<T>) -> Result<T> {
        self.try_update(work)
    }

    /// [`update`](Self::update), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_update<T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&Stream) -> Result<T, E>,
    ) -> Result<T, E> {
        let (value, raw, plan) = record(self.context, work)?;
        let older = std::mem::replace(&mut self.executable, Err(GraphError::Ended.error()));
        // An update that the driver refuses is an error to compute-sanitizer.
        let alike = older
            .ok()
            .filter(|_| plan.contents.is_like(&self.plan.contents));
        let newer = alike.map_or_else(|| raw.instantiate(), |it| it.update(&raw));
        self.executable = newer.at_caller();
        self.plan = plan;
        self.executable.as_ref().map_err(Error::clone)?;
        Ok(value)
    }

    fn replay<'a>(
        &'a mut self,
        queue: &Arc<Queue>,
        mut loans: Loans<'a>,
        caller: &'static Location<'static>,
    ) -> Result<()> {
        let executable = self.executable.as_mut().map_err(|error| error.clone())?;
        if !self.context.is(queue.context()) {
            let (owner, user) = (self.context.index, queue.context().index);
            return Err(GraphError::WrongGpu { owner, user }.error());
        }
        let Plan {
            contents,
            needs,
            scratch,
            kept,
            inbox,
        } = &self.plan;
        for allocation in scratch {
            loans.add(allocation.usage.whole(), Access::Write);
        }
        let mut turns = Vec::new();
        for kept in kept {
            loans.add(kept.usage().whole(), Access::Write);
            if let Kept::Variable(store) = kept {
                let mut turn = store.take_turn(queue)?;
                turn.note(None);
                turns.push(turn);
            }
        }
        let mut submit = Submit::begin(queue, Work::Replay(contents, caller))?;
        loans.meet(needs, &mut self.met_by)?;
        let lent = needs.iter().zip(&self.met_by);
        let lent = lent.map(|(need, &index)| (loans.region(index, need), need.access));
        for (region, access) in lent.clone() {
            submit.uses(region, access)?;
        }
        inbox.forward(queue)?;
        // SAFETY: all that it uses is borrowed and ordered, as when it was recorded. A contract holds
        // whatever that contains, and `assume_replayable` was promised the rest.
        submit.issue(|raw| unsafe { executable.launch(raw) })?;
        let usages = lent.filter_map(|(region, _)| region.usage);
        usages.for_each(|usage| usage.note_replay(contents.tape));
        Ok(())
    }
}

impl Stream {
    /// Queues all the work of `graph`. It does not wait.
    ///
    /// `memory` must lend each buffer that the recording used: by `&mut` if that wrote it. Otherwise
    /// this is an error, and nothing runs. It may lend more.
    #[track_caller]
    pub fn replay(&self, graph: &mut Graph, mut memory: impl Lend) -> Result<()> {
        let mut loans = Loans::with_capacity(graph.plan.needs.len());
        memory.lend_mut(&mut loans);
        graph
            .replay(&self.queue, loans, Location::caller())
            .at_caller()
    }

    /// Whether its work goes into a [`Graph`] instead of running.
    pub fn is_recording(&self) -> bool {
        self.queue.lane.is_some()
    }

    /// Lets `work` record what no contract covers: unchecked launches, [`call`](Self::call)s of
    /// launchers, raw views, and other libraries' work through `raw_on` and [`as_raw`](Self::as_raw).
    /// On a stream that is not recording, it only runs `work`.
    ///
    /// In the graph that work is in one line, after all earlier work and before all later work.
    /// Meanwhile other threads' waits for the whole GPU are held up, so keep it short.
    ///
    /// # Safety
    ///
    /// The work must be safe at every replay, whatever the buffers contain then. Memory that it does
    /// not get through a view of a buffer, such as a library's workspace, must stay valid, and free
    /// of conflicting uses, for every replay. Other libraries must queue all their work on this
    /// stream, or on streams that they fork from it and join to it.
    #[track_caller]
    pub unsafe fn assume_replayable<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the caller promises it.
        unsafe { self.try_assume_replayable(work) }
    }

    /// [`assume_replayable`](Self::assume_replayable), for a closure that fails with an error type of your own.
    ///
    /// # Safety
    ///
    /// As for that.
    #[track_caller]
    pub unsafe fn try_assume_replayable<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(lane) = &self.queue.lane else {
            return work();
        };
        let section = lane.vouch().at_caller()?;
        let value = work()?;
        section.end().at_caller()?;
        Ok(value)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.plan.contents.kernels();
        write!(
            f,
            "graph of {kernels} kernels on GPU {}",
            self.context.index
        )
    }
}
