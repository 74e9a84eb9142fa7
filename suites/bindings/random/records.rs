//! One random struct, class or union.

use super::members::{Leaf, Member, Scalar, Source};
use fastrand::Rng;
use std::collections::BTreeSet;

/// What `T{}` takes. A record needs the most that any of its parts does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Construction {
    Trivial,
    /// Member initialisers.
    Constant,
    /// A constructor that is not `constexpr`.
    AtRunTime,
    Impossible,
}

pub struct Record {
    pub index: usize,
    pub definition: String,
    /// Inherited ones too.
    pub leaves: Vec<Leaf>,
    pub construction: Construction,
    /// The others are only pointed to, so no parameter tells their alignment.
    pub is_passed_by_value: bool,
    /// The records that it holds or inherits, directly or not.
    pub needs: BTreeSet<usize>,
    pub bases: Vec<usize>,
    /// Its own members that have no leaf, such as an empty struct.
    pub hollow: Vec<String>,
    pub is_union: bool,
    pub has_bit_fields: bool,
    /// Upper bounds, for choosing what can be nested and which `alignas` is allowed.
    pub most_bytes: usize,
    pub most_align: usize,
}

impl Record {
    pub fn new(random: &mut Rng, earlier: &[Record]) -> Self {
        let mut record = Self {
            index: earlier.len(),
            definition: String::new(),
            leaves: Vec::new(),
            construction: Construction::Trivial,
            is_passed_by_value: random.bool(),
            needs: BTreeSet::new(),
            bases: Vec::new(),
            hollow: Vec::new(),
            is_union: random.u32(..10) == 0,
            has_bit_fields: false,
            most_bytes: 1,
            most_align: 1,
        };
        let arguments = (random.u32(..6) == 0).then(|| (Scalar::any(random), random.usize(1..4)));
        let alias = format!("S{}", record.index);
        let name = alias.clone() + if arguments.is_some() { "Of" } else { "" };
        let bases = record.add_bases(random, earlier);
        let is_packed = random.u32(..8) == 0;
        let packing = (random.u32(..6) == 0).then(|| 1 << random.u32(..4));
        let source = Source {
            earlier,
            is_packed: is_packed || packing.is_some(),
            arguments,
            is_in_union: record.is_union,
            may_initialise: random.u32(..3) == 0,
        };
        let body = record.add_members(random, source) + &record.add_constructor(random, &name);

        let mut attributes = String::new();
        if random.u32(..5) == 0 {
            record.most_align = record.most_align.max(4 << random.u32(..5));
            attributes += &format!("alignas({}) ", record.most_align);
        }
        if is_packed {
            attributes += "__attribute__((packed)) ";
        }
        record.most_bytes += record.most_align;
        let keyword = if record.is_union { "union" } else { "struct" };
        let mut text = format!("{keyword} {attributes}{name}{bases} {{\n{body}}};\n");
        if arguments.is_some() {
            text.insert_str(0, "template <class T, int N> ");
        }
        if let Some(packing) = packing {
            text = format!("#pragma pack(push, {packing})\n{text}#pragma pack(pop)\n");
        }
        if let Some((scalar, length)) = arguments {
            text += &format!("using {alias} = {name}<{}, {length}>;\n", scalar.cpp());
        }
        record.definition = text;
        record
    }

    /// A C++ expression for an active leaf of `T{}`.
    ///
    /// nvcc stops with an internal error on `T{}` of some structs that have bit-fields, so for
    /// those it is the number that the language prescribes.
    pub fn initial(&self, leaf: &Leaf) -> String {
        match self.has_bit_fields || self.construction == Construction::Impossible {
            true => format!("(long long){:#x}ull", leaf.initial as u64),
            false => format!("(long long)S{}{{}}{}", self.index, leaf.cpp()),
        }
    }

    /// Gives the base clause.
    fn add_bases(&mut self, random: &mut Rng, earlier: &[Record]) -> String {
        let mut bases = Vec::new();
        if self.is_union || earlier.is_empty() {
            return String::new();
        }
        for _ in 0..random.usize(..6).saturating_sub(3) {
            let base = &earlier[random.usize(..earlier.len())];
            // Two paths to one base would make its members ambiguous.
            let is_new = !self.needs.contains(&base.index) && self.needs.is_disjoint(&base.needs);
            if is_new && !base.is_union && base.most_bytes < 1000 {
                bases.push(format!("S{}", base.index));
                self.bases.push(base.index);
                let part = Member {
                    declaration: String::new(),
                    leaves: base.leaves.clone(),
                    holds: vec![base.index],
                    construction: base.construction,
                    has_bit_fields: base.has_bit_fields,
                    most_bytes: base.most_bytes,
                    most_align: base.most_align,
                };
                self.add(part, earlier);
            }
        }
        for empty in ["Nothing", "Blank"] {
            if random.u32(..8) == 0 {
                bases.insert(random.usize(..=bases.len()), empty.to_owned());
            }
        }
        match bases.is_empty() {
            true => String::new(),
            false => format!(" : {}", bases.join(", ")),
        }
    }

    /// Gives their declarations.
    fn add_members(&mut self, random: &mut Rng, source: Source<'_>) -> String {
        let mut body = String::new();
        let count = random.usize(..7);
        let first_private = random.usize(..30);
        for place in 0..count {
            let is_overlaid = self.is_union && place > 0;
            let source = Source {
                may_initialise: source.may_initialise && !is_overlaid,
                ..source
            };
            let name = format!("m{}_{place}", self.index);
            let mut member = source.member(random, &name);
            if member.leaves.is_empty() && member.declaration.contains(&format!(" {name};")) {
                self.hollow.push(name);
            }
            if is_overlaid {
                member.deactivate();
            }
            if place == first_private {
                body += "    friend struct Probe;\n  private:\n";
            }
            body += &format!("    {}\n", member.declaration);
            self.add(member, source.earlier);
        }
        if random.u32(..10) == 0 {
            body +=
                "#if __CUDA_ARCH__ >= 900\n    static constexpr int takes_no_room = 1;\n#endif\n";
        }
        body
    }

    /// Gives its definition, if the record gets one.
    fn add_constructor(&mut self, random: &mut Rng, name: &str) -> String {
        let constructor = match random.u32(..24) {
            _ if self.construction == Construction::Impossible => return String::new(),
            0 => {
                self.construction = Construction::Impossible;
                format!("explicit {name}(int) {{}}")
            }
            // It sets every leaf, and those of other records may be private.
            1..=3 if self.needs.is_empty() => {
                self.construction = Construction::AtRunTime;
                let mut body = String::new();
                for leaf in self.leaves.iter_mut().filter(|leaf| leaf.is_active) {
                    leaf.initial = leaf.value;
                    body += &leaf.assignment("(*this)");
                }
                format!("{name}() {{ {body} }}")
            }
            _ => return String::new(),
        };
        format!("  public:\n    __host__ __device__ {constructor}\n")
    }

    fn add(&mut self, part: Member, earlier: &[Record]) {
        self.leaves.extend(part.leaves);
        for index in part.holds {
            self.needs.insert(index);
            self.needs.extend(&earlier[index].needs);
        }
        self.construction = self.construction.max(part.construction);
        self.has_bit_fields |= part.has_bit_fields;
        self.most_bytes += part.most_bytes + part.most_align;
        self.most_align = self.most_align.max(part.most_align);
    }
}
