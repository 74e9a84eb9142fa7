//! Sorting and collecting that compile to little code, since every user compiles this crate.
//!
//! The standard sort is generated anew for each comparison, and for each type that is collected
//! into a B-tree. Here they all share one instance of it.

use std::cmp::Ordering;

/// Stable sorts, as those of a slice.
pub(crate) trait Arrange<T> {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.arrange_by(|a, b| key(a).cmp(&key(b)));
    }

    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }
}

/// The swaps that sort so many items.
#[expect(clippy::disallowed_methods, reason = "the one instance")]
fn swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let (mut sources, mut swaps) = (Vec::from_iter(0..count), Vec::new());
    sources.sort_by(|&a, &b| compare(a, b));
    for start in 0..count {
        let mut at = start;
        while sources[at] != start {
            let from = std::mem::replace(&mut sources[at], at);
            swaps.push((at, from));
            at = from;
        }
        sources[at] = at;
    }
    swaps
}

pub(crate) trait Gather: IntoIterator + Sized {
    /// `collect` for a B-tree.
    fn gather<C: Default + Extend<Self::Item>>(self) -> C {
        let mut collection = C::default();
        collection.extend(self);
        collection
    }
}

impl<I: IntoIterator> Gather for I {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "the reference")]
    fn arranging_is_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..100 {
            let mut items = Vec::from_iter((0..count).map(|at| (random.u8(..9), at)));
            let mut expected = items.clone();
            expected.sort_by_key(|it| it.0);
            items.arrange_by_key(|it| it.0);
            assert_eq!(items, expected);
        }
    }
}
