//! Ways of saving a source file that the compiler would misread.

use crate::{Result, error};

/// A BOM, CRLF and legacy encodings pass: the compiler reads those as they were meant.
pub(crate) fn check(path: &str, bytes: &[u8]) -> Result<()> {
    let start = &bytes[..bytes.len().min(4)];
    if matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) || start.contains(&0) {
        return Err(error!(
            Source,
            "{path} is saved as UTF-16 or UTF-32, which nvcc cannot read: save it as UTF-8"
        ));
    }
    if std::str::from_utf8(bytes).is_ok() {
        return Ok(());
    }
    // In Shift-JIS, GBK and Big5 a character's second byte can be 0x5C, the backslash.
    let swallows_next = |line: &[u8]| {
        matches!(line.trim_ascii_end(), [.., 0x81..=0xFE, b'\\'])
            && line.windows(2).any(|it| it == b"//")
    };
    match bytes.split(|&byte| byte == b'\n').position(swallows_next) {
        None => Ok(()),
        Some(index) => Err(error!(
            Source,
            "{path}({}): this comment is not UTF-8, and its last byte reads as a backslash, so \
             the next line would vanish into the comment: save the file as UTF-8",
            index + 1
        )),
    }
}
