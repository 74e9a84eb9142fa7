//! When each kernel is safe to launch.

use crate::kernels::image::{BlurColumns, BlurRows, CopyTiles, MAX_RADIUS, Resize, TILE};
use crate::{BILINEAR, Pixel};
use fatbin::types::Swizzle;
use fatbin::{Contract, Limits, Result, Shape, require};

/// A thread for each pixel, if all the `images` hold them. Each is a length and a pitch.
fn each_pixel(width: i32, height: i32, images: &[(usize, usize)]) -> Result<Shape> {
    // Neither a thread's coordinates nor its neighbours' can then wrap.
    require!(width.max(height) <= 1 << 30);
    if width == 0 || height == 0 {
        return Ok(Shape::new(0, 1).may_be_empty());
    }
    for &(len, pitch) in images {
        require!(pitch >= width && len >= (height - 1) * pitch + width);
    }
    Shape::covering((width, height), (32, 8))
}

macro_rules! blurs {
    ($($kernel:ident),*) => {$(
        // SAFETY: a thread writes its own pixel, and reads those within the image. It indexes the
        // taps up to `radius`, and nothing by their values.
        unsafe impl Contract for $kernel<'_> {
            fn shape(&self, _on: &Limits) -> Result<Shape> {
                require!(self.radius <= MAX_RADIUS);
                let (from, to) = (self.from, &self.to);
                let images = [(from.data.len(), from.pitch), (to.data.len(), to.pitch)];
                each_pixel(self.width, self.height, &images)
            }
        }
    )*};
}
blurs!(BlurRows, BlurColumns);

// SAFETY: a thread writes its own pixel. The texture has two axes, and gives four floats anywhere.
unsafe impl Contract for Resize<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        let gives_floats = self.from.holds::<Pixel>() && self.from.sampling() == BILINEAR;
        require!(gives_floats && self.from.size().len() == 2);
        each_pixel(
            self.width,
            self.height,
            &[(self.to.data.len(), self.to.pitch)],
        )
    }
}

// SAFETY: a tile of either map is exactly the kernel's shared array, and each block stores its own.
// The maps keep all copies within their tensors.
unsafe impl Contract for CopyTiles<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.to.is_writable());
        for map in [&self.from, &self.to] {
            let is_the_array = map.tile() == [TILE; 2] && map.swizzle() == Swizzle::None;
            require!(is_the_array && map.element_bytes() == size_of::<Pixel>());
        }
        let (width, height) = (self.to.size()[0], self.to.size()[1]);
        require!(width.max(height) <= 1 << 30);
        Ok(Shape::covering((width, height), (TILE, TILE))?.with_block(1))
    }
}
