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

/// nvcc builds for its own operating system, so only that one's format need be compiled in.
#[cfg(not(windows))]
type File<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;
#[cfg(windows)]
type File<'a> = object::read::coff::CoffFile<'a>;

#[derive(Default)]
pub(crate) struct Contents {
    /// The version of its PTX, if it has any.
    pub isa: Option<PtxIsa>,
    exported: BTreeSet<String>,
    pub imported: BTreeSet<String>,
    pub has_device_code: bool,
    /// C++ symbols that the linker would merge with any others of the same name.
    pub mergeable: BTreeSet<String>,
}

impl Contents {
    pub fn read(recipe: &Recipe, bytes: &[u8]) -> Result<Self> {
        let file = File::parse(bytes).map_err(|error| error.to_string());
        let read = file.and_then(|file| Self::of(&file, recipe));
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
        for symbol in file
            .symbols()
            .filter(|symbol| symbol.section_index().is_some())
        {
            let name = symbol.name().unwrap_or_default();
            // The groups of constructors are named by local symbols, and static data of inline
            // functions by GNU's "unique" ones, which count as neither weak nor plainly global.
            let names_a_group = symbol.is_local() && symbol.kind() == SymbolKind::Unknown;
            let unique = matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_bind() == STB_GNU_UNIQUE);
            if name.starts_with("_Z") && (symbol.is_weak() || unique || names_a_group) {
                object.mergeable.insert(name.to_owned());
            } else if symbol.is_global() {
                object.exported.insert(name.to_owned());
            }
        }
        // COFF marks the section instead. Names with `??_` are the compiler's own tables and strings.
        let groups = file.comdats().filter(|it| it.kind() == ComdatKind::Any);
        let names = groups.filter_map(|group| group.name().ok());
        let names = names.filter(|name| name.starts_with('?') && !name.starts_with("??_"));
        object.mergeable.extend(names.map(str::to_owned));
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

fn names<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> BTreeSet<String> {
    let names = symbols.filter_map(|symbol| symbol.name().ok());
    names.map(str::to_owned).gather()
}

/// What an object defines for others, inline functions included.
pub(super) fn globals(object: &[u8]) -> BTreeSet<String> {
    let Ok(file) = File::parse(object) else {
        return BTreeSet::new();
    };
    let symbols = object::Object::symbols(&file);
    names(symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined()))
}
