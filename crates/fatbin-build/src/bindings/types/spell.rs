//! Writes types as C++ does, for documentation and messages.

use crate::bindings::read::{DEEPEST, Dwarf, EntryId};

/// `const float* x`, or the type alone if `name` is empty.
pub(in crate::bindings) fn declaration(
    dwarf: &Dwarf<'_>,
    ty: Option<EntryId>,
    name: &str,
) -> String {
    let (before, after) = spell(dwarf, ty, 0);
    let space = if name.is_empty() || before.ends_with("(*") {
        ""
    } else {
        " "
    };
    format!("{before}{space}{name}{after}")
}

/// What stands before the name and what stands after it.
fn spell(dwarf: &Dwarf<'_>, ty: Option<EntryId>, depth: usize) -> (String, String) {
    let Some(entry) = ty.and_then(|id| dwarf.get(id)).filter(|_| depth < DEEPEST) else {
        return ("void".to_owned(), String::new());
    };
    let inner = || spell(dwarf, entry.of, depth + 1);
    let indirect = |sign: char| match inner() {
        (before, after) if after.starts_with(['[', '(']) => {
            (format!("{before} ({sign}"), format!("){after}"))
        }
        (before, after) => (format!("{before}{sign}"), after),
    };
    let qualified = |word: &str| match inner() {
        (before, after) if before.ends_with('*') => (format!("{before} {word}"), after),
        (before, after) => (format!("{word} {before}"), after),
    };
    match entry.tag {
        gimli::DW_TAG_pointer_type => indirect('*'),
        gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => indirect('&'),
        gimli::DW_TAG_const_type => qualified("const"),
        gimli::DW_TAG_volatile_type => qualified("volatile"),
        gimli::DW_TAG_restrict_type => inner(),
        gimli::DW_TAG_array_type => {
            let (before, after) = inner();
            let counts = dwarf
                .children(entry)
                .map(|range| range.facts.count.unwrap_or(0));
            let dimensions: String = counts.map(|count| format!("[{count}]")).collect();
            (before, dimensions + &after)
        }
        gimli::DW_TAG_subroutine_type => (inner().0, "(...)".to_owned()),
        _ => (entry.name().unwrap_or("auto").to_owned(), String::new()),
    }
}
