//! Running the compilers, and not running them when the cache knows the answer.

pub(crate) mod declarations;
mod derived;
mod diagnostics;
mod encoding;
mod inputs;
mod invoke;
mod mentions;
mod preprocessed;
mod process;
mod recipe;
mod records;
mod text;
mod unit;
mod workshop;

pub(crate) use declarations::Bodies;
pub(crate) use derived::Derived;
pub(crate) use inputs::{Inputs, folder_of};
pub(crate) use recipe::Recipe;
pub(crate) use records::Product;
pub(crate) use text::Text;
pub(crate) use unit::Unit;
pub(crate) use workshop::Workshop;

use crate::{
    Build, Cache, Environment, Error, ErrorKind, FileOptions, Result, Step, Toolkit, Why, Work,
    digest::Digest,
    engine::{Files, Memo},
    flags,
    paths::{self, Scratch},
    platform::Platform,
    schedule::Demand,
    shell,
    toolkit::Toolchain,
};
use mentions::Mentions;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

const LARGEST_SOURCE: u64 = 256 << 20;

/// A step that the cache may answer, or else the scheduler runs.
pub(crate) trait Job: Sync {
    /// The file that it is about, and the step.
    fn subject(&self) -> (&str, Step);
    fn look_up(&self, context: &Context<'_>) -> Lookup;
    fn make(&self, workshop: &Workshop<'_>) -> Result<Made>;
}

pub(crate) enum Lookup {
    Hit(Box<Made>),
    Miss(Why, Demand),
}

pub(crate) struct Made {
    pub product: Product,
    pub warnings: Vec<String>,
    pub work: Work,
    pub read: Read,
}

/// What a step took from the user's files.
pub(crate) enum Read {
    Nothing,
    Files(Box<Inputs>),
    /// A file changed while the compiler ran.
    Unknown,
}

/// What all the jobs of one build share.
pub(crate) struct Context<'a> {
    pub environment: &'a Environment,
    /// The folder that tools run in, so that paths in their output are relative to it.
    pub root: PathBuf,
    pub platform: Platform,
    pub toolchain: Toolchain,
    pub cache: Cache,
    /// Header folders that dependencies export.
    pub includes: Vec<PathBuf>,
    /// Flags that `FATBIN_DEBUG` and `rdc` stand for.
    implied_flags: Vec<String>,
    /// The user's header folders from the host compiler's variables and options.
    search: Vec<String>,
    wrapper: Option<PathBuf>,
    pub files: Arc<Files>,
    mentions: Memo<Result<Arc<Mentions>>>,
    state: PathBuf,
    generated: PathBuf,
    scratch: Scratch,
}

impl<'a> Context<'a> {
    /// `state` is a resolved folder for files that outlast the build.
    pub fn new(
        build: &'a Build,
        toolkit: &Toolkit,
        state: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let environment = &build.environment;
        let (root, platform) = (environment.root()?, Platform::of(environment));
        shell::path(&root)?;
        shell::path(state)?;
        let flags = flags::complete(environment, &build.options.flags)?;
        let of_files = build
            .files
            .iter()
            .map(|(_, options)| flags::given(&options.flags));
        let of_files = of_files.collect::<Result<Vec<_>>>()?;

        // The build's own folders come first, so that they do not count as changes.
        let cache = Cache::for_build(environment, state.join("cache"), warnings)?;
        let scratch = Scratch::inside(&scratch_parent(environment, state)?)?;
        let outputs = [state, cache.folder()].into_iter().flat_map(paths::resolve);
        let files = Arc::new(Files::new(&root, outputs.collect()));
        // The longest listing that a build is likely to need, made while the compilers answer.
        let ahead = files.clone();
        drop(thread::Builder::new().spawn(move || ahead.tree(Path::new("/usr/include"))));
        let toolchain = Toolchain::new(
            toolkit,
            environment,
            &platform,
            &flags,
            &of_files,
            build.rdc,
        )?;

        let listed = toolchain.search.iter().flatten();
        let mut search = Vec::from_iter(listed.filter(|it| !toolchain.provides(it, true)).cloned());
        for variable in ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"] {
            let folders = environment
                .setting(variable)
                .into_iter()
                .flat_map(std::env::split_paths);
            search
                .extend(folders.map(|folder| paths::within(&root, &folder).display().to_string()));
        }
        let mut implied_flags = Vec::from_iter(debug_flag(environment)?.map(str::to_owned));
        implied_flags.extend(build.rdc.then(|| "-rdc=true".to_owned()));
        Ok(Self {
            environment,
            toolchain,
            cache,
            includes: crate::cargo::exported_headers(build)?,
            wrapper: wrapper(environment)?,
            files,
            mentions: Memo::default(),
            state: state.to_owned(),
            generated: paths::route(&root, &state.join("generated")),
            scratch,
            root,
            platform,
            implied_flags,
            search,
        })
    }

    /// Every flag for a file that has these options.
    pub fn flags(&self, options: &FileOptions) -> Result<Vec<String>> {
        Ok([
            self.implied_flags.clone(),
            flags::complete(self.environment, &options.flags)?,
        ]
        .concat())
    }

    /// Refuses one of the user's files if a compiler would misread it.
    pub fn examine(&self, path: &str) -> Result<()> {
        self.mentions(path).map(drop)
    }

    fn mentions(&self, path: &str) -> Result<Arc<Mentions>> {
        self.mentions.get(path, || {
            let absolute = self.root.join(path);
            let size = fs::metadata(&absolute)
                .map_err(Error::io("read", &absolute))?
                .len();
            if size > LARGEST_SOURCE {
                let cause =
                    format!("{path} has {size} bytes; the limit for a source is {LARGEST_SOURCE}");
                return Err(Error::new(ErrorKind::Source, cause)
                    .help("split it, or upload its data at run time"));
            }
            let bytes = paths::read(&absolute)?;
            encoding::check(path, &bytes)?;
            Ok(Arc::new(Mentions::of(&bytes)))
        })
    }

    /// Whether cargo can watch all of a resolved folder. The package changes with every commit,
    /// and the output with every build.
    pub fn can_watch(&self, folder: &Path) -> bool {
        !self.root.starts_with(folder) && !self.files.leads_to(folder, &self.state)
    }

    /// Writes a file for nvcc to read. Its content is in its path, so it is never stale.
    pub fn generate(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self
            .generated
            .join(&Digest::of(text.as_bytes()).to_string()[..16])
            .join(name);
        paths::write(&self.root.join(&path), text.as_bytes()).map(|()| path)
    }
}

/// On Windows the compilers fail on paths of over 260 characters, and cargo's are long already.
fn scratch_parent(environment: &Environment, state: &Path) -> Result<PathBuf> {
    match environment.ambient_path("TEMP").filter(|_| cfg!(windows)) {
        Some(temp) => shell::path(&temp).and_then(|_| paths::resolve(&temp)),
        None => Ok(state.to_owned()),
    }
}

fn debug_flag(environment: &Environment) -> Result<Option<&'static str>> {
    match environment
        .text("FATBIN_DEBUG")
        .map(|text| text.to_ascii_lowercase())
        .as_deref()
    {
        None | Some("off") => Ok(None),
        Some("lineinfo") => Ok(Some("-lineinfo")),
        Some("full") => Ok(Some("-G")),
        Some(other) => Err(
            Error::new(ErrorKind::Setting, format!("FATBIN_DEBUG is {other:?}"))
                .help("set it to `lineinfo` for profilers, `full` for cuda-gdb, or `off`"),
        ),
    }
}

fn wrapper(environment: &Environment) -> Result<Option<PathBuf>> {
    let Some(name) = environment.ambient("FATBIN_WRAPPER") else {
        return Ok(None);
    };
    environment.which(name).map(Some).ok_or_else(|| {
        Error::new(
            ErrorKind::Setting,
            format!("FATBIN_WRAPPER is {name:?}, which is not a program"),
        )
        .help("set it to one program, such as sccache, or unset it")
    })
}
