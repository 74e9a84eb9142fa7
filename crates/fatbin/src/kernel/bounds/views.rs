//! The views among a launch's arguments, with their names, and how short a contract lets them be.

use crate::error::quietly;
use crate::kernel::Arg;
use crate::memory::Element;
use crate::order::Access;
use crate::queue::Region;
use crate::{Kernel, View};
use std::fmt::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

/// A contract that refuses a view this much shorter, and half that and so on, is taken to demand it
/// all. One element is not enough to try, since it may ask for a multiple of a vector's length.
const FIRST_STEP: usize = 32;

/// Collects the views of a launch. Only generated code needs it.
#[derive(Default)]
pub struct Views {
    pub(super) found: Vec<Found>,
    pub(crate) outputs: Vec<Output>,
    /// Those of the argument that is being looked into.
    name: String,
    offset: usize,
}

/// Memory that the kernel may write.
pub(crate) struct Output {
    pub name: String,
    pub address: u64,
    pub bytes: usize,
    /// `None` if not even the memory is known.
    pub element: Option<Element>,
}

pub(super) struct Found {
    pub name: String,
    /// Where its pointer is among the launch's parameter bytes.
    pub offset: usize,
    pub address: u64,
    pub len: usize,
    pub element_bytes: usize,
    pub access: Access,
    /// The least length that the contract is known to accept.
    pub demanded: usize,
    /// The address of the view's own `len`.
    len_at: usize,
}

impl Views {
    /// Looks into a field that starts `offset` bytes into what is being looked into.
    pub fn field<A: Arg>(&mut self, name: &str, offset: usize, field: &A) {
        let dot = if self.name.is_empty() { "" } else { "." };
        let name = name.trim_start_matches("r#");
        self.part(format_args!("{dot}{name}"), offset, |views| {
            field.views(views)
        });
    }

    pub(in crate::kernel) fn part(
        &mut self,
        name: fmt::Arguments<'_>,
        offset: usize,
        look: impl FnOnce(&mut Self),
    ) {
        let outer = self.name.len();
        self.offset += offset;
        let _ = self.name.write_fmt(name);
        look(self);
        self.offset -= offset;
        self.name.truncate(outer);
    }

    pub(crate) fn add<T>(&mut self, view: &View<'_, T>, access: Access) {
        self.found.push(Found {
            name: self.name.clone(),
            offset: self.offset,
            address: view.address(),
            len: view.len(),
            element_bytes: size_of::<T>(),
            access,
            demanded: view.len(),
            len_at: view.len_at(),
        });
    }

    pub(crate) fn add_output(&mut self, region: Region<'_>, element: Option<Element>) {
        self.outputs.push(Output {
            name: self.name.clone(),
            address: region.address,
            bytes: region.bytes,
            element,
        });
    }

    /// Those of `arguments`, as they are.
    pub(crate) fn of(arguments: &impl Kernel) -> Self {
        let mut views = Self::default();
        arguments.views(&mut views);
        views
    }

    /// Those of `arguments`, each with the least length that was found to keep `accepts` true.
    ///
    /// A kernel is not told the lengths. So it would do the same with the shorter views, and if it
    /// touches what they lack, the contract is wrong.
    pub(crate) fn shortened<K: Kernel>(arguments: &mut K, accepts: &dyn Fn(&K) -> bool) -> Self {
        let mut views = Self::of(arguments);
        let start = ptr::from_mut(arguments).addr();
        let place = |it: &Found| {
            it.len_at
                .checked_sub(start)
                .filter(|&at| at < size_of::<K>())
        };
        let places = Vec::from_iter(views.found.iter().map(place));
        views.search(&mut |group, len, whole| {
            let set = |arguments: &mut K, len: usize| {
                for at in group.iter().filter_map(|&index| places[index]) {
                    // SAFETY: a view within `arguments` has its `len` there, and a view stays valid
                    // when it is shortened or restored.
                    unsafe {
                        ptr::from_mut(arguments)
                            .byte_add(at)
                            .cast::<usize>()
                            .write(len)
                    };
                }
            };
            set(arguments, len);
            // A contract that panics accepts nothing.
            let answer = quietly(|| catch_unwind(AssertUnwindSafe(|| accepts(arguments))));
            set(arguments, whole);
            answer.unwrap_or(false) && group.iter().all(|&index| places[index].is_some())
        });
        views
    }

    /// `accepts` is asked about some views, a length for them all, and the one that they have.
    fn search(&mut self, accepts: &mut dyn FnMut(&[usize], usize, usize) -> bool) {
        for index in 0..self.found.len() {
            let len = self.found[index].len;
            // A contract may only ask that some are equally long.
            let equals = (0..self.found.len()).filter(|&other| self.found[other].len == len);
            let equals = Vec::from_iter(equals);
            let together = (equals.len() > 1 && equals[0] == index).then_some(&equals[..]);
            for group in [&[index][..]].into_iter().chain(together) {
                let least = least(len, |shorter| accepts(group, shorter, len));
                for &member in group {
                    self.found[member].demanded = self.found[member].demanded.min(least);
                }
            }
        }
    }
}

/// A length up to `len` that `accepts`, and the least such if it only asks for a minimum and for a
/// multiple of a power of two.
fn least(len: usize, mut accepts: impl FnMut(usize) -> bool) -> usize {
    let steps = |most: usize| (0..=most.max(1).ilog2()).rev().map(|bit| 1_usize << bit);
    let mut divisors = steps(FIRST_STEP)
        .rev()
        .take_while(|&it| len > 0 && len.is_multiple_of(it));
    if !divisors.any(|step| accepts(len - step)) {
        return len;
    }
    steps(len).fold(len, |least, step| match least.checked_sub(step) {
        Some(shorter) if accepts(shorter) => shorter,
        _ => least,
    })
}

#[cfg(test)]
mod tests {
    use super::least;

    #[test]
    fn the_least_accepted_length_is_found() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..1000 {
            let multiple = 1 << random.u32(0..6);
            let needed = random.usize(0..5000) * multiple;
            let len = needed + random.usize(0..3) * random.usize(0..5000) * multiple;
            let accepts = |len: usize| len >= needed && len.is_multiple_of(multiple);
            assert_eq!(least(len, accepts), needed, "{len} in steps of {multiple}");
        }
    }
}
