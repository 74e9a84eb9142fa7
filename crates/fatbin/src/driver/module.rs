use super::{Context, Handle, Limits, Loader, Loading, Uncaptured, call};
use crate::Result;
use fatbin_sys::cuda;
use std::ffi::CStr;
use std::ptr;

/// The driver loads lazily, so a look-up is a load too.
fn loading<T>(context: &'static Context, load: impl FnOnce() -> Result<T>) -> Result<T> {
    let _bound = context.bind()?;
    let _loading = Loading::begin(Loader::Us);
    load()
}

/// A fatbinary that is loaded on one GPU.
pub(crate) struct RawModule {
    context: &'static Context,
    handle: Handle<cuda::CUmod_st>,
}

impl RawModule {
    /// # Safety
    ///
    /// The bytes must be a whole, aligned fatbinary from NVIDIA's tools, or PTX that ends in NUL.
    /// They must outlive the result, and the result must outlive every use and run of its kernels and variables.
    pub unsafe fn load(context: &'static Context, fatbinary: &[u8]) -> Result<Self> {
        let (mut handle, bytes) = (ptr::null_mut(), fatbinary.as_ptr().cast());
        // SAFETY: the caller promises it, and one handle is written.
        loading(context, || unsafe {
            call!(context, cuModuleLoadData(&mut handle, bytes))
        })?;
        Ok(Self {
            context,
            handle: Handle(handle),
        })
    }

    pub fn kernel(&self, symbol: &CStr) -> Result<Limits> {
        let (context, module, mut kernel) = (self.context, self.handle.0, ptr::null_mut());
        let symbol = symbol.as_ptr();
        loading(context, || {
            // SAFETY: the module is loaded, the name ends in NUL, and one handle is written.
            unsafe { call!(context, cuModuleGetFunction(&mut kernel, module, symbol)) }?;
            // Asking about it completes a lazy load.
            Limits::query(context, kernel)
        })
    }

    /// The address and the size of a variable.
    pub fn variable(&self, symbol: &CStr) -> Result<(u64, usize)> {
        let (context, module, symbol) = (self.context, self.handle.0, symbol.as_ptr());
        let (mut at, mut size) = (0, 0);
        // SAFETY: the module is loaded, the name ends in NUL, and two integers are written.
        loading(context, || unsafe {
            call!(
                context,
                cuModuleGetGlobal_v2(&mut at, &mut size, module, symbol)
            )
        })?;
        Ok((at, size))
    }
}

impl Drop for RawModule {
    fn drop(&mut self) {
        let context = self.context;
        // A failure here is a lost context, which every other call reports.
        let _ = loading(context, || {
            // Unloading waits for the GPU. A capture that cannot be waited out reports its own failure.
            let _uncaptured = Uncaptured::wait(Some(context));
            // SAFETY: `load` was promised that nothing uses the module any more.
            unsafe { call!(context, cuModuleUnload(self.handle.0)) }
        });
    }
}
