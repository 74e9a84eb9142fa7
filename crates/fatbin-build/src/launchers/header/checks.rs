//! The assertions with which each compile checks that it reads the header as Rust does.

use super::{
    clang::Number,
    model::{Enum, Item, ItemKind, Member, Model, Record, Type},
};
use std::collections::BTreeSet;

/// Stands before the words of each assertion, and after them.
const QUOTES: [&str; 2] = ["fatbin: ", " :fatbin"];
/// Stands before a macro's name or a function's index, in an assertion that withholds it from Rust.
pub(super) const WITHHOLD: &str = "fatbin_withhold_";

/// The warnings are about offsets in classes, and values that are cut to a bit-field on purpose.
const OPENING: &str = "#if defined(__GNUC__)
#pragma GCC system_header
#elif defined(_MSC_VER)
#pragma system_header
#endif
";

/// `macros` are those that Rust has as constants. The items at `withheld` are left out.
pub(super) fn text(model: &Model, withheld: &BTreeSet<usize>, macros: &[(&str, Number)]) -> String {
    let mut text = format!(
        "{OPENING}#ifdef __cplusplus\nextern \"C++\" {{\n{}",
        include_str!("fits.h")
    );
    text += "namespace fb_check {\n";
    // They refer to each other, so all are declared before any is checked.
    let (enums, records) = (
        model.enums.iter().enumerate(),
        model.records.iter().enumerate(),
    );
    text.extend(enums.map(|(index, it)| enumeration(index, it)));
    text.extend(records.clone().map(|(index, it)| record(index, it)));
    text.extend(records.map(|(index, it)| members(index, it)));
    text += "}\n";
    let items = (0..model.items.len()).filter(|index| !withheld.contains(index));
    text.extend(items.map(|index| item(model, index)));
    text += "}\n#endif\n";

    for (name, value) in macros {
        // An array, because C and its compilers have no one way to assert.
        let check = format!(
            "typedef char {WITHHOLD}{name}[{} ? 1 : -1];",
            equals(name, *value)
        );
        let language = match value {
            Number::Integer(_) => "",
            Number::Float(_) => " && defined(__cplusplus)",
        };
        text += &format!("#if defined({name}){language}\n{check}\n#endif\n");
    }
    text
}

/// nvcc cannot print a backtick, so [`words`] restores them.
fn assert(condition: &str, words: &str) -> String {
    let plain = |c: char| {
        if c.is_control() || "\"\\?`".contains(c) {
            '\''
        } else {
            c
        }
    };
    let (words, [open, close]) = (String::from_iter(words.chars().map(plain)), QUOTES);
    format!("static_assert({condition}, \"{open}{words}{close}\");\n")
}

/// What the assertion says that failed in this line of a compiler's, if one did.
pub(super) fn words(line: &str) -> Option<String> {
    let [open, close] = QUOTES;
    Some(
        line.split_once(open)?
            .1
            .split_once(close)?
            .0
            .replace('\'', "`"),
    )
}

/// Asserts that the C++ type `got` fits `ty`, as `relation` means it, and goes on into its records.
fn check(relation: &str, ty: &Type, got: &str, words: &str) -> String {
    let fits = format!("::fb_check::{relation}<{}, {got} >", describe(ty));
    assert(&format!("{fits}::fb_ok"), words) + &format!("{fits}::fb_visit();\n")
}

fn describe(ty: &Type) -> String {
    let own = match ty {
        Type::Unknown => "unknown".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::Char { signed } => format!("char<{signed}>"),
        Type::Integer { bytes, signed } => format!("integer<{bytes}, {signed}>"),
        Type::Float { bytes } => format!("float<{bytes}>"),
        Type::Blob { bytes, align } => format!("blob<{bytes}, {align}>"),
        Type::Pointer(to) => format!("pointer<{} >", describe(to)),
        Type::Array(of, Some(length)) => format!("array<{}, {length}>", describe(of)),
        Type::Array(of, None) => format!("flexible<{} >", describe(of)),
        Type::Function(types) => {
            format!(
                "function<{} >",
                Vec::from_iter(types.iter().map(describe)).join(", ")
            )
        }
        Type::Enum(index) => format!("enum<fb_check::fb_enum{index}>"),
        Type::Record(index) => format!("record<fb_check::fb_record{index}>"),
    };
    format!("fb_check::fb_{own}")
}

/// Rust has a float as written, where C++ may round it to single precision first.
fn equals(expression: &str, value: Number) -> String {
    match value {
        Number::Integer(value) => {
            format!("(unsigned long long)({expression}) == {}ull", value as u64)
        }
        Number::Float(value) if (value as f32).is_finite() => {
            format!("(float)({expression}) == (float){value:e}")
        }
        Number::Float(value) if value.is_finite() => format!("({expression}) == {value:e}"),
        Number::Float(_) => "true".to_owned(),
    }
}

fn enumeration(
    index: usize,
    Enum {
        name,
        bytes,
        signed,
        values,
    }: &Enum,
) -> String {
    let values = values.iter().map(|(member, value)| {
        let condition = equals(&format!("fb_T::{member}"), Number::Integer(*value));
        assert(
            &condition,
            &format!("`{member}` of `{name}` is {value} for Rust"),
        )
    });
    format!(
        "struct fb_enum{index} {{
static const fb_size fb_bytes = {bytes};
static const bool fb_signed = {signed};
template <class fb_T> static void fb_members() {{\n{}}}
}};\n",
        String::from_iter(values)
    )
}

fn member_type(member: &Member) -> String {
    format!("decltype(fb_some<fb_T>().{})", member.name)
}

fn record(index: usize, record: &Record) -> String {
    // A struct that holds only bits may stand for a type that has no such member.
    let has_members = match &record.members[..] {
        [only] if only.ty.is_raw() && only.bit_width.is_none() => format!(
            "template <class fb_T, class = {}> static char fb_has_members(int);
template <class fb_T> static long fb_has_members(long);",
            member_type(only)
        ),
        _ => "template <class fb_T> static char fb_has_members(int);".to_owned(),
    };
    // One more value than it has members fits only a struct that has more.
    let has_more = match record.elements {
        Some(count @ 1..) => format!(
            "template <class fb_T, class = decltype(fb_T{{{}}})> static long fb_has_more(int);",
            "{}, ".repeat(count + 1)
        ),
        _ => String::new(),
    };
    format!(
        "struct fb_record{index} {{
static const fb_size fb_bytes = {}, fb_align = {};
{has_members}
{has_more}
template <class fb_T> static char fb_has_more(long);
template <class fb_T> static void fb_members();
}};\n",
        record.bytes, record.align
    )
}

fn members(
    index: usize,
    Record {
        name,
        bytes,
        align,
        members,
        ..
    }: &Record,
) -> String {
    let mut text = format!("template <class fb_T> void fb_record{index}::fb_members() {{\n");
    text += &assert(
        "sizeof(fb_T) == fb_bytes && alignof(fb_T) == fb_align",
        &format!("`{name}` has size {bytes} and alignment {align} for Rust"),
    );
    text += &assert(
        "!__is_aggregate(fb_T) || sizeof(fb_has_more<fb_T>(0)) == 1",
        &format!("`{name}` has fewer members for Rust"),
    );
    for member in members {
        let it = format!("`{}` of `{name}`", member.name);
        let words = format!("{it} is `{}` for Rust", member.spelling);
        text += &check("fb_fits", &member.ty, &member_type(member), &words);
        text += &match member.bit_width {
            Some(width) => bit_field(member, width, &it),
            None => {
                let offset = member.bit_offset / 8;
                let condition = format!("__builtin_offsetof(fb_T, {}) == {offset}", member.name);
                assert(&condition, &format!("{it} is at offset {offset} for Rust"))
            }
        };
    }
    text + "}\n"
}

/// A bit-field has no offset to ask for. Its place among the members and its width decide that:
/// it must keep its highest bit, and lose the next.
fn bit_field(member: &Member, width: u32, it: &str) -> String {
    let Some(position) = &member.position else {
        return String::new();
    };
    let keeps = |bit: u32| {
        let value = format!("({})(1ull << {bit})", member_type(member));
        let nest = |inner, &index: &usize| format!("{{{}{inner}}}", "{}, ".repeat(index));
        format!(
            "(bool)fb_T{}.{}",
            position.iter().rev().fold(value, nest),
            member.name
        )
    };
    let mut condition = keeps(width.min(64) - 1);
    if member.ty != Type::Bool && width < 64 {
        condition += &format!(" && !{}", keeps(width));
    }
    let offset = member.bit_offset;
    assert(
        &condition,
        &format!("{it} is {width} bits at bit {offset} for Rust"),
    )
}

fn item(model: &Model, index: usize) -> String {
    let item = &model.items[index];
    let namesakes = || {
        model
            .items
            .iter()
            .filter(|it| it.name == item.name && it.namespaces == item.namespaces)
    };
    let (name, path, spelling) = (&item.name, item.path(), &item.spelling);
    let words = format!("`{path}` is `{spelling}` for Rust");
    let (before, body) = match &item.kind {
        // A function or a variable of the same name hides a struct.
        ItemKind::Type if item.ty == Type::Unknown || namesakes().any(|it| !it.is_type()) => {
            return String::new();
        }
        ItemKind::Type => {
            let pointer = Type::Pointer(Box::new(item.ty.clone()));
            let body = match item.ty {
                Type::Function(_) => check("fb_fits", &pointer, &format!("{name}*"), &words),
                _ => check("fb_fits", &item.ty, name, &words),
            };
            (String::new(), body)
        }
        ItemKind::Variable => {
            let got = format!("decltype({name})");
            (String::new(), check("fb_fits", &item.ty, &got, &words))
        }
        ItemKind::Constant(value) => {
            let shown = match value {
                Number::Integer(value) => value.to_string(),
                Number::Float(value) => value.to_string(),
            };
            let words = format!("`{path}` is {shown} for Rust");
            (String::new(), assert(&equals(name, *value), &words))
        }
        ItemKind::Function { parameters, .. } => {
            let Type::Function(types) = &item.ty else {
                return String::new();
            };
            let is_overload = |other: &Item| !other.is_type() && other.spelling != *spelling;
            let probe = |decoy: &str, picker: &str| {
                format!(
                    "{{ using namespace fb_{decoy}{index};
::fb_check::fb_function{index}((decltype(::fb_check::{picker}::fb_pick({name}, 0)))0); }}\n"
                )
            };
            let body = match (namesakes().any(is_overload), &parameters[..]) {
                (false, _) => probe("some", "fb_with_some") + &probe("none", "fb_with_none"),
                (true, []) => probe("none", "fb_with_none"),
                (true, _) => probe("some", &format!("fb_with<{} >", parameters.join(", "))),
            };
            // A decoy is found beside the function only if it is inside the function's namespace.
            let decoys = format!(
                "namespace fb_some{index} {{ void {name}(...); }}
namespace fb_none{index} {{ void {name}(int, ...); }}\n"
            );
            (
                function(index, item, types, parameters) + &beside(item, &decoys),
                body,
            )
        }
    };
    before
        + &beside(
            item,
            &format!("static inline void fb_item{index}() {{\n{body}}}\n"),
        )
}

/// Puts `text` into the namespace of `item`.
fn beside(item: &Item, text: &str) -> String {
    let nest = |inner, name| format!("namespace {name} {{\n{inner}}}\n");
    item.namespaces.iter().rev().fold(text.to_owned(), nest)
}

fn function(index: usize, item: &Item, types: &[Type], parameters: &[String]) -> String {
    let path = item.path();
    let mut body = String::new();
    for (at, ty) in types.iter().enumerate() {
        let words = match at.checked_sub(1).and_then(|index| parameters.get(index)) {
            Some(written) => format!("parameter {at} of `{path}` is `{written}` for Rust"),
            None => format!(
                "the result of `{path}` is that of `{}` for Rust",
                item.spelling
            ),
        };
        body += &check("fb_passed", ty, &format!("fb_T{at}"), &words);
        body += &format!("static_assert(fb_copied<fb_T{at}>::fb_ok, \"{WITHHOLD}{index}\");\n");
    }
    let list =
        |prefix| Vec::from_iter((0..types.len()).map(|at| format!("{prefix}fb_T{at}"))).join(", ");
    let (declared, named) = (list("class "), list(""));
    let words = format!("`{path}` has {} parameters for Rust", parameters.len());
    let other = assert("sizeof...(fb_T) == 0", &words);
    format!(
        "namespace fb_check {{
inline void fb_function{index}(void*) {{}}
template <class... fb_T> void fb_function{index}(fb_function<fb_T...>*) {{\n{other}}}
template <{declared}> void fb_function{index}(fb_function<{named}>*) {{\n{body}}}
}}\n"
    )
}
