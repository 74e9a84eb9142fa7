//! C++ that makes the compiler say what debug information lacks: alignments, signs and defaults.
//!
//! A type may have no name that can be written, so it is reached from a kernel's parameter or a
//! variable, member by member. The debug information of one round gives the paths for the next.

use super::answer::FAR_ADDRESS;
use super::{DEEPEST, Description, Dwarf, Entry, EntryId, replies};
use crate::bindings::cpp_name::{CppName, UNNAMED, is_the_users};
use crate::lean::Arrange;
use std::collections::HashSet;
use std::fmt::Write;

/// `T{}` is not evaluated for a larger type, whose bytes would swamp the generated Rust.
const LARGEST_VALUE: usize = 1 << 16;

/// The host compiler, whose extensions nvcc's front end imitates.
#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    Gnu,
    Msvc,
}

/// How far the questions go. A template that the source does not use need not compile.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// Whether to instantiate a template that is only pointed to.
    pub instantiates: bool,
    /// Whether to evaluate a `T{}` that runs constructors or initialisers.
    pub constructs: bool,
}

/// What is asked beyond the types of the parameters themselves.
#[derive(Default, PartialEq)]
pub(crate) struct Questions {
    /// The statements that ask about the members of `T0`, by the number that selects them.
    pub insides: Vec<(u64, String)>,
    /// Their symbols. Their numbers are their positions.
    pub variables: Vec<String>,
    /// Members whose place in the code is asked for, each with the offset that nvcc says.
    pub placed: Vec<(String, u64)>,
}

impl Questions {
    /// Starts the body of the kernel that is defined at this position. It ends in the function
    /// that the kernel calls with a pointer of its own type, and its parameters.
    pub fn about_kernel(position: usize) -> String {
        replies::about_definition(position) + "::fatbin_ask::parameters"
    }

    /// Starts the name that a parameter without one is given for that call.
    pub const UNNAMED: &str = UNNAMED;

    /// The questions about all that is described, and whether they may need another round.
    pub fn raised_by(description: &Description, reach: Reach) -> Result<(Self, bool), String> {
        let dwarf = description.as_answered()?;
        let mut walk = Walk {
            dwarf: &dwarf,
            reach,
            seen: HashSet::new(),
            statements: String::new(),
            types: 0,
            is_open: false,
            placed: Vec::new(),
        };
        let mut questions = Self::default();
        let roots = dwarf
            .entries
            .iter()
            .filter_map(|(&id, entry)| Some((entry.identity?, (id, entry))));
        let mut roots: Vec<_> = roots.collect();
        roots.arrange_by_key(|&(identity, (id, _))| (identity, id));
        roots.dedup_by_key(|&mut (identity, _)| identity);
        for (identity, (id, root)) in roots {
            questions.insides.push((identity, walk.root(id, root)));
        }
        let symbols = dwarf.symbols.iter();
        for (symbol, variable) in symbols.filter_map(|(it, &id)| Some((it, dwarf.get(id)?))) {
            if variable.tag == gimli::DW_TAG_variable
                && is_the_users(symbol)
                && !dwarf.is_const(variable.of)
                && let Some((id, root)) = dwarf.core(variable.of)
                && !walk.seen.contains(&id)
            {
                let number = questions.variables.len() as u64;
                questions.variables.push(symbol.clone());
                questions.insides.push((number, walk.root(id, root)));
            }
        }
        questions.placed = walk.placed;
        Ok((questions, walk.is_open))
    }

    /// Whether these reach more types than `earlier` did.
    pub fn go_beyond(&self, earlier: &Self) -> bool {
        let count = |it: &Self| {
            it.insides
                .iter()
                .map(|(_, text)| text.lines().count())
                .sum::<usize>()
        };
        count(self) > count(earlier)
    }

    /// Preprocessed `text` with the questions before and after it. It defines so many `constants`.
    pub fn around(&self, text: &[u8], dialect: Dialect, reach: Reach, constants: usize) -> Vec<u8> {
        let (device, global, function, extensions) = match dialect {
            Dialect::Gnu => (
                "__attribute__((device))",
                "__attribute__((global))",
                "__PRETTY_FUNCTION__",
                "template <class T> struct Peeled<T[0]> : Under<T> {};\n\
                 template <> struct Complex<_Complex float> { static const bool value = true; };\n\
                 template <> struct Complex<_Complex double> { static const bool value = true; };\n\
                 template <int index, class T> struct Base : Filled<index, __direct_bases(T)...> {};",
            ),
            // It cannot list bases, so their members are looked up in the class itself.
            Dialect::Msvc => (
                "__declspec(__device__)",
                "__declspec(__global__)",
                "__FUNCSIG__",
                "template <int index, class T> struct Base : Found<T> {};",
            ),
        };
        let mut insides = String::new();
        for (number, (member, offset)) in self.placed.iter().enumerate() {
            // A bit-field as wide as its type looks like any member, but has no address.
            // Only a cast in C's style drops a `__restrict__`.
            let address =
                format!("(const volatile char*)__builtin_addressof(((T*){FAR_ADDRESS})->{member})");
            let _ = writeln!(
                insides,
                "template <class T, class = decltype(sizeof(T::{member}))> {device} const volatile void* \
                 stride(T*, MemberAt<{number}>*) {{ return {address} - {offset} + sizeof(T); }}"
            );
        }
        for (number, statements) in &self.insides {
            let _ = writeln!(
                insides,
                "template <class T0> struct Inside<{number}ull, T0> {{ static {device} void go() {{\n{statements}}} }};"
            );
        }
        let lines = include_str!("questions.cuh").lines();
        let lines: Vec<_> = lines.filter(|line| !line.starts_with("//")).collect();
        // The users' names go in last, so that none is taken for one of these words.
        let before = lines
            .join("\n")
            .replace("DIALECT", extensions)
            .replace("DEVICE", device)
            .replace("FUNCTION", function)
            .replace("FAR_ADDRESS", &FAR_ADDRESS.to_string())
            .replace("LARGEST_VALUE", &LARGEST_VALUE.to_string())
            .replace("LISTS_BASES", &matches!(dialect, Dialect::Gnu).to_string())
            .replace("ANY_DEFAULT", &reach.constructs.to_string())
            .replace("INSTANTIATES", &reach.instantiates.to_string())
            .replace("INSIDES", &insides);
        let (mut stand_ins, mut asked) = (String::new(), String::new());
        for (number, symbol) in self.variables.iter().enumerate() {
            let name = CppName::of(symbol)
                .qualified()
                .replace("(anonymous namespace)::", "");
            // The symbol of an `extern "C"` variable does not say that it is in a namespace.
            if name == *symbol {
                let _ = write!(stand_ins, "extern int {name}; ");
            }
            let _ = writeln!(asked, "variable<{number}, Core<decltype(::{name})>>(0);");
        }
        let late = replies::AFTER_THE_TEXT.replace("DEVICE", device);
        let constants =
            String::from_iter((0..constants).map(|it| replies::about_constant(it, global)));
        let after = format!(
            "{constants}namespace fatbin_absent {{ {stand_ins}}}\nusing namespace fatbin_absent;\n\
             namespace fatbin_ask {{ {late}\n{global} void variables() {{\nfacts((char*)0);\n{asked}}} }}\n"
        );
        let ours = b"\n# 1 \"fatbin's questions\"\n";
        [ours, before.as_bytes(), b"\n", text, ours, after.as_bytes()].concat()
    }
}

/// The debug information has `_u00f6` where the source has `ö`.
fn as_written(member: &str) -> String {
    let mut pieces = member.split("_u");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |name, piece| {
        let code = piece
            .get(..4)
            .and_then(|it| u32::from_str_radix(it, 16).ok());
        let letter = code.and_then(char::from_u32);
        match letter.filter(|&it| !it.is_ascii() && unicode_ident::is_xid_continue(it)) {
            Some(_) => format!("{name}\\u{piece}"),
            None => format!("{name}_u{piece}"),
        }
    })
}

/// Writes a path to each type once.
struct Walk<'a> {
    dwarf: &'a Dwarf<'a>,
    reach: Reach,
    seen: HashSet<EntryId>,
    statements: String,
    /// How many types have been named, as `T1`, `T2` and so on.
    types: usize,
    /// Whether something was met that the first round does not ask.
    is_open: bool,
    placed: Vec<(String, u64)>,
}

impl Walk<'_> {
    fn root(&mut self, id: EntryId, entry: &Entry<'_>) -> String {
        self.types = 0;
        if self.seen.insert(id) {
            self.ask(entry, 0, 0);
        }
        std::mem::take(&mut self.statements)
    }

    fn ask(&mut self, entry: &Entry<'_>, number: usize, depth: usize) {
        if !self.reach.instantiates && entry.facts.bytes.unwrap_or(0) == 0 {
            return;
        }
        self.is_open |= entry.answer.is_none();
        let _ = writeln!(self.statements, "ask<T{number}>(0);");
        if entry.tag != gimli::DW_TAG_enumeration_type && !entry.hides_its_members() {
            self.members(entry, number, depth + 1);
        }
    }

    fn members(&mut self, record: &Entry<'_>, owner: usize, depth: usize) {
        let (dwarf, mut bases) = (self.dwarf, 0);
        if depth >= DEEPEST || dwarf.children(record).any(Entry::is_virtual) {
            return;
        }
        if dwarf.children(record).any(Entry::is_base) {
            self.places(record, owner, 0);
        }
        for member in dwarf.children(record) {
            let Some((id, entry)) = dwarf.core(member.of) else {
                continue;
            };
            if member.is_base() {
                if !dwarf.is_empty(entry) {
                    let base = self.name(&format!("typename Base<{bases}, T{owner}>::type"));
                    self.members(entry, base, depth + 1);
                    bases += 1;
                }
            } else if let Some(name) = member.name() {
                if self.seen.insert(id) {
                    let name = as_written(name);
                    let number = self.name(&format!("Core<decltype(T{owner}::{name})>"));
                    self.ask(entry, number, depth);
                }
            } else if member.facts.bits.is_none() {
                self.members(entry, owner, depth + 1);
            }
        }
    }

    /// nvcc's code can misplace the parts of a class with bases, and not change its size.
    fn places(&mut self, record: &Entry<'_>, owner: usize, start: u64) {
        let (dwarf, mut bases) = (self.dwarf, 0);
        for part in dwarf.children(record).filter(|it| it.facts.bits.is_none()) {
            let (Some(ty), Some(offset)) = (dwarf.layers(part.of).last(), part.facts.offset) else {
                continue;
            };
            let is_reference = matches!(
                ty.tag,
                gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type
            );
            let question = match part.name() {
                _ if is_reference || part.is_base() && dwarf.is_empty(ty) => continue,
                _ if part.is_base() => {
                    bases += 1;
                    format!("BaseAt<{}, {offset}>", bases - 1)
                }
                Some(name) => {
                    self.placed.push((as_written(name), start + offset));
                    format!("MemberAt<{}>", self.placed.len() - 1)
                }
                None => {
                    self.places(ty, owner, start + offset);
                    continue;
                }
            };
            self.is_open = true;
            let _ = writeln!(self.statements, "stride((T{owner}*)0, ({question}*)0);");
        }
    }

    fn name(&mut self, ty: &str) -> usize {
        self.types += 1;
        let _ = writeln!(self.statements, "typedef {ty} T{};", self.types);
        self.types
    }
}
