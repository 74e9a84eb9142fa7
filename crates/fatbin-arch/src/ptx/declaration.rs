//! Reads the declaration of a parameter or a variable.

use super::tokens::Tokens;

/// How PTX says that a value's bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `.b32`: no type. Structs are arrays of `.b8`; newer compilers write every scalar so.
    Bits,
    /// `.u32`: compilers write this for signed integers and pointers too.
    Unsigned,
    /// `.s32`.
    Signed,
    /// `.f32`.
    Float,
    /// `.u64 .ptr`, which only some compilers and targets write.
    Pointer,
}

/// A parameter or a variable, as PTX declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// Its name. Compilers number parameters, as in `saxpy_param_0`.
    pub name: &'a str,
    /// The kind of its elements.
    pub class: Class,
    /// The size of one element.
    pub element_bytes: u64,
    /// Its whole size.
    pub bytes: u64,
    /// Its alignment, a power of two.
    pub align: u64,
    /// Whether it is an array or a vector.
    pub is_array: bool,
}

/// Reads from after the state space to after the name and its dimensions.
pub(super) fn read<'a>(tokens: &mut Tokens<'a>) -> Option<Declaration<'a>> {
    let (mut element, mut align, mut lanes, mut pointer) = (None, None, 1_u64, false);
    let name = loop {
        match tokens.next()? {
            // After `.ptr`, the alignment is that of what is pointed to.
            b".align" if pointer => _ = tokens.number::<u64>()?,
            b".align" => align = Some(tokens.number::<u64>().filter(|n| n.is_power_of_two())?),
            b".ptr" => pointer = true,
            b".v2" => lanes = 2,
            b".v4" => lanes = 4,
            b".attribute" => skip_parentheses(tokens)?,
            word @ [b'.', ..] => element = element.or(element_type(word)),
            name => break identifier(name)?,
        }
    };
    let (class, element_bytes) = element?;
    let mut declaration = Declaration {
        name,
        class: if pointer { Class::Pointer } else { class },
        element_bytes,
        bytes: element_bytes * lanes,
        align: align.unwrap_or(element_bytes * lanes),
        is_array: lanes > 1,
    };
    read_dimensions(tokens, &mut declaration)?;
    Some(declaration)
}

/// A dimension that is left to the initialiser gives a size of 0.
fn read_dimensions(tokens: &mut Tokens<'_>, declaration: &mut Declaration<'_>) -> Option<()> {
    while tokens.take_if(b"[") {
        let count = match tokens.peek()? {
            b"]" => 0,
            _ => tokens.number()?,
        };
        tokens.take_if(b"]").then_some(())?;
        declaration.bytes = declaration.bytes.checked_mul(count)?;
        declaration.is_array = true;
    }
    Some(())
}

fn element_type(word: &[u8]) -> Option<(Class, u64)> {
    let (class, bits) = match word {
        b".texref" | b".surfref" | b".samplerref" => return Some((Class::Bits, 8)),
        b".f16x2" => return Some((Class::Bits, 4)),
        [b'.', b'b', bits @ ..] => (Class::Bits, bits),
        [b'.', b'u', bits @ ..] => (Class::Unsigned, bits),
        [b'.', b's', bits @ ..] => (Class::Signed, bits),
        [b'.', b'f', bits @ ..] => (Class::Float, bits),
        _ => return None,
    };
    let bytes = match bits {
        b"8" => 1,
        b"16" => 2,
        b"32" => 4,
        b"64" => 8,
        b"128" => 16,
        _ => return None,
    };
    Some((class, bytes))
}

pub(super) fn identifier(token: &[u8]) -> Option<&str> {
    let starts_well = matches!(token, [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..]);
    str::from_utf8(token).ok().filter(|_| starts_well)
}

/// Moves past `( ... )`.
pub(super) fn skip_parentheses(tokens: &mut Tokens<'_>) -> Option<()> {
    let mut depth = 0_usize;
    loop {
        match tokens.next()? {
            b"(" => depth += 1,
            b")" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(());
        }
    }
}
