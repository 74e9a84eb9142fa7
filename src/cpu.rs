//! The same calculations on the CPU, written for clarity, to check the GPU's against.

use crate::Pixel;

/// `a * x + y` for each element, rounded once.
pub fn saxpy(a: f32, x: &[f32], y: &[f32]) -> Vec<f32> {
    x.iter().zip(y).map(|(&x, &y)| a.mul_add(x, y)).collect()
}

/// The sum in double precision. The GPU adds floats, in another order, so it is only close to this.
pub fn sum(x: &[f32]) -> f64 {
    x.iter().copied().map(f64::from).sum()
}

/// The transpose of a matrix of `rows` by `columns`.
///
/// # Panics
///
/// If `matrix` has fewer elements than that.
pub fn transpose((rows, columns): (usize, usize), matrix: &[f32]) -> Vec<f32> {
    let column = |column| (0..rows).map(move |row| matrix[row * columns + column]);
    (0..columns).flat_map(column).collect()
}

/// `((r + g + b) / max) * (hue * saturation / min)`.
///
/// A zero divisor gives 0, as for a black pixel, and overflow wraps.
pub fn shade(pixel: &Pixel) -> i32 {
    let divide = |dividend: i32, divisor| match divisor {
        0 => 0,
        _ => dividend.wrapping_div(divisor),
    };
    let brightness = divide(
        pixel.r.wrapping_add(pixel.g).wrapping_add(pixel.b),
        pixel.max,
    );
    brightness.wrapping_mul(divide(pixel.hue.wrapping_mul(pixel.saturation), pixel.min))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shading_follows_the_formula_and_a_zero_divisor_gives_zero() {
        let shade = |max, min| shade(&Pixel::from([10, 20, 31, 7, 9, max, min]));
        assert_eq!(shade(30, 10), 2 * 6);
        assert_eq!(shade(-30, 10), -2 * 6);
        assert_eq!((shade(0, 10), shade(30, 0)), (0, 0));
    }

    #[test]
    fn rows_become_columns() {
        assert_eq!(
            transpose((2, 3), &[1., 2., 3., 4., 5., 6.]),
            [1., 4., 2., 5., 3., 6.]
        );
    }
}
