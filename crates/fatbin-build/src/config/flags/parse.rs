//! Arguments, read as nvcc reads them.

use super::table::{ENTRIES, Entry, Purpose, Refusal};

/// One option with its value.
#[derive(Clone, Copy)]
pub(super) struct Flag<'a> {
    /// One argument, or two.
    pub words: &'a [String],
    pub purpose: Purpose,
    pub value: &'a str,
}

impl<'a> Flag<'a> {
    pub fn all(mut arguments: &'a [String]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let flag = Self::first(arguments)?;
            arguments = &arguments[flag.words.len()..];
            Some(flag)
        })
    }

    fn first(arguments: &'a [String]) -> Option<Self> {
        let (word, next) = (arguments.first()?, arguments.get(1));
        let (purpose, joined, takes_the_next) = match look_up(word) {
            Some((entry, joined)) => (entry.purpose, joined, entry.takes_a_value),
            None if word.starts_with('-') => {
                let may_be_its_value = next.is_some_and(|it| !it.starts_with('-'));
                (
                    Purpose::Unknown,
                    None,
                    may_be_its_value && !word.contains('='),
                )
            }
            None => (Purpose::Refused(Refusal::Input), None, false),
        };
        let next = next.filter(|_| takes_the_next && joined.is_none());
        Some(Self {
            words: &arguments[..1 + usize::from(next.is_some())],
            purpose,
            value: joined.or(next.map(String::as_str)).unwrap_or_default(),
        })
    }

    /// The items of its value, which is a list with commas.
    pub fn items(self) -> impl Iterator<Item = &'a str> {
        self.value.split(',').filter(|item| !item.is_empty())
    }

    /// The arguments that it hands to another tool.
    pub fn options(self) -> impl Iterator<Item = &'a str> {
        self.items().flat_map(str::split_whitespace)
    }

    /// nvcc would take whatever we put after it for its value.
    pub fn lacks_its_value(self) -> bool {
        matches!(self.words, [word] if matches!(look_up(word), Some((entry, None)) if entry.takes_a_value))
    }
}

/// The option in `-name`, `--name=value` or `-Ivalue`, with the value if it is there.
pub(super) fn look_up(word: &str) -> Option<(&'static Entry, Option<&str>)> {
    let (text, is_long) = match word.strip_prefix("--") {
        Some(text) => (text, true),
        None => (word.strip_prefix('-')?, false),
    };
    let named = |name: &str| {
        let is_it = |entry: &&Entry| name == if is_long { entry.long } else { entry.short };
        ENTRIES.iter().find(is_it)
    };
    let (name, value) = match text.split_once(['=', ' ']) {
        Some((name, value)) => (name, Some(value)),
        None => (text, None),
    };
    if let Some(entry) = named(name) {
        return Some((entry, value));
    }
    match text.as_bytes() {
        _ if is_long => None,
        [b'I' | b'D' | b'U' | b'L' | b'l', ..] | [b'O' | b't', b'0'..=b'9', ..] => {
            Some((named(&text[..1])?, Some(&text[1..])))
        }
        _ => None,
    }
}
