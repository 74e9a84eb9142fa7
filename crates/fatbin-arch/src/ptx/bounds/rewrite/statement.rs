//! An instruction whose names have been looked up.

use super::lines::Line;
use super::outline::{ListEnd, word};
use crate::ptx::instruction::Instruction;
use std::ops::Range;

pub(super) struct Statement<'a> {
    pub span: Range<usize>,
    pub line: Line,
    /// The predicate after `@`, with its `!`.
    pub guard: Option<String>,
    /// That predicate's register, if it is written in the text.
    pub condition: Option<usize>,
    /// Whether the guard stands for a branch that was removed, and is not in the text yet.
    pub is_flattened: bool,
    /// Whether its results mean nothing unless it runs.
    pub is_private: bool,
    /// How many braces of the body are open around it.
    pub scope: usize,
    pub instruction: Instruction<'a>,
    /// Its text from the opcode to the first operand.
    pub head: &'a str,
    pub operands: Vec<Operand<'a>>,
    /// For a branch backwards, the first statement of its loop.
    pub loop_start: Option<usize>,
    pub call: Option<Call<'a>>,
}

pub(super) struct Call<'a> {
    /// `None` for a call through a pointer.
    pub callee: Option<&'a str>,
    pub arguments_end: ListEnd,
    /// Where its arguments begin to be set. From there on there must be no branch.
    pub start: usize,
}

pub(super) enum Operand<'a> {
    One(Term<'a>),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Term<'a>>),
    Address(Address<'a>),
    /// Any other use of square brackets.
    Indexed(Term<'a>),
}

/// `[base + offset]`.
pub(super) struct Address<'a> {
    pub base: Term<'a>,
    /// A constant expression that starts with its sign, or nothing.
    pub offset: &'a str,
    /// What stands between the brackets.
    pub span: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub text: &'a str,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Register(usize),
    Parameter(usize),
    Variable,
    DynamicShared,
    Integer(i64),
    Other,
}

/// What a register can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    /// Of so many bits.
    Integer(u32),
    Float(u32),
    Vector,
}

/// A parameter of the function itself, or of one that it calls.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub words: usize,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// A kernel's, at this position.
    Launched(usize),
    /// It passes between checked functions, after so many words of others.
    Passed(usize),
    /// It passes to or from a function that was not rewritten.
    Foreign,
}

impl<'a> Statement<'a> {
    pub fn opcode(&self) -> &'a str {
        word(self.instruction.opcode)
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.instruction.has(modifier.as_bytes())
    }

    /// Whether a modifier goes on so, as `.shared::cluster` does.
    pub fn has_qualifier(&self, qualifier: &str) -> bool {
        self.head.contains(qualifier)
    }

    /// The state space that it names first.
    pub fn space(&self) -> Option<&'a str> {
        self.instruction.space().map(word)
    }

    /// The operand at `index`, or its elements.
    pub fn terms(&self, index: usize) -> &[Term<'a>] {
        match self.operands.get(index) {
            Some(Operand::One(term) | Operand::Indexed(term)) => std::slice::from_ref(term),
            Some(Operand::List(terms)) => terms,
            Some(Operand::Address(_)) | None => &[],
        }
    }

    /// The operand at `index`, unless that is a list or an address.
    pub fn term(&self, index: usize) -> Option<Term<'a>> {
        match self.terms(index) {
            [term] => Some(*term),
            _ => None,
        }
    }

    pub fn address(&self, index: usize) -> Option<&Address<'a>> {
        match self.operands.get(index)? {
            Operand::Address(address) => Some(address),
            _ => None,
        }
    }

    /// What it writes to registers, in the order of its first operand.
    pub fn results(&self) -> &[Term<'a>] {
        let only_reads = match self.opcode() {
            "call" => !matches!(self.operands.first(), Some(Operand::List(_))),
            "bar" | "barrier" => !self.has(".red"),
            other => matches!(other, "brx" | "nanosleep" | "stackrestore"),
        };
        if only_reads { &[] } else { self.terms(0) }
    }

    /// The registers that it writes.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.results().iter().filter_map(|it| it.register())
    }

    /// The registers that it reads.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        let first = usize::from(!self.results().is_empty());
        let terms = (first..self.operands.len()).flat_map(|index| {
            let base = self.address(index).map(|it| &it.base);
            self.terms(index).iter().chain(base)
        });
        terms.filter_map(|it| it.register()).chain(self.condition)
    }

    pub fn has_floats(&self) -> bool {
        let is_float = |it: &&[u8]| it.starts_with(b".f") || it.starts_with(b".bf");
        self.instruction.modifiers.iter().any(is_float)
    }

    /// Whether each element that it loads or stores could be a whole pointer.
    pub fn moves_words(&self) -> bool {
        self.has(".u64") || self.has(".b64") || self.has(".s64")
    }
}

impl Address<'_> {
    /// The offset, if it is a plain number.
    pub fn distance(&self) -> Option<i64> {
        match self.offset.trim_start_matches(['+', ' ']) {
            "" => Some(0),
            digits => digits.parse().ok(),
        }
    }
}

impl Term<'_> {
    /// Stands for a value that is no pointer.
    pub const NUMBER: Self = Self {
        text: "",
        meaning: Meaning::Other,
    };

    pub fn register(self) -> Option<usize> {
        match self.meaning {
            Meaning::Register(index) => Some(index),
            _ => None,
        }
    }
}
