//! Reading compiled objects back: their images and their symbols.

use crate::{
    Result,
    config::Language,
    error,
    lean::Gather,
    nvcc::{Recipe, products},
};
use fatbin_arch::{
    ImageKind, PtxIsa,
    container::{Fatbinary, Section},
};
use object::{
    ComdatKind, ObjectComdat, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind,
    elf::STB_GNU_UNIQUE,
};
use std::collections::BTreeSet;

/// Evaluates `$then` with the parsed object. nvcc builds for its own operating system, so only that
/// one's formats need be compiled in.
macro_rules! parsed {
    ($bytes:expr, |$file:ident| $then:expr) => {{
        #[cfg(not(windows))]
        let read =
            object::read::elf::ElfFile64::<object::LittleEndian>::parse($bytes).map(|$file| $then);
        #[cfg(windows)]
        let read = match super::coff::is_big($bytes) {
            true => <object::read::coff::CoffBigFile<'_>>::parse($bytes).map(|$file| $then),
            false => <object::read::coff::CoffFile<'_>>::parse($bytes).map(|$file| $then),
        };
        read
    }};
}

#[derive(Default)]
pub(crate) struct Contents {
    /// The version of its PTX, if it has any.
    pub isa: Option<PtxIsa>,
    exported: BTreeSet<String>,
    pub imported: BTreeSet<String>,
    pub has_device_code: bool,
    /// Templates and inline definitions, which the linker would merge with any others of the same name.
    pub mergeable: BTreeSet<String>,
}

impl Contents {
    pub fn read(recipe: &Recipe, bytes: &[u8]) -> Result<Self> {
        let read = parsed!(bytes, |file| Self::of(&file, recipe));
        let read = read.unwrap_or_else(|error| Err(error.to_string()));
        read.map_err(|problem| {
            error!(
                Output,
                "the object of {} is not what was planned: {problem}", recipe.name
            )
            .help("check the build's flags, CXXFLAGS and FATBIN_WRAPPER")
        })
    }

    fn of<'a>(
        file: &impl object::Object<'a>,
        recipe: &Recipe,
    ) -> std::result::Result<Self, String> {
        // The linker would compile that text anew, with the names that it had before we changed them.
        let mut sections = file.sections();
        if sections.any(|it| it.name().is_ok_and(|name| name.starts_with(".gnu.lto_"))) {
            return Err(
                "the host compiler was given -flto, so its launches cannot be checked".into(),
            );
        }
        let imported = file.symbols().filter(|symbol| symbol.is_undefined());
        let mut object = Self {
            imported: names(imported),
            has_device_code: recipe.language == Language::Cuda,
            ..Self::default()
        };
        let grouped = grouped(file);
        for symbol in file
            .symbols()
            .filter(|symbol| symbol.section_index().is_some())
        {
            let name = symbol.name().unwrap_or_default();
            // The groups of constructors are named by local symbols, and static data of inline
            // functions by GNU's "unique" ones, which count as neither weak nor plainly global.
            let names_a_group = symbol.is_local() && symbol.kind() == SymbolKind::Unknown;
            let unique = matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_bind() == STB_GNU_UNIQUE);
            let is_merged = symbol.is_weak() || unique;
            if name.starts_with("_Z") && (is_merged || names_a_group) {
                object.mergeable.insert(name.to_owned());
            } else if symbol.is_global() {
                object.exported.insert(name.to_owned());
                // An inline variable outside any namespace has a plain name, as does an inline
                // `extern "C"` function. Only its group tells it from a default that others override.
                if is_merged && is_in(&grouped, &symbol) {
                    object.mergeable.insert(name.to_owned());
                }
            }
        }
        if cfg!(windows) {
            object.mergeable.extend(mergeable_in_coff(file, &grouped));
        }
        if object.has_device_code {
            let section = |kind| {
                let mut all = file.sections();
                all.find(|it| it.name_bytes().ok().and_then(Section::named) == Some(kind))
            };
            let section = section(Section::Complete).or_else(|| section(Section::Relocatable));
            let section = section.and_then(|it| it.data().ok());
            let packed = section.ok_or("it has no device code")?;
            products::difference(packed, &recipe.images.iter().gather()).map_or(Ok(()), Err)?;
            let entries = Fatbinary::parse(packed)
                .map(|it| it.entries)
                .unwrap_or_default();
            object.isa = entries
                .iter()
                .find(|it| it.image.kind == ImageKind::Ptx)
                .and_then(|it| it.isa);
        }
        Ok(object)
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.exported.contains(symbol)
    }

    pub fn mentions(&self, symbol: &str) -> bool {
        let sets = [&self.exported, &self.imported, &self.mergeable];
        sets.iter().any(|set| set.contains(symbol))
    }
}

/// The sections of which the linker keeps one copy.
fn grouped<'a>(file: &impl object::Object<'a>) -> BTreeSet<usize> {
    let groups = file.comdats();
    let groups = groups.filter(|it| it.kind() != ComdatKind::NoDuplicates);
    groups.flat_map(|it| it.sections()).map(|it| it.0).gather()
}

fn is_in<'a>(sections: &BTreeSet<usize>, symbol: &impl ObjectSymbol<'a>) -> bool {
    let section = symbol.section_index();
    section.is_some_and(|it| sections.contains(&it.0))
}

/// COFF marks the section instead. That holds for a class's tables too, such as that of its virtual
/// functions; only strings (`??_C`) are named after all that they hold.
fn mergeable_in_coff<'a>(
    file: &impl object::Object<'a>,
    grouped: &BTreeSet<usize>,
) -> BTreeSet<String> {
    let symbols = file.symbols();
    let mut mergeable =
        names(symbols.filter(|it| it.is_weak() || (it.is_global() && is_in(grouped, it))));
    mergeable.retain(|name| name.contains('?') && !name.starts_with("??_C"));
    mergeable
}

fn names<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> BTreeSet<String> {
    let names = symbols.filter_map(|symbol| symbol.name().ok());
    names.map(str::to_owned).gather()
}

/// What an object defines for others, inline functions included.
pub(super) fn globals(object: &[u8]) -> BTreeSet<String> {
    let defined = parsed!(object, |file| {
        let symbols = object::Object::symbols(&file);
        names(symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined()))
    });
    defined.unwrap_or_default()
}
