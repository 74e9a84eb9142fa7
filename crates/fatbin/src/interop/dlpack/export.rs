use super::abi::{self, Description, Element};
use super::{Form, device};
use crate::driver::LEGACY;
use crate::error::Locate;
use crate::order::Access;
use crate::queue::{Submit, Usage, Work, later};
use crate::{Buffer, Gpu, Result, Stream, TensorError};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

/// The consumer will see to the order by itself.
const NO_WAIT: isize = -1;

/// The consumer's pointer is to the first field.
#[repr(C)]
struct Exported<Managed, T> {
    managed: Managed,
    shape_and_strides: Vec<i64>,
    loan: Loan<T>,
}

struct Loan<T> {
    buffer: Arc<Buffer<T>>,
    consumer: Option<Stream>,
}

impl<T: Element> Loan<T> {
    /// Whoever used the buffer since the export has followed only the consumer's work up to then.
    /// So its stream is entered again, with all that it has been given.
    fn end(self) {
        let Self { buffer, consumer } = self;
        let Some(consumer) = consumer else { return };
        later::release(consumer.queue.context(), move || {
            let (queue, region) = (&consumer.queue, buffer.view().region());
            if queue.is_capturing()? || region.usage.map_or(Ok(false), Usage::is_captured)? {
                return Ok(false);
            }
            let mut submit = Submit::begin(queue, Work::Free)?;
            submit.uses(region, Access::Read)?;
            submit.end();
            Ok(true)
        });
    }
}

/// Describes `buffer` as a row-major tensor of `shape`, and keeps it until the consumer deletes that.
///
/// `stream` is the argument of `__dlpack__`. That stream is made to wait for all our work on the
/// buffer, and the buffer is freed only behind it. `None` is the default stream, and -1 is none.
///
/// # Safety
///
/// `stream` must be one of the buffer's GPU, and outlive the buffer. The consumer's work with the
/// tensor must be on that stream, or be waited for by it or by the host, before the tensor is
/// deleted and before any other use of the buffer that could conflict with it. No other thread may
/// use the buffer during this call.
#[track_caller]
pub unsafe fn export<T: Element>(
    buffer: impl Into<Arc<Buffer<T>>>,
    shape: &[usize],
    stream: Option<isize>,
    form: Form,
) -> Result<NonNull<c_void>> {
    let buffer = buffer.into();
    let misfit = || TensorError::Shape {
        shape: shape.to_vec(),
        len: buffer.len(),
    };
    let numbers = shape_and_strides(shape, buffer.len());
    let numbers = numbers.ok_or_else(|| misfit().error()).at_caller()?;
    let region = buffer.view().region();
    let context = region.usage.expect("a buffer has a usage").context;
    let gpu = Gpu { context };
    let consumer = match stream.unwrap_or(LEGACY.addr().cast_signed()) {
        NO_WAIT => None,
        number @ ..=0 => return Err(TensorError::Stream { number }.error()),
        number => {
            let handle = ptr::without_provenance_mut(number.cast_unsigned());
            // SAFETY: the caller promises it.
            let theirs = unsafe { Stream::from_raw(&gpu, handle) };
            Submit::lend(&theirs.queue, [(region, Access::Write)]).at_caller()?;
            Some(theirs)
        }
    };
    let (device_type, device_id) = device(&gpu);
    let tensor = Description {
        data: ptr::without_provenance_mut(region.address as usize),
        device_type,
        device_id,
        dimensions: shape.len() as i32,
        element: T::TYPE,
        shape: numbers.as_ptr(),
        strides: numbers[shape.len()..].as_ptr(),
        byte_offset: 0,
    };
    let (owner, loan) = (ptr::null_mut(), Loan { buffer, consumer });
    Ok(match form {
        Form::Versioned => hand_over(numbers, loan, |deleter| abi::Versioned {
            version: abi::VERSION,
            owner,
            deleter,
            flags: 0,
            tensor,
        }),
        Form::Unversioned => hand_over(numbers, loan, |deleter| abi::Unversioned {
            tensor,
            owner,
            deleter,
        }),
    })
}

fn hand_over<Managed, T: Element>(
    shape_and_strides: Vec<i64>,
    loan: Loan<T>,
    describe: impl FnOnce(abi::Deleter) -> Managed,
) -> NonNull<c_void> {
    unsafe extern "C" fn delete<Managed, T: Element>(managed: *mut c_void) {
        // SAFETY: DLPack calls this once, with the pointer that it was given.
        let exported = unsafe { Box::from_raw(managed.cast::<Exported<Managed, T>>()) };
        exported.loan.end();
    }

    let exported = Box::new(Exported {
        managed: describe(Some(delete::<Managed, T>)),
        shape_and_strides,
        loan,
    });
    NonNull::from(Box::leak(exported)).cast()
}

/// `None` unless the shape has `len` elements, and its numbers fit DLPack's.
fn shape_and_strides(shape: &[usize], len: usize) -> Option<Vec<i64>> {
    i32::try_from(shape.len()).ok()?;
    let (mut numbers, mut stride) = (vec![0; 2 * shape.len()], 1_i64);
    for (axis, &side) in shape.iter().enumerate().rev() {
        (numbers[axis], numbers[shape.len() + axis]) = (side.try_into().ok()?, stride);
        stride = stride.checked_mul(numbers[axis])?;
    }
    (usize::try_from(stride) == Ok(len)).then_some(numbers)
}
