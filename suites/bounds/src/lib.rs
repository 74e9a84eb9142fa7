//! Kernels with seeded bugs, and what must be said of each. The tests and the benchmark share them.

mod cases;
mod contracts;

pub use cases::CASES;

use fatbin::{Buffer, Result, Stream, View, ViewMut, ViolationKind};
use std::ops::RangeInclusive;

macro_rules! builds {
    ($($module:ident $name:literal $linked:literal,)*) => {$(
        #[doc = concat!("The kernels of the ", $name, " build.")]
        pub mod $module {
            fatbin::include_kernels!($name);

            /// Those that are linked.
            pub mod rdc {
                fatbin::include_kernels!($linked);
            }
        }
    )*};
}
builds! {
    checked "checked" "checked_linked",
    plain "plain" "plain_linked",
}

/// Which of the two builds to launch.
#[derive(Clone, Copy, Debug)]
pub enum Build {
    /// With bounds checks.
    Checked,
    /// Without.
    Plain,
}

/// A kernel with a bug that can be switched on.
pub struct Case {
    /// The kernel's name.
    pub name: &'static str,
    /// What it is told is the number of elements.
    pub n: usize,
    /// Its buffers.
    pub layout: Layout,
    /// What the bug is.
    pub kind: ViolationKind,
    /// The argument that it is in, unless that is shared memory.
    pub argument: Option<&'static str>,
    /// The indices that a thread may report.
    pub indices: RangeInclusive<i64>,
    /// The length that is reported.
    pub len: usize,
    launch: Launch,
}

/// The integers are `n` and `slip`.
type Launch = fn(Build, &Stream, i32, i32, View<'_, f32>, ViewMut<'_, f32>) -> Result<()>;

/// Where a case's `x` and `y` are.
#[derive(Clone, Copy)]
pub enum Layout {
    /// Each is an allocation of its own, with so many elements more than `n`.
    Apart(usize),
    /// One allocation has `y` and then `x`.
    Adjacent,
}

/// A case's buffers. `x[i]` is `i`, and `y` starts as zeros.
pub struct Memory {
    first: Buffer<f32>,
    second: Option<Buffer<f32>>,
}

impl Memory {
    /// The bits of `y` and then of `x`.
    pub fn bits(&self, stream: &Stream) -> Result<Vec<u32>> {
        let mut values = stream.download(&self.first)?;
        if let Some(second) = &self.second {
            values.extend(stream.download(second)?);
        }
        Ok(values.into_iter().map(f32::to_bits).collect())
    }
}

impl Case {
    /// Fresh buffers.
    pub fn memory(&self, stream: &Stream) -> Result<Memory> {
        let x = |len: usize| Vec::from_iter((0..len).map(|i| i as f32));
        Ok(match self.layout {
            Layout::Apart(spare) => Memory {
                first: stream.zeros(self.n + spare)?,
                second: Some(stream.upload(&x(self.n + spare))?),
            },
            Layout::Adjacent => Memory {
                first: stream.upload(&[vec![0.0; self.n], x(self.n)].concat())?,
                second: None,
            },
        })
    }

    /// Queues the kernel.
    ///
    /// # Safety
    ///
    /// With `has_bug`, the plain build touches what it must not, unless a sanitizer stops it.
    pub unsafe fn launch(
        &self,
        build: Build,
        stream: &Stream,
        has_bug: bool,
        memory: &mut Memory,
    ) -> Result<()> {
        let (y, x) = match &memory.second {
            Some(x) => (memory.first.view_mut(), x.view()),
            None => {
                let (y, x) = memory.first.view_mut().split_at(self.n)?;
                (y, x.into())
            }
        };
        (self.launch)(build, stream, self.n as i32, has_bug.into(), x, y)
    }
}
