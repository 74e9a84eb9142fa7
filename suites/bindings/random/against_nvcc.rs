//! Part of the program that `tests/suite/layouts.rs` compiles for each batch.

use crate::binding::Binding;

/// A leaf's value in a struct that has these bytes at this offset, and zeros elsewhere.
type Sample = (i128, &'static [u8], usize);

pub fn check(
    mut binding: Binding,
    [size, align]: [usize; 2],
    default: &[i64],
    samples: &[Sample],
) {
    binding.compare_type(size, align);
    let zeros = vec![0; binding.size];
    binding.compare_leaves(|leaf| {
        let (value, bytes, offset) = samples[leaf.place];
        ([&vec![0; offset], bytes, &zeros].concat(), value)
    });
    binding.compare_default(default);
    println!("{}checked", binding.report());
}
