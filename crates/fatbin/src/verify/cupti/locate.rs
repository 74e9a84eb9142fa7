//! Finds the CUPTI library, which comes with a toolkit and not with the driver.

use super::Result;
use crate::CuptiUnavailable;
use fatbin_sys::cupti::Cupti;
use fatbin_sys::toolkit::{self, ToolkitOrigin};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

/// The CUDA releases whose records have the layout that we read.
const MAJORS: std::ops::RangeInclusive<u32> = 12..=13;

pub(super) struct Library {
    pub api: Cupti,
    path: PathBuf,
}

/// Loads the CUPTI library that [`Gpu::verify`](crate::Gpu::verify) would use, and tells where it is.
///
/// It takes the newest major release that the driver supports. Toolkits that a variable names come
/// first, then the loader's own search, for which the result is a bare file name, then the others.
pub fn find_cupti() -> Result<&'static Path> {
    Ok(&library()?.path)
}

pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let open = || {
        let driver = fatbin_sys::driver()
            .ok()
            .and_then(|driver| driver.version().ok());
        let majors = MAJORS
            .rev()
            .filter(|&major| driver.is_none_or(|driver| major <= driver.major));
        majors.flat_map(candidates).find_map(|path| {
            // SAFETY: a library of this name is NVIDIA's CUPTI, whose initialisers ask nothing of
            // us and whose signatures are the same in these releases.
            let api = unsafe { Cupti::new(&path) }.ok()?;
            Some(Library { api, path })
        })
    };
    LIBRARY
        .get_or_init(open)
        .as_ref()
        .ok_or(CuptiUnavailable::NotFound)
}

fn candidates(major: u32) -> Vec<PathBuf> {
    let within = |origin: &ToolkitOrigin| {
        let prefixes = toolkit::prefixes(*origin, &env::var_os);
        let folders = prefixes
            .into_iter()
            .flat_map(|it| toolkit::library_folders(&it));
        folders.flat_map(|folder| files(&folder, major))
    };
    let is_named = |origin: &&_| matches!(origin, ToolkitOrigin::Variable(_));
    let (named, others): (Vec<_>, Vec<_>) = toolkit::ORIGINS.iter().partition(is_named);
    let first = named.into_iter().flat_map(within);
    let first = first.chain([file_name(major).into()]);
    first.chain(others.into_iter().flat_map(within)).collect()
}

fn file_name(major: u32) -> String {
    match cfg!(windows) {
        true => format!("cupti64_{major}.dll"),
        false => format!("libcupti.so.{major}"),
    }
}

fn files(folder: &Path, major: u32) -> Vec<PathBuf> {
    let mut files = vec![folder.join(file_name(major))];
    if cfg!(windows) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let dated =
            entries.filter(|it| it.file_name().to_str().and_then(major_by_date) == Some(major));
        files.extend(dated.map(|entry| entry.path()).max());
    }
    files.retain(|file| file.is_file());
    files
}

/// Windows toolkits name the library by its date, as CUDA 13.0 does with cupti64_2025.3.1.dll.
fn major_by_date(file: &str) -> Option<u32> {
    let date = file.strip_prefix("cupti64_")?.strip_suffix(".dll")?;
    let mut numbers = date.split('.').map(str::parse::<u32>);
    match (numbers.next()?.ok()?, numbers.next()?.ok()?) {
        (2022, 4..) | (2023..=2024, _) | (2025, ..=2) => Some(12),
        // A later one may be of a release whose records we cannot read.
        (2025..=2026, _) => Some(13),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dated_library_counts_only_for_its_own_release() {
        let dates = [
            "2022.3.0", "2022.4.0", "2025.2.1", "2025.3.1", "2031.1.0", "13",
        ];
        let majors = dates.map(|date| super::major_by_date(&format!("cupti64_{date}.dll")));
        assert_eq!(majors, [None, Some(12), Some(12), Some(13), None, None]);
    }
}
