//! Finding the source files of a build.

use super::{Variant, flags, options::FileOptions, settings::Settings, variants};
use crate::{Error, Result, error, lean::Arrange, paths};
use glob::Pattern;
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::{Component, Path, PathBuf},
};

/// A folder with more entries than this was most likely added by mistake.
const MOST_ENTRIES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Cuda,
    Ptx,
    C,
    Cpp,
}

impl Language {
    /// Those that `compile` takes.
    pub const OF_KERNELS: [Self; 2] = [Self::Cuda, Self::Ptx];

    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "C" => Some(Self::Cpp),
            extension => match extension.to_ascii_lowercase().as_str() {
                "cu" => Some(Self::Cuda),
                "ptx" => Some(Self::Ptx),
                "c" => Some(Self::C),
                "cpp" | "cc" | "cxx" => Some(Self::Cpp),
                _ => None,
            },
        }
    }
}

#[derive(Clone)]
pub(crate) struct Source {
    /// Relative to the package, if it is inside.
    pub path: PathBuf,
    pub language: Language,
    /// Its path below the folder that it was found in, without the extension.
    pub module: Vec<String>,
    /// The build's settings, then its own.
    pub options: FileOptions,
    /// Its macros are among the options too.
    pub variant: Variant,
}

/// The sources in path order, one for each variant, and warnings. `languages` are those that this kind of build takes.
pub(crate) fn collect(
    settings: &Settings,
    root: &Path,
    languages: &[Language],
) -> Result<(Vec<Source>, Vec<String>)> {
    let mut walk = Walk::new(settings, root, languages)?;
    for folder in &settings.folders {
        let folder = paths::within(root, folder);
        walk.visit(&folder, &folder, &mut Vec::new())?;
    }
    let unused = walk
        .excluded
        .iter()
        .filter(|pattern| !walk.matched.contains(pattern.as_str()));
    let warnings = Vec::from_iter(
        unused.map(|pattern| format!("exclude({:?}) matches nothing", pattern.as_str())),
    );

    let none = FileOptions::default();
    // A file can be named many times, as by `instantiate`, and one `-x cu` holds for them all.
    let forcing = settings
        .files
        .iter()
        .filter(|it| flags::force_cuda(&it.1.flags));
    let forced = Vec::from_iter(forcing.map(|it| paths::within(root, &it.0)));
    let all_are_cuda = flags::force_cuda(&settings.options.flags);
    let named = settings.files.iter().map(|(path, options)| {
        let is_cuda = all_are_cuda || forced.contains(&paths::within(root, path));
        let language = is_cuda.then_some(Language::Cuda).or(Language::of(path));
        (path, language, options)
    });
    let ptx = settings
        .ptx_files
        .iter()
        .map(|path| (path, Some(Language::Ptx), &none));
    let mut given = HashMap::<PathBuf, FileOptions>::new();
    for (path, language, options) in named.chain(ptx) {
        let path = paths::within(root, path);
        let language =
            language
                .filter(|it| languages.contains(it))
                .ok_or_else(|| {
                    error!(Source, "{} is not a source of this kind of build", path.display())
                .help("`compile` takes .cu files and `ptx`; `library` takes .cu, .c and .cpp files")
                .help("headers need not be listed: those that are included are tracked")
                })?;
        let source = walk.add(
            &path,
            language,
            Path::new(path.file_name().unwrap_or_default()),
        )?;
        let own = given.entry(source.path.clone()).or_default();
        variants::refuse_redefinition(&source.path, own, options)?;
        *own = own.and(options);
        source.options = source.options.and(options);
        source.language = language;
    }

    let mut sources: Vec<_> = walk.found.into_values().collect();
    sources.arrange_by(|a, b| a.path.cmp(&b.path));
    if sources.is_empty() {
        let folders = error::list(settings.folders.iter().map(|folder| folder.display()));
        return Err(error!(
            Source,
            "there is no source to compile (searched: {folders})"
        )
        .help("add .cu files with `Build::dir` or `Build::file`"));
    }
    if all_are_cuda {
        let host_only = sources.iter_mut().filter(|it| it.language != Language::Ptx);
        host_only.for_each(|source| source.language = Language::Cuda);
    }
    tell_apart(&mut sources);
    let (is_linked, mut all) = (
        settings.rdc || languages != Language::OF_KERNELS,
        Vec::new(),
    );
    for source in sources {
        all.extend(variants::expand(source, is_linked)?);
    }
    Ok((all, warnings))
}

/// Files that were added apart can share a name. Their modules then take in their folders.
fn tell_apart(sources: &mut [Source]) {
    loop {
        let mut users = HashMap::<Vec<String>, usize>::new();
        sources
            .iter()
            .for_each(|it| *users.entry(it.module.clone()).or_default() += 1);
        let mut grew = false;
        for source in sources.iter_mut().filter(|it| users[&it.module] > 1) {
            if let Some(Component::Normal(folder)) =
                source.path.components().nth_back(source.module.len())
            {
                source
                    .module
                    .insert(0, folder.to_string_lossy().into_owned());
                grew = true;
            }
        }
        if !grew {
            return;
        }
    }
}

struct Walk<'a> {
    settings: &'a Settings,
    root: &'a Path,
    languages: &'a [Language],
    excluded: Vec<Pattern>,
    matched: HashSet<String>,
    entries: usize,
    /// By resolved folder and name, so that a file spelled in two ways is compiled once.
    found: BTreeMap<PathBuf, Source>,
}

impl<'a> Walk<'a> {
    fn new(settings: &'a Settings, root: &'a Path, languages: &'a [Language]) -> Result<Self> {
        let excluded = settings.excluded.iter().map(|text| {
            Pattern::new(text.trim_end_matches('/')).map_err(|error| {
                error!(Setting, "exclude has {text:?}: {error}")
                    .help("write a glob like \"old_*.cu\" or \"vendor/**\"")
            })
        });
        let excluded = excluded.collect::<Result<_>>()?;
        let (matched, found) = Default::default();
        Ok(Self {
            settings,
            root,
            languages,
            excluded,
            matched,
            entries: 0,
            found,
        })
    }

    /// `ancestors` stops a link that leads back up.
    fn visit(&mut self, top: &Path, folder: &Path, ancestors: &mut Vec<PathBuf>) -> Result<()> {
        let resolved = paths::resolve(&self.root.join(folder))?;
        let is_cargo_output = folder != top && resolved.join("CACHEDIR.TAG").exists();
        if is_cargo_output || ancestors.contains(&resolved) {
            return Ok(());
        }
        let entries =
            fs::read_dir(&resolved).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        ancestors.push(resolved);
        for entry in entries.map_err(Error::io("list", folder))? {
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                return Err(error!(
                    Source,
                    "{} holds more than {MOST_ENTRIES} entries",
                    top.display()
                )
                .help("add a smaller folder"));
            }
            let path = paths::within(self.root, &folder.join(entry.file_name()));
            let below = path.strip_prefix(top).unwrap_or(&path);
            // Editors and macOS leave hidden files such as `.#k.cu` and `._k.cu`.
            if paths::name(&path).starts_with('.') || self.is_excluded(&path, below) {
                continue;
            }
            let wanted = |language: &Language| {
                *language != Language::Ptx && self.languages.contains(language)
            };
            if entry.path().is_dir() {
                self.visit(top, &path, ancestors)?;
            } else if let Some(language) = Language::of(&path).filter(wanted) {
                self.add(&path, language, below)?;
            }
        }
        ancestors.pop();
        Ok(())
    }

    fn is_excluded(&mut self, path: &Path, below: &Path) -> bool {
        let spellings = [path, below, Path::new(path.file_name().unwrap_or_default())];
        let matching = self
            .excluded
            .iter()
            .filter(|it| spellings.iter().any(|path| it.matches_path(path)));
        let matching: Vec<_> = matching
            .map(|pattern| pattern.as_str().to_owned())
            .collect();
        let any = !matching.is_empty();
        self.matched.extend(matching);
        any
    }

    fn add(&mut self, path: &Path, language: Language, below: &Path) -> Result<&mut Source> {
        let absolute = self.root.join(path);
        if !absolute.is_file() {
            return Err(error!(Source, "there is no file {}", absolute.display())
                .help("check the path; a relative one starts at Cargo.toml"));
        }
        let folder = paths::resolve(absolute.parent().unwrap_or(self.root))?;
        let module = below.with_extension("");
        Ok(self
            .found
            .entry(folder.join(paths::name(path)))
            .or_insert_with(|| Source {
                path: path.to_owned(),
                language,
                module: module
                    .iter()
                    .map(|part| part.to_string_lossy().into_owned())
                    .collect(),
                options: self.settings.options.clone(),
                variant: Variant::default(),
            }))
    }
}
