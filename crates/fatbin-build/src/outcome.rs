//! What a build did, for its caller and for `FATBIN_LOG`.

use crate::plan::Plan;
use fatbin_arch::Arch;
use std::{fmt, path::PathBuf, time::Duration};

/// What a finished build made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The fatbinaries, or the static library.
    pub files: Vec<PathBuf>,
    /// Every step, in the order that they finished.
    pub steps: Vec<StepReport>,
    /// Ours and the compiler's, each once.
    pub warnings: Vec<String>,
    /// The lines that tell cargo what to watch, set and link.
    pub directives: Vec<String>,
}

/// News from a running build.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The toolkit and the images are chosen.
    Planned(&'a Plan),
    /// A step is finished.
    Step {
        /// What it did.
        report: &'a StepReport,
        /// How many steps are finished, this one included.
        done: usize,
        /// How many steps are known so far.
        total: usize,
    },
}

/// One piece of work on one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Step {
    /// Compiling PTX and machine code for one target.
    Image(Arch),
    /// With `FATBIN_INCREMENTAL`: preprocessing for one target, and finding the pieces.
    Cut(Arch),
    /// With `FATBIN_INCREMENTAL`: getting the whole file's errors and warnings.
    Syntax(Arch),
    /// With `FATBIN_INCREMENTAL`: compiling the piece with this number. `Image` then links them.
    Piece(Arch, usize),
    /// Compiling with debug information, to learn the kernels' signatures.
    Signatures(Arch),
    /// Compiling host and device code for a library.
    Object,
    /// Linking the device code of all files.
    DeviceLink,
    /// Adding bounds checks to the PTX for one target, and assembling that.
    Bounds(Arch),
    /// Packing the images.
    Fatbinary,
}

/// How much of a step had to be done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// None: the result was in the cache.
    Reused,
    /// The preprocessor ran, and gave text that was compiled before.
    Preprocessed,
    /// The compiler ran, and gave PTX that was assembled before.
    SamePtx,
    /// All of it.
    Built,
}

/// Why a step's result was not simply taken from the cache.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Why {
    /// It was never built, or its entry was evicted or damaged.
    NotCached,
    /// This source or header changed.
    FileChanged(String),
    /// A file has a new modification time, which line information records.
    FileTouched,
    /// A file appeared or vanished where the compiler would look.
    HeadersMoved,
    /// The flags, macros or targets changed.
    SettingsChanged,
    /// The toolkit, the host compiler or one of their variables changed.
    ToolchainChanged,
    /// It can look for headers in places that only the preprocessor knows.
    AsksForHeaders,
    /// Its text holds the date or the time.
    ReadsTheClock,
    /// The host compiler reads a file for it that is no header, as for `.incbin`.
    EmbedsFiles,
    /// It is compiled whole in spite of `FATBIN_INCREMENTAL`, for this reason.
    Whole(String),
}

/// What one step did, and why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepReport {
    /// The file, as it is shown to the user, with its macros if it is a variant.
    pub source: String,
    /// The step.
    pub step: Step,
    /// How much of it was done.
    pub work: Work,
    /// Why. A step that was reused has no reason but [`Why::Whole`].
    pub why: Option<Why>,
    /// How long it took.
    pub elapsed: Duration,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(arch) => write!(f, "sm_{arch}"),
            Self::Cut(arch) => write!(f, "cut into pieces, sm_{arch}"),
            Self::Syntax(arch) => write!(f, "syntax, sm_{arch}"),
            Self::Piece(arch, number) => write!(f, "piece {number}, sm_{arch}"),
            Self::Signatures(arch) => write!(f, "signatures, sm_{arch}"),
            Self::Object => f.write_str("object"),
            Self::DeviceLink => f.write_str("device link"),
            Self::Bounds(arch) => write!(f, "bounds checks, sm_{arch}"),
            Self::Fatbinary => f.write_str("fatbinary"),
        }
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCached => f.write_str("not in the cache"),
            Self::FileChanged(path) => write!(f, "{path} changed"),
            Self::FileTouched => {
                f.write_str("line information records file times, and one changed")
            }
            Self::HeadersMoved => f.write_str("a file appeared or vanished on the search path"),
            Self::SettingsChanged => f.write_str("flags, macros or targets changed"),
            Self::ToolchainChanged => f.write_str("a compiler or its variables changed"),
            Self::AsksForHeaders => {
                f.write_str("only the preprocessor knows where it looks for headers")
            }
            Self::ReadsTheClock => f.write_str("its text holds the date or the time"),
            Self::Whole(reason) => write!(f, "compiled whole, because {reason}"),
            Self::EmbedsFiles => f.write_str("the host compiler reads other files for it"),
        }
    }
}

impl fmt::Display for StepReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let work = match self.work {
            Work::Reused => "reused",
            Work::Preprocessed => "preprocessed to the same text",
            Work::SamePtx => "compiled to the same PTX",
            Work::Built => "built",
        };
        write!(f, "{} [{}]: {work}", self.source, self.step)?;
        match &self.why {
            Some(why) => write!(f, " in {:.2} s ({why})", self.elapsed.as_secs_f64()),
            None => Ok(()),
        }
    }
}
