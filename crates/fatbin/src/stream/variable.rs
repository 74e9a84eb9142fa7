use crate::error::Locate;
use crate::kernel::{Module, PerGpu};
use crate::order::Access;
use crate::queue::{Queue, Store, Turn};
use crate::{DeviceData, Error, ErrorKind, Result, Stream, View, ViewMut};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{any, fmt, slice};

/// A `__constant__` or `__device__` variable. The build generates a `static` for each.
///
/// Each GPU has its own copy. Any kernel of the file may use it without saying so, so
/// [`get`](Self::get) and [`set`](Self::set) first wait for all work on the GPU. [`Stream::with`] gives a
/// value to some launches, and does not wait.
pub struct Variable<T> {
    /// One, or each variant of its file. All have a copy.
    pub(super) modules: &'static [&'static Module],
    name: &'static str,
    symbols: &'static [&'static str],
    /// What a kernel can do with it.
    pub(super) access: Access,
    stores: PerGpu<Vec<Arc<Store>>>,
    value: PhantomData<fn(T) -> T>,
}

impl<T> Variable<T> {
    /// Describes the variable that messages call `name`, and the images of `modules` one of `symbols`.
    ///
    /// # Safety
    ///
    /// `T` must have the layout of the variable's type in C++. No kernel may write it if it `is_constant`.
    pub const unsafe fn new(
        modules: &'static [&'static Module],
        name: &'static str,
        symbols: &'static [&'static str],
        is_constant: bool,
    ) -> Self {
        assert!(!modules.is_empty());
        Self {
            modules,
            name,
            symbols,
            access: if is_constant {
                Access::Read
            } else {
                Access::Write
            },
            stores: PerGpu::new(),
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
        // All turns are held to the end, so that two threads cannot leave the copies different.
        let mut copies = self.when_idle(stream).at_caller()?;
        for (_, memory) in &mut copies {
            stream.upload_into(slice::from_ref(value), memory.view_mut())?;
        }
        Ok(())
    }

    /// Reads it on the GPU of `stream`, after every earlier launch.
    #[track_caller]
    pub fn get(&self, stream: &Stream) -> Result<T> {
        let copies = self.when_idle(stream).at_caller()?;
        Ok(stream.download(copies[0].1.view())?[0])
    }

    /// Each copy. Its view may be used only while its turn lasts.
    fn when_idle<'a>(&'a self, stream: &'a Stream) -> Result<Vec<(Turn<'a>, ViewMut<'a, T>)>> {
        stream.queue.require_running()?;
        let mut stores = Vec::from_iter(self.stores(&stream.queue)?);
        stores.sort_by_key(|it| it.usage.key());
        stream.gpu().wait_until_idle()?;
        let copies = stores.into_iter().map(|store| {
            let mut turn = store.take_turn(&stream.queue)?;
            turn.note(None);
            // SAFETY: the variable is a `T` that lives as long as the module, and earlier work has ended.
            // A plain launch from another thread may see a mix of old and new bytes, which contracts allow for.
            Ok((turn, unsafe {
                ViewMut::new(View::new(store.usage.whole(), 1))
            }))
        });
        copies.collect()
    }

    /// One for each module.
    pub(super) fn stores(&self, queue: &Arc<Queue>) -> Result<&Vec<Arc<Store>>> {
        let context = queue.context();
        let store = |module: &&Module| {
            let found =
                module.look_up(context, self.name, self.symbols, |raw, it| raw.variable(it));
            let (_, (address, bytes)) = found?;
            if bytes != size_of::<T>() {
                return Err(Error::new(ErrorKind::BadCast {
                    address,
                    bytes,
                    to: any::type_name::<T>(),
                }));
            }
            Store::new(queue, address..address + bytes as u64).map(Arc::new)
        };
        let all = || self.modules.iter().map(store).collect();
        self.stores.get_or_make(context, all)
    }
}

impl<T> fmt::Debug for Variable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "variable `{}` of {}",
            self.name,
            self.modules[0].source()
        )
    }
}
