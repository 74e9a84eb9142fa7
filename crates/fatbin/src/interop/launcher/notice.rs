//! Takes the notices of the launch shims, on the thread that launches.

use super::Library;
use super::progress::with_progress;
use super::shim::{Happening, Notice, Source};
use crate::driver::{Context, is_capturing};
use crate::error::Locate;
use crate::image::{lasting, name_of};
use crate::queue::{Sighting, observer, tape};
use crate::{Error, ErrorKind, GraphError, Result, Unverified, diagnose};
use fatbin_arch::CudaVersion;
use fatbin_sys::GpuSummary;
use std::ffi::{CStr, c_char};

/// # Safety
///
/// `notice` must be a shim's.
pub(super) unsafe extern "C" fn observe(notice: *const Notice) -> bool {
    // SAFETY: the shim lends it for this call.
    let notice = unsafe { &*notice };
    let in_call = with_progress(|progress| progress.take(notice)).is_some();
    if notice.happening == Happening::Entering {
        return tape::is_recording() && notice.spoils_recording();
    }
    let Some(observer) = observer() else {
        return in_call && notice.happening != Happening::Replayed;
    };
    match notice.happening {
        Happening::Launched | Happening::Replayed => {
            if let Some(Ok(context)) = notice.gpu().map(Context::open) {
                let launch = Sighting {
                    gpu: context.index,
                    symbol: notice.kernel(),
                    is_replayed: notice.happening == Happening::Replayed,
                };
                // SAFETY: the launcher has just used the stream.
                let is_captured = unsafe { is_capturing(context, notice.stream) };
                // A failure is a crash, which the next wait reports.
                observer.sighted(launch, is_captured.unwrap_or(false));
            }
        }
        Happening::Failed | Happening::Refused => {
            observer.refused(notice.diagnosis().unwrap_or_else(|| notice.failure()));
        }
        Happening::Entering
        | Happening::Left
        | Happening::Unanswered
        | Happening::Capturing
        | Happening::Captured => {}
    }
    true
}

impl Notice {
    /// The index of the calling thread's current GPU.
    fn gpu(&self) -> Option<usize> {
        usize::try_from((self.device)()).ok()
    }

    /// Work that would run now, and be missing from this thread's graph, fails that.
    fn spoils_recording(&self) -> bool {
        let context = self.gpu().and_then(|gpu| Context::open(gpu).ok());
        // SAFETY: the launcher is about to use the stream.
        let is_captured = context.map(|it| unsafe { is_capturing(it, self.stream) });
        let would_run = !matches!(is_captured, Some(Ok(true)));
        if would_run {
            tape::spoil_current(GraphError::OtherStream.error());
        }
        would_run
    }

    pub(super) fn is_on(&self, context: &Context) -> bool {
        self.gpu() == Some(context.index)
    }

    fn kernel(&self) -> Option<&'static str> {
        self.constant(self.symbol)
    }

    fn constant(&self, text: *const c_char) -> Option<&'static str> {
        // SAFETY: only a shim makes notices, and its strings are constants of the program.
        let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
        text?.to_str().ok()
    }

    /// Why the kernel cannot run on this GPU, if its images are the cause.
    #[cold]
    pub(super) fn diagnosis(&self) -> Option<Error> {
        let kind = self.fault_of_images();
        // A kernel of a library whose Rust is not in the program has no description.
        let refused = || (self.happening == Happening::Refused).then(|| self.failure());
        let error: Result<()> = Err(kind.map(Error::new).or_else(refused)?);
        error.for_kernel(lasting(&name_of(self.kernel()?))).err()
    }

    fn fault_of_images(&self) -> Option<ErrorKind> {
        // SAFETY: it is null, or the `&'static Library` that `attach` gave to a shim.
        let library = unsafe { self.library.cast::<Library>().as_ref() }?;
        let Source { name, images, gaps } = library.sources.get(self.source as usize)?;
        let (gpu, driver) = self.machine()?;
        if self.happening != Happening::Refused {
            let mismatch = diagnose(images, library.isa, &gpu, driver).err()?;
            let source = name;
            return Some(ErrorKind::Incompatible { source, mismatch });
        }
        let symbol = self.kernel()?;
        Some(ErrorKind::NotInImage {
            gpu,
            chosen: *images.get(self.image as usize)?,
            images: gaps.iter().find(|(it, _)| *it == symbol)?.1,
        })
    }

    fn machine(&self) -> Option<(GpuSummary, CudaVersion)> {
        let survey = fatbin_sys::probe().ok()?;
        Some((survey.gpus.get(self.gpu()?)?.clone(), survey.driver))
    }

    fn failure(&self) -> Error {
        Error::new(ErrorKind::Unverified(Unverified::Refused {
            call: self.constant(self.call).unwrap_or_default(),
            code: self.status,
        }))
    }
}
