//! Random members, and the numbers within them that the tests write and read.

use super::{Construction, Record};
use fastrand::Rng;

/// Larger structs are not nested, which keeps the others small.
const MOST_NESTED_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub enum Scalar {
    Signed(&'static str, usize),
    Unsigned(&'static str, usize),
    /// With one of its values, which three bits can hold.
    Enum(&'static str, usize, i128),
    Bool,
    Float,
    Double,
}

const INTEGERS: [Scalar; 8] = [
    Scalar::Signed("signed char", 1),
    Scalar::Unsigned("unsigned char", 1),
    Scalar::Signed("short", 2),
    Scalar::Unsigned("unsigned short", 2),
    Scalar::Signed("int", 4),
    Scalar::Unsigned("unsigned", 4),
    Scalar::Signed("long long", 8),
    Scalar::Unsigned("unsigned long long", 8),
];
const ENUMS: [Scalar; 4] = [
    Scalar::Enum("Slope", 4, -1),
    Scalar::Enum("Size", 4, 5),
    Scalar::Enum("Level", 1, 3),
    Scalar::Enum("Turn", 2, -4),
];
const VECTORS: [(&str, Scalar); 4] = [
    ("char3", INTEGERS[0]),
    ("ushort2", INTEGERS[3]),
    ("float3", Scalar::Float),
    ("float4", Scalar::Float),
];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Scalar {
    pub fn any(random: &mut Rng) -> Self {
        match random.u32(..6) {
            0 => pick(random, &ENUMS),
            1 => pick(random, &[Self::Bool, Self::Float, Self::Double]),
            _ => pick(random, &INTEGERS),
        }
    }

    pub fn cpp(self) -> &'static str {
        match self {
            Self::Signed(name, _) | Self::Unsigned(name, _) | Self::Enum(name, ..) => name,
            Self::Bool => "bool",
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    fn size(self) -> usize {
        match self {
            Self::Signed(_, size) | Self::Unsigned(_, size) | Self::Enum(_, size, _) => size,
            Self::Bool => 1,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    /// An integer's highest bit is set, so that a wrong width or sign shows.
    fn value(self, random: &mut Rng, width: Option<usize>) -> i128 {
        let top = 1 << (width.unwrap_or(self.size() * 8) - 1);
        match self {
            Self::Signed(..) => random.i128(0..top) - top,
            Self::Unsigned(..) => random.i128(0..top) + top,
            Self::Enum(.., value) => value,
            Self::Bool => 1,
            Self::Float | Self::Double => random.i128(1..1000),
        }
    }

    fn literal(self, value: i128) -> String {
        format!("static_cast<{}>({:#x}ull)", self.cpp(), value as u64)
    }
}

#[derive(Clone)]
pub enum Step {
    Member(String),
    Element(usize),
}

/// A number somewhere in a struct.
#[derive(Clone)]
pub struct Leaf {
    pub path: Vec<Step>,
    pub scalar: Scalar,
    pub is_bit_field: bool,
    /// What the tests store in it.
    pub value: i128,
    /// What an initialiser or a constructor stores in it, or else zero.
    pub initial: i128,
    /// Whether it is in the first member of every union around it. Active leaves never overlap.
    pub is_active: bool,
}

impl Leaf {
    /// The path as C++ writes it after a struct's name.
    pub fn cpp(&self) -> String {
        let step = |step: &Step| match step {
            Step::Member(name) => format!(".{name}"),
            Step::Element(index) => format!("[{index}]"),
        };
        self.path.iter().map(step).collect()
    }

    pub fn assignment(&self, record: &str) -> String {
        let value = self.scalar.literal(self.value);
        format!("{record}{} = {value};", self.cpp())
    }

    /// The value that C++ converts to this `long long`.
    pub fn widen(&self, number: i64) -> i128 {
        match self.scalar {
            Scalar::Unsigned(..) => number.cast_unsigned().into(),
            // An unsigned enum is promoted by way of `int`, though noise is none of its values.
            Scalar::Enum(_, 4, 0..) => (number as u32).into(),
            _ => number.into(),
        }
    }

    /// The bytes of its value, unless it is a bit-field.
    pub fn bytes(&self) -> Vec<u8> {
        match self.scalar {
            Scalar::Float => (self.value as f32).to_le_bytes().to_vec(),
            Scalar::Double => (self.value as f64).to_le_bytes().to_vec(),
            integer => self.value.to_le_bytes()[..integer.size()].to_vec(),
        }
    }
}

pub struct Member {
    pub declaration: String,
    pub leaves: Vec<Leaf>,
    /// The earlier records that it holds.
    pub holds: Vec<usize>,
    pub construction: Construction,
    pub has_bit_fields: bool,
    pub most_bytes: usize,
    pub most_align: usize,
}

/// What the members of one record are drawn from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub earlier: &'a [Record],
    /// What `T` and `N` stand for, in a template.
    pub arguments: Option<(Scalar, usize)>,
    /// A member that needs construction would take the constructor from its union.
    pub is_in_union: bool,
    pub may_initialise: bool,
    /// nvcc forgets the packing on the way to an inherited member, and its kernel then crashes.
    pub is_packed: bool,
}

impl Source<'_> {
    pub fn member(self, random: &mut Rng, name: &str) -> Member {
        match random.u32(..16) {
            0..=3 => self.bit_field(random, name),
            4 => self.anonymous_union(random, name),
            5 if random.bool() => Member {
                declaration: format!("int* {name};"),
                leaves: Vec::new(),
                ..self.scalar(random, Scalar::Double, None)
            },
            5 => {
                let mut member = self.bit_field(random, name);
                let unnamed = format!("int : {}; ", random.u32(..12));
                member.declaration.insert_str(0, &unnamed);
                member.most_bytes += 8;
                member.most_align = member.most_align.max(4);
                member
            }
            _ => self.ordinary(random, name),
        }
    }

    /// Its declaration is only the type so far.
    fn scalar(self, random: &mut Rng, scalar: Scalar, width: Option<usize>) -> Member {
        Member {
            declaration: scalar.cpp().to_owned(),
            leaves: vec![Leaf {
                path: Vec::new(),
                scalar,
                is_bit_field: width.is_some(),
                value: scalar.value(random, width),
                initial: 0,
                is_active: true,
            }],
            holds: Vec::new(),
            construction: Construction::Trivial,
            has_bit_fields: width.is_some(),
            most_bytes: scalar.size(),
            most_align: scalar.size(),
        }
    }

    fn bit_field(self, random: &mut Rng, name: &str) -> Member {
        let scalar = match random.u32(..8) {
            0 => Scalar::Bool,
            1 | 2 => pick(random, &ENUMS),
            _ => pick(random, &INTEGERS),
        };
        let most = pick(random, &[8, scalar.size() * 8]);
        let width = match scalar {
            Scalar::Bool => 1,
            Scalar::Enum(..) => random.usize(3..=most),
            _ => random.usize(1..=most),
        };
        let mut member = self.scalar(random, scalar, Some(width));
        member.declaration += &format!(" {name} : {width};");
        member.enter(Step::Member(name.to_owned()));
        member
    }

    fn anonymous_union(self, random: &mut Rng, name: &str) -> Member {
        let inside = Self {
            is_in_union: true,
            may_initialise: false,
            ..self
        };
        let mut first = inside.ordinary(random, &format!("{name}a"));
        let mut second = match random.bool() {
            true => inside.ordinary(random, &format!("{name}b")),
            false => inside.bit_field(random, &format!("{name}b")),
        };
        second.deactivate();
        first.declaration = format!("union {{ {} {} }};", first.declaration, second.declaration);
        first.leaves.extend(second.leaves);
        first.holds.extend(second.holds);
        first.has_bit_fields |= second.has_bit_fields;
        first.most_bytes = first.most_bytes.max(second.most_bytes);
        first.most_align = first.most_align.max(second.most_align);
        first
    }

    fn ordinary(self, random: &mut Rng, name: &str) -> Member {
        let has_attribute = random.u32(..12) == 0;
        let is_packed = self.is_packed || has_attribute;
        let mut member = Self { is_packed, ..self }.of_any_type(random);
        let is_scalar = matches!(&member.leaves[..], [only] if only.path.is_empty());
        let mut declarator = name.to_owned();
        let is_array = random.u32(..4) == 0;
        if is_array {
            let length = self.arguments.map_or(random.usize(1..4), |(_, n)| n);
            declarator += &match self.arguments {
                Some(_) => "[N]".to_owned(),
                None => format!("[{length}]"),
            };
            member.most_bytes *= length;
            member.enter(Step::Element(random.usize(..length)));
        }
        member.enter(Step::Member(name.to_owned()));
        if has_attribute {
            declarator += " __attribute__((packed))";
        } else if random.u32(..12) == 0 {
            member.most_align = member.most_align.max(2 << random.u32(..5));
            let attribute = format!("alignas({}) ", member.most_align);
            member.declaration.insert_str(0, &attribute);
        }
        // Of an array, only the first element is given a value.
        if self.may_initialise && is_scalar && random.bool() {
            let leaf = &mut member.leaves[0];
            let value = leaf.scalar.value(random, None);
            if !matches!(leaf.path.last(), Some(Step::Element(1..))) {
                leaf.initial = value;
            }
            declarator += &format!(" = {{{}}}", leaf.scalar.literal(value));
            member.construction = Construction::Constant;
        }
        member.declaration += &format!(" {declarator};");
        member
    }

    fn of_any_type(self, random: &mut Rng) -> Member {
        let fits = |record: &&Record| {
            let mut parts = record.needs.iter().chain([&record.index]);
            record.most_bytes <= MOST_NESTED_BYTES
                && (!self.is_packed || parts.all(|&part| self.earlier[part].bases.is_empty()))
                && (!self.is_in_union || record.construction == Construction::Trivial)
        };
        let nestable: Vec<_> = self.earlier.iter().filter(fits).collect();
        match (random.u32(..8), self.arguments) {
            (0 | 1, _) if !nestable.is_empty() => {
                let record = pick(random, &nestable);
                let mut leaves = record.leaves.clone();
                random.shuffle(&mut leaves);
                leaves.truncate(3);
                Member {
                    declaration: format!("S{}", record.index),
                    leaves,
                    holds: vec![record.index],
                    construction: record.construction,
                    has_bit_fields: record.has_bit_fields,
                    most_bytes: record.most_bytes,
                    most_align: record.most_align,
                }
            }
            (2, _) => {
                let (vector, lane) = pick(random, &VECTORS);
                let mut member = self.scalar(random, lane, None);
                member.enter(Step::Member("y".to_owned()));
                Member {
                    declaration: vector.to_owned(),
                    most_bytes: 4 * lane.size(),
                    most_align: 4 * lane.size(),
                    ..member
                }
            }
            (3..=5, Some((scalar, _))) => Member {
                declaration: "T".to_owned(),
                ..self.scalar(random, scalar, None)
            },
            _ => {
                let scalar = Scalar::any(random);
                self.scalar(random, scalar, None)
            }
        }
    }
}

impl Member {
    /// Puts `step` before the path of each leaf.
    fn enter(&mut self, step: Step) {
        for leaf in &mut self.leaves {
            leaf.path.insert(0, step.clone());
        }
    }

    /// Makes it a later member of a union.
    pub fn deactivate(&mut self) {
        for leaf in &mut self.leaves {
            leaf.is_active = false;
        }
    }
}
