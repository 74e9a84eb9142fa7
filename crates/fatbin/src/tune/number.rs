//! The numbers that an element of a buffer consists of.

use crate::memory::Part;
use crate::types::*;
use std::any::TypeId;

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Float(Float),
    /// With its bytes.
    Signed(usize),
    Unsigned(usize),
    /// A byte of anything else.
    Byte,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Float {
    bytes: usize,
    fraction_bits: u32,
    /// The bits of the largest finite value, and of the least NaN. Infinity lies between, if it exists.
    pub largest: u64,
    pub first_nan: u64,
    pub tolerance: f64,
}

const fn ieee(bytes: usize, fraction_bits: u32, tolerance: f64) -> Float {
    let infinity = (u64::MAX >> (65 - 8 * bytes)) >> fraction_bits << fraction_bits;
    Float {
        bytes,
        fraction_bits,
        largest: infinity - 1,
        first_nan: infinity + 1,
        tolerance,
    }
}

const DOUBLE: Float = ieee(8, 52, 1e-8);
const SINGLE: Float = ieee(4, 23, 1e-4);
const HALF: Float = ieee(2, 10, 0.005);
const BRAIN: Float = ieee(2, 7, 0.02);
const E5M2: Float = ieee(1, 2, 0.25);
const E4M3: Float = Float {
    largest: 0x7e,
    first_nan: 0x7f,
    ..ieee(1, 3, 0.125)
};

impl Float {
    /// All bits but the sign.
    pub fn mask(self) -> u64 {
        u64::MAX >> (65 - 8 * self.bytes)
    }

    /// Finite bits that are shifted left by this, read as an `f64` and multiplied by that are the magnitude.
    pub fn widening(self) -> (u32, f64) {
        let bias = self.mask() >> self.fraction_bits >> 1;
        let factor = f64::from_bits((1023 + (1023 - bias)) << 52);
        (52 - self.fraction_bits, factor)
    }

    pub fn value(self, bits: u64) -> f64 {
        let (shift, factor) = self.widening();
        let magnitude = match bits & self.mask() {
            bits if bits >= self.first_nan => f64::NAN,
            bits if bits > self.largest => f64::INFINITY,
            bits => f64::from_bits(bits << shift) * factor,
        };
        if bits > self.mask() {
            -magnitude
        } else {
            magnitude
        }
    }
}

impl Number {
    fn of(ty: TypeId) -> Self {
        macro_rules! table {
            ($($number:expr => $($type:ty)*;)*) => {
                $(if [$(TypeId::of::<$type>()),*].contains(&ty) {
                    return $number;
                })*
            };
        }
        table! {
            Self::Float(DOUBLE) => f64 Double1 Double2 Double3 Double4 Double4A32;
            Self::Float(SINGLE) => f32 Float1 Float2 Float3 Float4;
            Self::Float(HALF) => F16 F16x2;
            Self::Float(BRAIN) => Bf16 Bf16x2;
            Self::Float(E5M2) => F8E5M2;
            Self::Float(E4M3) => F8E4M3;
            Self::Signed(1) => i8;
            Self::Signed(2) => i16;
            Self::Signed(4) => i32;
            Self::Signed(8) => i64 isize;
            Self::Unsigned(1) => u8;
            Self::Unsigned(2) => u16;
            Self::Unsigned(4) => u32;
            Self::Unsigned(8) => u64 usize;
        }
        Self::Byte
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Float(Float { bytes, .. }) | Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::Byte => 1,
        }
    }

    /// The bits of the one that `bytes` start with.
    pub fn bits(self, bytes: &[u8]) -> u64 {
        let own = bytes[..self.bytes()].iter();
        own.rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    pub fn text(self, bits: u64) -> String {
        let unused = 64 - 8 * self.bytes();
        match self {
            Self::Float(DOUBLE) => format!("{:?}", f64::from_bits(bits)),
            Self::Float(float) => format!("{:?}", float.value(bits) as f32),
            Self::Signed(_) => ((bits << unused).cast_signed() >> unused).to_string(),
            Self::Unsigned(_) => bits.to_string(),
            Self::Byte => format!("the byte {bits:#04x}"),
        }
    }
}

/// Numbers of one kind that lie side by side in each element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lane {
    pub offset: usize,
    pub count: usize,
    pub number: Number,
}

impl Lane {
    pub fn of(part: &Part) -> Self {
        let number = Number::of(part.ty);
        Self {
            offset: part.offset,
            count: part.bytes / number.bytes(),
            number,
        }
    }

    /// The median magnitude of its floats in `elements`, without zeros and what is not finite.
    /// A mean would let one huge value, such as a mask, excuse every difference. So would its repeats,
    /// if they all counted.
    pub fn median(self, elements: &[u8], element_bytes: usize) -> f64 {
        let Number::Float(float) = self.number else {
            return 0.0;
        };
        let own = elements.chunks_exact(element_bytes);
        let own = own.map(|it| &it[self.offset..][..self.count * float.bytes]);
        let all = own.flat_map(|it| it.chunks_exact(float.bytes));
        let all = all.map(|it| self.number.bits(it) & float.mask());
        // Magnitudes grow with their bits.
        let mut all = Vec::from_iter(all.filter(|bits| (1..=float.largest).contains(bits)));
        all.sort_unstable();
        let repeats = || all.chunk_by(PartialEq::eq);
        let most = repeats().count().div_ceil(4);
        let counted = Vec::from_iter(repeats().flat_map(|it| it.iter().take(most)));
        match counted.len().checked_sub(1) {
            None => 0.0,
            Some(last) => float.value(*counted[last / 2]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceData;

    #[test]
    fn bits_are_read_as_each_type_reads_them() {
        let assert_same = |found: f64, expected: f64| {
            assert!(found == expected || found.is_nan() && expected.is_nan());
        };
        for bits in 0..=u8::MAX {
            assert_same(
                E4M3.value(bits.into()),
                F8E4M3::from_bits(bits).to_f32().into(),
            );
            assert_same(
                E5M2.value(bits.into()),
                F8E5M2::from_bits(bits).to_f32().into(),
            );
            assert_same(HALF.value(u64::from(bits) << 8), E5M2.value(bits.into()));
        }
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let (double, single) = (random.u64(..), random.u32(..));
            assert_same(DOUBLE.value(double), f64::from_bits(double));
            assert_same(SINGLE.value(single.into()), f32::from_bits(single).into());
            let upper = f32::from_bits(single & !0xffff);
            assert_same(BRAIN.value((single >> 16).into()), upper.into());
        }
    }

    crate::__data! {
        unsafe { size: 32, align: 8 }
        /// `struct Body`
        #[repr(C)]
        pub struct Body {
            /// `short tag`
            #[at(0, size = 2)]
            pub tag: i16,
            /// A gap.
            #[at(2, size = 2)]
            pub padding_at_2: [u8; 2],
            /// `float2 ends[2]`
            #[at(8, size = 16)]
            pub ends: [Float2; 2],
            /// `float mass`
            #[at(24, size = 4)]
            pub mass: f32,
        }
    }

    #[test]
    fn each_member_is_a_lane_and_padding_is_none() {
        let lanes = <[Body; 2]>::parts();
        let lanes = lanes
            .iter()
            .map(Lane::of)
            .map(|it| (it.offset, it.count, it.number));
        let (short, float) = (Number::Signed(2), Number::Float(SINGLE));
        let body = |at: usize| [(at, 1, short), (at + 8, 4, float), (at + 24, 1, float)];
        assert_eq!(Vec::from_iter(lanes), [body(0), body(32)].concat());
    }

    #[test]
    fn a_mask_and_zeros_leave_the_median_alone() {
        let values = [0.0, -3.0, f32::MIN, 0.0, 2.0, f32::NAN, 0.0, 1.0, 5.0];
        let bytes = values.map(f32::to_le_bytes).concat();
        assert_eq!(Lane::of(&f32::parts()[0]).median(&bytes, 4), 3.0);
    }

    #[test]
    fn a_mask_that_covers_most_of_an_output_is_not_its_median() {
        for scores in [1, 2, 100] {
            let values = (1..=scores).map(|it| it as f32).chain([-1e9; 1000]);
            let bytes = Vec::from_iter(values.flat_map(f32::to_le_bytes));
            let median = Lane::of(&f32::parts()[0]).median(&bytes, 4);
            assert!((1.0..=100.0).contains(&median), "{median}");
        }
    }
}
