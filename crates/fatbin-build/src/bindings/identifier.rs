//! Makes Rust identifiers from C++ names and file names, and keeps them distinct.

use std::collections::{HashMap, HashSet};
use unicode_ident::{is_xid_continue, is_xid_start};

/// Longer names, as template libraries make, are cut and end in a hash.
const LONGEST: usize = 80;

/// Keywords of any edition, which `r#` makes usable.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// `blockSize` and `block-size` are `block_size`.
pub(super) fn snake(name: &str) -> String {
    let mut result = String::new();
    for piece in pieces(name) {
        let letters: Vec<char> = piece.chars().collect();
        for (at, letter) in letters.iter().enumerate() {
            let starts_word = at == 0
                || letter.is_uppercase()
                    && (!letters[at - 1].is_uppercase()
                        || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
            if starts_word && !result.is_empty() {
                result.push('_');
            }
            result.extend(letter.to_lowercase());
        }
    }
    valid(result, "unnamed")
}

/// `blockSize` and `table<float>` are `BLOCK_SIZE` and `TABLE_F32`.
pub(super) fn screaming(name: &str) -> String {
    let words = template_words(name).join("_");
    valid(
        snake(&words).trim_start_matches("r#").to_uppercase(),
        "UNNAMED",
    )
}

/// `vec_add`, `q4_0` and `fill<float, 4>` are `VecAdd`, `Q4_0` and `FillF32_4`.
pub(super) fn camel(name: &str) -> String {
    let mut result = String::new();
    for word in template_words(name) {
        for piece in pieces(&word) {
            let shouted = word.contains('_') && !piece.contains(char::is_lowercase);
            let mut letters = piece.chars();
            let Some(first) = letters.next() else {
                continue;
            };
            if first.is_ascii_digit() && result.ends_with(|last: char| last.is_ascii_digit()) {
                result.push('_');
            }
            result.extend(first.to_uppercase());
            match shouted {
                true => result += &letters.as_str().to_lowercase(),
                false => result += letters.as_str(),
            }
        }
    }
    valid(result, "Unnamed")
}

/// One name from several that `camel` made.
pub(super) fn joined(names: impl Iterator<Item = String>) -> String {
    let names = names.map(|name| name.trim_start_matches("r#").to_owned());
    valid(names.collect(), "Unnamed")
}

/// The name as it is spelled, with `_` for what an identifier cannot hold.
pub(super) fn verbatim(name: &str) -> String {
    let parts = name
        .split(|c| !is_xid_continue(c))
        .filter(|part| !part.is_empty());
    valid(parts.collect::<Vec<_>>().join("_"), "unnamed")
}

fn pieces(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c| c == '_' || !is_xid_continue(c))
        .filter(|piece| !piece.is_empty())
}

fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

fn valid(mut name: String, if_empty: &str) -> String {
    if name.chars().count() > LONGEST {
        name = name.chars().take(LONGEST / 2).collect::<String>() + &hash(&name).to_string();
    }
    match name.as_str() {
        "" | "_" => if_empty.to_owned(),
        "self" | "Self" | "super" | "crate" => name + "_",
        _ if KEYWORDS.split(' ').any(|keyword| keyword == name) => format!("r#{name}"),
        _ if name.starts_with(|c| c == '_' || is_xid_start(c)) => name,
        _ => format!("_{name}"),
    }
}

/// The words of a name and of its template arguments. Toolkits and platforms spell one type in
/// several ways (`long unsigned int`, `char const*`, `3UL`, `(a::Mode)2`); these words do not vary.
fn template_words(name: &str) -> Vec<String> {
    let Some((template, arguments)) = name.split_once('<') else {
        return vec![name.to_owned()];
    };
    let mut words = vec![template.to_owned()];
    let arguments = functions_by_name(&arguments.replace("(anonymous namespace)", ""));
    for argument in arguments.split(['<', '>', ',']) {
        let spaced = argument
            .replace('*', " ptr ")
            .replace('&', " ref ")
            .replace('-', " neg ");
        let mut tokens: Vec<&str> = spaced
            .split([' ', '(', ')'])
            .filter_map(|token| token.rsplit("::").next())
            .filter(|token| !matches!(*token, "" | "struct" | "class" | "enum"))
            .collect();
        if tokens.contains(&"const") {
            words.push("const".to_owned());
        }
        let is_cast = argument.trim_start().starts_with('(');
        words.extend(take_arithmetic(&mut tokens).filter(|_| !is_cast));
        words.extend(tokens.into_iter().map(|token| match token {
            "__half" => "f16".to_owned(),
            "__nv_bfloat16" => "bf16".to_owned(),
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => {
                token.trim_end_matches(['u', 'U', 'l', 'L']).to_owned()
            }
            _ => token.trim_start_matches("__nv_").to_owned(),
        }));
    }
    words
}

/// `&plus(float, float)`, which is how a function's address is demangled, as `plus`.
fn functions_by_name(arguments: &str) -> String {
    let Some((before, rest)) = arguments.split_once('&') else {
        return arguments.to_owned();
    };
    let (mut depth, mut parameters) = (0, None);
    for (at, character) in rest.char_indices() {
        match (character, depth, parameters) {
            (',' | '>' | ')', 0, _) => break,
            ('(', 0, _) if at > 0 => (depth, parameters) = (1, Some(at)),
            (')', 1, Some(start)) => {
                let after = functions_by_name(&rest[at + 1..]);
                return format!("{before}{}{after}", &rest[..start]);
            }
            ('(' | '<', ..) => depth += 1,
            (')' | '>', ..) => depth -= 1,
            _ => {}
        }
    }
    format!("{before}&{}", functions_by_name(rest))
}

/// Removes `const` and the keywords of an arithmetic type, and names that type as Rust does.
fn take_arithmetic(tokens: &mut Vec<&str>) -> Option<String> {
    let mut take = |word| {
        let before = tokens.len();
        tokens.retain(|token| *token != word);
        tokens.len() < before
    };
    take("const");
    let [unsigned, signed] = ["unsigned", "signed"].map(&mut take);
    let sign = if unsigned { 'u' } else { 'i' };
    Some(
        match ["float", "double", "char", "short", "long", "int"].map(take) {
            [true, ..] => "f32".to_owned(),
            [_, true, ..] => "f64".to_owned(),
            [_, _, true, ..] if !signed && !unsigned => "char".to_owned(),
            [_, _, true, ..] => format!("{sign}8"),
            [_, _, _, true, ..] => format!("{sign}16"),
            [.., true, _] => format!("{sign}64"),
            [.., true] => format!("{sign}32"),
            _ => return None,
        },
    )
}

/// What one kernel, variable or type would be called.
#[derive(Default)]
pub(super) struct Wishes {
    /// Best first.
    pub names: Vec<String>,
    /// Names that it could have had when there were fewer items.
    pub earlier: Vec<String>,
    /// A second name, for as long as nothing else wants it.
    pub alias: Option<String>,
    /// Its hash ends the name of an item that gets none of its wishes.
    pub identity: String,
}

pub(super) struct Granted {
    pub name: String,
    pub alias: Option<String>,
}

/// The names in use in one module or one struct.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    /// Those that any item has come to, whether or not it got them.
    claimed: Vec<String>,
}

impl Scope {
    pub fn reserving<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let taken = names.into_iter().map(str::to_owned).collect();
        let claimed = Vec::new();
        Self { taken, claimed }
    }

    pub fn reserve(&mut self, names: &str) {
        self.taken.extend(names.split(' ').map(str::to_owned));
    }

    /// Keeps a name that has gone out of use from coming back with another meaning.
    pub fn reserve_claimed(&mut self) {
        self.taken.extend(self.claimed.iter().cloned());
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// Gives each item the first of its wishes that no other item has come to.
    ///
    /// A contested name goes to nobody, and an item keeps contesting the names that it has lost.
    /// So an added item can take a name out of use, but never give it another meaning.
    pub fn assign(&mut self, items: &[Wishes]) -> Vec<Granted> {
        let mut claims = HashMap::<&str, HashSet<usize>>::new();
        for (index, item) in items.iter().enumerate() {
            for name in item
                .earlier
                .iter()
                .chain(&item.alias)
                .chain(item.names.first())
            {
                claims.entry(name).or_default().insert(index);
            }
        }
        let is_free = |claims: &HashMap<&str, HashSet<_>>, name: &String| {
            claims[name.as_str()].len() == 1 && !self.taken.contains(name)
        };
        let (mut reached, mut is_settled) = (vec![0; items.len()], false);
        while !std::mem::replace(&mut is_settled, true) {
            for (index, (item, at)) in items.iter().zip(&mut reached).enumerate() {
                while item.names.get(*at).is_some_and(|it| !is_free(&claims, it)) {
                    (*at, is_settled) = (*at + 1, false);
                    if let Some(next) = item.names.get(*at) {
                        claims.entry(next).or_default().insert(index);
                    }
                }
            }
        }
        let granted = items.iter().zip(reached).map(|(item, at)| Granted {
            name: (item.names.get(at).cloned())
                .unwrap_or_else(|| format!("{}_{:08x}", item.names[0], hash(&item.identity))),
            alias: item
                .alias
                .clone()
                .filter(|it| is_free(&claims, it) && item.names.get(at) != Some(it)),
        });
        let granted: Vec<_> = granted.collect();
        let names = granted
            .iter()
            .flat_map(|it| it.alias.iter().chain([&it.name]));
        self.taken.extend(names.cloned());
        self.claimed.extend(claims.keys().map(|&it| it.to_owned()));
        granted
    }

    /// Names the parts of one item: each gets the first of its wishes that no other shares. Those
    /// of a parameter pack share them all, and are numbered.
    pub fn parts<const N: usize>(&mut self, wishes: &[[String; N]]) -> Vec<String> {
        let mut names: Vec<Option<String>> = vec![None; wishes.len()];
        for round in 0..N {
            let mut claims: HashMap<&str, usize> = HashMap::new();
            for (wish, _) in wishes.iter().zip(&names).filter(|(_, name)| name.is_none()) {
                *claims.entry(&wish[round]).or_default() += 1;
            }
            for (wish, name) in wishes.iter().zip(&mut names) {
                let wish = &wish[round];
                if name.is_none() && claims[wish.as_str()] == 1 && self.taken.insert(wish.clone()) {
                    *name = Some(wish.clone());
                }
            }
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        let mut numbered = |wish| loop {
            let count = counts.entry(wish).or_default();
            *count += 1;
            let name = format!("{}_{count}", wish.trim_start_matches("r#"));
            if self.taken.insert(name.clone()) {
                break name;
            }
        };
        let named = wishes.iter().zip(names);
        named
            .map(|(wish, name)| name.unwrap_or_else(|| numbered(&wish[0])))
            .collect()
    }

    /// Names the parameters of a kernel or the members of a struct.
    pub fn fields<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let wishes = names.into_iter().map(|name| [snake(name), verbatim(name)]);
        self.parts(&wishes.collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_converted() {
        for (name, expected) in [
            ("blockSize", "block_size"),
            ("RGBImage", "rgb_image"),
            ("__x", "x"),
            ("my file-2.v1", "my_file_2_v1"),
            ("3d", "_3d"),
            ("größe", "größe"),
            ("\"; $(x²)", "x"),
            ("+++", "unnamed"),
            ("Type", "r#type"),
            ("self", "self_"),
        ] {
            assert_eq!(snake(name), expected);
        }
        for (name, expected) in [
            ("vec_add", "VecAdd"),
            ("VEC_ADD", "VecAdd"),
            ("toRGB", "ToRGB"),
            ("mul_q4_0_f32", "MulQ4_0F32"),
            ("self", "Self_"),
            (
                "zip<&a::plus(float, int (*)()), &x, int&>",
                "ZipPlusRefXI32Ref",
            ),
            ("k<unsigned long, -3, true>", "KU64Neg3True"),
            ("k<(a::Mode)2, (unsigned char)7, __half>", "KMode2_7F16"),
        ] {
            assert_eq!(camel(name), expected);
        }
        assert_eq!(screaming("lookUp<float>"), "LOOK_UP_F32");
        assert_eq!(screaming("type"), "TYPE");
    }

    #[test]
    fn toolkits_that_spell_a_type_differently_give_one_name() {
        assert_eq!(camel("Box<const char *>"), camel("Box<char const*>"));
        assert_eq!(
            camel("array<int,3UL>"),
            camel("array<int, (unsigned long)3>")
        );
        assert_eq!(camel("Box<T>"), camel("Box<a::T>"));
    }

    #[test]
    fn long_names_are_cut_but_stay_distinct() {
        let [first, second] = [1, 2].map(|n| camel(&format!("k<{}{n}>", "Layout, ".repeat(99))));
        assert!(first != second && first.len() < LONGEST);
    }

    #[test]
    fn a_contested_name_goes_to_nobody() {
        let names = Scope::default().fields(["N", "n", "M", "rest", "rest", "rest_1", "in", "in"]);
        assert_eq!(
            names,
            ["N", "n", "m", "rest_2", "rest_3", "rest_1", "in_1", "in_2"]
        );
    }
}
