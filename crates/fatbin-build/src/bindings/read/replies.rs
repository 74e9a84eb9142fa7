//! The questions about a kernel's definition and about a constant, and what the compiler replies.
//!
//! Each reply is a static inside a kernel, so the PTX holds it under that kernel's symbol.

use super::{Description, answer::QUESTION};
use crate::bindings::{cpp_name::CppName, symbol::untag};
use fatbin_arch::symbol;
use std::collections::HashMap;

/// Ends the symbol of a reply.
pub(super) const REPLY: &str = "E12fatbin_reply";

/// The start of the body of the kernel that is defined at this `position` in a text.
///
/// In a template the local class is dependent, so the call is resolved for each instance, after the
/// whole text, and finds the overload of [`AFTER_THE_TEXT`]. An explicit specialisation cannot.
pub(super) fn about_definition(position: usize) -> String {
    format!(
        "{{ struct fatbin_local; static const ::fatbin_ask::Number fatbin_reply[] = \
         {{{position}, sizeof(fatbin_seen((::fatbin_ask::Here<fatbin_local>*)0))}}; \
         ::fatbin_ask::keep(fatbin_reply); }}"
    )
}

pub(super) const AFTER_THE_TEXT: &str = "template <class T> DEVICE short fatbin_seen(Here<T>*);";

/// A kernel that takes the constant's type, first as a number and then as it was written.
pub(super) fn about_constant(position: usize, global: &str) -> String {
    let constant = format!("::fatbin_constant_{position}");
    let number = format!("::fatbin_ask::AsNumber<decltype({constant}::fatbin_value)>");
    format!(
        "extern \"C\" {global} void {}({number} fatbin_number, {constant}::fatbin_type fatbin_written) {{ \
         static constexpr ::fatbin_ask::Boxed<{number}> fatbin_reply{{({number}){constant}::fatbin_value}}; \
         ::fatbin_ask::keep(&fatbin_reply); }}\n",
        kernel_of_constant(position)
    )
}

pub(in crate::bindings) fn kernel_of_constant(position: usize) -> String {
    format!("fatbin_takes_constant_{position}")
}

/// The definition that a kernel's code comes from.
#[derive(Clone, Copy)]
pub(in crate::bindings) struct Written {
    /// Among the kernels' definitions in the text.
    pub position: usize,
    /// False for an explicit specialisation too.
    pub is_template: bool,
}

/// By the symbols of their kernels, without tags.
pub(in crate::bindings) struct Replies<'a>(HashMap<String, &'a [u8]>);

impl<'a> Replies<'a> {
    pub fn of(description: &'a Description) -> Self {
        let sections = description.sections.iter();
        let replies =
            sections.filter(|it| it.name.starts_with("_Z") && !it.name.contains(QUESTION));
        let replies = replies.map(|reply| {
            let mangled = untag(&reply.name).symbol;
            // Here an `extern "C"` kernel is mangled too, but without parameters.
            match symbol::signature(&mangled).is_some_and(|it| !it.ends_with(')')) {
                true => (CppName::of(&mangled).name, &reply.bytes[..]),
                false => (mangled, &reply.bytes[..]),
            }
        });
        Self(replies.collect())
    }

    pub fn written(&self, kernel: &str) -> Option<Written> {
        let (&[position, size], _) = self.0.get(&untag(kernel).symbol)?.as_chunks::<8>() else {
            return None;
        };
        Some(Written {
            position: u64::from_le_bytes(position).try_into().ok()?,
            is_template: u64::from_le_bytes(size) == 2,
        })
    }

    pub fn constant(&self, position: usize) -> Option<&'a [u8]> {
        self.0.get(&kernel_of_constant(position)).copied()
    }
}
