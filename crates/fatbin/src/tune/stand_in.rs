//! Copies of the modules whose kernels could write a variable, for the trials to run in.
//!
//! Saving and restoring the variables themselves would undo what other threads do to them meanwhile.

use super::field::Field;
use crate::error::Locate;
use crate::kernel::{Function, KernelInfo, Module};
use crate::{Buffer, Result, Stream, View, ViewMut};
use fatbin_arch::code::Space;
use fatbin_sys::{Code, cuda};
use std::ffi::CString;
use std::ptr;

/// Kernels of the copies, all on the GPU of one stream.
#[derive(Default)]
pub(super) struct Kernels(Vec<(&'static KernelInfo, Function)>);

impl Kernels {
    pub fn of(&self, kernel: &KernelInfo) -> Option<&Function> {
        let found = self.0.iter().find(|it| ptr::eq(it.0, kernel));
        found.map(|(_, function)| function)
    }
}

pub(super) struct StandIns<'a> {
    stream: &'a Stream,
    pub kernels: Kernels,
    /// Each original that has been looked at, with its copy if it needs one.
    modules: Vec<(&'static Module, Option<Duplicate>)>,
}

struct Duplicate {
    module: Box<Module>,
    /// What each `__device__` variable held at the start, and its address in the copy.
    variables: Vec<(Buffer<u8>, u64)>,
}

impl<'a> StandIns<'a> {
    pub fn new(stream: &'a Stream, field: &Field) -> Result<Self> {
        let (context, kernels, modules) = (stream.queue.context(), Kernels::default(), Vec::new());
        let mut all = Self {
            stream,
            kernels,
            modules,
        };
        for (row, _) in field.fitting() {
            let (kernel, original) = (row.kernel, row.kernel.module());
            if !all.modules.iter().any(|it| ptr::eq(it.0, original)) {
                all.add(kernel).for_kernel(kernel.name())?;
            }
            if let (Some(copy), None) = (all.copy_of(kernel), all.kernels.of(kernel)) {
                let function = kernel.load_from(&copy.module, context)?;
                all.kernels.0.push((kernel, function));
            }
        }
        Ok(all)
    }

    fn copy_of(&self, kernel: &KernelInfo) -> Option<&Duplicate> {
        let mut modules = self.modules.iter();
        modules
            .find(|it| ptr::eq(it.0, kernel.module()))?
            .1
            .as_ref()
    }

    fn add(&mut self, kernel: &'static KernelInfo) -> Result<()> {
        let (stream, original) = (self.stream, kernel.module());
        let context = stream.queue.context();
        let variables = original.variables(kernel.function(context)?.label.image)?;
        if variables.iter().all(|(_, space)| *space != Space::Global) {
            self.modules.push((original, None));
            return Ok(());
        }
        // SAFETY: the bytes are a module's already, and dropping `self` waits for the trials.
        let module = Box::new(unsafe { Module::new(original.source(), original.fatbinary()) });
        let copy = Duplicate {
            module,
            variables: Vec::new(),
        };
        self.modules.push((original, Some(copy)));
        let copy = self.modules.last_mut().and_then(|it| it.1.as_mut());
        let copy = copy.expect("it has just been added");
        for (symbol, space) in variables {
            let symbol = CString::new(symbol).unwrap_or_default();
            let find = |module: &Module| module.load(context)?.variable(&symbol);
            let ((from, bytes), (to, _)) = match (find(original), find(&copy.module)) {
                (Ok(from), Ok(to)) => (from, to),
                // The driver has no name for some of the compiler's own.
                (Err(error), _) if error.code() == Some(Code(cuda::CUDA_ERROR_NOT_FOUND)) => {
                    continue;
                }
                (Err(error), _) | (_, Err(error)) => return Err(error),
            };
            // SAFETY: both are variables of loaded modules, and only this stream uses the copy. A
            // contract holds whatever they contain.
            let (from, target) =
                unsafe { (View::from_raw(from, bytes), ViewMut::from_raw(to, bytes)) };
            match space {
                Space::Constant => stream.copy::<u8>(from, target)?,
                Space::Global => copy.variables.push((stream.duplicate(from)?, to)),
            }
        }
        Ok(())
    }

    /// Gives the variables that `kernel` sees what they held at the start.
    pub fn reset(&self, kernel: &KernelInfo) -> Result<()> {
        let mut variables = self
            .copy_of(kernel)
            .into_iter()
            .flat_map(|it| &it.variables);
        variables.try_for_each(|(saved, address)| {
            // SAFETY: it is a variable of this size, in a copy that only this stream uses.
            let variable = unsafe { ViewMut::from_raw(*address, saved.len()) };
            self.stream.copy(saved, variable)
        })
    }
}

impl Drop for StandIns<'_> {
    fn drop(&mut self) {
        let has_copies = self.modules.iter().any(|it| it.1.is_some());
        if has_copies && self.stream.queue.raw.synchronize().is_err() {
            // A trial may still be running in one.
            std::mem::forget(std::mem::take(&mut self.modules));
        }
    }
}
