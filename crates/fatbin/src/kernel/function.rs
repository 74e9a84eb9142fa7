use super::{Checks, Module, Params};
use crate::driver::{Context, RawStream};
use crate::error::Locate;
use crate::image::predict;
use crate::queue::{Label, Queue, Submit, Work, observer};
use crate::{Error, ErrorKind, Limits, Result, Shape, ShapeError};
use fatbin_arch::{Image, ImageKind};
use fatbin_sys::cuda;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::sync::Arc;

/// A kernel that is loaded on one GPU, from an image that has its body. Its module must outlive it.
pub(crate) struct Function {
    pub label: Label,
    pub limits: Limits,
    /// It has them if it was built with bounds checks, and must then be launched through them.
    pub checks: Option<Box<Checks>>,
}

/// Room for a launch's parameters, all zeros, and where each one goes.
pub(crate) struct Room<'a, Offsets> {
    pub bytes: &'a mut [MaybeUninit<u8>],
    pub pointers: &'a mut [*mut c_void],
    pub offsets: Offsets,
}

impl<Offsets: Iterator<Item = usize> + Clone> Room<'_, Offsets> {
    /// The pointer to each parameter.
    #[inline(always)]
    fn point(&mut self) -> &[*mut c_void] {
        let start = self.bytes.as_mut_ptr();
        for (pointer, offset) in self.pointers.iter_mut().zip(self.offsets.clone()) {
            *pointer = start.wrapping_add(offset).cast();
        }
        self.pointers
    }
}

impl Function {
    /// Loads the kernel that is one of `symbols`. If a build has examined it, `bodies` are the
    /// images in which it is not empty.
    pub(super) fn load(
        module: &Module,
        name: &'static &'static str,
        symbols: &[&'static str],
        bodies: Option<&'static [Image]>,
        context: &'static Context,
    ) -> Result<Self> {
        let check_has_body = |chosen| match bodies.filter(|images| !images.contains(&chosen)) {
            None => Ok(()),
            Some(images) => Err(Error::new(ErrorKind::NotInImage {
                gpu: context.summary.clone(),
                chosen,
                images,
            })),
        };
        let load = || {
            let (images, _) = module.contents()?;
            let expected = predict(&images, &context.summary).ok();
            let found = module.look_up(context, name, symbols, |raw, symbol| raw.kernel(symbol));
            if let (Err(error), Some(expected)) = (&found, expected)
                && matches!(error.kind(), ErrorKind::NoSymbol { .. })
            {
                check_has_body(expected)?;
            }
            let (symbol, mut limits) = found?;
            let _bound = context.bind()?;
            let loaded = Loaded {
                machine: limits.attribute(context, cuda::CU_FUNC_ATTRIBUTE_BINARY_VERSION)?,
                virtual_arch: limits.attribute(context, cuda::CU_FUNC_ATTRIBUTE_PTX_VERSION)?,
            };
            let (source, gpu) = (module.source(), context.index);
            let image = loaded.identify(&images, expected);
            let image = image.ok_or_else(|| Error::new(ErrorKind::NoSymbol { source, name }))?;
            check_has_body(image)?;
            let declared = module.declared(context, image)?;
            limits.declared_block = declared.kernel(symbol).unwrap_or_default().block;
            let checks = declared
                .manifest
                .as_ref()
                .map(|it| Checks::load(it, symbol, context));
            let checks = checks.transpose()?.flatten();
            let label = Label {
                name,
                symbol,
                image,
                gpu,
                gap: checks.as_ref().map(|it| it.gap),
            };
            Ok(Self {
                label,
                limits,
                checks,
            })
        };
        load().for_kernel(name)
    }

    /// Checks `shape`, and queues the kernel with the arguments that `write` puts in `room`.
    /// `explains_empty` tells whether they account for a grid of no blocks.
    ///
    /// # Safety
    ///
    /// `queue` must be of this function's GPU, and the arguments the kernel's own, at the room's
    /// offsets. The kernel must be safe to run with them and the shape.
    #[inline(always)]
    pub unsafe fn launch(
        &self,
        queue: &Arc<Queue>,
        caller: &'static Location<'static>,
        mut shape: Shape,
        mut room: Room<'_, impl Iterator<Item = usize> + Clone>,
        write: impl Fn(&mut Params<'_>) + Copy,
        explains_empty: impl FnOnce() -> bool,
    ) -> Result<()> {
        if shape.is_empty() {
            return self.skip(shape, shape.may_be_empty || explains_empty());
        }
        self.limits.admit(&mut shape)?;
        if Params::fill_at_home(room.bytes, queue, write) {
            let pointers = room.point();
            // SAFETY: the shape is admitted and the memory in order. The caller promises the rest.
            let call = |raw: &RawStream| unsafe { raw.launch(&self.limits, shape, pointers) };
            if let Some(launched) = Submit::at_once(queue, &self.label, caller, call) {
                return launched;
            }
        }
        // Made here, so that only this way has to store them.
        let (shape, room) = (Shape { ..shape }, Room { ..room });
        // SAFETY: the shape is admitted, and the caller promises the rest.
        unsafe { self.submit(queue, caller, shape, room, write) }
    }

    /// # Safety
    ///
    /// As for [`Self::launch`], and the shape must have been admitted.
    #[cold]
    #[inline(never)]
    unsafe fn submit(
        &self,
        queue: &Arc<Queue>,
        caller: &'static Location<'static>,
        shape: Shape,
        mut room: Room<'_, impl Iterator<Item = usize> + Clone>,
        write: impl FnOnce(&mut Params<'_>),
    ) -> Result<()> {
        let mut submit = Submit::begin(queue, Work::Kernel(&self.label, caller))?;
        Params::fill(room.bytes, &submit, write)?;
        // SAFETY: the memory is ordered. The caller promises the rest.
        submit.issue(|raw| unsafe { raw.launch(&self.limits, shape, room.point()) })
    }

    #[cold]
    fn skip(&self, Shape { grid, .. }: Shape, is_meant: bool) -> Result<()> {
        if !is_meant {
            return Err(Error::new(ErrorKind::Shape(ShapeError::EmptyGrid { grid })));
        } else if let Some(observer) = observer() {
            observer.skipped(&self.label);
        }
        Ok(())
    }
}

/// What the driver says a function was compiled for. It tells neither the suffix nor the kind:
/// after the driver has compiled PTX, `machine` is the GPU's own number.
struct Loaded {
    machine: u32,
    virtual_arch: u32,
}

impl Loaded {
    /// The `expected` image, unless the driver contradicts it, as it may on a Jetson.
    fn identify(&self, images: &[Image], expected: Option<Image>) -> Option<Image> {
        let number = |image: &Image| image.arch.capability().number();
        let fits = |image: &Image| match image.kind {
            ImageKind::Sass => number(image) == self.machine,
            ImageKind::Ptx => number(image) == self.virtual_arch,
        };
        let others = || images.iter().copied().filter(fits).min();
        expected.filter(fits).or_else(others).or(expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_overrules_the_prediction() {
        let arch = "80".parse().unwrap();
        let (sass, ptx) = (Image::sass(arch), Image::ptx(arch));
        let identify = |machine, expected| {
            Loaded {
                machine,
                virtual_arch: 80,
            }
            .identify(&[ptx, sass], Some(expected))
        };
        assert_eq!(identify(80, sass), Some(sass));
        assert_eq!(identify(90, ptx), Some(ptx));
        assert_eq!(identify(86, sass), Some(ptx));
    }
}
