//! Texture objects over borrowed memory.

use super::Texel;
use crate::driver::{Context, RawTexture};
use crate::error::Locate;
use crate::kernel::census::{Entry, Known, Probe};
use crate::kernel::{Arg, Params};
use crate::memory::Geometry;
use crate::order::Access;
use crate::queue::{Kept, Submit, TextureObject};
use crate::{LayoutError, Pitched, Result, Stream, View, Void};
use fatbin_sys::cuda::*;
use std::sync::Arc;
use std::{any, fmt, mem};

/// What a kernel's `cudaTextureObject_t` takes. It borrows and orders its memory as a [`View`] does.
///
/// ```no_run
/// use fatbin::types::{Sampling, Texture};
///
/// # let stream = fatbin::Gpu::open(0)?.stream()?;
/// let image = stream.zeros_pitched::<f32>((1920, 1080))?;
/// let smooth = Sampling { interpolate: true, ..Sampling::default() };
/// let texture = Texture::new(&stream, &image, smooth)?;
/// assert!(texture.holds::<f32>() && texture.size() == [1920, 1080]);
/// # Ok::<(), fatbin::Error>(())
/// ```
///
/// A clone is the same object. It can be used on any stream of its GPU, and dropped at any time: it
/// lasts while a queued kernel or a [graph](crate::Graph) has it. A replay is lent its buffer.
///
/// A [`Contract`](crate::Contract) checks that it is what the kernel's `tex2D<T>` expects, with
/// [`size`](Self::size), [`holds`](Self::holds) and [`sampling`](Self::sampling).
#[derive(Clone)]
pub struct Texture<'a> {
    handle: u64,
    /// Another library's texture has none.
    object: Option<Arc<TextureObject>>,
    memory: View<'a, Void>,
    rank: usize,
    size: [usize; 2],
    format: (CUarray_format, u32),
    sampling: Sampling,
}

/// How a [`Texture`] is read. The default gives the nearest element as it is, and clamps at the edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    /// Blends the four nearest elements, in steps of 1/256. Integers need `normalized_values` for it.
    pub interpolate: bool,
    /// What lies outside.
    pub edge: Edge,
    /// Coordinates run from 0 to 1, and not to the width and the height.
    pub normalized_coordinates: bool,
    /// Integers of 8 or 16 bits are read as floats from 0 to 1, or from -1 if they have a sign.
    pub normalized_values: bool,
}

/// What a [`Texture`] has beyond its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge {
    /// The nearest element.
    #[default]
    Clamp,
    /// Zeros.
    Zero,
    /// The image again. It needs [normalized coordinates](Sampling::normalized_coordinates).
    Wrap,
    /// Its mirror image. It needs them too.
    Mirror,
}

impl Sampling {
    /// Refuses what the driver would silently change, too.
    fn describe<T: Texel>(self) -> Result<CUDA_TEXTURE_DESC, LayoutError> {
        let (format, lanes) = T::FORMAT;
        let is_float = matches!(format, CU_AD_FORMAT_FLOAT | CU_AD_FORMAT_HALF);
        let gives_integers = !is_float && !self.normalized_values;
        let rules = [
            (
                self.normalized_values && (is_float || size_of::<T>() > 2 * lanes as usize),
                "`normalized_values` is for integers of 8 or 16 bits",
            ),
            (
                self.interpolate && gives_integers,
                "`interpolate` needs floats, or `normalized_values`",
            ),
            (
                matches!(self.edge, Edge::Wrap | Edge::Mirror) && !self.normalized_coordinates,
                "`Wrap` and `Mirror` need `normalized_coordinates`",
            ),
        ];
        if let Some(&(_, rule)) = rules.iter().find(|(is_broken, _)| *is_broken) {
            let element = any::type_name::<T>();
            return Err(LayoutError::Sampling { element, rule });
        }
        let edge = match self.edge {
            Edge::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
            Edge::Zero => CU_TR_ADDRESS_MODE_BORDER,
            Edge::Wrap => CU_TR_ADDRESS_MODE_WRAP,
            Edge::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        };
        Ok(CUDA_TEXTURE_DESC {
            addressMode: [edge; 3],
            filterMode: match self.interpolate {
                true => CU_TR_FILTER_MODE_LINEAR,
                false => CU_TR_FILTER_MODE_POINT,
            },
            flags: (u32::from(gives_integers) * CU_TRSF_READ_AS_INTEGER)
                | (u32::from(self.normalized_coordinates) * CU_TRSF_NORMALIZED_COORDINATES),
            // SAFETY: it is plain data, and zero means the default.
            ..unsafe { mem::zeroed() }
        })
    }
}

/// What a GPU asks of the memory of a texture.
struct Demands {
    alignment: u64,
    pitch_alignment: u64,
    most_len: u64,
    most_size: [u64; 2],
    most_pitch: u64,
}

impl Demands {
    fn of(context: &Context) -> Result<Self> {
        let get = |attribute| context.attribute(attribute).map(u64::from);
        Ok(Self {
            alignment: get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?,
            pitch_alignment: get(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?,
            most_len: get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH)?,
            most_size: [
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?,
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?,
            ],
            most_pitch: get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)?,
        })
    }

    fn describe<T: Texel>(
        &self,
        address: u64,
        geometry: Geometry,
        rank: usize,
    ) -> Result<CUDA_RESOURCE_DESC, LayoutError> {
        let ([width, height, depth], (format, lanes)) =
            (geometry.size.map(|it| it as i128), T::FORMAT);
        let within = |what, value, most| LayoutError::within(what, value, 1, most);
        // SAFETY: it is plain data, whose other fields must be zero.
        let mut memory: CUDA_RESOURCE_DESC = unsafe { mem::zeroed() };
        if rank == 1 {
            memory.resType = CU_RESOURCE_TYPE_LINEAR;
            memory.res.linear = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 {
                devPtr: address,
                format,
                numChannels: lanes,
                sizeInBytes: within("a texture's length", width, self.most_len)? * size_of::<T>(),
            };
        } else {
            within("a texture's depth", depth, 1)?;
            let (pitch, bytes) = ("a texture's pitch, in bytes,", size_of::<T>() as i128);
            let rows = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
                devPtr: address,
                format,
                numChannels: lanes,
                width: within("a texture's width", width, self.most_size[0])?,
                height: within("a texture's height", height, self.most_size[1])?,
                pitchInBytes: within(pitch, geometry.pitch as i128 * bytes, self.most_pitch)?,
            };
            LayoutError::aligned(pitch, rows.pitchInBytes as u64, self.pitch_alignment)?;
            (memory.resType, memory.res.pitch2D) = (CU_RESOURCE_TYPE_PITCH2D, rows);
        }
        LayoutError::aligned("a texture's address", address, self.alignment).map(|()| memory)
    }
}

impl<'a> Texture<'a> {
    /// A texture of `image` for `tex2D`, on the GPU of `stream`. It does not wait.
    ///
    /// The image must be aligned as the rows of [`Stream::zeros_pitched`] are.
    #[track_caller]
    pub fn new<T: Texel>(
        stream: &Stream,
        image: impl Into<Pitched<View<'a, T>>>,
        sampling: Sampling,
    ) -> Result<Self> {
        let Pitched { memory, geometry } = image.into();
        Self::create(stream, memory, geometry, 2, sampling).at_caller()
    }

    /// A texture of `elements` for `tex1Dfetch`, which gives them as they are.
    #[track_caller]
    pub fn linear<T: Texel>(stream: &Stream, elements: impl Into<View<'a, T>>) -> Result<Self> {
        let memory = elements.into();
        let geometry = Geometry::row(memory.len());
        Self::create(stream, memory, geometry, 1, Sampling::default()).at_caller()
    }

    fn create<T: Texel>(
        stream: &Stream,
        memory: View<'a, T>,
        geometry: Geometry,
        rank: usize,
        sampling: Sampling,
    ) -> Result<Self> {
        let (context, memory) = (stream.queue.context(), memory.slice(..geometry.span())?);
        memory.region().require_gpu(context)?;
        let place = Demands::of(context)?.describe::<T>(memory.address(), geometry, rank);
        let place = place.map_err(LayoutError::error)?;
        let way = sampling.describe::<T>().map_err(LayoutError::error)?;
        let object =
            TextureObject::new(&stream.queue, || RawTexture::create(context, &place, &way))?;
        Ok(Self {
            handle: object.raw.handle,
            object: Some(Arc::new(object)),
            memory: memory.untyped(),
            rank,
            size: [geometry.size[0], geometry.size[1]],
            format: T::FORMAT,
            sampling,
        })
    }

    /// A texture of `(width, height)` with no memory, to test a contract as with [`View::mock`].
    #[track_caller]
    pub fn mock<T: Texel>((width, height): (usize, usize), sampling: Sampling) -> Result<Self> {
        let described = sampling.describe::<T>();
        described.map_err(LayoutError::error).at_caller()?;
        Ok(Self {
            handle: 0,
            object: None,
            memory: View::<T>::mock(width.saturating_mul(height))?.untyped(),
            rank: 2,
            size: [width, height],
            format: T::FORMAT,
            sampling,
        })
    }

    /// A texture that another library made. It has no [`size`](Self::size), and [holds](Self::holds) no type.
    ///
    /// # Safety
    ///
    /// It must be what the kernels that are given it expect. It and its memory must stay valid, and
    /// the memory unwritten, until they have finished. We do not order them with other streams.
    pub unsafe fn from_raw(handle: u64) -> Self {
        Self {
            handle,
            object: None,
            // SAFETY: it covers no memory. Like any raw view, it must be vouched for in a graph.
            memory: unsafe { View::from_raw(handle, 0) },
            rank: 0,
            size: [0; 2],
            format: (0, 0),
            sampling: Sampling::default(),
        }
    }

    /// Its width and its height, or the length of a [linear](Self::linear) one.
    pub fn size(&self) -> &[usize] {
        &self.size[..self.rank]
    }

    /// Whether its elements have the lanes of `T`.
    pub fn holds<T: Texel>(&self) -> bool {
        self.format == T::FORMAT
    }

    /// How it is read.
    pub fn sampling(&self) -> Sampling {
        self.sampling
    }

    /// Its `cudaTextureObject_t`, for a launcher or for GPU memory, in work that is queued on `stream`.
    ///
    /// That work is ordered like our own, if it is queued before the texture is dropped and its borrow ends.
    #[track_caller]
    pub fn raw_on(&self, stream: &Stream) -> Result<u64> {
        let object = self.object.iter().map(|it| it.usage.whole());
        let read = [self.memory.region()].into_iter().chain(object);
        Submit::lend(&stream.queue, read.map(|it| (it, Access::Read))).at_caller()?;
        if let Some(object) = &self.object {
            stream.queue.keep(|| Kept::Texture(object.clone()));
        }
        Ok(self.handle)
    }
}

// SAFETY: it writes the handle, and claims the object and its memory for reading.
unsafe impl Arg for Texture<'_> {
    const SIZE: usize = size_of::<u64>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        params.copy(offset, &self.handle);
        params.uses(self.memory.region(), Access::Read);
        if let Some(object) = &self.object {
            params.uses(object.usage.whole(), Access::Read);
            params.keep(|| Kept::Texture(object.clone()));
        }
    }
}

impl Known for Probe<'_, Texture<'_>> {
    fn entry(&self) -> Entry {
        Entry::Input(self.0.memory.len())
    }
}

impl fmt::Debug for Texture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Texture({:?} at {:#x})",
            self.size(),
            self.memory.address()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{F16, UChar4, UShort2};

    #[test]
    fn memory_that_a_gpu_cannot_sample_is_refused() {
        let demands = Demands {
            alignment: 512,
            pitch_alignment: 32,
            most_len: 1000,
            most_size: [100, 50],
            most_pitch: 416,
        };
        let refusal = |address, size, pitch, rank| {
            let found = demands.describe::<f32>(address, Geometry::new(size, pitch).unwrap(), rank);
            let cause = found.err().map(|it| it.to_string()).unwrap_or_default();
            cause
                .lines()
                .next()
                .unwrap_or_default()
                .replace("a texture's ", "")
        };
        assert_eq!(refusal(512, [100, 50, 1], 104, 2), "");
        assert_eq!(refusal(512, [1000, 1, 1], 1000, 1), "");
        assert_eq!(refusal(512, [1001, 1, 1], 1001, 1), "length is 1001");
        assert_eq!(refusal(512, [101, 50, 1], 104, 2), "width is 101");
        assert_eq!(refusal(512, [8, 0, 1], 8, 2), "height is 0");
        assert_eq!(refusal(512, [8, 8, 2], 8, 2), "depth is 2");
        assert_eq!(refusal(512, [8, 8, 1], 112, 2), "pitch, in bytes, is 448");
        assert!(refusal(512, [8, 8, 1], 9, 2).ends_with("is 36, which is no multiple of 32"));
        assert!(refusal(256, [8, 8, 1], 8, 2).starts_with("address is 256"));
    }

    #[test]
    fn a_sampling_that_the_driver_would_change_is_refused() {
        fn accepts<T: Texel>(change: impl FnOnce(&mut Sampling)) -> bool {
            let mut sampling = Sampling::default();
            change(&mut sampling);
            sampling.describe::<T>().is_ok()
        }
        assert!(accepts::<F16>(|it| it.interpolate = true));
        assert!(!accepts::<UChar4>(|it| it.interpolate = true));
        assert!(accepts::<UShort2>(|it| (
            it.interpolate,
            it.normalized_values
        ) = (true, true)));
        assert!(!accepts::<u32>(|it| it.normalized_values = true));
        assert!(!accepts::<F16>(|it| it.normalized_values = true));
        assert!(!accepts::<f32>(|it| it.edge = Edge::Wrap));
        assert!(accepts::<f32>(
            |it| (it.edge, it.normalized_coordinates) = (Edge::Mirror, true)
        ));
    }
}
