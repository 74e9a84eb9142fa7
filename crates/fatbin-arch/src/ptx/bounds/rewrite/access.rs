//! What each instruction that takes an address does with it. One that is not listed here is refused.

use super::super::Action;
use super::Body;
use super::outline::word;
use super::statement::{Class, Operand, Statement};
use crate::ptx::instruction::integer;

/// What `ld`, `ldu`, `st`, `atom` and `red` may carry, besides a type and a vector's length.
const PLAIN: &str = ".global .shared .local .param .const .weak .relaxed .acquire .release \
    .acq_rel .volatile .mmio .nc .cta .cluster .gpu .sys .ca .cg .cs .lu .cv .wb .wt .L1 .L2 \
    .and .or .xor .cas .exch .add .inc .dec .min .max .noftz";

/// One address of an instruction.
pub(super) enum Use<'a> {
    Checked(Access<'a>),
    /// The operand at this index cannot be checked, which is a gap unless it is a variable.
    Opaque(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    /// The index of the address among the operands.
    pub operand: usize,
    pub space: Space,
    pub action: Action,
    pub size: Size<'a>,
    pub align: u32,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Global,
    Shared,
    Generic,
}

#[derive(Clone, Copy)]
pub(super) enum Size<'a> {
    Fixed(u32),
    /// A 32-bit operand. With none, the address is not used.
    Operand(&'a str),
    /// So many bytes, and none if the predicate holds.
    Unless(u32, &'a str),
    /// A matrix's row of 16 bytes in the first so many lanes, and nothing in the others.
    Row {
        lanes: u32,
    },
    /// A matrix whose `lines` of `width` elements begin `stride` elements apart.
    Tile {
        lines: u32,
        width: u32,
        stride: Option<&'a str>,
        element_bits: u32,
    },
}

/// What is done in place of a bad access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    /// It gets a harmless address. This adds no branch, so loads are scheduled as before.
    Redirect,
    /// The instruction is left out. Shared memory has no address to spare and a tile no size limit,
    /// and what has a guard anyway is cheaper so.
    Skip,
}

/// `None` if it takes an address and is not known.
pub(super) fn uses<'a>(body: &Body<'a>, it: &Statement<'a>) -> Option<Vec<Use<'a>>> {
    let is_address = |it: &Operand<'_>| matches!(it, Operand::Address(_) | Operand::Indexed(_));
    let addresses = (0..it.operands.len()).filter(|&index| is_address(&it.operands[index]));
    let Some(first) = addresses.clone().next() else {
        // It finds its matrices in shared memory through descriptors.
        return Some(Vec::from_iter(
            it.has(".mma_async").then_some(Use::Opaque(1)),
        ));
    };
    let opaque = || addresses.clone().map(Use::Opaque).collect();
    let access = |action, size, align| Use::new(it, first, it.space(), action, size, align);
    let found = match it.opcode() {
        // They name an element, or give a hint that touches nothing.
        "mov" | "cvta" | "prefetch" | "prefetchu" | "applypriority" | "createpolicy" | "fence" => {
            Vec::new()
        }
        "cp" if it.has(".prefetch") => Vec::new(),
        "cp" => copy(body, it).unwrap_or_else(opaque),
        "st" | "red" if it.has(".async") || it.has(".bulk") => opaque(),
        opcode @ ("ld" | "ldu" | "st" | "atom" | "red") => {
            let (action, bytes) = (action(opcode), plain_bytes(it)?);
            Vec::from_iter(access(action, Size::Fixed(bytes), bytes))
        }
        opcode @ ("ldmatrix" | "stmatrix") if it.has(".m8n8") && it.space().is_some() => {
            let matrices = [1, 2, 4].into_iter().find(|n| it.has(&format!(".x{n}")))?;
            let lanes = 8 * matrices;
            // The whole warp must take part.
            let access = access(action(&opcode[..2]), Size::Row { lanes }, 16);
            Vec::from_iter(access.map(|it| it.with(Remedy::Redirect)))
        }
        "wmma" => {
            let action = action(if it.has(".store") { "st" } else { "ld" });
            Vec::from_iter(
                access(action, tile(it)?, tile_align(it)).map(|it| it.with(Remedy::Skip)),
            )
        }
        "ldmatrix"
        | "stmatrix"
        | "mbarrier"
        | "tensormap"
        | "multimem"
        | "discard"
        | "tex"
        | "tld4"
        | "txq"
        | "suld"
        | "sust"
        | "sured"
        | "suq"
        | "clusterlaunchcontrol" => opaque(),
        // Its addresses are in tensor memory, or are barriers.
        "tcgen05" => opaque(),
        _ => return None,
    };
    Some(found)
}

fn action(opcode: &str) -> Action {
    match opcode {
        "ld" | "ldu" => Action::Read,
        "st" => Action::Write,
        _ => Action::Atomic,
    }
}

impl<'a> Use<'a> {
    /// `None` for a space that holds only variables.
    fn new(
        it: &Statement<'a>,
        operand: usize,
        space: Option<&str>,
        action: Action,
        size: Size<'a>,
        align: u32,
    ) -> Option<Self> {
        let remedy = match (it.opcode(), &it.guard) {
            ("ld" | "st", Some(_)) => Remedy::Skip,
            _ => Remedy::Redirect,
        };
        let (space, remedy) = match space {
            None => (Space::Generic, remedy),
            Some(".global") => (Space::Global, remedy),
            Some(".shared") => (Space::Shared, Remedy::Skip),
            Some(_) => return None,
        };
        if it.address(operand).is_none()
            || (space == Space::Shared && it.has_qualifier("::cluster"))
        {
            return Some(Self::Opaque(operand));
        }
        Some(Self::Checked(Access {
            operand,
            space,
            action,
            size,
            align,
            remedy,
        }))
    }

    fn with(self, remedy: Remedy) -> Self {
        match self {
            Self::Checked(access) => Self::Checked(Access { remedy, ..access }),
            opaque => opaque,
        }
    }
}

/// The bits of a type such as `.u8` or `.bf16x2`.
fn bits(modifier: &str) -> Option<u32> {
    let digits = [".bf", ".tf", ".b", ".u", ".s", ".f"].iter();
    let digits = digits.filter_map(|it| modifier.strip_prefix(it)).next()?;
    let (digits, lanes) = digits.strip_suffix("x2").map_or((digits, 1), |it| (it, 2));
    Some(u32::from(digits.parse::<u8>().ok()?) * lanes)
}

fn plain_bytes(it: &Statement<'_>) -> Option<u32> {
    let (mut element, mut lanes) = (None, 1);
    for modifier in it.instruction.modifiers.iter().map(|it| word(it)) {
        match (modifier, bits(modifier)) {
            (".v2" | ".v4" | ".v8", _) => lanes = modifier[2..].parse().ok()?,
            (_, Some(bits @ (8 | 16 | 32 | 64 | 128))) => element = Some(bits / 8),
            _ => _ = PLAIN.split(' ').find(|known| *known == modifier)?,
        }
    }
    Some(element? * lanes)
}

/// `None` for a copy through a tensor map, and one that only names a barrier.
fn copy<'a>(body: &Body<'a>, it: &Statement<'a>) -> Option<Vec<Use<'a>>> {
    let mut spaces = it.instruction.modifiers.iter().map(|it| word(it));
    let mut space = || spaces.find(|it| matches!(*it, ".global" | ".shared"));
    let (to, from, bytes) = (space()?, space()?, it.term(2)?);
    if it.has(".tensor") || !it.has(".async") {
        return None;
    } else if it.has(".bulk") {
        // A barrier waits for its bytes, so it can never be left out.
        let written = action(if it.has(".reduce") { "red" } else { "st" });
        let sides = [(0, to, written), (1, from, Action::Read)].into_iter();
        let side = |(operand, space, action)| match space {
            ".global" => Use::new(
                it,
                operand,
                Some(space),
                action,
                Size::Operand(bytes.text),
                16,
            ),
            _ => Some(Use::Opaque(operand)),
        };
        return sides.map(side).collect();
    }
    let bytes = u32::try_from(integer(bytes.text.as_bytes())?).ok()?;
    // A cache policy comes last.
    let has_size = it.operands.len() > 3 + usize::from(it.has_qualifier("::cache_hint"));
    let size = it.term(3).filter(|_| has_size);
    let read = match size.map(|term| (term.text, body.class(term))) {
        None => Size::Fixed(bytes),
        Some((text, Some(Class::Predicate))) => Size::Unless(bytes, text),
        Some((text, _)) if text.starts_with('!') => Size::Unless(bytes, text),
        Some((text, _)) => Size::Operand(text),
    };
    Some(vec![
        Use::new(it, 0, Some(to), Action::Write, Size::Fixed(bytes), bytes)?,
        Use::new(it, 1, Some(from), Action::Read, read, bytes)?,
    ])
}

fn tile<'a>(it: &Statement<'a>) -> Option<Size<'a>> {
    let mut modifiers = it.instruction.modifiers.iter().map(|it| word(it));
    let (m, rest) = (modifiers.clone()).find_map(|it| it.strip_prefix(".m")?.split_once('n'))?;
    let (n, k) = rest.split_once('k')?;
    let (rows, columns) = match (it.has(".a"), it.has(".b")) {
        (true, _) => (m, k),
        (_, true) => (k, n),
        _ => (m, n),
    };
    let (lines, width) = match it.has(".row") {
        true => (rows, columns),
        false => (columns, rows),
    };
    Some(Size::Tile {
        lines: lines.parse().ok().filter(|&lines| lines > 0)?,
        width: width.parse().ok()?,
        stride: it.term(2).map(|term| term.text),
        element_bits: modifiers.find_map(bits)?,
    })
}

/// What each line of a tile must start at a multiple of. PTX asks for the size of a thread's fragment,
/// but no access is wider than 16 bytes, and kernels commonly pad their rows by so much.
fn tile_align(it: &Statement<'_>) -> u32 {
    let registers = it.terms(usize::from(it.has(".store"))).len();
    let bytes = registers * if it.has(".f64") { 8 } else { 4 };
    bytes.next_power_of_two().min(16) as u32
}
