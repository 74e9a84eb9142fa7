use crate::error::Locate;
use crate::kernel::Module;
use crate::{DeviceData, Error, ErrorKind, Result, Stream, ViewMut};
use std::marker::PhantomData;
use std::{any, fmt, slice};

/// A `__constant__` or `__device__` variable. The build generates a `static` for each.
///
/// Each GPU has its own copy. Any kernel of the file may use it without saying so, so reading and
/// writing first wait for all work on the GPU.
pub struct Variable<T> {
    module: &'static Module,
    name: &'static str,
    symbols: &'static [&'static str],
    value: PhantomData<fn(T) -> T>,
}

impl<T> Variable<T> {
    /// Describes the variable that messages call `name`, and images one of `symbols`.
    ///
    /// # Safety
    ///
    /// `T` must have the layout of the variable's type in C++.
    pub const unsafe fn new(
        module: &'static Module,
        name: &'static str,
        symbols: &'static [&'static str],
    ) -> Self {
        Self {
            module,
            name,
            symbols,
            value: PhantomData,
        }
    }

    /// Its name in C++.
    pub const fn name(&self) -> &'static str {
        self.name
    }
}

impl<T: DeviceData> Variable<T> {
    /// Sets it on the GPU of `stream`. Every earlier launch sees the old value, every later one the new.
    #[track_caller]
    pub fn set(&self, stream: &Stream, value: &T) -> Result<()> {
        stream.upload_into(slice::from_ref(value), self.when_idle(stream).at_caller()?)
    }

    /// Reads it on the GPU of `stream`, after every earlier launch.
    #[track_caller]
    pub fn get(&self, stream: &Stream) -> Result<T> {
        Ok(stream.download(self.when_idle(stream).at_caller()?)?[0])
    }

    fn when_idle(&self, stream: &Stream) -> Result<ViewMut<'static, T>> {
        stream.queue.require_running()?;
        let context = stream.queue.context();
        let found = self
            .module
            .look_up(context, self.name, self.symbols, |raw, it| raw.variable(it));
        let (_, (address, bytes)) = found?;
        if bytes != size_of::<T>() {
            return Err(Error::new(ErrorKind::BadCast {
                address,
                bytes,
                to: any::type_name::<T>(),
            }));
        }
        stream.gpu().wait_until_idle()?;
        // SAFETY: the variable is a `T` that lives as long as the module, and earlier work has ended.
        // A launch from another thread may see a mix of old and new bytes, which contracts allow for.
        Ok(unsafe { ViewMut::from_raw(address, 1) })
    }
}

impl<T> fmt::Debug for Variable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "variable `{}` of {}", self.name, self.module.source())
    }
}
