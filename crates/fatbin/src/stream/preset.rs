//! Launches that bring the values of their file's variables with them.

use crate::error::Locate;
use crate::kernel::census::{Entry, Origin};
use crate::kernel::{KernelInfo, Module, Params, Views};
use crate::memory::{bytes_of, copy};
use crate::order::Access;
use crate::queue::{Kept, Store, Turn};
use crate::{
    Contract, DeviceData, Error, ErrorKind, Kernel, Limits, Result, Shape, Stream, Variable,
};
use std::sync::Arc;
use std::{fmt, ptr};

/// A stream with values for some variables, from [`Stream::with`].
#[must_use = "only its launches set the variables"]
pub struct Preset<'a> {
    stream: &'a Stream,
    /// In the order of their stores' keys.
    values: Vec<Value<'a>>,
}

struct Value<'a> {
    name: &'static str,
    /// The one whose copy this is for, among all that have the variable.
    module: &'static Module,
    siblings: &'static [&'static Module],
    store: &'a Arc<Store>,
    /// What a kernel can do with the variable.
    access: Access,
    bytes: Arc<[u8]>,
}

impl Stream {
    /// Gives launches that find `value` in `variable`, whatever other threads and streams launch so.
    ///
    /// ```no_run
    /// # fn blur(stream: &fatbin::Stream, taps: [f32; 9], rows: impl fatbin::Contract,
    /// #     columns: impl fatbin::Contract, TAPS: fatbin::Variable<[f32; 9]>) -> fatbin::Result<()> {
    /// let filter = stream.with(&TAPS, &taps)?;
    /// filter.launch(rows)?;
    /// filter.launch(columns)
    /// # }
    /// ```
    ///
    /// The variable is set in stream order, and the host does not wait. Launches with equal values of a
    /// `__constant__` share one copy and can overlap. Others take turns on the GPU. A graph keeps the
    /// value, and sets it at each replay.
    ///
    /// The variable keeps the value afterwards. A plain [`launch`](Self::launch) is not tied to any,
    /// and on another stream it can see the change while it runs.
    #[track_caller]
    pub fn with<'a, T: DeviceData>(
        &'a self,
        variable: &'a Variable<T>,
        value: &T,
    ) -> Result<Preset<'a>> {
        let (stream, values) = (self, Vec::new());
        Preset { stream, values }.with(variable, value)
    }
}

impl<'a> Preset<'a> {
    /// Adds the value of another variable of the same file, or replaces that of the same one.
    #[track_caller]
    pub fn with<T: DeviceData>(mut self, variable: &'a Variable<T>, value: &T) -> Result<Self> {
        let (stores, bytes) = (
            variable.stores(&self.stream.queue).at_caller()?,
            bytes_of(value),
        );
        for (module, store) in variable.modules.iter().zip(stores) {
            let new = Value {
                name: variable.name(),
                module,
                siblings: variable.modules,
                store,
                access: variable.access,
                bytes: bytes.clone(),
            };
            let key = |it: &Value<'_>| it.store.usage.key();
            match self.values.binary_search_by_key(&key(&new), key) {
                Ok(at) => self.values[at] = new,
                Err(at) => self.values.insert(at, new),
            }
        }
        Ok(self)
    }

    /// Does what [`Stream::launch`] does, with the values. The kernel must be of their file.
    #[track_caller]
    pub fn launch<K: Contract>(&self, arguments: K) -> Result<()> {
        // SAFETY: the contract vouches for the shape that it gives, whatever the variables hold.
        unsafe { self.launch_as(arguments, Origin::Contract, K::shape) }
    }

    /// Does what [`Stream::launch_unchecked`] does, with the values.
    ///
    /// # Safety
    ///
    /// As for that.
    #[track_caller]
    pub unsafe fn launch_unchecked<K: Kernel>(&self, shape: Shape, arguments: K) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.launch_as(arguments, Origin::Caller, move |_, _| Ok(shape)) }
    }

    /// # Safety
    ///
    /// The kernel must be safe to run with `arguments` and the shape that `shape` gives.
    #[track_caller]
    unsafe fn launch_as<K: Kernel>(
        &self,
        arguments: K,
        origin: Origin,
        shape: impl Fn(&K, &Limits) -> Result<Shape>,
    ) -> Result<()> {
        let _turns = self
            .set(K::info())
            .for_kernel(K::info().name())
            .at_caller()?;
        let (mut tied, stream) = (Tied(arguments, &self.values), self.stream);
        // SAFETY: the caller promises it.
        unsafe { stream.launch_as(&mut tied, origin, |it, on| shape(&it.0, on)) }
    }

    /// Queues the values for `kernel`. No other can be queued while the result lives.
    fn set(&self, kernel: &'static KernelInfo) -> Result<Vec<Turn<'_>>> {
        let (queue, own) = (&self.stream.queue, kernel.module());
        let is_foreign = |it: &&Value<'_>| !it.siblings.iter().any(|&it| ptr::eq(it, own));
        if let Some(other) = self.values.iter().find(is_foreign) {
            return Err(Error::new(ErrorKind::OtherFile {
                variable: other.name,
                source: other.module.source(),
            }));
        }
        // A load can take long, and would hold up the other threads.
        kernel.function(queue.context())?;
        // Every variant's copy is set, or a later plain launch would find a value that depends on its variant.
        let turns = self.values.iter().map(|value| {
            let mut turn = value.store.take_turn(queue)?;
            queue.keep(|| Kept::Variable(value.store.clone()));
            if !turn.holds(&value.bytes) {
                turn.note(None);
                let to = value.store.usage.whole();
                // SAFETY: the turn stands for an exclusive borrow, and keeps the bytes that are sent.
                unsafe {
                    if queue.lane.is_some() {
                        copy::record_value(queue, value.bytes.clone(), to)?;
                    } else {
                        copy::send(queue, &value.bytes, to)?;
                        turn.keep_sent(value.bytes.clone());
                    }
                }
                turn.note((value.access == Access::Read).then(|| value.bytes.clone()));
            }
            Ok(turn)
        });
        turns.collect()
    }
}

impl fmt::Debug for Preset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.values.iter().map(|it| it.name));
        write!(f, "{:?} with {names:?}", self.stream)
    }
}

/// A kernel's arguments, and the variables that it uses beside them.
struct Tied<'a, K>(K, &'a [Value<'a>]);

// SAFETY: it writes the parameters as `K` does.
unsafe impl<K: Kernel> Kernel for Tied<'_, K> {
    type Storage = K::Storage;

    fn info() -> &'static KernelInfo {
        K::info()
    }

    #[inline]
    fn write(&self, params: &mut Params<'_>) {
        self.0.write(params);
        let own = K::info().module();
        for value in self.1.iter().filter(|it| ptr::eq(it.module, own)) {
            params.uses(value.store.usage.whole(), value.access);
        }
    }

    fn views(&self, views: &mut Views) {
        self.0.views(views);
    }

    fn census(&self, judge: impl FnOnce(&[Entry]) -> bool) -> bool {
        self.0.census(judge)
    }
}
