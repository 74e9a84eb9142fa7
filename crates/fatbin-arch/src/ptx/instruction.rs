//! Reads the statements of a function's body.

use super::tokens::Tokens;

/// An instruction, or a declaration such as `.local .b8 depot[8]`.
#[derive(Default)]
pub(super) struct Instruction<'a> {
    /// The predicate after `@`.
    pub guard: Option<&'a [u8]>,
    pub opcode: &'a [u8],
    pub modifiers: Vec<&'a [u8]>,
    /// The tokens of all operands, with their punctuation.
    pub operands: Vec<&'a [u8]>,
}

impl<'a> Instruction<'a> {
    /// Becomes the next statement, and keeps its allocations. `None` at the end of the body.
    pub fn read(&mut self, tokens: &mut Tokens<'a>) -> Option<()> {
        self.guard = None;
        self.modifiers.clear();
        self.operands.clear();
        let mut token = loop {
            match tokens.next()? {
                [b'{' | b'}' | b';'] => {}
                b".loc" | b".file" => tokens.skip_line(),
                [b'@'] => self.guard = tokens.find(|&token| token != b"!"),
                first => match tokens.next()? {
                    [b':'] => {}
                    second => {
                        self.opcode = first;
                        break second;
                    }
                },
            }
        };
        loop {
            match token {
                [b';'] => return Some(()),
                [b'.', ..] if self.operands.is_empty() => self.modifiers.push(token),
                // The rest of a modifier such as `.shared::cta`.
                [b':'] if self.operands.is_empty() => _ = tokens.nth(1)?,
                _ => self.operands.push(token),
            }
            token = tokens.next()?;
        }
    }

    pub fn has(&self, modifier: &[u8]) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The state space that it names first, which is that of its first address.
    pub fn space(&self) -> Option<&'a [u8]> {
        self.modifiers.iter().copied().find(|word| {
            matches!(
                *word,
                b".global" | b".shared" | b".local" | b".param" | b".const"
            )
        })
    }

    /// How many bytes a load or a store moves.
    pub fn bytes(&self) -> u64 {
        let factor = |word: &&[u8]| match word {
            [b'.', b'v', lanes @ ..] => integer(lanes),
            [b'.', b'b' | b'u' | b's' | b'f', bits @ ..] => integer(bits).map(|bits| bits / 8),
            _ => None,
        };
        let factors = self.modifiers.iter().filter_map(factor);
        factors.fold(1, u64::saturating_mul)
    }

    /// Its first operand, and the others.
    pub fn split_first(&self) -> (&[&'a [u8]], &[&'a [u8]]) {
        let mut depth = 0;
        for (at, token) in self.operands.iter().enumerate() {
            match token {
                [b'{' | b'[' | b'('] => depth += 1,
                [b'}' | b']' | b')'] => depth -= 1,
                [b','] if depth == 0 => return (&self.operands[..at], &self.operands[at + 1..]),
                _ => {}
            }
        }
        (&self.operands, &[])
    }

    /// What stands before, in and after its first pair of square brackets.
    pub fn split_at_address(&self) -> Option<[&[&'a [u8]]; 3]> {
        let open = self.operands.iter().position(|it| matches!(it, [b'[']))?;
        let (before, rest) = self.operands.split_at(open);
        let close = rest.iter().position(|it| matches!(it, [b']']))?;
        Some([before, &rest[1..close], &rest[close + 1..]])
    }
}

pub(super) fn integer(token: &[u8]) -> Option<u64> {
    str::from_utf8(token).ok()?.parse().ok()
}

/// Whether a token is a register or a symbol, and not a number or punctuation.
pub(super) fn is_name(token: &[u8]) -> bool {
    matches!(token, [b'%' | b'_' | b'$' | b'a'..=b'z' | b'A'..=b'Z', ..])
}

/// Whether a token is a register that tells a thread where or when it runs.
pub(super) fn is_special(token: &[u8]) -> bool {
    const STEMS: [&str; 12] = [
        "tid",
        "ctaid",
        "lane",
        "warp",
        "smid",
        "gridid",
        "cluster",
        "clock",
        "globaltimer",
        "dynamic_smem",
        "total_smem",
        "envreg",
    ];
    // `%ntid` is the count of `%tid`, and so on.
    let name = token.strip_prefix(b"%n").or(token.strip_prefix(b"%"));
    name.is_some_and(|name| STEMS.iter().any(|stem| name.starts_with(stem.as_bytes())))
}
