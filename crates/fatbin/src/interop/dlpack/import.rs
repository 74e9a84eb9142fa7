use super::Form;
use super::abi::{self, Description, Element};
use crate::error::Locate;
use crate::order::Access;
use crate::queue::{Region, Signal, Usage};
use crate::{Error, ErrorKind, Result, Stream, TensorError, View, ViewMut};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::{any, fmt, mem, slice};

/// More than any framework allows, so a larger number is a broken struct.
const MOST_DIMENSIONS: i32 = 64;

/// Another library's tensor, whose views work as a [`Buffer`](crate::Buffer)'s do.
///
/// When it is dropped, the stream that it was imported on waits for all our work with it. Its owner
/// gets it back when that has ended, perhaps on another thread.
pub struct Tensor<T> {
    layout: Layout,
    is_read_only: bool,
    usage: Usage,
    stream: Stream,
    loan: Option<Loan>,
    elements: PhantomData<T>,
}

struct Layout {
    address: u64,
    shape: Vec<usize>,
    len: usize,
}

/// Gives the tensor back when it is dropped.
struct Loan(Form, NonNull<c_void>);

// SAFETY: DLPack lets any thread call a deleter, and nothing else is done with the pointer.
unsafe impl Send for Loan {}
// SAFETY: a shared reference allows nothing.
unsafe impl Sync for Loan {}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: `import` took it over, and our work with it has ended.
        unsafe { self.0.delete(self.1) }
    }
}

impl<T: Element> Tensor<T> {
    /// Takes over the tensor in a capsule, if it is on the GPU of `stream`, has elements of type
    /// `T`, and is row-major without gaps. After an error it is still the capsule's.
    ///
    /// # Safety
    ///
    /// `managed` must point to a true description in that `form`, which the producer made for
    /// [`stream_number`](super::stream_number) of `stream`. Until `stream` has passed the drop of the
    /// result, nothing else may write the memory, or read what is written through the result.
    #[track_caller]
    pub unsafe fn import(stream: &Stream, managed: NonNull<c_void>, form: Form) -> Result<Self> {
        stream.queue.require_running().at_caller()?;
        // SAFETY: the caller promises it. Only the version is read before that is checked.
        let (tensor, flags) = unsafe {
            match form {
                Form::Unversioned => (managed.cast::<abi::Unversioned>().as_ref().tensor, 0),
                Form::Versioned => {
                    let [major, minor] = managed.cast::<[u32; 2]>().read();
                    if major != abi::VERSION[0] {
                        return Err(TensorError::Version { major, minor }.error());
                    }
                    let whole = managed.cast::<abi::Versioned>().as_ref();
                    (whole.tensor, whole.flags)
                }
            }
        };
        check_device(&tensor, stream).at_caller()?;
        // SAFETY: the caller promises it.
        let layout = unsafe { Layout::of::<T>(&tensor) }.at_caller()?;
        let bytes = layout.address..layout.address + (layout.len * size_of::<T>()) as u64;
        Ok(Self {
            layout,
            is_read_only: flags & abi::READ_ONLY != 0,
            usage: Usage::new(&stream.queue, bytes, Access::Write),
            stream: stream.clone(),
            loan: Some(Loan(form, managed)),
            elements: PhantomData,
        })
    }

    /// The length of each dimension, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Lends it for reading.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the layout is checked, and `import` was promised that nothing else writes it.
        unsafe { View::new(self.region(), self.layout.len) }
    }

    /// Lends it for writing, unless its owner has forbidden that.
    #[track_caller]
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>> {
        if self.is_read_only {
            return Err(TensorError::ReadOnly.error());
        }
        // SAFETY: the view borrows this exclusively, and `import` was promised the rest.
        Ok(unsafe { ViewMut::new(self.view()) })
    }

    fn region(&self) -> Region<'_> {
        self.usage.whole()
    }
}

fn check_device(tensor: &Description, stream: &Stream) -> Result<()> {
    let (kind, user) = (tensor.device_type, stream.gpu().index());
    match (kind, usize::try_from(tensor.device_id)) {
        (abi::CUDA | abi::CUDA_MANAGED, Ok(owner)) if owner == user => Ok(()),
        (abi::CUDA | abi::CUDA_MANAGED, Ok(owner)) => {
            Err(Error::new(ErrorKind::WrongGpu { owner, user }))
        }
        (abi::CPU, _) => Err(TensorError::OnHost.error()),
        _ => Err(TensorError::Device { kind }.error()),
    }
}

impl Layout {
    /// # Safety
    ///
    /// The description's pointers must be null, or lead to a number for each dimension.
    unsafe fn of<T: Element>(tensor: &Description) -> Result<Self> {
        if tensor.element != T::TYPE {
            let (found, wanted) = (tensor.element.to_string(), T::TYPE.to_string());
            return Err(TensorError::Type { found, wanted }.error());
        }
        let malformed = || TensorError::Malformed.error();
        let numbers = |start: *const i64| match tensor.dimensions {
            0 => Some(&[][..]),
            // SAFETY: the caller promises it.
            count @ 1..=MOST_DIMENSIONS if !start.is_null() => unsafe {
                Some(slice::from_raw_parts(start, count as usize))
            },
            _ => None,
        };
        let sides = numbers(tensor.shape).ok_or_else(malformed)?.iter();
        let shape: Option<Vec<usize>> = sides.map(|&side| side.try_into().ok()).collect();
        let shape = shape.ok_or_else(malformed)?;
        let len = shape.iter().try_fold(1, |len, &side| side.checked_mul(len));
        let len = len.ok_or_else(malformed)?;
        if let Some(strides) = numbers(tensor.strides).filter(|_| len > 0)
            && !is_row_major(&shape, strides)
        {
            let strides = strides.to_vec();
            return Err(TensorError::Strides { shape, strides }.error());
        }
        let address = (tensor.data.addr() as u64).checked_add(tensor.byte_offset);
        let (address, bytes) = address
            .zip(len.checked_mul(size_of::<T>()))
            .filter(|&(start, bytes)| start.checked_add(bytes as u64).is_some())
            .filter(|_| len == 0 || !tensor.data.is_null())
            .ok_or_else(malformed)?;
        if !address.is_multiple_of(align_of::<T>() as u64) {
            let to = any::type_name::<T>();
            return Err(Error::new(ErrorKind::BadCast { address, bytes, to }));
        }
        Ok(Self {
            address,
            shape,
            len,
        })
    }
}

/// The stride of a dimension of one element means nothing, and producers differ in it.
fn is_row_major(shape: &[usize], strides: &[i64]) -> bool {
    let mut inner = 1;
    shape.iter().zip(strides).rev().all(|(&side, &stride)| {
        let fits = side == 1 || usize::try_from(stride) == Ok(inner);
        inner *= side;
        fits
    })
}

impl<T> Drop for Tensor<T> {
    fn drop(&mut self) {
        let (queue, loan) = (&self.stream.queue, self.loan.take());
        let end = || {
            self.usage.gather(queue)?.end();
            // Whoever captures a stream keeps the memory of that graph alive.
            (!queue.is_capturing()?)
                .then(|| Signal::after(queue))
                .transpose()
        };
        match end() {
            Ok(Some(signal)) if !matches!(signal.is_done(), Ok(true)) => signal.abandon(loan),
            // The GPU may still use it, and its owner would hand it to others.
            Err(error) if !error.stops_all_work() => mem::forget(loan),
            _ => drop(loan),
        }
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Layout { address, shape, .. } = &self.layout;
        let element = any::type_name::<T>();
        write!(f, "Tensor<{element}>({shape:?} at {address:#x})")
    }
}
