use super::per_gpu::PerGpu;
use crate::context::{Context, Handle, call};
use crate::error::Locate;
use crate::launch::RequiredBlock;
use crate::verify::while_not_starting;
use crate::{Error, ErrorKind, Gpu, Result, diagnose};
use fatbin_arch::container::{Fatbinary, Malformed};
use fatbin_arch::{Image, PtxIsa};
use fatbin_sys::Code;
use fatbin_sys::cuda::{self, CUmodule};
use std::ffi::{CStr, CString};
use std::{fmt, ptr};

/// The fatbinary of one source file. Each GPU loads it when it first needs it, and keeps it.
pub struct Module {
    source: &'static str,
    fatbinary: &'static [u8],
    handles: PerGpu<Handle<cuda::CUmod_st>>,
    required_blocks: PerGpu<Vec<(String, RequiredBlock)>>,
}

/// Loads `modules` on `gpu` now, so that a missing image is an error here and not at some launch.
#[track_caller]
pub fn load_all(gpu: &Gpu, modules: &[&Module]) -> Result<()> {
    modules
        .iter()
        .try_for_each(|module| module.handle(gpu.context).map(drop))
        .at_caller()
}

impl Module {
    /// The module that messages call `source`. With no bytes it is a placeholder, which never loads.
    ///
    /// # Safety
    ///
    /// `fatbinary` must be aligned to 8 bytes and made by NVIDIA's tools: the driver trusts it.
    pub const unsafe fn new(source: &'static str, fatbinary: &'static [u8]) -> Self {
        Self {
            source,
            fatbinary,
            handles: PerGpu::new(),
            required_blocks: PerGpu::new(),
        }
    }

    /// The file that it was compiled from.
    pub const fn source(&self) -> &'static str {
        self.source
    }

    /// Its bytes.
    pub const fn fatbinary(&self) -> &'static [u8] {
        self.fatbinary
    }

    fn parse(&self) -> Result<Fatbinary<'static>> {
        let source = self.source;
        if self.fatbinary.is_empty() {
            return Err(Error::new(ErrorKind::Placeholder { source }));
        }
        Fatbinary::parse(self.fatbinary)
            .map_err(|problem| Error::new(ErrorKind::Malformed { source, problem }))
    }

    /// Its images, and the version of the PTX among them.
    pub(crate) fn contents(&self) -> Result<(Vec<Image>, Option<PtxIsa>)> {
        let fatbinary = self.parse()?;
        let isa = fatbinary.entries.iter().filter_map(|entry| entry.isa).max();
        Ok((fatbinary.images().collect(), isa))
    }

    /// The block that the kernel `symbol` requires in `image`, which is the one that `context` runs.
    pub(crate) fn required_block(
        &self,
        context: &'static Context,
        image: Image,
        symbol: &str,
    ) -> Result<Option<RequiredBlock>> {
        let read = || {
            let mut all = Vec::new();
            for entry in self.parse()?.entries.iter().filter(|it| it.image == image) {
                let problem = Malformed {
                    offset: entry.payload.as_ptr().addr() - self.fatbinary.as_ptr().addr(),
                    problem: "the image for this GPU cannot be read",
                };
                let source = self.source;
                let unreadable = || Error::new(ErrorKind::Malformed { source, problem });
                all.extend(RequiredBlock::all_in(entry).ok_or_else(unreadable)?);
            }
            Ok(all)
        };
        let mut all = self.required_blocks.get_or_make(context, read)?.iter();
        Ok(all
            .find(|(name, _)| name == symbol)
            .map(|&(_, block)| block))
    }

    pub(crate) fn handle(&self, context: &'static Context) -> Result<CUmodule> {
        let load = || {
            self.contents()?;
            context.bind()?;
            let mut handle = ptr::null_mut();
            // SAFETY: the bytes are a whole fatbinary that lives for ever, and one handle is written.
            while_not_starting(|| unsafe {
                call!(
                    context,
                    cuModuleLoadData(&mut handle, self.fatbinary.as_ptr().cast())
                )
            })
            .map_err(|error| self.explain(error, context))?;
            Ok(Handle(handle))
        };
        Ok(self.handles.get_or_make(context, load)?.0)
    }

    /// Loads the module, and has `find` try each of the `symbols` of the kernel or variable `name`.
    pub(crate) fn look_up<T>(
        &self,
        context: &'static Context,
        name: &'static str,
        symbols: &[&'static str],
        mut find: impl FnMut(CUmodule, &CStr) -> Result<T>,
    ) -> Result<(&'static str, T)> {
        let handle = self.handle(context)?;
        context.bind()?;
        for &symbol in symbols {
            let Ok(terminated) = CString::new(symbol) else {
                continue;
            };
            match while_not_starting(|| find(handle, &terminated)) {
                Ok(found) => return Ok((symbol, found)),
                Err(error) if error.code() == Some(Code(cuda::CUDA_ERROR_NOT_FOUND)) => {}
                // The driver loads lazily, so a look-up can fail as a load does.
                Err(error) => return Err(self.explain(error, context)),
            }
        }
        Err(Error::new(ErrorKind::NoSymbol {
            source: self.source,
            name,
        }))
    }

    /// Says why the driver refused the module, if its images do. The driver decides; we explain.
    fn explain(&self, error: Error, context: &Context) -> Error {
        let (ErrorKind::Driver { .. }, Ok((images, isa))) = (error.kind(), self.contents()) else {
            return error;
        };
        match diagnose(&images, isa, &context.summary, context.driver_version) {
            Ok(_) => error,
            Err(mismatch) => Error::new(ErrorKind::Incompatible {
                source: self.source,
                mismatch,
            }),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "module {} ({} bytes)", self.source, self.fatbinary.len())
    }
}
