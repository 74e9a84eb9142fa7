use super::{Error, ErrorKind};
use fatbin_arch::CudaVersion;
use std::fmt;
use std::panic::Location;

/// Why work cannot be recorded, or a [`Graph`](crate::Graph) cannot be replayed.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum GraphError {
    /// The host would wait for work, or ask about work, that is only being recorded.
    Wait,
    /// A [`Tuner`](crate::Tuner) would have to time work that is only being recorded.
    Untuned,
    /// A copy from or to the host, or another GPU.
    Transfer,
    /// Work was put on a stream that is no part of this thread's recording.
    OtherStream,
    /// An event of a recording was used outside it, or the other way round.
    OtherEvent,
    /// Work that no contract covers, outside [`assume_replayable`](crate::Stream::assume_replayable).
    Unvouched,
    /// A recording or a replay within a recording.
    Nested,
    /// The stream of a recording was used after that.
    Ended,
    /// A wait for the whole GPU gave up on another thread's `assume_replayable`.
    Busy,
    /// A variable was used on a stream that another library is capturing, or after work on one.
    CapturedVariable,
    /// A buffer that was allocated in a recording was used before the graph's first replay.
    Unset,
    /// The graph reads or `writes` `bytes` at `address`, and the replay was not lent them for that.
    /// Their buffer is used by `user`, unless only copies do, and may have been `dropped`.
    NotLent {
        address: u64,
        bytes: u64,
        writes: bool,
        dropped: bool,
        user: Option<(&'static str, &'static Location<'static>)>,
    },
    /// A graph of the GPU numbered `owner` was replayed on the one numbered `user`.
    WrongGpu { owner: usize, user: usize },
    /// The driver supports only the CUDA release `found`.
    OldDriver { found: CudaVersion },
}

impl GraphError {
    /// Not `From`: with a second conversion to `Error`, users' closures would need type annotations.
    #[track_caller]
    pub(crate) fn error(self) -> Error {
        Error::new(ErrorKind::Graph(self))
    }
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Wait => {
                "a wait cannot be recorded: the work of a graph runs only when it is replayed\n\
                 Wait, take times, and set or read variables before or after a replay. \
                 `Stream::with` records a variable's value."
            }
            Self::Untuned => {
                "this kernel has not been tuned for this key, and a recording cannot be timed\n\
                 Call `Tuner::tune` with the same key before the recording."
            }
            Self::Transfer => {
                "a copy from or to the host, or another GPU, cannot be recorded\n\
                 Fill a buffer before a replay, or read one after it."
            }
            Self::OtherStream => {
                "work was put on a stream that is not being recorded, so no replay would repeat it\n\
                 Use the stream that the closure is given, or a `fork` of it."
            }
            Self::OtherEvent => {
                "an event of a recording means nothing outside it, and one from outside cannot be recorded\n\
                 Wait for the event on the stream that replays the graph, or record it there."
            }
            Self::Unvouched => {
                "an unchecked launch, a launcher, a raw pointer or a raw stream cannot be recorded \
                 in safe code: what made it right may not hold at a replay\n\
                 Give the kernel a contract, or put the work in `Stream::assume_replayable`, \
                 on the thread that records."
            }
            Self::Nested => {
                "a graph cannot be recorded or replayed within a recording\n\
                 Call the function that queues its work instead."
            }
            Self::Ended => {
                "this stream was part of a recording that has ended\nUse one from `Gpu::stream`."
            }
            Self::Busy => {
                "cannot wait for the whole GPU: another thread has long been within \
                 `assume_replayable` or a launcher's capture, which that would spoil\n\
                 Keep that closure short, and do not let it wait for other threads."
            }
            Self::CapturedVariable => {
                "a variable cannot be tied to work while another library captures a stream that uses it: \
                 nothing would order the runs of that graph with the variable's other values\n\
                 Record with `Gpu::graph`, or set the variable before the capture and use a plain launch."
            }
            Self::Unset => {
                "this buffer was allocated in a recording, and has no contents yet\n\
                 Replay its graph first, or allocate it before the recording."
            }
            Self::WrongGpu { owner, user } => {
                return write!(
                    f,
                    "a graph of GPU {owner} was replayed on a stream of GPU {user}\n\
                     Record one for each GPU."
                );
            }
            Self::OldDriver { found } => {
                return write!(
                    f,
                    "graphs need a driver for CUDA 12.3 or later, and this one is for {found}\n\
                     Update the driver, or call the function that queues the work directly."
                );
            }
            Self::NotLent {
                address,
                bytes,
                writes,
                dropped,
                user,
            } => {
                let (verb, borrow) = if writes { ("writes", "&mut") } else { ("reads", "&") };
                writeln!(
                    f,
                    "the graph {verb} {bytes} bytes at {address:#x}, and was not lent them for that"
                )?;
                match user {
                    Some((name, at)) => writeln!(f, "Their buffer is given to `{name}` at {at}.")?,
                    None => writeln!(f, "Their buffer is given to a copy or a fill.")?,
                }
                return match dropped {
                    true => write!(f, "Nothing ran. It has been dropped: record the graph again."),
                    false => write!(
                        f,
                        "Nothing ran. Pass it to `replay` by `{borrow}`, or record again for another buffer."
                    ),
                };
            }
        })
    }
}
