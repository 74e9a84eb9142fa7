//! Loads and launches the kernels of `helpers.ptx`.

use crate::driver::{Context, RawModule};
use crate::kernel::{Function, Params, PerGpu, Room};
use crate::queue::Label;
use crate::{Result, Shape, Stream};
use fatbin_arch::{Arch, Capability, Image, Suffix};
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::ptr;
use std::time::Duration;

const PTX: &str = concat!(include_str!("helpers.ptx"), "\0");
const TARGET: Arch = Arch::new(Capability::from_number(50), Suffix::Plain);
const COMPARE_BYTES: usize = 112;

pub(super) struct Helpers {
    pause: Function,
    compare: Function,
    _module: RawModule,
}

impl Helpers {
    pub fn of(context: &'static Context) -> Result<&'static Self> {
        static LOADED: PerGpu<Helpers> = PerGpu::new();
        LOADED.get_or_make(context, || {
            // SAFETY: the text is PTX that ends in NUL, and it and the module last for good.
            let module = unsafe { RawModule::load(context, PTX.as_bytes()) }?;
            let function = |name: &'static &'static str| {
                let label = Label {
                    name,
                    symbol: name,
                    image: Image::ptx(TARGET),
                    gpu: context.index,
                    gap: None,
                };
                let limits = module.kernel(&CString::new(*name).unwrap_or_default());
                limits.map(|limits| Function {
                    label,
                    limits,
                    checks: None,
                })
            };
            Ok(Self {
                pause: function(&"fatbin_pause")?,
                compare: function(&"fatbin_compare")?,
                _module: module,
            })
        })
    }

    /// Keeps `stream` busy for `time`.
    pub fn pause(&self, stream: &Stream, time: Duration) -> Result<()> {
        let write = |params: &mut Params<'_>| params.copy(0, &(time.as_nanos() as u64));
        // SAFETY: that is its parameter, and it touches no memory.
        unsafe { launch(&self.pause, stream, Shape::new(1, 1), write) }
    }

    /// Compares `total` numbers.
    ///
    /// # Safety
    ///
    /// `write` must write the job, with views that hold all those numbers and the verdict.
    pub unsafe fn compare(
        &self,
        stream: &Stream,
        total: usize,
        write: impl Fn(&mut Params<'_>) + Copy,
    ) -> Result<()> {
        let most = self
            .compare
            .limits
            .resident_blocks(Shape::LINEAR_BLOCK, 0)?;
        let blocks = total
            .div_ceil(Shape::LINEAR_BLOCK as usize)
            .min(most as usize);
        let shape = Shape::new(blocks.max(1) as u32, Shape::LINEAR_BLOCK);
        // SAFETY: it strides over the numbers with any shape, and the caller promises the rest.
        unsafe { launch(&self.compare, stream, shape, write) }
    }
}

/// # Safety
///
/// `function` must be a helper on the stream's GPU, and safe to run with what `write` writes.
unsafe fn launch(
    function: &Function,
    stream: &Stream,
    shape: Shape,
    write: impl Fn(&mut Params<'_>) + Copy,
) -> Result<()> {
    let room = Room {
        bytes: &mut [MaybeUninit::new(0); COMPARE_BYTES],
        pointers: &mut [ptr::null_mut()],
        offsets: [0].into_iter(),
    };
    // SAFETY: each takes one parameter, which fits the room. The caller promises the rest.
    unsafe {
        function.launch(
            &stream.queue,
            Location::caller(),
            shape,
            room,
            write,
            || false,
        )
    }
}
