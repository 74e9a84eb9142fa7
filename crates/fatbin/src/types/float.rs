//! Floats of 16 and 8 bits.

/// Without the `half` feature a 16-bit float has only what `half`'s has too, so that another crate
/// can turn the feature on without breaking this one's users.
macro_rules! float16 {
    ($name:ident, $cpp:literal, $half:ident, infinity: $infinity:literal) => {
        #[doc = concat!("CUDA's `", $cpp, "`.")]
        #[cfg(feature = "half")]
        pub use half::$half as $name;

        #[doc = concat!("CUDA's `", $cpp, "`. With the `half` feature this is `half::", stringify!($half), "`, which has conversions and arithmetic.")]
        #[cfg(not(feature = "half"))]
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(transparent)]
        pub struct $name(u16);

        #[cfg(not(feature = "half"))]
        impl $name {
            /// The float with these bits.
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// Its bits.
            pub const fn to_bits(self) -> u16 {
                self.0
            }
        }

        /// As for any float: the zeros are equal, and NaN equals nothing.
        #[cfg(not(feature = "half"))]
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                const MAGNITUDE: u16 = 0x7fff;
                (self.0 | other.0) & MAGNITUDE == 0 || self.0 == other.0 && self.0 & MAGNITUDE <= $infinity
            }
        }

        // SAFETY: it is a `u16`.
        #[cfg(not(feature = "half"))]
        plain_bytes!(unsafe $name);
        // SAFETY: the same. That crate implements bytemuck's traits itself.
        #[cfg(feature = "half")]
        crate::__plain_data!(unsafe $name);
    };
}

float16!(F16, "__half", f16, infinity: 0x7c00);
float16!(Bf16, "__nv_bfloat16", bf16, infinity: 0x7f80);

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

/// How the seven bits after the sign are used.
struct Format {
    fraction_bits: u8,
    bias: i32,
    largest: u8,
    has_infinity: bool,
}

impl Format {
    fn decode(&self, bits: u8) -> f32 {
        let magnitude = match bits & !SIGN {
            bits if bits <= self.largest => {
                let exponent = i32::from(bits >> self.fraction_bits);
                let leading = u8::from(exponent > 0) << self.fraction_bits;
                let significand = leading | bits & ((1 << self.fraction_bits) - 1);
                let power = exponent.max(1) - self.bias - i32::from(self.fraction_bits);
                f32::from(significand) * f32::from_bits(((power + 127) as u32) << 23)
            }
            bits if self.has_infinity && bits == self.largest + 1 => f32::INFINITY,
            _ => f32::NAN,
        };
        if bits & SIGN == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    fn encode(&self, value: f32) -> u8 {
        if value.is_nan() {
            return NAN;
        }
        // Magnitudes grow with their bits, so the nearest below can be found one bit at a time.
        let magnitude = value.abs();
        let fits = |&bits: &u8| bits < self.largest && self.decode(bits) <= magnitude;
        let below = (0..7).rev().fold(0, |bits, bit| {
            Some(bits | 1 << bit).filter(fits).unwrap_or(bits)
        });
        let middle = (self.decode(below) + self.decode(below + 1)) / 2.0;
        let rounds_up = magnitude > middle || magnitude == middle && below % 2 == 1;
        (below + u8::from(rounds_up)) | if value.is_sign_negative() { SIGN } else { 0 }
    }
}

macro_rules! float8 {
    ($name:ident, $doc:literal, $format:expr) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The float with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// Converts as CUDA's constructor does: to the nearest finite value, ties to even.
            pub fn from_f32(value: f32) -> Self {
                Self($format.encode(value))
            }

            /// Its exact value.
            pub fn to_f32(self) -> f32 {
                $format.decode(self.0)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.to_f32().fmt(f)
            }
        }

        // SAFETY: it is a `u8`.
        plain_bytes!(unsafe $name);
    };
}

const E4M3: Format = Format {
    fraction_bits: 3,
    bias: 7,
    largest: 0x7e,
    has_infinity: false,
};
const E5M2: Format = Format {
    fraction_bits: 2,
    bias: 15,
    largest: 0x7b,
    has_infinity: true,
};

float8!(
    F8E4M3,
    "CUDA's `__nv_fp8_e4m3`, which reaches 448 and has no infinity.",
    E4M3
);
float8!(
    F8E5M2,
    "CUDA's `__nv_fp8_e5m2`, which reaches 57,344.",
    E5M2
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_finite_float_of_eight_bits_survives_a_round_trip() {
        for format in [E4M3, E5M2] {
            for bits in (0..=u8::MAX).filter(|&bits| format.decode(bits).is_finite()) {
                assert_eq!(format.encode(format.decode(bits)), bits);
            }
        }
    }

    #[test]
    fn rounding_goes_to_even_and_saturates() {
        let round = |value| F8E4M3::from_f32(value).to_f32();
        let rounded = [17.0, 19.0, 17.1, -1e9, f32::INFINITY, 0.001].map(round);
        assert_eq!(rounded, [16.0, 20.0, 18.0, -448.0, 448.0, 1.0 / 512.0]);
        assert!(round(f32::NAN).is_nan());
        assert_eq!(F8E5M2::from_f32(1e9).to_f32(), 57_344.0);
    }

    #[test]
    fn floats_of_sixteen_bits_compare_as_floats() {
        assert_eq!(F16::from_bits(0x8000), F16::from_bits(0));
        assert_ne!(F16::from_bits(0x7e00), F16::from_bits(0x7e00));
        assert_eq!(Bf16::from_bits(0x7e00), Bf16::from_bits(0x7e00));
    }
}
