use super::name::Name;
use crate::kernel::KernelInfo;
use crate::queue::Label;
use crate::{CuptiUnavailable, Error, ErrorKind, Kernel, Result, Unverified, Witness};
use fatbin_arch::Image;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// What ran within [`Gpu::verify`](crate::Gpu::verify). It prints as a profiler's summary.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) gpu: String,
    pub(super) without_cupti: Option<CuptiUnavailable>,
    pub(super) kernels: Vec<Activity>,
    pub(super) copies: Vec<Activity>,
    pub(super) api_calls: Vec<Activity>,
    pub(super) unconfirmed_calls: u64,
    pub(super) captured: u64,
    pub(super) empty: u64,
}

impl Report {
    /// Who says so.
    pub fn witness(&self) -> Witness {
        match self.without_cupti {
            None => Witness::Cupti,
            Some(_) => Witness::Driver,
        }
    }

    /// Why the witness is the driver, if it is.
    pub fn without_cupti(&self) -> Option<&CuptiUnavailable> {
        self.without_cupti.as_ref()
    }

    /// How often the kernel `K` ran, replays included. Only CUPTI sees other libraries' graphs run it.
    pub fn launches<K: Kernel>(&self) -> u64 {
        let is_it = |row: &&Activity| row.is_launch_of(K::info()) || row.is_replay_of(K::info());
        self.kernels.iter().filter(is_it).map(|row| row.calls).sum()
    }

    /// Whether the kernel `K` ran.
    pub fn ran<K: Kernel>(&self) -> bool {
        self.launches::<K>() > 0
    }

    /// The image that `K` ran from, unless only another library's graph ran it.
    pub fn image<K: Kernel>(&self) -> Option<Image> {
        self.kernels
            .iter()
            .find(|row| row.is_launch_of(K::info()))?
            .image()
    }

    /// Panics, showing the report, unless the kernel `K` ran.
    #[track_caller]
    pub fn assert_ran<K: Kernel>(&self) {
        assert!(
            self.ran::<K>(),
            "the kernel `{}` was not seen to run\n{self}",
            K::info().name()
        );
    }

    /// How often kernels of this name ran, such as those of a C++ launcher or of cuBLAS.
    ///
    /// Namespaces and template arguments can be left out. The driver witness sees only our
    /// launches and those of our libraries, so for any other name it gives an error, "cannot observe", and never zero.
    #[track_caller]
    pub fn launches_named(&self, name: &str) -> Result<u64> {
        let rows = self.kernels.iter().filter(|row| row.name.matches(name));
        match (rows.map(|row| row.calls).sum(), &self.without_cupti) {
            (0, Some(reason)) => Err(Error::new(ErrorKind::Unverified(
                Unverified::CannotObserve {
                    kernel: name.into(),
                    reason: reason.clone(),
                },
            ))),
            (launches, _) => Ok(launches),
        }
    }

    /// Whether a kernel of this name ran. See [`launches_named`](Self::launches_named).
    #[track_caller]
    pub fn ran_named(&self, name: &str) -> Result<bool> {
        Ok(self.launches_named(name)? > 0)
    }

    /// Panics, showing the report, unless a kernel of this name was seen to run.
    #[track_caller]
    pub fn assert_ran_named(&self, name: &str) {
        match self.ran_named(name) {
            Ok(ran) => assert!(ran, "no kernel called `{name}` ran\n{self}"),
            Err(error) => panic!("{}\n{self}", error.kind()),
        }
    }

    /// The kernels that ran, longest first.
    pub fn kernels(&self) -> &[Activity] {
        &self.kernels
    }

    /// The copies and fills, if [`Verifier::copies`](crate::Verifier::copies) asked for them.
    pub fn copies(&self) -> &[Activity] {
        &self.copies
    }

    /// The CUDA functions called, if [`Verifier::api_calls`](crate::Verifier::api_calls) asked for them.
    pub fn api_calls(&self) -> &[Activity] {
        &self.api_calls
    }

    /// How many calls of C++ launchers showed the driver witness no launch. They may have run
    /// another library's kernels, or none.
    pub fn unconfirmed_calls(&self) -> u64 {
        self.unconfirmed_calls
    }

    /// How many of our launches, and our libraries', went into a graph instead of running.
    pub fn captured_launches(&self) -> u64 {
        self.captured
    }

    /// How many of our launches had no blocks, and so did nothing.
    pub fn empty_launches(&self) -> u64 {
        self.empty
    }
}

/// One row of a [`Report`]: a kernel, a kind of copy or a CUDA function.
#[derive(Clone, Debug)]
pub struct Activity {
    pub(super) name: Name,
    pub(super) calls: u64,
    pub(super) times: Times,
    pub(super) source: Source,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Own(Label),
    Graph,
    Other,
}

impl Activity {
    pub(super) fn own(kernel: Label, calls: u64) -> Self {
        let name = Name {
            symbol: kernel.symbol.into(),
            text: (*kernel.name).into(),
        };
        Self {
            name,
            calls,
            times: Times::default(),
            source: Source::Own(kernel),
        }
    }

    pub(super) fn foreign(name: Name, replayed: bool, calls: u64) -> Self {
        let source = if replayed {
            Source::Graph
        } else {
            Source::Other
        };
        Self {
            name,
            calls,
            times: Times::default(),
            source,
        }
    }

    pub(super) fn plain(name: &str, calls: u64, times: Times) -> Self {
        Self {
            name: Name::of_symbol(name),
            calls,
            times,
            source: Source::Other,
        }
    }

    /// Its name, demangled and without parameters.
    pub fn name(&self) -> &str {
        &self.name.text
    }

    /// How often it ran.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// How long it took. The driver witness has no times.
    pub fn times(&self) -> Times {
        self.times
    }

    /// The image that it ran from, if it is a kernel that we launched.
    pub fn image(&self) -> Option<Image> {
        Some(self.label()?.image)
    }

    /// Whether it was built with `FATBIN_DEBUG=bounds`, and every access that it has made in this
    /// process could be checked. Another library's kernel never is.
    pub fn is_bounds_checked(&self) -> bool {
        let gap = self.label().and_then(|it| it.gap);
        gap.is_some_and(|gap| gap.load(Relaxed) == 0)
    }

    pub(super) fn label(&self) -> Option<&Label> {
        match &self.source {
            Source::Own(kernel) => Some(kernel),
            Source::Graph | Source::Other => None,
        }
    }

    /// By identity, since two files can have kernels of one name.
    pub(super) fn is_launch_of(&self, kernel: &KernelInfo) -> bool {
        self.label()
            .is_some_and(|it| ptr::eq(it.name, &kernel.name))
    }

    /// By name, which is all that is known of the kernels of another library's graph.
    fn is_replay_of(&self, kernel: &KernelInfo) -> bool {
        matches!(self.source, Source::Graph) && kernel.symbols().contains(&&*self.name.symbol)
    }
}

/// A summary of durations. With none, each figure is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    count: u64,
    total: Duration,
    min: Duration,
    max: Duration,
}

impl Times {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn total(&self) -> Duration {
        self.total
    }

    /// Their mean.
    pub fn average(&self) -> Duration {
        self.total.div_f64(self.count.max(1) as f64)
    }

    /// The shortest.
    pub fn min(&self) -> Duration {
        self.min
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        self.max
    }

    pub(super) fn extend(&mut self, duration: Option<Duration>) {
        if let Some(total) = duration {
            self.merge(Self {
                count: 1,
                total,
                min: total,
                max: total,
            });
        }
    }

    /// `other` must not be empty.
    pub(super) fn merge(&mut self, other: Self) {
        self.min = if self.count == 0 {
            other.min
        } else {
            self.min.min(other.min)
        };
        self.max = self.max.max(other.max);
        self.total += other.total;
        self.count += other.count;
    }
}
