//! nvcc pastes its arguments into shell commands. Whatever that shell would run or expand is
//! refused here, before nvcc sees it.

use crate::{Error, Result, error};
use std::path::{Path, PathBuf};

/// Still special between double quotes, which is how nvcc writes a path.
const LIVE_IN_QUOTES: &str = if cfg!(windows) { "%\"" } else { "$`\"\\" };

/// Harmless even unquoted, which is how nvcc writes `-Xcompiler` and `-Xptxas` values.
const INERT: &str = if cfg!(windows) {
    " -_=+.,/:@\\"
} else {
    " -_=+.,/:@%^"
};

/// A path as an argument of nvcc.
pub(crate) fn path(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .ok_or_else(|| refusal(path, "bytes that are not UTF-8"))?;
    match text
        .chars()
        .find(|&c| c.is_control() || LIVE_IN_QUOTES.contains(c))
    {
        Some(special) => Err(refusal(path, &format!("the character {special:?}"))),
        None if text.starts_with(['-', '@']) => Ok(format!("./{text}")),
        None => Ok(text.to_owned()),
    }
}

/// A path as the value of `-I` or `-include`, which nvcc splits at commas and escapes wrongly.
pub(crate) fn listed_path(listed: &Path) -> Result<String> {
    match path(listed)? {
        text if text.contains('\'') => Err(refusal(listed, "an apostrophe")),
        text if text.contains(',') => Ok(format!("\"{text}\"")),
        text => Ok(text),
    }
}

/// A folder for temporary files, as nvcc can be told of it.
#[cfg(not(windows))]
pub(crate) fn temporary(folder: &Path) -> PathBuf {
    folder.to_owned()
}

/// nvcc fails on a space or an accent there, which many users' names have. The short name has none.
#[cfg(windows)]
pub(crate) fn temporary(folder: &Path) -> PathBuf {
    use std::os::windows::ffi::{OsStrExt, OsStringExt};
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetShortPathNameW(long: *const u16, short: *mut u16, room: u32) -> u32;
    }
    if is_plain(folder) {
        return folder.to_owned();
    }
    let long = Vec::from_iter(folder.as_os_str().encode_wide().chain([0]));
    let mut short = [0; 1024];
    // SAFETY: the first text ends with a zero, and the second has the room that is stated.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1024) } as usize;
    let short = short.get(..length).filter(|it| !it.is_empty());
    short.map_or(folder.into(), |it| std::ffi::OsString::from_wide(it).into())
}

/// Whether a path has neither a space nor a letter outside ASCII.
pub(crate) fn is_plain(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.iter().all(u8::is_ascii_graphic)
}

fn refusal(path: &Path, culprit: &str) -> Error {
    error!(
        Setting,
        "the path {path:?} has {culprit}, which nvcc's shell would change or run as a command"
    )
    .help("rename that file or folder; if it is cargo's output folder, set CARGO_TARGET_DIR")
}

/// The first character of `text` that a shell would act on.
pub(crate) fn special(text: &str) -> Option<char> {
    text.chars()
        .find(|&c| c.is_control() || (c.is_ascii_punctuation() && !INERT.contains(c)))
}

/// Splits a command that `nvcc --dryrun` printed into its words.
pub(crate) fn words(command: &str) -> Vec<String> {
    let mut quoted = false;
    let between_words = |c: char| {
        quoted ^= c == '"';
        c.is_ascii_whitespace() && !quoted
    };
    let words = command.split(between_words).filter(|word| !word.is_empty());
    words.map(|word| word.replace('"', "")).collect()
}
