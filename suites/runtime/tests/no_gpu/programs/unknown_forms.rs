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

    fn volume(&self) -> Result<u32> {
        Ok(self.len())
    }

    fn size_of(&self) -> u32 {
        self.len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn unwrap(&self) -> u32 {
        self.len()
    }
}

impl From<&Matrix> for usize {
    fn from(matrix: &Matrix) -> usize {
        matrix.len() as usize
    }
}

trait Volume {
    fn volume(&self) -> u32;
}

impl Volume for [u32; 2] {
    fn volume(&self) -> u32 {
        self[0] * self[1]
    }
}

fn align_of(matrix: &Matrix) -> u32 {
    matrix.len()
}

fn own_method(len: usize, matrix: &Matrix) -> Result<()> {
    require!(len >= matrix.len()); //~ a method of
    require!(len >= matrix.volume()?); //~ a method of
    require!(len >= usize::try_from(matrix.len()).unwrap()); //~ a method of
    require!(len >= usize::try_from(matrix).unwrap()); //~ a method of
    require!(len >= matrix.len().checked_mul(4).unwrap()); //~ a method of
    require!(len >= 4_u32.checked_mul(matrix.len()).unwrap()); //~ a method of
    require!(len >= [matrix.len()][0]); //~ a method of
    require!(len >= *&(matrix.len(), 0).0); //~ a method of
    require!(len >= std::hint::black_box(matrix.len())); //~ a method of
    require!(len >= matrix.unwrap()); //~ a method of
    require!(len >= [matrix.0, matrix.1].volume()); //~ a method of
    require!(matrix.is_empty()); //~ a method of
    require!(matches!(matrix.len(), 0)); //~ a method of
    require!([0_u8][..matrix.len() as usize].is_empty()); //~ in this place
    require!([matrix.len()].iter().all(|n| len >= n)); //~ a method of
    require!(len >= Matrix::size_of(matrix)); //~ the function `size_of`
    require!(len >= align_of(matrix)); //~ a function of yours
    Ok(())
}

fn options(len: usize, m: u32, bias: Option<&[u8]>, count: Option<usize>) -> Result<()> {
    require!(bias.map_or(0, |bias| bias.len()) >= 1); //~ a closure that gives a number
    require!(count.map_or(len, |count| count) >= 1); //~ a closure that gives a number
    require!(len >= u8::try_from(m).unwrap_or(0)); //~ the method `unwrap_or`
    require!(len >= size!(m * m).unwrap_or(0)); //~ the method `unwrap_or`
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
    size!(len >= m *); //~ ends early
    size!(area(m, k)) //~ the function `area`
}
