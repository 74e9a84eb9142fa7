//! Takes the PTX of some of a file's kernels apart, so that it can be joined with that of the rest.
//!
//! Each piece keeps its own copy of the functions that it calls, since the optimiser fits them to
//! their callers. Variables are the whole file's, so the linker is told to keep one of each.

use super::{
    Kernel, body, declaration, function_name, instruction::is_name, opens_body, tokens::Tokens,
};
use std::collections::{HashMap, HashSet};
use std::fmt;

/// Stands in the body of a kernel or a function that is left to other pieces.
pub const ELSEWHERE: &str = "// fatbin: compiled elsewhere";

/// How the compiler's own constants start. Each piece numbers them anew.
const LITERALS: [&str; 4] = ["$str", "__unnamed_", "__cudart_", "__const_$"];

/// Why pieces would not add up to the whole file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entangled {
    /// A kind of statement that is not known to be safe.
    Statement(String),
    /// Code or data holds the address of this, which would differ between pieces.
    Address(String),
    /// A call goes through a pointer.
    IndirectCall,
    /// A function is called whose body was left out.
    UnnamedCall,
    /// Pieces declare this differently.
    Differs(String),
    /// No piece has the code of this kernel, or several have.
    Kernel(String),
}

impl fmt::Display for Entangled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Statement(word) => write!(f, "its PTX has `{word}`"),
            Self::Address(name) => write!(f, "it keeps the address of `{name}`"),
            Self::IndirectCall => f.write_str("it calls a function through a pointer"),
            Self::UnnamedCall => f.write_str("it calls a function without naming it"),
            Self::Differs(name) => write!(f, "`{name}` differs between its pieces"),
            Self::Kernel(name) => write!(f, "`{name}` is not in exactly one of its pieces"),
        }
    }
}

/// Some of a file's kernels.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    /// The directives that begin a module.
    pub head: String,
    /// The variables and outside functions, each by its name.
    pub common: Vec<(String, String)>,
    /// Its kernels, and what they alone use, under names that no other piece has.
    pub code: String,
    /// The symbols of its kernels.
    pub kernels: Vec<String>,
    /// Those of the kernels that it leaves to other pieces.
    pub elsewhere: Vec<String>,
}

fn word(token: &[u8]) -> String {
    String::from_utf8_lossy(token).into_owned()
}

impl Piece {
    /// Reads what the compiler made of the piece with this `number`.
    pub fn read(ptx: &str, number: usize) -> Result<Self, Entangled> {
        let (mut piece, mut private) = (Self::default(), HashMap::new());
        let tokens = &mut Tokens::new(ptx.as_bytes());
        let place = |part: &[u8]| part.as_ptr().addr() - ptx.as_ptr().addr();
        while let Some(first) = tokens.next() {
            let refusal = || Entangled::Statement(word(first));
            let kind = match first {
                b".extern" | b".visible" | b".weak" => tokens.next().ok_or_else(refusal)?,
                _ => first,
            };
            let name = statement(kind, tokens)?;
            let [linked, bare] = [first, kind].map(|it| &ptx[place(it)..place(tokens.rest())]);
            let mut keep_private = |kind| {
                private.insert(name, kind);
                piece.code.extend([bare, "\n"]);
            };
            match kind {
                b".version" | b".target" | b".address_size" => piece.head.extend([bare, "\n"]),
                _ if first == b".extern" => piece.common.push((word(name), linked.to_owned())),
                b".entry" if bare.contains(ELSEWHERE) => piece.elsewhere.push(word(name)),
                b".entry" => {
                    piece.kernels.push(word(name));
                    piece.code.extend([linked, "\n"]);
                }
                b".func" => keep_private(Private::Function),
                b".shared" => keep_private(Private::Data),
                _ if LITERALS.iter().any(|it| name.starts_with(it.as_bytes())) => {
                    keep_private(Private::Data);
                }
                _ => piece.common.push((word(name), bare.to_owned())),
            }
        }
        if piece.code.contains(".callprototype") {
            return Err(Entangled::IndirectCall);
        }
        if piece.code.contains(ELSEWHERE) {
            return Err(Entangled::UnnamedCall);
        }
        if !private.is_empty() {
            piece.code = rename(&piece.code, &private, number)?;
        }
        Ok(piece)
    }

    /// A module for the assembler.
    pub fn module(&self) -> String {
        let mut text = self.head.clone();
        for (_, declaration) in &self.common {
            let is_defined = !declaration.starts_with(".extern");
            text.extend([if is_defined { ".weak " } else { "" }, declaration, "\n"]);
        }
        text + &self.code
    }

    /// One module with the kernels of all `pieces`.
    pub fn join(pieces: &[Self]) -> Result<String, Entangled> {
        let mut text = pieces.first().map(|it| it.head.clone()).unwrap_or_default();
        let (mut declared, mut kernels) = (HashMap::new(), HashSet::new());
        for piece in pieces {
            for (name, declaration) in &piece.common {
                match declared.insert(name.as_bytes(), declaration.as_bytes()) {
                    None => text.extend([declaration, "\n"]),
                    Some(earlier) if earlier == declaration.as_bytes() => {}
                    Some(_) => return Err(Entangled::Differs(name.clone())),
                }
            }
            if let Some(twice) = piece
                .kernels
                .iter()
                .find(|it| !kernels.insert(it.as_bytes()))
            {
                return Err(Entangled::Kernel(twice.clone()));
            }
        }
        for piece in pieces {
            let mut promised = piece.elsewhere.iter();
            if let Some(lost) = promised.find(|it| !kernels.contains(it.as_bytes())) {
                return Err(Entangled::Kernel(lost.clone()));
            }
            text += &piece.code;
        }
        Ok(text)
    }
}

/// Takes the rest of a statement of this `kind`, and returns the name that it declares.
fn statement<'a>(kind: &'a [u8], tokens: &mut Tokens<'a>) -> Result<&'a [u8], Entangled> {
    let refusal = || Entangled::Statement(word(kind));
    match kind {
        b".version" | b".target" | b".address_size" => {
            tokens.skip_line();
            Ok(kind)
        }
        b".entry" | b".func" => {
            let name = function_name(tokens).ok_or_else(refusal)?;
            if opens_body(tokens, &mut Kernel::default()).ok_or_else(refusal)? {
                body(tokens).ok_or_else(refusal)?;
            }
            Ok(name)
        }
        b".global" | b".const" | b".shared" => {
            // Managed variables, textures and surfaces have more to them than their bytes.
            let mut words = tokens.clone().take_while(|it| !is_name(it));
            let is_odd = |it: &&[u8]| *it == b".attribute" || it.ends_with(b"ref");
            if let Some(odd) = words.find(is_odd) {
                return Err(Entangled::Statement(word(odd)));
            }
            let name = declaration::read(tokens).ok_or_else(refusal)?.name;
            let mut value = tokens.take_while(|it| *it != b";");
            match value.find(|it| is_name(it) && *it != b"generic") {
                Some(other) => Err(Entangled::Address(word(other))),
                None => Ok(name.as_bytes()),
            }
        }
        _ => Err(refusal()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Private {
    Function,
    Data,
}

fn rename(code: &str, names: &HashMap<&[u8], Private>, number: usize) -> Result<String, Entangled> {
    let (mut renamed, mut copied, mut may_name_a_function) = (String::new(), 0, false);
    for token in Tokens::new(code.as_bytes()) {
        match token {
            b"call" | b".func" => may_name_a_function = true,
            b";" | b"{" => may_name_a_function = false,
            [b'%' | b'.' | b'0'..=b'9' | b',', ..] => {}
            _ => match names.get(token) {
                Some(Private::Function) if !may_name_a_function => {
                    return Err(Entangled::Address(word(token)));
                }
                Some(_) => {
                    let end = token.as_ptr_range().end.addr() - code.as_ptr().addr();
                    renamed += &format!("{}$piece{number}", &code[copied..end]);
                    copied = end;
                }
                None => {}
            },
        }
    }
    Ok(renamed + &code[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = ".version 8.4\n.target sm_90\n.address_size 64\n";

    fn joined(bodies: [&str; 2]) -> Result<String, Entangled> {
        let read = |at: usize| {
            let text = HEAD.to_owned() + &bodies[at].replace("ELSEWHERE", ELSEWHERE);
            Piece::read(&text, at)
        };
        Piece::join(&[read(0)?, read(1)?])
    }

    #[test]
    fn variables_are_shared_and_functions_are_not() {
        let common = ".visible .global .u32 n = 1;\n.weak .func f() { ret; }\n";
        let text = joined([
            &format!("{common}.entry a() {{ call f, (); }}\n.entry b() {{ ELSEWHERE\n}}"),
            &format!("{common}.entry a() {{ ELSEWHERE\n}}\n.entry b() {{ call f, (); }}"),
        ]);
        let expected = ".global .u32 n = 1;\n\
            .func f$piece0() { ret; }\n.entry a() { call f$piece0, (); }\n\
            .func f$piece1() { ret; }\n.entry b() { call f$piece1, (); }\n";
        assert_eq!(text.unwrap(), HEAD.to_owned() + expected);
    }

    #[test]
    fn what_pieces_could_get_wrong_is_refused() {
        for (bodies, expected) in [
            ([".entry a() { ELSEWHERE\n}", ""], "`a` is not in exactly"),
            ([".entry a() {}", ".entry a() {}"], "`a` is not in exactly"),
            ([".const .u8 n = 1;", ".const .u8 n = 2;"], "`n` differs"),
            ([".global .u64 p = generic(q);", ""], "address of `q`"),
            ([".func f() {} .entry a() { mov.u64 %r, f; }", ""], "of `f`"),
            ([".entry a() { p: .callprototype _ (); }", ""], "a pointer"),
            ([".global .attribute(.managed) .u8 n;", ""], "`.attribute`"),
            ([".global .texref t;", ""], "`.texref`"),
            ([".func f() { ELSEWHERE\n}", ""], "without naming"),
            ([".alias f, g;", ""], "`.alias`"),
        ] {
            let refusal = joined(bodies).unwrap_err().to_string();
            assert!(refusal.contains(expected), "{bodies:?}: {refusal}");
        }
    }
}
