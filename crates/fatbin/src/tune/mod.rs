//! Times a kernel's variants and shapes on the caller's arguments, and remembers the fastest.

mod compare;
mod digest;
mod field;
mod helpers;
mod number;
mod race;
mod stand_in;
mod stored;
mod trial;
mod tuning;
mod variants;

pub use tuning::Tuned;
pub use variants::{Alone, Among, Fields, One, Siblings, Tunable, Variants};

use crate::driver::lock;
use crate::error::Locate;
use crate::{GraphError, Result, Stream};
use digest::digest;
use field::{Choice, Field, is_misfit};
use std::collections::BTreeMap;
use std::hash::Hash;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};
use tuning::{Origin, Tuning};
use variants::Family;

/// Launches the fastest of a kernel's variants and [shapes](crate::Limits::choose).
///
/// ```no_run
/// # use fatbin::{Result, Stream, Tuner, Variants};
/// static TUNER: Tuner = Tuner::new();
///
/// # fn multiply(stream: &Stream, (m, n, k): (i32, i32, i32), product: impl Variants) -> Result<()> {
/// TUNER.launch(stream, (m, n, k), product)?;
/// println!("{TUNER}"); // a table for each tuning
/// # Ok(())
/// # }
/// ```
///
/// One tuner serves any number of kernels, GPUs and threads.
#[derive(Default)]
pub struct Tuner {
    folder: Option<PathBuf>,
    tunings: Mutex<Tunings>,
}

/// By the digest of kernel, GPU and key, each with its place in the order of their making.
type Tunings = BTreeMap<u64, (usize, Arc<Tuning>)>;

impl Tuner {
    /// One that remembers its choices for as long as it lives.
    pub const fn new() -> Self {
        Self {
            folder: None,
            tunings: Mutex::new(BTreeMap::new()),
        }
    }

    /// One that also keeps its choices in `folder`, for later runs and other processes.
    ///
    /// A file that is missing, damaged or from another build, GPU or driver only costs a new
    /// tuning. So does one that cannot be written, which the table tells.
    pub fn with_folder(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..Self::new()
        }
    }

    /// Does what [`Stream::launch`] does, with the candidate that is fastest for `key`.
    ///
    /// The key stands for whatever decides the speed, such as the sizes. The first launch with it
    /// runs every candidate on these arguments, and waits for that. The buffers end as if the kernel
    /// had run once; after an error they are as they were.
    ///
    /// A candidate that its contract or the GPU refuses is skipped. The results of the others must
    /// [agree](Tunable::tolerance) with those of the variant that `arguments` is written for.
    #[inline]
    #[track_caller]
    pub fn launch<K: Variants>(
        &self,
        stream: &Stream,
        key: impl Hash + fmt::Debug,
        arguments: K,
    ) -> Result<()> {
        let caller = Location::caller();
        let id = identify::<K>(stream, &key);
        let best = lock(&self.tunings).get(&id).map(|(_, it)| it.ranking[0]);
        let arguments = match best {
            None => arguments,
            Some(Choice { variant, shape }) => {
                match arguments.lend(variant, |it| it.0.launch(stream, None, shape, caller)) {
                    (arguments, Err(error)) if is_misfit(&error) => arguments,
                    (_, launched) => return launched,
                }
            }
        };
        let (family, key) = (&mut Some(arguments), (&key as _, digest(&key)));
        let ranking = self.ranking(stream, id, key, family, caller);
        let launch =
            |it: &mut dyn variants::Candidate, shape| it.launch(stream, None, shape, caller);
        ranking
            .and_then(|ranking| field::first_to_fit(family, &ranking, launch))
            .at(caller)
    }

    /// Tunes as [`launch`](Self::launch) does, and leaves the buffers as they were. It tells what a
    /// launch would run.
    ///
    /// A [recording](crate::Gpu::graph) cannot be timed, so call this before one.
    #[track_caller]
    pub fn tune<K: Variants>(
        &self,
        stream: &Stream,
        key: impl Hash + fmt::Debug,
        arguments: K,
    ) -> Result<Tuned> {
        let (caller, id) = (Location::caller(), identify::<K>(stream, &key));
        let (family, key) = (&mut Some(arguments), (&key as _, digest(&key)));
        let describe = |it: &mut dyn variants::Candidate, shape| {
            let limits = &it.info().function(stream.queue.context())?.limits;
            let shape = field::admitted(it.offer(shape, limits).shape, limits);
            let name = it.info().name();
            let shape = shape.for_kernel(name)?;
            Ok(Tuned { name, shape })
        };
        self.ranking(stream, id, key, family, caller)
            .and_then(|ranking| field::first_to_fit(family, &ranking, describe))
            .at(caller)
    }

    /// The candidates that fit when `id` was tuned, fastest first.
    #[cold]
    #[inline(never)]
    fn ranking(
        &self,
        stream: &Stream,
        id: u64,
        (key, key_digest): (&dyn fmt::Debug, u64),
        family: &mut dyn Family,
        caller: &'static Location<'static>,
    ) -> Result<Vec<Choice>> {
        /// Two tunings at once would time each other.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let known = || Some(lock(&self.tunings).get(&id)?.1.ranking.clone());
        if let Some(ranking) = known() {
            return Ok(ranking);
        }
        let mut field = Field::survey(family, stream.queue.context())?;
        if let Some(idle) = field.with_nothing_to_do() {
            return Ok(vec![idle]);
        }
        let folder = self.folder.as_deref();
        let file = folder.map(|it| stored::File::new(it, &field, key_digest, stream));
        let file = file.transpose()?;
        let _turn;
        let (ranking, origin) = match file.as_ref().and_then(|it| Some((it, it.read(&field)?))) {
            Some((file, ranking)) => (ranking, Origin::Stored(file.path.clone())),
            None if stream.queue.is_capturing()? => return Err(GraphError::Untuned.error()),
            None => {
                _turn = lock(&ONE_AT_A_TIME);
                if let Some(ranking) = known() {
                    return Ok(ranking);
                }
                let (ranking, took) = trial::run(stream, family, &mut field, caller)?;
                let unsaved = file.and_then(|it| it.write(&ranking).err());
                (ranking, Origin::Timed { took, unsaved })
            }
        };
        let tuning = Arc::new(Tuning {
            title: format!("{} for {key:?} on {}", field.written.name(), stream.gpu()),
            ranking,
            origin,
            rows: field.rows,
        });
        let mut tunings = lock(&self.tunings);
        let place = tunings.len();
        let (_, kept) = tunings.entry(id).or_insert((place, tuning));
        Ok(kept.ranking.clone())
    }
}

#[inline]
fn identify<K: Variants>(stream: &Stream, key: &impl Hash) -> u64 {
    let kernel = ptr::from_ref(K::info()).addr();
    digest(&(kernel, stream.queue.context().index, key))
}

/// A table for each tuning so far: every candidate's time, or why it was skipped.
impl fmt::Display for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tunings = Vec::from_iter(lock(&self.tunings).values().cloned());
        tunings.sort_by_key(|&(place, _)| place);
        let tables = Vec::from_iter(tunings.iter().map(|(_, it)| it.to_string()));
        f.write_str(&tables.join("\n\n"))
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner")
            .field("folder", &self.folder)
            .field("tunings", &lock(&self.tunings).len())
            .finish()
    }
}
