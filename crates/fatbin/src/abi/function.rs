use super::KernelInfo;
use crate::compatibility::predict;
use crate::context::{Context, call};
use crate::{Error, ErrorKind, Limits, Result};
use fatbin_arch::{Image, ImageKind};
use fatbin_sys::cuda;
use std::ptr;

/// A kernel that is loaded on one GPU, from an image that has its body.
pub(crate) struct Function {
    pub kernel: &'static KernelInfo,
    pub symbol: &'static str,
    pub image: Image,
    pub limits: Limits,
}

impl Function {
    pub(super) fn load(kernel: &'static KernelInfo, context: &'static Context) -> Result<Self> {
        let (images, _) = kernel.module.contents()?;
        let expected = predict(&images, &context.summary).ok();
        let check_has_body = |chosen| match kernel.images().contains(&chosen) {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::NotInImage {
                gpu: context.summary.clone(),
                chosen,
                images: kernel.images(),
            })),
        };
        let found = kernel.module.look_up(
            context,
            kernel.name(),
            kernel.symbols(),
            |module, symbol| {
                let mut handle = ptr::null_mut();
                // SAFETY: the module is never unloaded, the name ends in NUL, and one handle is written.
                unsafe {
                    call!(
                        context,
                        cuModuleGetFunction(&mut handle, module, symbol.as_ptr())
                    )
                }?;
                // Asking about it completes a lazy load.
                Limits::query(context, handle)
            },
        );
        if let (Err(error), Some(expected)) = (&found, expected)
            && matches!(error.kind(), ErrorKind::NoSymbol { .. })
        {
            check_has_body(expected)?;
        }
        let (symbol, mut limits) = found?;
        let loaded = Loaded {
            machine: limits.attribute(cuda::CU_FUNC_ATTRIBUTE_BINARY_VERSION)?,
            virtual_arch: limits.attribute(cuda::CU_FUNC_ATTRIBUTE_PTX_VERSION)?,
        };
        let image = loaded.identify(&images, expected).ok_or_else(|| {
            Error::new(ErrorKind::NoSymbol {
                source: kernel.module.source(),
                name: kernel.name(),
            })
        })?;
        check_has_body(image)?;
        limits.required_block = kernel.module.required_block(context, image, symbol)?;
        Ok(Self {
            kernel,
            symbol,
            image,
            limits,
        })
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
