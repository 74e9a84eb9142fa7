//! Launches a kernel that was built with `FATBIN_DEBUG=bounds`.
//!
//! All that its checks need goes into one more parameter. So nothing is uploaded, and a launch that
//! is recorded into a graph is checked at each replay.

mod explain;
mod views;

pub use views::Views;

use super::per_gpu::PerGpu;
use super::{Function, Params, Room};
use crate::driver::{Context, RawStream, lock};
use crate::queue::{Queue, inbox};
use crate::{Error, ErrorKind, Result, Shape};
use explain::Argument;
use fatbin_arch::ptx::bounds::{CheckedKernel, Entry, Manifest, Table, Tag, Workspace};
use std::mem::{MaybeUninit, offset_of};
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

/// What the functions of a recursive kernel get, beside the checks' own needs. The driver gives
/// 1 KiB, and checks make each frame larger.
const STACK_BYTES: usize = 4096;

/// What one kernel's checks need on one GPU.
pub(crate) struct Checks {
    manifest: Arc<Manifest>,
    kernel: CheckedKernel,
    workspace: u64,
    /// Set for good once an access could not be checked.
    pub gap: &'static AtomicU32,
    launches: Mutex<Vec<Launch>>,
}

/// The launches from one place, and what their findings call them.
struct Launch {
    caller: &'static Location<'static>,
    arguments: Vec<Argument>,
    number: u64,
}

/// A launch's own parameters.
pub(crate) struct Arguments<'a> {
    /// Where each starts, and then where the last ends.
    pub offsets: Vec<usize>,
    pub views: Views,
    pub write: &'a dyn Fn(&mut Params<'_>),
}

impl Checks {
    /// `None` if the kernel `symbol` takes no table.
    pub(super) fn load(
        manifest: &Arc<Manifest>,
        symbol: &str,
        context: &'static Context,
    ) -> Result<Option<Box<Self>>> {
        static WORKSPACES: PerGpu<u64> = PerGpu::new();
        let Some(kernel) = manifest.kernels.iter().find(|it| it.symbol == symbol) else {
            return Ok(None);
        };
        let _outside = context.outside_captures()?;
        if kernel.stack_bytes > 0 {
            context.reserve_stack(kernel.stack_bytes + STACK_BYTES)?;
        }
        Ok(Some(Box::new(Self {
            manifest: manifest.clone(),
            kernel: kernel.clone(),
            workspace: *WORKSPACES.get_or_make(context, || workspace(context))?,
            gap: inbox::flag(context)?,
            launches: Mutex::default(),
        })))
    }

    /// Does what [`Function::launch`] does, and passes the table too.
    ///
    /// # Safety
    ///
    /// As for that, and these must be the checks of `function`.
    pub unsafe fn launch(
        &self,
        function: &Function,
        queue: &Arc<Queue>,
        caller: &'static Location<'static>,
        shape: Shape,
        arguments: Arguments<'_>,
        explains_empty: &dyn Fn() -> bool,
    ) -> Result<()> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        let Arguments {
            mut offsets,
            views,
            write,
        } = arguments;
        let entries = self.entries(&views, &offsets);
        let table = Table {
            inbox: queue.inbox().address(queue)?,
            launch: self.number(function.label.name, caller, &views),
            gap: self.gap.as_ptr().addr() as u64,
            workspace: self.workspace,
            zeros: self.workspace + offset_of!(Workspace, zeros) as u64,
            sink: self.workspace + offset_of!(Workspace, sink) as u64,
            // The factor spreads a count over all bits.
            salt: (EARLIER.fetch_add(1, Relaxed) + 1).wrapping_mul(0x2545_f491_4f6c_dd1d),
            entries: entries.len() as u64,
        };
        let start = offsets.pop().unwrap_or(0).next_multiple_of(16);
        offsets.push(start);
        let entry_at = |tag: usize| start + size_of::<Table>() + tag * size_of::<Entry>();
        let room = Room {
            bytes: &mut vec![MaybeUninit::new(0); entry_at(entries.len())],
            pointers: &mut vec![ptr::null_mut(); offsets.len()],
            offsets: offsets.iter().copied(),
        };
        let write = |params: &mut Params<'_>| {
            write(params);
            params.copy(start, &table);
            for (tag, entry) in entries.iter().enumerate() {
                params.copy(entry_at(tag), entry);
            }
        };
        // SAFETY: the manifest says that the kernel takes this table last. The caller promises the rest.
        unsafe { function.launch(queue, caller, shape, room, write, explains_empty) }
    }

    /// The words that the code names come first. It finds the other views by their addresses.
    fn entries(&self, views: &Views, offsets: &[usize]) -> Vec<Entry> {
        let first = usize::from(Tag::FIRST_VIEW.0);
        let mut others = Vec::from_iter(views.found.iter().enumerate());
        let mut entries = vec![Entry::OPEN; first];
        for word in &self.kernel.words {
            let offset = offsets.get(word.parameter).map(|it| it + word.offset);
            let found = others.iter().position(|(_, it)| Some(it.offset) == offset);
            let found = found.map(|index| others.remove(index));
            if found.is_none() && word.is_followed {
                self.gap.store(1, Relaxed);
            }
            entries.push(found.map_or(Entry::OPEN, |(at, view)| explain::entry(at, view)));
        }
        entries.extend(others.iter().map(|&(at, view)| explain::entry(at, view)));
        entries.resize(first + self.kernel.views, Entry::OPEN);
        entries
    }

    fn number(
        &self,
        kernel: &'static str,
        caller: &'static Location<'static>,
        views: &Views,
    ) -> u64 {
        let arguments = views.found.iter().map(|it| Argument {
            name: it.name.clone(),
            element_bytes: it.element_bytes,
            access: it.access,
        });
        let (arguments, mut launches) = (Vec::from_iter(arguments), lock(&self.launches));
        let is_same = |it: &&Launch| ptr::eq(it.caller, caller) && it.arguments == arguments;
        if let Some(known) = launches.iter().find(is_same) {
            return known.number;
        }
        let (manifest, named) = (self.manifest.clone(), arguments.clone());
        let number = inbox::register(move |finding| {
            let site = &manifest.sites[finding.site()];
            let violation = explain::violation(finding, site, &named, caller);
            Error::new(ErrorKind::Violation(violation)).of_kernel(kernel)
        });
        launches.push(Launch {
            caller,
            arguments,
            number,
        });
        number
    }
}

/// It lasts as long as the process, since any graph may refer to it.
fn workspace(context: &'static Context) -> Result<u64> {
    let _bound = context.bind()?;
    let (stream, mut address) = (RawStream::create_apart(context)?, 0);
    context.check(stream.allocate(None, &mut address, size_of::<Workspace>()))?;
    // SAFETY: nothing else has the memory yet, and it is never freed.
    context.check(unsafe { stream.fill_zero(address, size_of::<Workspace>()) })?;
    stream.synchronize().map(|()| address)
}
