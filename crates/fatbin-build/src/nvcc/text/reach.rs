//! Guesses by names alone which of the user's device functions each kernel can call.

use super::{
    declarations,
    tokens::{Tokens, is_one_of},
};
use crate::lean::Arrange;
use std::{collections::HashMap, ops::Range};

/// With one of these in its declaration, a function's body may matter to the compiler itself or to
/// the host, or it is called without its name.
const NEEDED: &str =
    "constexpr consteval auto host __host__ virtual operator try ~ : = begin end get";

/// The body of a kernel, or of a function that could be left out.
pub(super) struct Body {
    pub range: Range<usize>,
    pub is_kernel: bool,
    /// The bodies of the functions that it names.
    names: Vec<usize>,
}

pub(super) struct Reach {
    /// In the order of the text. They do not overlap.
    pub bodies: Vec<Body>,
    /// Those of the functions that are named outside any of them.
    roots: Vec<usize>,
}

impl Reach {
    /// `own` is the parts of `text` that come from the user's files.
    pub fn of(text: &[u8], own: &[Range<usize>]) -> Self {
        let kernels = declarations::kernel_bodies(text).into_iter();
        let mut found = Vec::from_iter(kernels.map(|body| (body, None)));
        for span in own {
            for (head, name, body) in declarations::device_functions(text, span.clone()) {
                if !Tokens::of(head).any(|it| is_one_of(it, NEEDED)) {
                    found.push((body, Some(name)));
                }
            }
        }
        found.arrange_by_key(|(body, _)| body.start);
        let (mut bodies, mut roots) = (Vec::<Body>::new(), Vec::new());
        let (mut named, mut defining) = (HashMap::<&[u8], Vec<usize>>::new(), Vec::new());
        for (range, name) in found {
            if bodies.last().is_none_or(|it| it.range.end <= range.start) {
                if let Some(name) = name {
                    named.entry(name).or_default().push(bodies.len());
                    defining.push(name.as_ptr());
                }
                let (is_kernel, names) = (name.is_none(), Vec::new());
                bodies.push(Body {
                    range,
                    is_kernel,
                    names,
                });
            }
        }
        for token in own.iter().flat_map(|it| Tokens::of(&text[it.clone()])) {
            if let Some(meant) = named
                .get(token)
                .filter(|_| !defining.contains(&token.as_ptr()))
            {
                let at = token.as_ptr().addr() - text.as_ptr().addr();
                let next = bodies.partition_point(|it| it.range.end <= at);
                match bodies.get_mut(next).filter(|it| it.range.start <= at) {
                    Some(body) => body.names.extend_from_slice(meant),
                    None => roots.extend_from_slice(meant),
                }
            }
        }
        Self { bodies, roots }
    }

    /// For each body, whether these `kernels` may need it.
    pub fn from(&self, kernels: Vec<usize>) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.bodies.len()], kernels);
        pending.extend_from_slice(&self.roots);
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                pending.extend_from_slice(&self.bodies[next].names);
            }
        }
        reached
    }
}
