//! The memory that checked code and the runtime share.

/// The number of an [`Entry`] in a launch's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub u8);

impl Tag {
    /// Not a pointer, or one whose origin was lost. An access through it is a gap in the checks.
    pub const UNKNOWN: Self = Self(0);
    /// A variable: global, constant, local or static shared.
    pub const VARIABLE: Self = Self(1);
    /// Dynamic shared memory, whose range the GPU knows.
    pub const DYNAMIC_SHARED: Self = Self(2);
    /// The entries from here on are views.
    pub const FIRST_VIEW: Self = Self(3);
}

/// The start of a checked kernel's last parameter. The entries follow it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Table {
    /// The address of the [`Inbox`] for a violation.
    pub inbox: u64,
    /// What a [`Finding`] calls this launch.
    pub launch: u64,
    /// The address of a `u32` that is set when an access cannot be checked.
    pub gap: u64,
    /// The address of the GPU's [`Workspace`].
    pub workspace: u64,
    /// What a bad read gets instead.
    pub zeros: u64,
    /// Where a bad write goes instead.
    pub sink: u64,
    /// Tells this launch's notes from those of earlier ones.
    pub salt: u64,
    /// How many entries follow.
    pub entries: u64,
}

/// What a pointer may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Entry {
    /// Its first byte.
    pub base: u64,
    /// The first byte that may not be read.
    pub read_end: u64,
    /// The first that may not be written.
    pub write_end: u64,
    /// What a [`Finding`] calls the view. It is zero if this is none.
    pub view: u64,
}

impl Entry {
    /// Lets every address pass.
    pub const OPEN: Self = Self {
        base: 0,
        read_end: i64::MAX as u64,
        write_end: i64::MAX as u64,
        view: 0,
    };
}

/// Holds one violation until the host takes it. It lies in page-locked host memory.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(128))]
pub struct Inbox {
    /// How many findings the GPU has completed.
    pub posted: u32,
    /// How many the host has read. The GPU writes another only while the two are equal.
    pub taken: u32,
    /// The latest.
    pub finding: Finding,
}

/// A thread's first bad access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Finding {
    /// From the [`Table`].
    pub launch: u64,
    /// Where the access began. For dynamic shared memory, it counts from the start of that.
    pub address: u64,
    /// What it was checked against.
    pub entry: Entry,
    /// The index of the [`Site`](super::Site) times 256, plus the [`Tag`].
    pub site_and_tag: u32,
    /// The size of the launch's dynamic shared memory.
    pub shared_bytes: u32,
    /// `blockIdx`.
    pub block: [u32; 3],
    /// `threadIdx`.
    pub thread: [u32; 3],
}

impl Finding {
    /// The index of its [`Site`](super::Site).
    pub fn site(&self) -> usize {
        (self.site_and_tag >> 8) as usize
    }

    /// The tag of its pointer.
    pub fn tag(&self) -> Tag {
        Tag(self.site_and_tag as u8)
    }
}

/// Zeroed GPU memory that all checked launches share. The host needs only its size and offsets.
#[repr(C)]
pub struct Workspace {
    /// A hash table of the tags of pointers that lie in shared or global memory.
    pub notes: [u64; 1 << 20],
    /// Elect the thread that fills an inbox.
    pub claims: [u64; 1 << 12],
    /// Room for the largest access, a bulk copy of all shared memory.
    pub zeros: [u8; 1 << 19],
    /// As much again.
    pub sink: [u8; 1 << 19],
}
