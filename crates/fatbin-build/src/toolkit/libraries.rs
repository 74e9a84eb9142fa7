//! Finding libraries: the toolkit's in any layout, and those of the user and the system.

use super::{missing::advice_on_library, toolchain::Toolchain};
use crate::{
    Result,
    config::{Environment, Platform},
    engine::answer,
    error, paths,
};
use fatbin_sys::toolkit::library_folders;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

const ARCHIVE: &[u8] = b"!<arch>\n";
const MEMBER_HEADER: usize = 60;

/// Beside the headers or under the top folder; then where Debian keeps them.
fn folders(toolchain: &Toolchain, environment: &Environment) -> Result<Vec<PathBuf>> {
    let platform = Platform::of(environment);
    let beside_headers = toolchain
        .includes
        .iter()
        .filter_map(|folder| folder.parent());
    let mut tops: Vec<_> = beside_headers.chain([toolchain.top.as_path()]).collect();
    // A toolkit that can cross-compile has a folder here for each processor.
    let is_cross = platform.foreign_target().is_some();
    let targets = paths::children(&toolchain.top.join("targets"));
    tops.extend(targets.iter().map(PathBuf::as_path).filter(|_| is_cross));
    let mut folders = Vec::from_iter(tops.into_iter().flat_map(library_folders));
    if toolchain.top.starts_with("/usr/lib") || toolchain.nvcc.starts_with("/usr/bin") {
        let machine = if platform.is_arm() {
            "aarch64"
        } else {
            "x86_64"
        };
        folders.push(format!("/usr/lib/{machine}-linux-gnu").into());
    }
    if is_cross {
        folders.extend(given_to_rustc(environment)?);
    }
    // A stub has the driver's symbols for linking where no driver is installed.
    folders.extend(folders.clone().iter().map(|folder| folder.join("stubs")));
    let mut found = Vec::new();
    for folder in folders
        .iter()
        .filter_map(|folder| paths::resolve(folder).ok())
    {
        if !found.contains(&folder) {
            found.push(folder);
        }
    }
    Ok(found)
}

/// The folders of the `-L` options in RUSTFLAGS.
fn given_to_rustc(environment: &Environment) -> Result<Vec<PathBuf>> {
    let root = environment.root()?;
    let flags = environment.ambient("CARGO_ENCODED_RUSTFLAGS");
    let flags = flags.unwrap_or_default().to_string_lossy();
    let flags = flags.replace("-L\x1f", "-L").replace("-C\x1f", "-C");
    let folder = |flag: &str| {
        let folder = flag.trim_start_matches("-Clink-arg=").strip_prefix("-L")?;
        Some(root.join(folder.trim_start_matches("native=")))
    };
    Ok(flags.split('\x1f').filter_map(folder).collect())
}

/// The processor that an ELF file is for, or the first that is in an archive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Processor([u8; 2]);

impl Processor {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let header = bytes.strip_prefix(b"\x7fELF")?;
        Some(Self(*header.get(14..)?.first_chunk()?))
    }

    fn of_library(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut take = |count| {
            let mut bytes = Vec::new();
            file.by_ref().take(count).read_to_end(&mut bytes).ok()?;
            Some(bytes)
        };
        let start = take(8)?;
        if start != ARCHIVE {
            return Self::of(&[start, take(12)?].concat());
        }
        // The first members are tables of symbols and of names.
        loop {
            let size = member_size(&take(MEMBER_HEADER as u64)?)?.next_multiple_of(2) as u64;
            if let Some(processor) = Self::of(&take(size.min(20))?) {
                return Some(processor);
            }
            take(size.saturating_sub(20))?;
        }
    }
}

fn member_size(header: &[u8]) -> Option<usize> {
    str::from_utf8(header.get(48..58)?)
        .ok()?
        .trim()
        .parse()
        .ok()
}

/// The members of a static library, among which are its tables of symbols and of names.
pub(crate) fn archived_objects(library: &Path) -> Result<Vec<Vec<u8>>> {
    let bytes = paths::read(library)?;
    let members = || {
        let (mut rest, mut members) = (bytes.strip_prefix(ARCHIVE)?, Vec::new());
        while !rest.is_empty() {
            let end = MEMBER_HEADER + member_size(rest)?;
            members.push(rest.get(MEMBER_HEADER..end)?.to_vec());
            rest = rest.get(end.next_multiple_of(2)..).unwrap_or_default();
        }
        Some(members)
    };
    members().ok_or_else(|| {
        error!(Toolkit, "{} is not a whole archive", library.display())
            .help("reinstall the toolkit")
    })
}

/// The file of library `name` in `folder`. Wheels have only the versioned name of a shared one.
fn library_in(folder: &Path, name: &str, platform: &Platform) -> Option<PathBuf> {
    let rank = |file: &Path| {
        let file = paths::name(file);
        let ending = file
            .strip_prefix(if platform.is_msvc() { "" } else { "lib" })?
            .strip_prefix(name)?;
        match ending {
            ".lib" | ".so" => Some(0),
            ".a" => Some(usize::MAX),
            _ => ending.starts_with(".so.").then_some(ending.len()),
        }
    };
    let files = paths::children(folder).into_iter();
    let ranked = files.filter_map(|file| Some((rank(&file)?, file)));
    ranked.min().map(|(_, file)| file)
}

impl Toolchain {
    /// The file of library `name` in the `given` folders or else in the toolkit. `None` if the linker
    /// finds it by itself.
    pub fn any_library(
        &self,
        environment: &Environment,
        given: &[PathBuf],
        name: &str,
        processor: Option<Processor>,
    ) -> Result<Option<PathBuf>> {
        let platform = Platform::of(environment);
        let among = |folders: &[PathBuf]| {
            folders
                .iter()
                .find_map(|it| library_in(it, name, &platform))
        };
        if let Some(file) = among(given) {
            return Ok(Some(file));
        }
        let lack = match find_library(self, environment, name, processor) {
            Ok(file) => return Ok(Some(file)),
            Err(lack) => lack,
        };
        let compiler_has = |ending| {
            let mut asking = environment.command(&self.host.path);
            let said = answer(asking.arg(format!("-print-file-name=lib{name}{ending}")));
            said.is_ok_and(|path| Path::new(path.trim()).is_absolute())
        };
        let is_the_systems = match platform.is_msvc() {
            // cl.exe cannot be asked, so all but NVIDIA's names are left to the linker.
            true => !["cu", "nv", "npp"].iter().any(|it| name.starts_with(it)),
            false => [".so", ".a"].into_iter().any(compiler_has),
        };
        if is_the_systems || among(&given_to_rustc(environment)?).is_some() {
            return Ok(None);
        }
        Err(lack.help(
            "the system has none either; if it lies elsewhere, add its folder: flag(\"-LFOLDER\")",
        ))
    }
}

/// The toolkit's file of library `name`, but never one for another than `processor`.
pub(crate) fn find_library(
    toolchain: &Toolchain,
    environment: &Environment,
    name: &str,
    processor: Option<Processor>,
) -> Result<PathBuf> {
    let (folders, platform) = (folders(toolchain, environment)?, Platform::of(environment));
    let best_in = |folder: &PathBuf| library_in(folder, name, &platform);
    let fits = |file: &PathBuf| {
        processor.is_none_or(|ours| Processor::of_library(file).is_none_or(|its| its == ours))
    };
    let mut found = folders.iter().filter_map(best_in);
    if let Some(file) = found.clone().find(fits) {
        return Ok(file);
    }
    let searched = error::list(folders.iter().map(|folder| folder.display()));
    let lack = format!("the toolkit has no library {name:?}");
    let Some(other) = found.next() else {
        let next_step = advice_on_library(name).unwrap_or_else(|| {
            "give the name without `lib` or an ending, as in link(\"cublas\")".to_owned()
        });
        return Err(error!(Toolkit, "{lack} (searched: {searched})").help(next_step));
    };
    let target = platform.foreign_target().unwrap_or("this machine");
    let other = format!("{} is for another processor", other.display());
    Err(error!(
        Toolkit,
        "{lack} for {target}: {other} (searched: {searched})"
    )
    .help("install the toolkit's cross package, such as cuda-cross-sbsa or cuda-cross-aarch64")
    .help("or give the folder of the target's CUDA libraries with `-L FOLDER` in RUSTFLAGS"))
}
