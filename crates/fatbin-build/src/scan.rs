//! Searching megabytes of text. A build script is compiled without optimisation, and so is a crate
//! that it calls, which makes the C library's search many times as fast.

/// Where `word` first starts in `text`.
#[cfg(unix)]
pub(crate) fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    let (start, sought) = (text.as_ptr().cast(), word.as_ptr().cast());
    // SAFETY: it only reads, within the two slices whose lengths it is given.
    let found = unsafe { libc::memmem(start, text.len(), sought, word.len()) };
    (!found.is_null()).then(|| found.addr() - start.addr())
}

#[cfg(not(unix))]
pub(crate) use memchr::memmem::find;

/// Where `byte` first stands in `text`, from `at` on.
#[cfg(unix)]
pub(crate) fn find_byte(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    if at >= text.len() {
        return None;
    }
    let start = text.as_ptr() as usize + at;
    // SAFETY: it only reads, and `start` with this length is the end of `text`.
    let found = unsafe { libc::memchr(start as *const _, byte as _, text.len() - at) } as usize;
    if found == 0 {
        None
    } else {
        Some(found - start + at)
    }
}

#[cfg(not(unix))]
pub(crate) fn find_byte(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    Some(at + memchr::memchr(byte, text.get(at..)?)?)
}

/// The same for the first of two bytes.
pub(crate) fn find_either(text: &[u8], mut at: usize, [one, other]: [u8; 2]) -> Option<usize> {
    // So that a rare byte is not sought to the end for each occurrence of a common one.
    const WINDOW: usize = 4096;
    while at < text.len() {
        let end = text.len().min(at + WINDOW);
        let first = find_byte(&text[..end], at, one);
        let found = find_byte(&text[..first.unwrap_or(end)], at, other).or(first);
        if found.is_some() {
            return found;
        }
        at = end;
    }
    None
}

/// Where each `word` starts, apart from those that overlap an earlier one.
pub(crate) fn find_all<'a>(text: &'a [u8], word: &'a [u8]) -> Matches<'a> {
    Matches { text, word, at: 0 }
}

pub(crate) struct Matches<'a> {
    text: &'a [u8],
    word: &'a [u8],
    at: usize,
}

impl Iterator for Matches<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let start = self.at + find(self.text.get(self.at..)?, self.word)?;
        self.at = start + self.word.len().max(1);
        Some(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_of_two_bytes_is_found_from_any_place() {
        let mut text = vec![b' '; 10_000];
        for (at, byte) in [(0, b'b'), (4095, b'a'), (4096, b'b'), (9000, b'a')] {
            text[at] = byte;
        }
        for at in [0, 1, 4095, 4096, 4097, 9000, 9001, 10_000, 10_001] {
            let expected = (at..text.len()).find(|&it| text[it] != b' ');
            assert_eq!(find_either(&text, at, *b"ab"), expected, "{at}");
        }
    }
}
