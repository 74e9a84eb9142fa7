//! A hash that is quick enough for each launch, and the same in every process.

use std::hash::{Hash, Hasher};

#[inline]
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut state = State(0x243f_6a88_85a3_08d3);
    value.hash(&mut state);
    state.finish()
}

struct State(u64);

impl Hasher for State {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..part.len()].copy_from_slice(part);
            let product = u128::from(self.0 ^ u64::from_le_bytes(word)) * 0x9e37_79b9_7f4a_7c15;
            self.0 = (product as u64 ^ (product >> 64) as u64).wrapping_add(part.len() as u64);
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::digest;
    use std::collections::HashSet;

    #[test]
    fn sizes_that_are_alike_have_different_digests() {
        let sizes = || (0..24).chain((5..21).map(|bit| 1_u32 << bit));
        let pairs = || sizes().flat_map(|m| sizes().map(move |n| (m, n)));
        let all = pairs().flat_map(|pair| sizes().map(move |k| digest(&(pair, k))));
        assert_eq!(HashSet::<_>::from_iter(all).len(), 40 * 40 * 40);
    }
}
