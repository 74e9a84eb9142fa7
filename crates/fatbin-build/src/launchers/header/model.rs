//! What a header declares, as far as Rust and a compiler must agree on it. Plain data.

use super::clang::Number;

#[derive(Default)]
pub(super) struct Model {
    pub items: Vec<Item>,
    pub records: Vec<Record>,
    pub enums: Vec<Enum>,
}

/// Something that has a name.
pub(super) struct Item {
    /// The namespaces around it, outermost first.
    pub namespaces: Vec<String>,
    /// With the classes around it.
    pub name: String,
    pub kind: ItemKind,
    pub ty: Type,
    /// The type as the header writes it.
    pub spelling: String,
}

pub(super) enum ItemKind {
    Type,
    Function {
        symbol: String,
        /// Their types as the header writes them.
        parameters: Vec<String>,
    },
    Variable,
    Constant(Number),
}

impl Item {
    pub fn is_type(&self) -> bool {
        matches!(self.kind, ItemKind::Type)
    }

    pub fn path(&self) -> String {
        let namespaces = self.namespaces.iter().map(|it| format!("{it}::"));
        String::from_iter(namespaces) + &self.name
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    /// Rust knows nothing of it, as with `void` or a struct that is only declared.
    Unknown,
    Bool,
    /// Plain `char`.
    Char {
        signed: bool,
    },
    Integer {
        bytes: u64,
        signed: bool,
    },
    Float {
        bytes: u64,
    },
    /// Rust knows its extent and nothing else.
    Blob {
        bytes: u64,
        align: u64,
    },
    /// Or a reference.
    Pointer(Box<Type>),
    /// A flexible array has no length.
    Array(Box<Type>, Option<u64>),
    /// The result, then the parameters.
    Function(Vec<Type>),
    /// Indices into the model.
    Enum(usize),
    Record(usize),
}

impl Type {
    /// Whether Rust sees only bits in it, so that it can stand for a class such as `__half`.
    pub fn is_raw(&self) -> bool {
        match self {
            Self::Integer { signed, .. } => !signed,
            Self::Array(element, _) => element.is_raw(),
            _ => false,
        }
    }
}

pub(super) struct Enum {
    pub name: String,
    pub bytes: u64,
    pub signed: bool,
    pub values: Vec<(String, i128)>,
}

#[derive(Default)]
pub(super) struct Record {
    pub name: String,
    pub bytes: u64,
    pub align: u64,
    /// The public ones, with those of its bases and of its anonymous structs and unions.
    pub members: Vec<Member>,
    /// How many values its braces take, unless it is a union.
    pub elements: Option<usize>,
}

pub(super) struct Member {
    pub name: String,
    pub ty: Type,
    pub spelling: String,
    pub bit_offset: u64,
    pub bit_width: Option<u32>,
    /// Its position in each pair of braces that initialises it, if those can.
    pub position: Option<Vec<usize>>,
}
