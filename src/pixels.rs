use crate::kernels::pixels::{ShadeArrays, ShadeStructs};
use crate::{Channels, Pixel};
use fatbin::{Contract, Limits, Result, Shape, Stream, View, ViewMut, require, size};

// SAFETY: the kernel touches pixels[i] only for i < n, one thread each, and its arithmetic is
// defined for every input.
unsafe impl Contract for ShadeStructs<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.pixels.len() >= self.n);
        Shape::linear(self.n)
    }
}

// SAFETY: as above, for each of the eight arrays. The kernel checks alignment itself.
unsafe impl Contract for ShadeArrays<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        for channel in each(&self.channels) {
            require!(channel.len() >= self.n);
        }
        require!(self.result.len() >= self.n);
        Ok(Shape::linear(size!(self.n.div_ceil(4))?)?.may_be_empty())
    }
}

/// Sets the `result` of each pixel to what [`cpu::shade`](crate::cpu::shade) gives.
#[track_caller]
pub fn shade_structs(stream: &Stream, pixels: ViewMut<'_, Pixel>) -> Result<()> {
    stream.launch(ShadeStructs {
        n: pixels.len(),
        pixels,
    })
}

/// Does the same for pixels that are stored as one array for each channel, all of one length.
#[track_caller]
pub fn shade_arrays(
    stream: &Stream,
    channels: Channels<'_>,
    result: ViewMut<'_, i32>,
) -> Result<()> {
    for channel in each(&channels) {
        require!(channel.len() == result.len());
    }
    stream.launch(ShadeArrays {
        n: result.len(),
        channels,
        result,
    })
}

fn each<'a>(channels: &Channels<'a>) -> [View<'a, i32>; 7] {
    let Channels {
        r,
        g,
        b,
        hue,
        saturation,
        max,
        min,
    } = *channels;
    [r, g, b, hue, saturation, max, min]
}

/// From the arrays in the order of the fields.
impl<'a> From<[View<'a, i32>; 7]> for Channels<'a> {
    fn from([r, g, b, hue, saturation, max, min]: [View<'a, i32>; 7]) -> Self {
        Self {
            r,
            g,
            b,
            hue,
            saturation,
            max,
            min,
        }
    }
}

/// From the channels in the order of the fields, with a `result` of zero.
impl From<[i32; 7]> for Pixel {
    fn from([r, g, b, hue, saturation, max, min]: [i32; 7]) -> Self {
        Self {
            r,
            g,
            b,
            hue,
            saturation,
            max,
            min,
            result: 0,
        }
    }
}
