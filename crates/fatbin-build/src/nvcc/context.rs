//! What all the steps of one build share.

use super::text::{
    encoding,
    mentions::{self, Mentions},
};
use crate::{
    Error, Result,
    config::{Environment, FileOptions, Platform, Purpose, Settings, flags, shell},
    engine::{Cache, Digest, Files, Memo, Record, Stored},
    error,
    paths::{self, Scratch},
    toolkit::{Toolchain, Toolkit},
};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

const LARGEST_SOURCE: u64 = 256 << 20;

/// The tools, the cache and one view of the user's files. No step changes it.
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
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
    pub(super) search: Vec<String>,
    pub wrapper: Option<PathBuf>,
    pub files: Arc<Files>,
    mentions: Memo<Result<Arc<Mentions>>>,
    /// A resolved folder for files that outlast the build.
    pub state: PathBuf,
    /// The way from the root to the files that we write for nvcc.
    pub generated: PathBuf,
    pub(super) scratch: Scratch,
}

impl<'a> Context<'a> {
    /// Also returns a warning, if the user's cache cannot be used.
    pub fn new(
        settings: &'a Settings,
        toolkit: &Toolkit,
        state: &Path,
    ) -> Result<(Self, Option<String>)> {
        let environment = &settings.environment;
        let (root, platform) = (environment.root()?, Platform::of(environment));
        shell::path(&root)?;
        shell::path(state)?;
        let flags = flags::complete(environment, &settings.options.flags)?;
        let of_files = settings
            .files
            .iter()
            .map(|(_, options)| flags::given(&options.flags));
        let of_files = of_files.collect::<Result<Vec<_>>>()?;

        // The build's own folders come first, so that they do not count as changes.
        let (cache, warning) = Cache::for_build(environment, state.join("cache"))?;
        let scratch = Scratch::inside(&scratch_parent(environment, state)?)?;
        let outputs = [state, cache.folder()].into_iter().flat_map(paths::resolve);
        let files = Arc::new(Files::new(&root, outputs.collect(), mentions::is_unlisted));
        // The longest listing that a build is likely to need, made while the compilers answer.
        let ahead = files.clone();
        drop(thread::Builder::new().spawn(move || ahead.tree(Path::new("/usr/include"))));
        let toolchain = Toolchain::new(
            toolkit,
            environment,
            &platform,
            &flags,
            &of_files,
            settings.rdc,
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
        let context = Self {
            implied_flags: settings.implied_flags()?,
            settings,
            environment,
            toolchain,
            cache,
            includes: settings.dependency_headers()?,
            wrapper: settings.wrapper()?,
            files,
            mentions: Memo::default(),
            state: state.to_owned(),
            generated: paths::route(&root, &state.join("generated")),
            scratch,
            root,
            platform,
            search,
        };
        Ok((context, warning))
    }

    /// Every flag for a file that has these options.
    pub fn flags(&self, options: &FileOptions) -> Result<Vec<String>> {
        let (mut implied, own) = (
            self.implied_flags.clone(),
            flags::complete(self.environment, &options.flags)?,
        );
        // `-G` has line information too, and nvcc warns if it is given both.
        if flags::debug_the_device(&own) {
            implied.retain(|it| it != "-lineinfo");
        }
        // The default is the host compiler's, which for cl.exe is too old for CUB and Thrust.
        if self.platform.is_msvc() && !flags::has(&own, Purpose::Standard) {
            implied.push("-std=c++17".to_owned());
        }
        Ok([implied, own].concat())
    }

    /// What the host half of every object needs to link with Rust.
    pub fn host_flag(&self) -> String {
        let features = self.environment.ambient("CARGO_CFG_TARGET_FEATURE");
        let features = features.unwrap_or_default().to_string_lossy();
        String::from(match self.platform.is_msvc() {
            true if features.contains("crt-static") => "-Xcompiler=/MT",
            true => "-Xcompiler=/MD",
            false => "-Xcompiler=-fPIC",
        })
    }

    /// The name of one of several objects in a folder.
    pub fn object_name(&self, index: usize) -> String {
        let extension = if self.platform.is_msvc() { "obj" } else { "o" };
        format!("file{index}.{extension}")
    }

    /// Puts a product where later steps can read it.
    pub fn hand_on<P: Record>(&self, product: &P) -> Result<Stored<P>> {
        Stored::new(product, &self.scratch.0)
    }

    /// The same for a product in the cache.
    pub fn cached<P: Record>(&self, digest: Digest) -> Option<Stored<P>> {
        Stored::load(&self.cache, digest, &self.scratch.0)
    }

    /// Refuses one of the user's files if a compiler would misread it.
    pub fn examine(&self, path: &str) -> Result<()> {
        self.mentions(path).map(drop)
    }

    pub fn mentions(&self, path: &str) -> Result<Arc<Mentions>> {
        self.mentions.get(path, || {
            let absolute = self.root.join(path);
            let size = fs::metadata(&absolute)
                .map_err(Error::io("read", &absolute))?
                .len();
            if size > LARGEST_SOURCE {
                return Err(error!(
                    Source,
                    "{path} has {size} bytes; the limit for a source is {LARGEST_SOURCE}"
                )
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
        self.files.is_apart(folder, &self.state)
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
