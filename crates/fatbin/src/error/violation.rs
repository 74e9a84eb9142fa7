//! What a kernel that was built with `FATBIN_DEBUG=bounds` did wrong.

use fatbin_arch::ptx::bounds::Action;
use std::fmt;
use std::panic::Location;

/// The first bad access that one of a kernel's threads reported. It was left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Violation {
    /// What was wrong with it.
    pub kind: ViolationKind,
    /// The argument that its pointer came from, such as `y` or `channels.planes[2]`. There is none
    /// for dynamic shared memory, and for a pointer from elsewhere.
    pub argument: Option<String>,
    /// The first bad element. With no argument it counts bytes.
    pub index: i64,
    /// How many elements the argument has, or how many bytes dynamic shared memory has.
    pub len: usize,
    /// `blockIdx`.
    pub block: [u32; 3],
    /// `threadIdx`.
    pub thread: [u32; 3],
    /// The file and line of the access, and those of the kernel if it is in an inlined function.
    pub source: String,
    /// Where the launch was queued or recorded.
    pub launched_at: &'static Location<'static>,
    pub(crate) action: Action,
}

/// The ways in which an access can be bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViolationKind {
    /// It is outside its view.
    OutOfBounds,
    /// It is outside the launch's dynamic shared memory.
    OutOfSharedMemory,
    /// It writes through a [`View`](crate::View).
    ReadOnly,
    /// Its address is no multiple of `align`.
    Misaligned {
        /// What the instruction needs.
        align: u32,
    },
    /// It is within its view, and the contract would have let a shorter one pass.
    WeakContract {
        /// A length that the contract accepts, with the same shape.
        accepted: usize,
    },
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let did = match self.action {
            Action::Read => "read",
            Action::Write => "wrote",
            Action::Atomic => "did an atomic operation on",
        };
        let (index, name) = (self.index, self.argument.as_deref().unwrap_or("memory"));
        let next_step = match self.kind {
            ViolationKind::OutOfBounds => {
                let len = counted(self.len, "element");
                write!(
                    f,
                    "the kernel {did} {name}[{index}], and `{name}` has {len}"
                )?;
                "Correct the index, or have the contract demand a longer view."
            }
            ViolationKind::OutOfSharedMemory => {
                let len = counted(self.len, "byte");
                write!(
                    f,
                    "the kernel {did} byte {index} of dynamic shared memory, and the launch has {len}"
                )?;
                "Correct the index, or the shape's `shared_bytes`."
            }
            ViolationKind::ReadOnly => {
                write!(
                    f,
                    "the kernel {did} {name}[{index}], and `{name}` is a read-only `View`"
                )?;
                "Remove the write, or the parameter's `const`."
            }
            ViolationKind::Misaligned { align } => {
                match self.argument {
                    Some(_) => write!(f, "the kernel {did} {name}[{index}]")?,
                    None => write!(f, "the kernel {did} memory")?,
                }
                write!(f, " at an address that is no multiple of {align}")?;
                "Use narrower accesses, or have the contract demand an aligned `address()`."
            }
            ViolationKind::WeakContract { accepted } => {
                let len = counted(accepted, "element");
                write!(
                    f,
                    "the contract would accept a `{name}` of {len}, and the kernel {did} {name}[{index}]"
                )?;
                "Have the contract demand all that the kernel touches, or correct the index."
            }
        };
        let [block, thread] = [self.block, self.thread].map(|[x, y, z]| format!("({x}, {y}, {z})"));
        write!(
            f,
            "\n  at {}\n  in block {block}, thread {thread} of the launch at {}\n\
             The access was left out, so the launch's results are wrong. The GPU is still usable.\n\
             {next_step}",
            self.source, self.launched_at
        )
    }
}

/// As in "1,023 elements".
fn counted(count: usize, unit: &str) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    format!("{digits} {unit}{}", if count == 1 { "" } else { "s" })
}
