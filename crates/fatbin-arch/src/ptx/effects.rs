//! Decides whether running a function can change anything.
//!
//! An optimised empty kernel is a bare `ret`. With `-G` it still copies its parameters, computes
//! indices and calls other empty functions, so the test is for effects and not for length.

use super::tokens::Tokens;
use std::collections::{HashMap, HashSet};

/// Instructions that only change registers or control flow. Any other counts as an effect.
#[rustfmt::skip]
const QUIET: &[&[u8]] = &[
    b"ld", b"mov", b"cvta", b"ret", b"add", b"mul", b"mad", b"setp", b"bra", b"cvt", b"not", b"and",
    b"or", b"xor", b"shl", b"shr", b"sub", b"div", b"rem", b"selp", b"min", b"max", b"neg", b"abs",
    b"fma", b"prmt", b"bfe", b"bfi", b"rcp", b"sqrt", b"rsqrt", b"ex2", b"lg2", b"bar", b"barrier",
    b"shfl", b"vote", b"activemask", b"membar", b"fence", b"griddepcontrol", b"exit",
];

/// What the functions read so far do themselves, and who calls them.
#[derive(Default)]
pub(super) struct Effects<'a> {
    defined: HashSet<&'a [u8]>,
    acting: HashSet<&'a [u8]>,
    callers: HashMap<&'a [u8], Vec<&'a [u8]>>,
}

impl<'a> Effects<'a> {
    /// Reads the body of `function`, whose opening brace has been taken.
    pub fn read_body(&mut self, function: &'a [u8], tokens: &mut Tokens<'a>) -> Option<()> {
        self.defined.insert(function);
        let mut stack_addresses = HashSet::from([b"%SP".as_slice()]);
        let mut depth = 1;
        while depth > 0 {
            match tokens.next()? {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b";" => {}
                b".loc" | b".file" => tokens.skip_line(),
                b"@" => {
                    tokens.take_if(b"!");
                    tokens.next();
                }
                _label if tokens.take_if(b":") => {}
                first => {
                    let rest: Vec<_> = tokens.take_while(|&token| token != b";").collect();
                    if first[0] != b'.' && self.acts(function, first, &rest, &mut stack_addresses) {
                        self.acting.insert(function);
                        return tokens.close_braces(depth);
                    }
                }
            }
        }
        Some(())
    }

    fn acts(
        &mut self,
        function: &'a [u8],
        opcode: &[u8],
        rest: &[&'a [u8]],
        stack_addresses: &mut HashSet<&'a [u8]>,
    ) -> bool {
        let (modifiers, operands) =
            rest.split_at(rest.iter().take_while(|word| word[0] == b'.').count());
        let has = |modifier: &[u8]| modifiers.contains(&modifier);
        match (opcode, operands) {
            (b"st", _) if has(b".local") || has(b".param") || has(b".shared") => false,
            (b"st", [b"[", address, ..]) => !stack_addresses.contains(address),
            (b"call", [b"(", _, b")", b",", callee, ..] | [callee, ..]) => {
                self.callers.entry(callee).or_default().push(function);
                false
            }
            // Waiting for a flag or for the clock is what some kernels are for.
            (b"ld", _) if has(b".volatile") || has(b".acquire") || has(b".relaxed") => true,
            (b"mov", [_, _, b"%clock" | b"%clock64" | b"%globaltimer"]) => true,
            (b"add" | b"mov", [to, b",", from, ..]) if stack_addresses.contains(from) => {
                stack_addresses.insert(to);
                false
            }
            _ => {
                if let Some(&overwritten) = operands.first().filter(|&&to| to != b"%SP") {
                    stack_addresses.remove(overwritten);
                }
                !QUIET.contains(&opcode)
            }
        }
    }

    /// The functions that have an effect, themselves or through a call. A callee that is not
    /// defined here, such as `vprintf` or a function pointer, is taken to have one.
    pub fn into_acting(mut self) -> HashSet<&'a [u8]> {
        let unknown = self
            .callers
            .keys()
            .filter(|name| !self.defined.contains(*name));
        let mut pending: Vec<_> = unknown.chain(&self.acting).copied().collect();
        while let Some(callee) = pending.pop() {
            for caller in self.callers.remove(callee).unwrap_or_default() {
                if self.acting.insert(caller) {
                    pending.push(caller);
                }
            }
        }
        self.acting
    }
}
