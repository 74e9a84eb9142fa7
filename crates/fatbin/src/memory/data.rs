use std::any::TypeId;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;

/// A type that can live in GPU memory.
///
/// A kernel can write any bits, and they come back to Rust as a value of this type. So `bool`,
/// `char`, enums and references are not `DeviceData`.
///
/// The padding of a generated type reaches the GPU as zeros. A type for which you implement this
/// trait is copied byte for byte, with whatever its padding holds, so give it a field for each gap.
///
/// # Safety
///
/// Every bit pattern must be a valid value, and no value may grant access to anything: safe code
/// must be able to do no harm with one that was made up.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in GPU memory",
    note = "a kernel can write any bits, so every bit pattern must be a valid value; use an integer, a float or a generated type"
)]
pub unsafe trait DeviceData: Copy + Send + Sync + 'static {
    /// Whether [`zero_padding`](Self::zero_padding) has anything to do.
    #[doc(hidden)]
    const HAS_PADDING: bool = false;

    /// Zeroes those of a value's `bytes` that belong to no field, at any depth.
    #[doc(hidden)]
    #[inline]
    fn zero_padding(_bytes: &mut [MaybeUninit<u8>]) {}

    /// Its fields at any depth, or else itself.
    #[doc(hidden)]
    fn parts() -> Vec<Part> {
        let (offset, bytes, ty) = (0, size_of::<Self>(), TypeId::of::<Self>());
        vec![Part { offset, bytes, ty }]
    }
}

/// Some bytes of a value, which are filled with values of one type.
#[derive(Clone, Copy)]
pub struct Part {
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
    pub(crate) ty: TypeId,
}

impl Part {
    /// Those of a generated struct's field, unless it only fills a gap.
    pub fn of_field<T: DeviceData>(name: &str, offset: usize) -> Vec<Self> {
        match name.starts_with("padding_at_") {
            true => Vec::new(),
            false => Self::at::<T>(offset),
        }
    }

    fn at<T: DeviceData>(offset: usize) -> Vec<Self> {
        let mut parts = T::parts();
        parts.iter_mut().for_each(|it| it.offset += offset);
        parts
    }
}

/// What a view holds, when its type is no longer known.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub bytes: usize,
    pub parts: fn() -> Vec<Part>,
}

impl Element {
    pub fn of<T: DeviceData>() -> Self {
        Self {
            bytes: size_of::<T>(),
            parts: T::parts,
        }
    }
}

/// Zeroes the padding of `values`. It stays so only until they are moved or assigned.
pub(crate) fn zero_padding_of<T: DeviceData>(values: &mut [T]) {
    // SAFETY: these are the values' own bytes, and any bits are a valid `T`.
    let bytes =
        unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) };
    zero_padding_of_each::<T>(bytes);
}

/// The bytes of `value`, as they reach the GPU.
pub(crate) fn bytes_of<T: DeviceData>(value: &T) -> Arc<[u8]> {
    let mut shared = Arc::new_uninit_slice(size_of::<T>());
    let bytes = Arc::get_mut(&mut shared).expect("it has no clone yet");
    // SAFETY: there is room for the value. A user's type can have gaps that it does not tell of, and
    // they are set by the assembly, which for all that the compiler knows writes every byte.
    unsafe {
        let start = bytes.as_mut_ptr();
        start.copy_from_nonoverlapping((&raw const *value).cast(), bytes.len());
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        std::arch::asm!("/* {} */", in(reg) start, options(nostack, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        std::hint::black_box(start);
        zero_padding_of_each::<T>(bytes);
        shared.assume_init()
    }
}

#[inline]
fn zero_padding_of_each<T: DeviceData>(bytes: &mut [MaybeUninit<u8>]) {
    if T::HAS_PADDING {
        bytes
            .chunks_exact_mut(size_of::<T>())
            .for_each(T::zero_padding);
    }
}

/// One byte of what a `void*` points to. [`View::untyped`](crate::View::untyped) makes such views.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Void(pub u8);

macro_rules! plain_data {
    ($($type:ty)*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl DeviceData for $type {}
    )*};
}
plain_data!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 Void);

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: DeviceData, const N: usize> DeviceData for [T; N] {
    const HAS_PADDING: bool = T::HAS_PADDING && N > 0;

    #[inline]
    fn zero_padding(bytes: &mut [MaybeUninit<u8>]) {
        zero_padding_of_each::<T>(bytes);
    }

    fn parts() -> Vec<Part> {
        match T::parts()[..] {
            [only] if only.bytes == size_of::<T>() => {
                let bytes = size_of::<Self>();
                vec![Part { bytes, ..only }]
            }
            _ => Vec::from_iter((0..N).flat_map(|at| Part::at::<T>(at * size_of::<T>()))),
        }
    }
}
