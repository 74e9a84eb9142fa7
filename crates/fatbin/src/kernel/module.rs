use super::per_gpu::PerGpu;
use crate::driver::{Context, RawModule};
use crate::image::{Declared, variables};
use crate::{Error, ErrorKind, Result, diagnose};
use fatbin_arch::code::Space;
use fatbin_arch::container::{Entry, Fatbinary, Malformed};
use fatbin_arch::{Image, PtxIsa};
use fatbin_sys::{Code, cuda};
use std::ffi::{CStr, CString};
use std::{fmt, slice};

/// The fatbinary of one source file. Each GPU loads it when it first needs it, and keeps it.
pub struct Module {
    source: &'static str,
    /// Before the bytes, which must outlive it.
    loaded: PerGpu<RawModule>,
    bytes: Bytes,
    declared: PerGpu<Declared>,
}

enum Bytes {
    Embedded(&'static [u8]),
    /// In words, which align them, and how many there are.
    Copied(Vec<u64>, usize),
}

impl Module {
    /// The module that messages call `source`.
    ///
    /// # Safety
    ///
    /// `fatbinary` must be aligned to 8 bytes and made by NVIDIA's tools: the driver trusts it.
    pub const unsafe fn new(source: &'static str, fatbinary: &'static [u8]) -> Self {
        Self {
            source,
            bytes: Bytes::Embedded(fatbinary),
            loaded: PerGpu::new(),
            declared: PerGpu::new(),
        }
    }

    /// # Safety
    ///
    /// `fatbinary` must be made by NVIDIA's tools, and the module must outlive its kernels' runs.
    pub(super) unsafe fn copied(source: &'static str, fatbinary: &[u8]) -> Self {
        let word = |part: &[u8]| {
            let mut word = [0; 8];
            word[..part.len()].copy_from_slice(part);
            u64::from_ne_bytes(word)
        };
        let words = fatbinary.chunks(8).map(word).collect();
        // SAFETY: the caller vouches for the copy, which takes the place of the empty bytes.
        Self {
            bytes: Bytes::Copied(words, fatbinary.len()),
            ..unsafe { Self::new(source, &[]) }
        }
    }

    /// The file that it was compiled from.
    pub const fn source(&self) -> &'static str {
        self.source
    }

    /// Its bytes.
    pub const fn fatbinary(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Embedded(bytes) => bytes,
            // SAFETY: the words hold at least so many bytes.
            Bytes::Copied(words, len) => unsafe {
                slice::from_raw_parts(words.as_ptr().cast(), *len)
            },
        }
    }

    fn parse(&self) -> Result<Fatbinary<'_>> {
        let source = self.source;
        Fatbinary::parse(self.fatbinary())
            .map_err(|problem| Error::new(ErrorKind::Malformed { source, problem }))
    }

    /// Its images, and the version of the PTX among them.
    pub(crate) fn contents(&self) -> Result<(Vec<Image>, Option<PtxIsa>)> {
        let fatbinary = self.parse()?;
        let isa = fatbinary.entries.iter().filter_map(|entry| entry.isa).max();
        Ok((fatbinary.images().collect(), isa))
    }

    /// What `image`, which is the one that `context` runs, says of its kernels.
    pub(crate) fn declared(&self, context: &'static Context, image: Image) -> Result<&Declared> {
        self.declared
            .get_or_make(context, || self.read(Some(image)))
    }

    pub(crate) fn read(&self, image: Option<Image>) -> Result<Declared> {
        let mut declared = Declared::default();
        self.read_each(image, |entry| declared.read(entry))?;
        Ok(declared)
    }

    /// The symbols of all the variables in `image`, the compiler's own included.
    pub(crate) fn variables(&self, image: Image) -> Result<Vec<(String, Space)>> {
        let mut all = Vec::new();
        self.read_each(Some(image), |entry| {
            variables(entry).map(|it| all.extend(it))
        })?;
        Ok(all)
    }

    fn read_each(
        &self,
        image: Option<Image>,
        mut read: impl FnMut(&Entry<'_>) -> Option<()>,
    ) -> Result<()> {
        let entries = self.parse()?.entries;
        for entry in entries.iter().filter(|it| Some(it.image) == image) {
            let problem = Malformed {
                offset: entry.payload.as_ptr().addr() - self.fatbinary().as_ptr().addr(),
                problem: "the image for this GPU cannot be read",
            };
            let source = self.source;
            let unreadable = || Error::new(ErrorKind::Malformed { source, problem });
            read(entry).ok_or_else(unreadable)?;
        }
        Ok(())
    }

    pub(crate) fn load(&self, context: &'static Context) -> Result<&RawModule> {
        self.loaded.get_or_make(context, || {
            self.contents()?;
            // SAFETY: the bytes are a whole fatbinary, and `new` was promised the rest.
            unsafe { RawModule::load(context, self.fatbinary()) }
                .map_err(|error| self.explain(error, context))
        })
    }

    /// Loads the module, and has `find` try each of the `symbols` of the kernel or variable `name`.
    pub(crate) fn look_up<T>(
        &self,
        context: &'static Context,
        name: &'static str,
        symbols: &[&'static str],
        mut find: impl FnMut(&RawModule, &CStr) -> Result<T>,
    ) -> Result<(&'static str, T)> {
        let raw = self.load(context)?;
        for &symbol in symbols {
            let Ok(terminated) = CString::new(symbol) else {
                continue;
            };
            match find(raw, &terminated) {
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
        write!(
            f,
            "module {} ({} bytes)",
            self.source,
            self.fatbinary().len()
        )
    }
}
