use memchr::memmem;

/// What a file's text says about other files, whether or not the preprocessor gets there.
pub(crate) struct Directives {
    /// The names in its `#include` lines.
    pub included: Vec<String>,
    /// Whether it uses `__has_include`.
    pub asks_for_headers: bool,
}

impl Directives {
    pub fn of(text: &[u8]) -> Self {
        let name_at = |at: usize| {
            let [b'"' | b'<', rest @ ..] = text[at..].trim_ascii_start() else {
                return None;
            };
            let name = &rest[..memchr::memchr3(b'"', b'>', b'\n', rest)?];
            String::from_utf8(name.to_vec()).ok()
        };
        Self {
            included: memmem::find_iter(text, b"include")
                .filter_map(|at| name_at(at + "include".len()))
                .collect(),
            asks_for_headers: memmem::find(text, b"__has_include").is_some(),
        }
    }
}
