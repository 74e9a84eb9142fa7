//! A file that is compiled once for each combination of some macros' values.

use super::{FileOptions, Language, Source};
use crate::{Result, error};
use std::{fmt, path::Path};

/// Each is compiled for every target, and embedded in the program.
const MOST_VARIANTS: usize = 256;
const MOST_MACROS: usize = 8;

/// A macro with several values. See [`crate::Build::variants`].
#[derive(Clone, Debug)]
pub(crate) struct Swept {
    pub name: String,
    pub values: Vec<i32>,
}

/// One value for each such macro of a file, in the order of their declaration. Most files have none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variant(pub Vec<(String, i32)>);

impl Variant {
    pub fn is_plain(&self) -> bool {
        self.0.is_empty()
    }

    /// Such as `TILE_16_STEP_neg1`. It ends the raw module path of the variant's source.
    pub fn label(&self) -> String {
        let parts = self.0.iter().map(|(name, value)| format!("{name}_{value}"));
        Vec::from_iter(parts).join("_").replace('-', "neg")
    }

    /// What messages call this variant of `source`.
    pub fn of(&self, source: &str) -> String {
        match self.is_plain() {
            true => source.to_owned(),
            false => format!("{source} with {self}"),
        }
    }
}

/// Such as `TILE=16, STEP=-1`.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|(name, value)| format!("{name}={value}"));
        f.write_str(&Vec::from_iter(parts).join(", "))
    }
}

/// Refuses `more` settings for `path` that give a macro another value than its `own` so far do.
pub(super) fn refuse_redefinition(
    path: &Path,
    own: &FileOptions,
    more: &FileOptions,
) -> Result<()> {
    let path = path.display();
    for (name, second) in &more.defines {
        let first = own.defines.get(name).unwrap_or(second);
        let [first, second] = [first, second].map(|it| it.as_deref().unwrap_or("1"));
        if first != second {
            return Err(error!(
                Setting,
                "{path} is given the macro {name} as {first:?} and as {second:?}, but `file_with` \
                 compiles a file once"
            )
            .help(format!(
                "to compile it for each of several integers, write `.variants(\"{path}\", \"{name}\", [..])`"
            ))
            .help("otherwise remove one `define`"));
        }
    }
    let all = own.and(more);
    match all
        .swept
        .iter()
        .find(|it| all.defines.contains_key(&it.name))
    {
        None => Ok(()),
        Some(Swept { name, .. }) => Err(error!(
            Setting,
            "{path} is given the macro {name} by `define` and by `variants`"
        )
        .help("remove the `define`")),
    }
}

/// A source for each of its variants, the last macro changing fastest. `is_linked` is whether all
/// files become one program, as with `rdc` or in a library.
pub(super) fn expand(source: Source, is_linked: bool) -> Result<Vec<Source>> {
    if source.options.swept.is_empty() {
        return Ok(vec![source]);
    }
    check(&source, is_linked)?;
    let mut all = vec![source.clone()];
    for Swept { name, values } in &source.options.swept {
        let with = |base: &Source, value: i32| {
            let mut new = base.clone();
            new.options.define(name, value.to_string().as_str());
            new.variant.0.push((name.clone(), value));
            new
        };
        let each = all
            .iter()
            .flat_map(|base| values.iter().map(|&it| with(base, it)));
        all = Vec::from_iter(each);
    }
    for source in &mut all {
        source.module.push(source.variant.label());
    }
    Ok(all)
}

fn check(source: &Source, is_linked: bool) -> Result<()> {
    let refuse = |problem: String, next_step: &str| -> Result<()> {
        let path = source.path.display();
        Err(error!(Setting, "the `variants` of {path}: {problem}").help(next_step))
    };
    let swept = &source.options.swept;
    let counts = swept.iter().map(|it| it.values.len());
    let count = counts.fold(1, usize::saturating_mul);
    if is_linked {
        return refuse(
            "they define the same symbols, so they cannot be linked into a `library` or with `rdc`"
                .into(),
            "give the file a `compile` of its own, or make the macro a template's argument",
        );
    } else if source.language != Language::Cuda {
        return refuse("PTX has no macros".into(), "give them to a .cu file");
    } else if swept.len() > MOST_MACROS {
        let problem = format!(
            "there are {} macros, and the limit is {MOST_MACROS}",
            swept.len()
        );
        return refuse(problem, "`define` those that need only one value");
    } else if count > MOST_VARIANTS {
        let problem = format!("the limit is {MOST_VARIANTS} combinations, and there are more");
        return refuse(
            problem,
            "give fewer values; a block size can go in `Limits::choose`",
        );
    }
    for (at, Swept { name, values }) in swept.iter().enumerate() {
        let is_word = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        let mut repeated = (0..values.len()).filter(|&at| values[..at].contains(&values[at]));
        if !is_word || !name.starts_with(|it: char| !it.is_ascii_digit()) {
            return refuse(
                format!("{name:?} does not name a macro"),
                "give a name such as \"TILE\"",
            );
        } else if swept[..at].iter().any(|it| it.name == *name) {
            return refuse(
                format!("{name} is declared twice"),
                "give all its values in one call",
            );
        } else if values.is_empty() {
            return refuse(format!("{name} has no values"), "give it at least one");
        } else if let Some(at) = repeated.next() {
            return refuse(
                format!("{name} has {} twice", values[at]),
                "give each value once",
            );
        }
    }
    Ok(())
}

impl Swept {
    /// Takes no more values than are needed to see that they are too many.
    pub fn new(name: &str, values: impl IntoIterator<Item = i32>) -> Self {
        Self {
            name: name.to_owned(),
            values: values.into_iter().take(MOST_VARIANTS + 1).collect(),
        }
    }
}
