//! Which pointer each register came from, as far as that is known before the kernel runs.
//!
//! PTX has no pointer types, and a compiler may well compute `out + (p - in)` as `p + (out - in)`.
//! So tags are added and subtracted as their registers are, and a number's tag is zero. Most
//! registers have one origin whatever the path, and need no tag at run time.
//!
//! A compiler moves terms about only among pointers that it has converted with `cvta`. So whatever
//! is made of unconverted words is an index beside a converted one, as in `out[end - begin]`.

use super::Body;
use super::statement::{Class, Meaning, Role, Statement, Term};

/// A word of a kernel's parameters: the parameter's position, and the offset in it.
pub(super) type WordAt = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// No definition has been seen yet.
    Unset,
    /// The constant, which may be a number or a null pointer.
    Zero,
    Number,
    /// A word that may be a pointer or a number.
    Word(WordAt),
    /// A word that the compiler has called a pointer.
    Pointer(WordAt),
    /// So many bytes into a parameter.
    Inside(usize, i64),
    Variable,
    DynamicShared,
    /// Its tag is known at run time. Beside a pointer it counts as a number.
    Doubtful,
    /// A pointer, whose tag is known at run time.
    SomePointer,
    /// Its tag is known at run time, and may be that of a difference of converted pointers.
    Mixed,
}

/// How an instruction makes one of its results.
#[derive(Clone, Copy)]
pub(super) enum Rule<'a> {
    Fixed(Origin),
    Copy(Term<'a>),
    /// A `cvta`, which only a pointer gets.
    Convert(Term<'a>),
    /// Shared and local addresses fit in 32 bits, and a view's do not.
    Resize(Term<'a>),
    /// The opcode, and its two operands.
    Combine(&'a str, Term<'a>, Term<'a>),
    Negate(Term<'a>),
    /// `selp`, `min` or `max`.
    Choose(Term<'a>, Term<'a>),
    Shuffle(Term<'a>),
    /// An argument or a result, at this index among those that pass.
    Receive(usize),
    /// A word from memory, at this distance from the instruction's address.
    Load(usize),
}

pub(super) struct Origins<'a, 'b> {
    body: &'b Body<'a>,
    of_register: Vec<Origin>,
}

impl<'a, 'b> Origins<'a, 'b> {
    pub fn find(body: &'b Body<'a>) -> Self {
        let mut of_register = vec![Origin::Number; body.registers.len()];
        let results = body.statements.iter().flat_map(Statement::results);
        for register in results.filter_map(|it| it.register()) {
            if register >= body.formal_registers {
                of_register[register] = Origin::Unset;
            }
        }
        let mut origins = Self { body, of_register };
        origins.settle();
        // What depends only on itself is undefined, and may still be added to something.
        for register in 0..body.registers.len() {
            origins.raise(register, Origin::Zero);
        }
        origins.settle();
        origins
    }

    fn settle(&mut self) {
        let body = self.body;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for statement in &body.statements {
                for (index, result) in statement.results().iter().enumerate() {
                    if let Some(register) = result.register() {
                        has_changed |=
                            self.raise(register, self.apply(self.rule(statement, index)));
                    }
                }
            }
        }
    }

    fn raise(&mut self, register: usize, origin: Origin) -> bool {
        let before = self.of_register[register];
        self.of_register[register] = before.or(origin);
        before != self.of_register[register]
    }

    pub fn of(&self, term: Term<'_>) -> Origin {
        match term.meaning {
            Meaning::Register(register) => self.of_register[register],
            Meaning::Parameter(parameter) => Origin::Inside(parameter, 0),
            Meaning::Variable => Origin::Variable,
            Meaning::DynamicShared => Origin::DynamicShared,
            Meaning::Integer(0) => Origin::Zero,
            Meaning::Integer(_) | Meaning::Other => Origin::Number,
        }
    }

    /// The rule for the result at `index`.
    pub fn rule(&self, it: &Statement<'a>, index: usize) -> Rule<'a> {
        let rule = match self.body.class(it.results()[index]) {
            Some(Class::Integer(bits @ (32 | 64))) => self.carrier(it, index, bits),
            _ => None,
        };
        rule.unwrap_or(Rule::Fixed(Origin::Number))
    }

    fn carrier(&self, it: &Statement<'a>, index: usize, bits: u32) -> Option<Rule<'a>> {
        if it.has_floats() {
            return None;
        }
        Some(match it.opcode() {
            // A pointer's tag goes with its upper half.
            "mov" if index + 1 == it.results().len() => Rule::Copy(*it.terms(1).last()?),
            "cvta" if it.space() == Some(".local") => Rule::Fixed(Origin::Variable),
            "cvta" => Rule::Convert(it.term(1)?),
            "cvt" => Rule::Resize(it.term(1)?),
            "mad" if !it.has(".hi") => Rule::Combine("add", it.term(3)?, Term::NUMBER),
            "and" => {
                let (left, right) = (it.term(1)?, it.term(2)?);
                match (left.meaning, right.meaning) {
                    (_, Meaning::Integer(mask)) => {
                        aligns(mask, bits).then_some(Rule::Copy(left))?
                    }
                    (Meaning::Integer(mask), _) => {
                        aligns(mask, bits).then_some(Rule::Copy(right))?
                    }
                    _ => Rule::Combine("and", left, right),
                }
            }
            opcode @ ("add" | "sub" | "or" | "xor") => {
                Rule::Combine(opcode, it.term(1)?, it.term(2)?)
            }
            "neg" | "not" => Rule::Negate(it.term(1)?),
            "selp" | "min" | "max" => Rule::Choose(it.term(1)?, it.term(2)?),
            "shfl" => Rule::Shuffle(it.term(1)?),
            // Read-only memory holds no pointer that this launch has stored.
            "ld" if it.moves_words() && !it.has(".nc") && !it.has(".const") => {
                match self.parameter_at(it, 1, index) {
                    None if self.of(it.address(1)?.base) == Origin::Unset => {
                        Rule::Fixed(Origin::Unset)
                    }
                    None => Rule::Load(8 * index),
                    Some((Role::Launched(at), offset)) => Rule::Fixed(Origin::Word((at, offset))),
                    Some((Role::Passed(words), offset)) => Rule::Receive(words + offset / 8),
                    Some((Role::Foreign, _)) => return None,
                }
            }
            _ => return None,
        })
    }

    /// The parameter that a load or a store names in `operand`, and where its word `index` is there.
    pub fn parameter_at(
        &self,
        it: &Statement<'a>,
        operand: usize,
        index: usize,
    ) -> Option<(Role, usize)> {
        let address = it.address(operand)?;
        let Origin::Inside(parameter, start) = self.of(address.base) else {
            return None;
        };
        let role = self.body.parameters[parameter].role;
        // A function may change its own parameters through their addresses.
        let is_as_given = it.has(".param") || matches!(role, Role::Launched(_));
        let offset = usize::try_from(start.checked_add(address.distance()?)?).ok()?;
        is_as_given.then_some((role, offset + 8 * index))
    }

    pub fn apply(&self, rule: Rule<'_>) -> Origin {
        use Origin::*;
        match rule {
            Rule::Fixed(origin) => origin,
            Rule::Copy(term) | Rule::Shuffle(term) => self.of(term),
            Rule::Convert(term) => match self.of(term) {
                Word(word) => Pointer(word),
                Doubtful | Mixed => SomePointer,
                other => other,
            },
            Rule::Resize(term) => match self.of(term) {
                kept @ (Unset | Zero | Variable | DynamicShared) => kept,
                // It may be a shared address.
                SomePointer => Mixed,
                _ => Number,
            },
            Rule::Combine(opcode, left, right) => match (self.of(left), right.meaning) {
                (Inside(parameter, at), Meaning::Integer(more)) if opcode == "add" => {
                    Inside(parameter, at.wrapping_add(more))
                }
                (left, _) => combine(opcode, left.vaguely(), self.of(right).vaguely()),
            },
            Rule::Negate(term) => combine("sub", Number, self.of(term)),
            Rule::Choose(first, second) => self.of(first).or(self.of(second)),
            Rule::Receive(_) | Rule::Load(_) => Doubtful,
        }
    }
}

/// Whether a mask keeps an address, and not just some of its bits.
fn aligns(mask: i64, bits: u32) -> bool {
    match bits {
        32 => mask & 1 << 31 != 0,
        _ => mask >> 32 & 0x7fff == 0x7fff,
    }
}

fn combine(opcode: &str, left: Origin, right: Origin) -> Origin {
    use Origin::*;
    match (opcode, left, right) {
        (_, Unset, _) | (_, _, Unset) => Unset,
        (_, Zero, Zero) => Zero,
        (_, Zero | Number, Zero | Number) => Number,
        ("and", ..) => Mixed,
        (_, only, Zero | Number) => only,
        ("sub", Pointer(_) | Variable | DynamicShared, _) if left == right => Number,
        ("sub", Zero | Number | Word(_) | Doubtful, Word(_) | Doubtful) => Doubtful,
        ("sub", ..) => Mixed,
        (_, Zero | Number, only) => only,
        ("add", Word(_) | Doubtful, Word(_) | Doubtful) => Doubtful,
        ("add", pointer, Word(_) | Doubtful) | ("add", Word(_) | Doubtful, pointer) => pointer,
        _ => Mixed,
    }
}

impl Origin {
    pub fn is_known_late(self) -> bool {
        matches!(self, Self::Doubtful | Self::SomePointer | Self::Mixed)
    }

    fn is_pointer(self) -> bool {
        use Origin::*;
        matches!(
            self.vaguely(),
            Pointer(_) | SomePointer | Variable | DynamicShared
        )
    }

    /// Without its place in a parameter.
    pub fn vaguely(self) -> Self {
        match self {
            Self::Inside(..) => Self::Variable,
            other => other,
        }
    }

    /// What holds for a register that may be either.
    fn or(self, other: Self) -> Self {
        use Origin::*;
        match (self, other) {
            _ if self == other => self,
            (Unset, only) | (only, Unset) => only,
            (Zero, only) | (only, Zero) => only.vaguely(),
            (Word(a), Pointer(b)) | (Pointer(a), Word(b)) if a == b => Pointer(a),
            (Inside(..) | Variable, Inside(..) | Variable) => Variable,
            (Number | Word(_) | Doubtful, Number | Word(_) | Doubtful) => Doubtful,
            _ if self.is_pointer() && other.is_pointer() => SomePointer,
            _ => Mixed,
        }
    }
}
