//! Operations on RGBA images, as a library would offer them. Each queues its work and does not wait,
//! so it can be called from many threads, and recorded in a graph.

mod contracts;

#[doc(hidden)]
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

use fatbin::types::{Edge, Float4, Sampling, Swizzle, TensorMap, Texture, Tiling, UChar4};
use fatbin::{Buffer, Pitched, Result, Stream, View, ViewMut, require};
use kernels::image::{
    BlurColumns, BlurRows, CopyTiles, MAX_RADIUS, Resize, Rows, RowsConst, TAPS, TILE,
};
use std::borrow::Cow;

/// Red, green, blue and alpha.
pub type Pixel = UChar4;
/// An image on the GPU. Its `view` and `view_mut` can be cropped.
pub type Image = Pitched<Buffer<Pixel>>;
/// An image, or a part of one, to read.
pub type Source<'a> = Pitched<View<'a, Pixel>>;
/// An image, or a part of one, to write.
pub type Target<'a> = Pitched<ViewMut<'a, Pixel>>;

/// Brings an image to the GPU. Its rows start `pitch` pixels apart in `bytes`.
pub fn upload(stream: &Stream, bytes: &[u8], size: (usize, usize), pitch: usize) -> Result<Image> {
    // Bytes that are aligned as pixels, as those of an allocation mostly are, need no copy on the host.
    let pixels = match bytemuck::try_cast_slice(bytes) {
        Ok(pixels) => Cow::Borrowed(pixels),
        Err(_) => bytes
            .chunks_exact(4)
            .map(bytemuck::pod_read_unaligned)
            .collect(),
    };
    let from = Pitched::new(&pixels[..], size, pitch)?;
    let mut image = stream.zeros_pitched(size)?;
    stream.upload_pitched(from, &mut image).map(|()| image)
}

/// The bytes of `image`, with no gaps between its rows.
pub fn download(stream: &Stream, image: Source<'_>) -> Result<Vec<u8>> {
    let (width, height) = (image.width(), image.height());
    let mut pixels = vec![Pixel::default(); width * height];
    stream.download_pitched(
        image,
        Pitched::new(&mut pixels[..], (width, height), width)?,
    )?;
    Ok(bytemuck::cast_slice(&pixels).to_vec())
}

/// A symmetric filter.
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    radius: i32,
    taps: [f32; MAX_RADIUS as usize + 1],
}

impl Filter {
    /// The Gaussian whose standard deviation is `sigma` pixels, cut off at three times that.
    pub fn gaussian(sigma: f32) -> Result<Self> {
        let radius = (3.0 * sigma).ceil() as i32;
        require!(sigma >= 0.1 && radius <= MAX_RADIUS);
        let weight = |distance: i32| (-0.5 * (distance as f32 / sigma).powi(2)).exp();
        let sum: f32 = (-radius..=radius).map(weight).sum();
        let taps = std::array::from_fn(|distance| weight(distance as i32) / sum);
        Ok(Self { radius, taps })
    }

    /// Blurs `from` into `to`, which has the same size.
    pub fn blur(&self, stream: &Stream, from: Source<'_>, to: Target<'_>) -> Result<()> {
        let ((width, height), (to_width, to_height)) = (sides(&from)?, sides(&to)?);
        require!(width == to_width && height == to_height);
        let mut between = stream.zeros_pitched::<Float4>((width, height))?;
        // Both launches find these taps, whichever filters other threads use.
        let (filter, radius) = (stream.with(&TAPS, &self.taps)?, self.radius);
        filter.launch(BlurRows {
            width,
            height,
            radius,
            from: from.into(),
            to: between.view_mut().into(),
        })?;
        filter.launch(BlurColumns {
            width,
            height,
            radius,
            from: between.view().into(),
            to: to.into(),
        })
    }
}

const BILINEAR: Sampling = Sampling {
    interpolate: true,
    edge: Edge::Clamp,
    normalized_coordinates: true,
    normalized_values: true,
};

/// Scales `from` to the size of `to`, bilinearly. `from` must start at an image's left edge.
pub fn resize(stream: &Stream, from: Source<'_>, to: Target<'_>) -> Result<()> {
    let (width, height) = sides(&to)?;
    stream.launch(Resize {
        width,
        height,
        from: Texture::new(stream, from, BILINEAR)?,
        to: to.into(),
    })
}

/// Copies `from` to the top left corner of `to`. What does not fit is left out, and the rest of `to`
/// is cleared. Both must start at a multiple of four pixels, and `to` must end at one. It needs a GPU of
/// capability 9.0 or more.
pub fn copy_tiles(stream: &Stream, from: Source<'_>, to: Target<'_>) -> Result<()> {
    fn tiling<M>(image: &Pitched<M>) -> Tiling<2> {
        Tiling {
            size: [image.width(), image.height()],
            strides: [1, image.pitch()],
            tile: [TILE; 2],
            swizzle: Swizzle::None,
        }
    }
    let (source, target) = (tiling(&from), tiling(&to));
    stream.launch(CopyTiles {
        from: TensorMap::new(stream, from.into_inner().cast::<u32>()?, source)?,
        to: TensorMap::new_mut(stream, to.into_inner().cast::<u32>()?, target)?,
    })
}

/// The width and the height, as the kernels take them.
fn sides<M>(image: &Pitched<M>) -> Result<(i32, i32)> {
    let (width, height, depth) = (image.width(), image.height(), image.depth());
    require!(width <= i32::MAX && height <= i32::MAX && depth == 1);
    Ok((width as i32, height as i32))
}

impl<'a, T> From<Pitched<View<'a, T>>> for RowsConst<'a, T> {
    fn from(image: Pitched<View<'a, T>>) -> Self {
        let (pitch, data) = (image.pitch(), image.into_inner());
        Self { data, pitch }
    }
}

impl<'a, T> From<Pitched<ViewMut<'a, T>>> for Rows<'a, T> {
    fn from(image: Pitched<ViewMut<'a, T>>) -> Self {
        let (pitch, data) = (image.pitch(), image.into_inner());
        Self { data, pitch }
    }
}
