//! What the compiler answered about one type.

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
    /// How far apart the generated code takes two elements to be.
    pub stride: Option<u64>,
    /// Selects the questions about its members, if a kernel takes it.
    pub(super) identity: Option<u64>,
}

/// What `T{}` gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::bindings) enum Initial {
    /// There is no `T{}`, or only running it would tell, or it holds an address.
    #[default]
    Unknown,
    /// It runs no constructor and no initialiser.
    Trivial,
    Bytes(Vec<u8>),
}

impl Answer {
    /// Takes in the `answer` of the function `symbol`.
    pub(super) fn learn(&mut self, symbol: &str, bytes: &[u8]) {
        let (numbers, _) = bytes.as_chunks();
        let numbers = || numbers.iter().map(|&number| u64::from_le_bytes(number));
        let (_, function) = symbol.split_once(QUESTION).unwrap_or_default();
        if function.starts_with("5valueI") {
            self.initial = Initial::Bytes(bytes.to_vec());
        } else if function.starts_with("6numberI") {
            self.identity = numbers().next();
        } else if function.starts_with("6strideI") {
            self.stride = numbers().next();
        } else if let [align, is_signed, is_trivial] = numbers().collect::<Vec<_>>()[..] {
            (self.align, self.is_signed) = (align, is_signed != 0);
            self.symbol = symbol.to_owned();
            if is_trivial != 0 && self.initial == Initial::Unknown {
                self.initial = Initial::Trivial;
            }
        }
    }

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
