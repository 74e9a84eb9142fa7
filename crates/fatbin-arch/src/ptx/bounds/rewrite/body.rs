//! Reads a function's body. Inline assembly has scopes of its own, so each name is looked up.

use super::lines::Lines;
use super::outline::{Formal, Function, ListEnd, Outline, formals, span, word};
use super::statement::{Address, Call, Class, Meaning, Operand, Parameter, Role, Statement, Term};
use crate::ptx::declaration;
use crate::ptx::instruction::{Instruction, integer, is_name};
use crate::ptx::tokens::Tokens;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Body<'a> {
    pub statements: Vec<Statement<'a>>,
    pub registers: Vec<Class>,
    /// How many of those come first because they are its parameters or results.
    pub formal_registers: usize,
    pub parameters: Vec<Parameter>,
    /// The parameter lists of its `.callprototype` directives.
    pub prototypes: Vec<ListEnd>,
    /// Each with the index of the statement after it.
    pub labels: Vec<(&'a str, usize)>,
    pub lines: Lines,
}

#[derive(Default)]
struct Scope<'a> {
    /// Where the latest run of `.param` declarations began.
    call_start: Option<usize>,
    names: HashMap<&'a str, Meaning>,
    /// `%r<9>` declares nine registers, which get their numbers when they are used.
    ranges: HashMap<&'a str, (u64, Class)>,
}

struct Reader<'a, 'b> {
    text: &'a str,
    outline: &'b Outline<'a>,
    /// The functions that are rewritten too.
    checked: &'b HashSet<&'a str>,
    scopes: Vec<Scope<'a>>,
    labels: HashMap<&'a str, usize>,
    body: Body<'a>,
}

impl<'a> Body<'a> {
    /// An error is the place in `text` that cannot be read.
    pub fn read(
        text: &'a str,
        outline: &Outline<'a>,
        function: &Function<'a>,
        checked: &HashSet<&'a str>,
    ) -> Result<Self, usize> {
        let mut reader = Reader {
            text,
            outline,
            checked,
            scopes: vec![Scope::default()],
            labels: HashMap::new(),
            body: Self::default(),
        };
        reader.declare_formals(&function.results, false);
        reader.declare_formals(&function.parameters, function.is_kernel);
        reader.body.formal_registers = reader.body.registers.len();
        let range = function.body.clone().unwrap_or_default();
        let tokens = &mut Tokens::new(&text.as_bytes()[range]);
        while let Some(first) = tokens.peek() {
            let start = span(text, first).start;
            reader.next(tokens, start).ok_or(start)?;
        }
        Ok(reader.body)
    }

    pub fn class(&self, term: Term<'_>) -> Option<Class> {
        Some(self.registers[term.register()?])
    }
}

impl<'a> Reader<'a, '_> {
    fn declare_formals(&mut self, formals: &[Formal<'a>], are_launched: bool) {
        let mut words = 0;
        for (position, formal) in formals.iter().enumerate() {
            let it = formal.declaration;
            let role = match are_launched {
                true => Role::Launched(position),
                false => Role::Passed(words),
            };
            let meaning = match formal.is_register {
                true => self.new_register(Class::Integer(it.bytes as u32 * 8)),
                false => self.new_parameter(it.bytes, role),
            };
            words += self.words(meaning);
            self.scopes[0].names.insert(it.name, meaning);
        }
    }

    fn new_register(&mut self, class: Class) -> Meaning {
        self.body.registers.push(class);
        Meaning::Register(self.body.registers.len() - 1)
    }

    fn new_parameter(&mut self, bytes: u64, role: Role) -> Meaning {
        let words = bytes.div_ceil(8).min(u16::MAX.into()) as usize;
        self.body.parameters.push(Parameter { words, role });
        Meaning::Parameter(self.body.parameters.len() - 1)
    }

    fn words(&self, meaning: Meaning) -> usize {
        match meaning {
            Meaning::Parameter(index) => self.body.parameters[index].words,
            _ => 1,
        }
    }

    /// Takes one brace, label, directive or instruction.
    fn next(&mut self, tokens: &mut Tokens<'a>, start: usize) -> Option<()> {
        let before = tokens.clone();
        match tokens.next()? {
            b";" => {}
            b"{" => self.scopes.push(Scope::default()),
            b"}" => _ = self.scopes.pop()?,
            b".loc" => self.body.lines.read(tokens),
            b".file" => tokens.skip_line(),
            directive @ [b'.', ..] => {
                self.directive(directive, tokens, start)?;
                tokens.find(|&token| token == b";")?;
            }
            label if tokens.take_if(b":") => {
                self.labels.insert(word(label), self.body.statements.len());
                (self.body.labels).push((word(label), self.body.statements.len()));
            }
            _ => {
                *tokens = before;
                let statement = self.statement(tokens, start)?;
                self.body.statements.push(statement);
            }
        }
        Some(())
    }

    /// Reads up to its semicolon at most.
    fn directive(&mut self, name: &[u8], tokens: &mut Tokens<'a>, start: usize) -> Option<()> {
        match name {
            b".reg" => self.declare_registers(tokens)?,
            b".param" => {
                let it = declaration::read(tokens)?;
                let meaning = self.new_parameter(it.bytes, Role::Foreign);
                let scope = self.scopes.last_mut()?;
                scope.names.insert(it.name, meaning);
                scope.call_start.get_or_insert(start);
            }
            b".local" | b".shared" | b".global" | b".const" => {
                let name = declaration::read(tokens)?.name;
                let scope = self.scopes.last_mut()?;
                scope.names.insert(name, Meaning::Variable);
            }
            b".callprototype" => {
                formals(self.text, tokens)?;
                tokens.next()?;
                self.body.prototypes.push(formals(self.text, tokens)?.1);
            }
            b".pragma" | b".branchtargets" | b".calltargets" => {}
            _ => return None,
        }
        Some(())
    }

    fn declare_registers(&mut self, tokens: &mut Tokens<'a>) -> Option<()> {
        let mut class = None;
        while tokens.peek()? != b";" {
            match tokens.next()? {
                b"," => {}
                modifier @ [b'.', ..] => class = class.or(class_of(modifier)),
                name if tokens.take_if(b"<") => {
                    let range = (tokens.number()?, class?);
                    self.scopes.last_mut()?.ranges.insert(word(name), range);
                    tokens.next()?;
                }
                name => {
                    let meaning = self.new_register(class?);
                    self.scopes.last_mut()?.names.insert(word(name), meaning);
                }
            }
        }
        Some(())
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>, start: usize) -> Option<Statement<'a>> {
        let (text, mut instruction) = (self.text, Instruction::default());
        instruction.read(tokens)?;
        let end = span(text, tokens.rest()).start;
        let mut depth = 0;
        let parts = instruction.operands.split(|token| {
            match token {
                [b'{' | b'[' | b'('] => depth += 1,
                [b'}' | b']' | b')'] => depth -= 1,
                _ => {}
            }
            depth == 0 && matches!(token, [b','])
        });
        let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
        let operands = Vec::from_iter(parts.iter().map(|part| self.operand(part)));
        let head_end = parts.first().map_or(end - 1, |it| span(text, it[0]).start);
        Some(Statement {
            span: start..end,
            line: self.body.lines.current,
            guard: (instruction.guard).map(|name| {
                match text[start + 1..].trim_start().starts_with('!') {
                    true => format!("!{}", word(name)),
                    false => word(name).to_owned(),
                }
            }),
            condition: (instruction.guard).and_then(|name| self.term(&[name]).register()),
            is_flattened: false,
            is_private: false,
            scope: self.scopes.len().checked_sub(1)?,
            head: (text.get(span(text, instruction.opcode).start..head_end)?).trim_end(),
            loop_start: match (instruction.opcode, &parts[..]) {
                (b"bra", [[label]]) => self.labels.get(word(label)).copied(),
                _ => None,
            },
            call: match instruction.opcode {
                b"call" => Some(self.call(&parts, &operands, start)?),
                _ => None,
            },
            operands,
            instruction,
        })
    }

    fn call(
        &mut self,
        parts: &[&[&'a [u8]]],
        operands: &[Operand<'a>],
        start: usize,
    ) -> Option<Call<'a>> {
        let position = usize::from(matches!(operands.first()?, Operand::List(_)));
        let Operand::One(callee) = operands.get(position)? else {
            return None;
        };
        let callee = callee.register().is_none().then_some(callee.text);
        let arguments_end = match parts.get(position + 1) {
            Some([b"(", close]) => ListEnd::Empty(span(self.text, close).start),
            Some([b"(", .., close]) => ListEnd::Filled(span(self.text, close).start),
            _ => ListEnd::Absent(span(self.text, parts[position].last()?).end),
        };
        let is_checked = callee.is_none_or(|name| self.checked.contains(name));
        for operand in operands.iter().filter(|_| is_checked) {
            let Operand::List(terms) = operand else {
                continue;
            };
            let mut words = 0;
            for term in terms {
                if let Meaning::Parameter(index) = term.meaning
                    && let role @ Role::Foreign = &mut self.body.parameters[index].role
                {
                    *role = Role::Passed(words);
                }
                words += self.words(term.meaning);
            }
        }
        Some(Call {
            callee,
            arguments_end,
            start: self.scopes.last_mut()?.call_start.take().unwrap_or(start),
        })
    }

    fn operand(&mut self, tokens: &[&'a [u8]]) -> Operand<'a> {
        let text = self.text;
        let list = |reader: &mut Self, tokens: &[&'a [u8]]| {
            let items = tokens.split(|token| matches!(token, [b',' | b'|']));
            let items = items.filter(|item| !item.is_empty());
            Operand::List(items.map(|item| reader.term(item)).collect())
        };
        match tokens {
            [b"[", base, rest @ ..] if is_offset(rest) => {
                let close = rest.iter().find(|token| matches!(token, [b']']));
                let (start, end) = (span(text, base), span(text, close.unwrap_or(base)).start);
                Operand::Address(Address {
                    base: self.term(&[base]),
                    offset: text.get(start.end..end).unwrap_or_default().trim(),
                    span: start.start..end,
                })
            }
            _ if tokens.contains(&&b"["[..]) => Operand::Indexed(self.term(tokens)),
            [b"{", items @ .., b"}"] | [b"(", items @ .., b")"] => list(self, items),
            [_, b"|", _] => list(self, tokens),
            _ => Operand::One(self.term(tokens)),
        }
    }

    /// `tokens` is not empty.
    fn term(&mut self, tokens: &[&'a [u8]]) -> Term<'a> {
        let (first, last) = (tokens[0], tokens[tokens.len() - 1]);
        let text = self
            .text
            .get(span(self.text, first).start..span(self.text, last).end);
        let number = |token| Tokens::new(token).number().map(u64::cast_signed);
        let meaning = match tokens {
            [name] if is_name(name) => self.look_up(word(name)),
            [digits] => number(digits).map_or(Meaning::Other, Meaning::Integer),
            [b"-", digits] => {
                number(digits).map_or(Meaning::Other, |it| Meaning::Integer(it.wrapping_neg()))
            }
            [b"!", name] => self.look_up(word(name)),
            // A symbol with an offset or an index.
            _ => match self.look_up(word(first)) {
                Meaning::Variable | Meaning::Parameter(_) => Meaning::Variable,
                Meaning::DynamicShared => Meaning::DynamicShared,
                _ => Meaning::Other,
            },
        };
        Term {
            text: text.unwrap_or_default(),
            meaning,
        }
    }

    fn look_up(&mut self, name: &'a str) -> Meaning {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        for depth in (0..self.scopes.len()).rev() {
            if let Some(&meaning) = self.scopes[depth].names.get(name) {
                return meaning;
            } else if let Some(&(count, class)) = self.scopes[depth].ranges.get(stem)
                && integer(&name.as_bytes()[stem.len()..]).is_some_and(|index| index < count)
            {
                let meaning = self.new_register(class);
                self.scopes[depth].names.insert(name, meaning);
                return meaning;
            }
        }
        if self.outline.dynamic_shared.contains_key(name) {
            Meaning::DynamicShared
        } else if self.outline.variables.contains(name) || name.starts_with("%reserved_smem") {
            Meaning::Variable
        } else {
            Meaning::Other
        }
    }
}

/// Whether what follows an address's base is its end or an offset, and not a texture's coordinates.
fn is_offset(rest: &[&[u8]]) -> bool {
    matches!(rest, [[b']' | b'+' | b'-'], ..]) && rest.contains(&&b"]"[..])
}

fn class_of(modifier: &[u8]) -> Option<Class> {
    Some(match modifier {
        b".pred" => Class::Predicate,
        b".f16x2" => Class::Float(32),
        [b'.', b'v', ..] => Class::Vector,
        [b'.', b'f', bits @ ..] => Class::Float(integer(bits)? as u32),
        [b'.', _, bits @ ..] => Class::Integer(integer(bits)? as u32),
        _ => return None,
    })
}
