//! Checked calls of C++ functions that launch kernels with `<<<>>>`.

mod notice;
mod order;
mod progress;
mod shim;

pub use shim::{Notice, Observer, Source};

use crate::driver::{Context, Loader, Loading};
use crate::error::Locate;
use crate::order::Access;
use crate::queue::{Region, Submit, Work};
use crate::{Error, ErrorKind, Gpu, Integer, Result, Stream, View, ViewMut, diagnose};
use fatbin_arch::{Image, PtxIsa};
use fatbin_sys::Code;
use progress::{Progress, with_progress};
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Release},
};
use std::{fmt, ptr};

/// A library of C++ launchers that is linked into the program. The build generates a `static` for each.
#[derive(Debug)]
pub struct Library {
    name: &'static str,
    images: &'static [Image],
    isa: Option<PtxIsa>,
    last_error: unsafe extern "C" fn() -> c_int,
    attach: Option<unsafe extern "C" fn(Observer, *const c_void)>,
    is_attached: AtomicBool,
    sources: &'static [Source],
    /// Whether a launcher has been seen to use streams of its own.
    has_side_streams: AtomicBool,
}

impl Library {
    /// Describes a library that was built for `images`, with PTX of version `isa`.
    /// With no images it is a placeholder, which is never called.
    ///
    /// # Safety
    ///
    /// `last_error` must be safe to call on any thread, and return `cudaGetLastError()` of the CUDA
    /// runtime that the library uses.
    pub const unsafe fn new(
        name: &'static str,
        images: &'static [Image],
        isa: Option<PtxIsa>,
        last_error: unsafe extern "C" fn() -> c_int,
    ) -> Self {
        Self {
            name,
            images,
            isa,
            last_error,
            attach: None,
            is_attached: AtomicBool::new(false),
            sources: &[],
            has_side_streams: AtomicBool::new(false),
        }
    }

    /// # Safety
    ///
    /// `attach` must be that of the library's launch shim, and `sources` those that it was made from.
    #[doc(hidden)]
    #[must_use]
    pub const unsafe fn with_shim(
        self,
        attach: unsafe extern "C" fn(Observer, *const c_void),
        sources: &'static [Source],
    ) -> Self {
        Self {
            attach: Some(attach),
            sources,
            ..self
        }
    }

    /// Has the shim tell this crate of its launches. Generated code calls it before `main`.
    #[doc(hidden)]
    pub fn attach(&'static self) {
        if let Some(attach) = self.attach
            && !self.is_attached.load(Acquire)
        {
            // SAFETY: `with_shim` was promised it, and the shim only hands the pointer back.
            unsafe { attach(notice::observe, ptr::from_ref(self).cast()) };
            self.is_attached.store(true, Release);
        }
    }

    /// The name that the build gave it.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The images that it was built for.
    pub const fn images(&self) -> &'static [Image] {
        self.images
    }

    /// The image that `gpu` will run, or why there is none. It calls nothing in the library.
    #[track_caller]
    pub fn image_for(&self, gpu: &Gpu) -> Result<Image> {
        self.image(gpu.context).at_caller()
    }

    fn image(&self, context: &Context) -> Result<Image> {
        let source = self.name;
        if self.images.is_empty() {
            return Err(Error::new(ErrorKind::Placeholder { source }));
        }
        diagnose(
            self.images,
            self.isa,
            &context.summary,
            context.driver_version,
        )
        .map_err(|mismatch| Error::new(ErrorKind::Incompatible { source, mismatch }))
    }

    /// Takes the error that the library's runtime remembers for this thread.
    fn take_error(&self, context: &Context, earlier: bool) -> Result<()> {
        // SAFETY: `new` was promised it.
        self.check(unsafe { (self.last_error)() }, context, earlier)
    }

    fn check(&self, code: c_int, context: &Context, earlier: bool) -> Result<()> {
        let as_driver = Code(code.unsigned_abs());
        if code == 0 {
            return Ok(());
        } else if as_driver.is_fault() {
            return Err(context.error("cudaGetLastError", as_driver));
        }
        Err(Error::new(ErrorKind::Launcher {
            library: self.name,
            code,
            earlier,
        }))
    }
}

/// Hands buffers and the stream to a launcher, within [`Stream::call`].
///
/// What it is given stays borrowed for `'a`, which lasts until the call has returned.
pub struct Call<'a> {
    stream: &'a Stream,
    library: &'static Library,
    submit: Submit<'a>,
    /// Invariant, so that a shorter borrow cannot pass for `'a`.
    borrows: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Call<'a> {
    /// The pointer for a launcher to read, after all earlier work that writes the memory.
    #[track_caller]
    pub fn input<T: 'a>(&self, memory: impl Into<View<'a, T>>) -> Result<*const T> {
        let address = self.uses(memory.into().region(), Access::Read);
        address.map(ptr::without_provenance).at_caller()
    }

    /// The pointer for a launcher to write, after all earlier work that uses the memory.
    #[track_caller]
    pub fn output<T: 'a>(&self, memory: impl Into<ViewMut<'a, T>>) -> Result<*mut T> {
        let address = self.uses(memory.into().region(), Access::Write);
        address.map(ptr::without_provenance_mut).at_caller()
    }

    fn uses(&self, region: Region<'_>, access: Access) -> Result<usize> {
        with_progress(|progress| progress.note_buffer(access == Access::Write));
        self.submit.uses(region, access)?;
        Ok(region.address as usize)
    }

    /// Turns a `cudaError_t` that the launcher returned into the error that an ignored one gives.
    ///
    /// CUB and Thrust take errors from the CUDA runtime, so their results need this.
    #[track_caller]
    pub fn check(&self, status: impl Integer) -> Result<()> {
        let code = c_int::try_from(status.widen()).unwrap_or(c_int::MAX);
        self.library
            .check(code, self.stream.queue.context(), false)
            .at_caller()
    }

    /// The `cudaStream_t`, as whichever pointer type the launcher's declaration has for it.
    pub fn stream<Opaque>(&self) -> *mut Opaque {
        self.stream.as_raw().cast()
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call into `{}` on {:?}", self.library.name, self.stream)
    }
}

impl Stream {
    /// Calls a launcher of `library`, and returns the launch errors that it ignored.
    ///
    /// Its kernels, copies and fills are in order with this stream, whichever stream it puts them
    /// on. Another library that it calls, such as cuBLAS, must be given [`Call::stream`].
    ///
    /// The launch of a kernel that has no image for this GPU, or is empty there, is always an error.
    /// Any other error that the C++ took with `cudaGetLastError` is the launcher's to handle or to
    /// return: pass that to [`Call::check`].
    ///
    /// ```no_run
    /// # use std::ffi::c_void;
    /// # unsafe extern "C" fn scale(_: *const f32, _: *mut f32, _: usize, _: *mut c_void) {}
    /// # fn example(stream: &fatbin::Stream, ops: &'static fatbin::Library) -> fatbin::Result<()> {
    /// let x = stream.upload(&[1.0_f32; 64])?;
    /// let mut y = stream.zeros(x.len())?;
    /// stream.call(ops, |call| {
    ///     let (from, to) = (call.input(&x)?, call.output(&mut y)?);
    ///     // SAFETY: `scale` reads and writes `n` floats, and both buffers have that many.
    ///     unsafe { scale(from, to, x.len(), call.stream()) };
    ///     Ok(())
    /// })
    /// # }
    /// ```
    #[track_caller]
    pub fn call<'a, T>(
        &'a self,
        library: &'static Library,
        launcher: impl FnOnce(&Call<'a>) -> Result<T>,
    ) -> Result<T> {
        self.try_call(library, launcher)
    }

    /// [`call`](Self::call), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_call<'a, T, E: From<Error>>(
        &'a self,
        library: &'static Library,
        launcher: impl FnOnce(&Call<'a>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (queue, context) = (&self.queue, self.queue.context());
        // Asked first, because CUB and others clear the error that a launch without an image leaves.
        library.image(context).at_caller()?;
        // This may be running in another constructor, before the one that does it.
        library.attach();
        // The runtime launches in the thread's current context.
        let _bound = context.bind().at_caller()?;
        let _loading = Loading::begin(Loader::Call);
        library.take_error(context, true).at_caller()?;
        let submit = Submit::begin(queue, Work::Call(&library.name, Location::caller()));
        let mut call = Call {
            stream: self,
            library,
            submit: submit.at_caller()?,
            borrows: PhantomData,
        };
        let (value, served) = Progress::during(queue, library, || launcher(&call));
        served.and(library.take_error(context, false)).at_caller()?;
        value.inspect(|_| call.submit.end())
    }
}
