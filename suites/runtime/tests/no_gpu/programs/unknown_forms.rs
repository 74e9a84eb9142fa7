//! Each line that ends in a comment must be refused, with those words.

use fatbin::{Result, require, size};

macro_rules! area {
    ($a:expr, $b:expr) => { $a * $b };
}

fn area(m: u32, k: u32) -> u32 {
    m * k
}

struct Matrix(u32, u32);

impl Matrix {
    fn len(&self) -> u32 {
        self.0 * self.1
    }
}

fn own_method(len: usize, matrix: &Matrix) -> Result<()> {
    require!(len >= matrix.len()); //~ a method of
    Ok(())
}

fn check(len: usize, m: u32, k: u32, sides: &[u32]) -> Result<usize> {
    require!(len >= area!(m, k)); //~ the macro `area!`
    require!(len >= area(m, k)); //~ the function `area`
    require!(len >= u32::wrapping_mul(m, k)); //~ the function `wrapping_mul`
    require!(len >= std::ops::Mul::mul(m, k)); //~ the function `mul`
    require!(len >= m.wrapping_mul(k)); //~ the method `wrapping_mul`
    require!(len >= u64::from([m, k].iter().product::<u32>())); //~ the method `product`
    require!(len >= m.checked_mul(k).unwrap_or(0)); //~ the method `unwrap_or`
    require!(len >= sides[(m * k) as usize]); //~ in this place
    require!(len >= [m * k][0]); //~ `m * k` in this place
    require!(len >= (m * k, 0).0); //~ `m * k` in this place
    require!(len >= *&(m * k)); //~ `m * k` in this place
    require!(len >= usize::try_from(m * k).unwrap()); //~ `m * k` in this place
    require!(len >= (m * k).isqrt()); //~ `m * k` in this place
    require!(len >= { let n = m * k; n }); //~ with `let` here
    require!(len >= (|| m * k)()); //~ with `|` here
    require!(len >= unsafe { m * k }); //~ with `unsafe` here
    require!(matches!(m * k, 0)); //~ `m * k` in this place
    require!(matches!(m, 0 if m * k == 0)); //~ a guard
    require!(len >= m *); //~ ends early
    size!(area(m, k)) //~ the function `area`
}
