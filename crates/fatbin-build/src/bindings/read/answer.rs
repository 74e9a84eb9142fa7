//! What the compiler answered about one type.

use super::Entry;
use crate::bindings::cpp_name::CppName;

/// The namespace of `questions.cuh`, as it stands in symbols.
pub(super) const QUESTION: &str = "10fatbin_ask";

/// No other number in the code of `stride` is as large.
pub(super) const FAR_ADDRESS: u64 = 1 << 52;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::bindings) struct Answer {
    pub align: u64,
    /// Of an enum's underlying type, or of `char`.
    pub is_signed: bool,
    pub initial: Initial,
    /// A symbol that holds the type's mangled name, and so tells it from all others.
    pub symbol: String,
}

/// What `T{}` gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::bindings) enum Initial {
    /// There is no `T{}`, or only running it would tell, or it holds an address.
    #[default]
    Unknown,
    /// It is too large to evaluate, but runs no constructor and no initialiser.
    Trivial,
    Bytes(Vec<u8>),
}

/// Takes in what the function `symbol` answered about a type.
pub(super) fn learn(ty: &mut Entry<'_>, symbol: &str, bytes: &[u8]) {
    let (numbers, _) = bytes.as_chunks();
    let mut numbers = numbers.iter().map(|&number| u64::from_le_bytes(number));
    let (_, function) = symbol.split_once(QUESTION).unwrap_or_default();
    if function.starts_with("6numberI") {
        ty.identity = numbers.next();
        return;
    }
    if function.starts_with("6strideI") {
        ty.is_miscompiled |= numbers.next() != ty.facts.bytes;
        return;
    }
    let answer = ty.answer.get_or_insert_default();
    if function.starts_with("5valueI") {
        answer.initial = Initial::Bytes(bytes.to_vec());
    } else if let [align, is_signed, is_trivial] = numbers.collect::<Vec<_>>()[..] {
        (answer.align, answer.is_signed) = (align, is_signed != 0);
        answer.symbol = symbol.to_owned();
        if is_trivial != 0 && answer.initial == Initial::Unknown {
            answer.initial = Initial::Trivial;
        }
    }
}

impl Answer {
    pub(super) fn facts(&self) -> (u64, bool, &Initial) {
        (self.align, self.is_signed, &self.initial)
    }

    /// The type's name, with the classes and namespaces around it.
    pub fn name(&self) -> Option<CppName> {
        let function = CppName::of(&self.symbol).name;
        let path = function.strip_prefix("facts<")?.strip_suffix('>')?;
        Some(CppName::from_path(path.trim_end()))
    }
}
