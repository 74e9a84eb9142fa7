//! Renaming symbols in the objects of Visual Studio.

use std::collections::BTreeMap;

/// `/bigobj` has a longer header, and longer symbols.
pub(super) fn is_big(object: &[u8]) -> bool {
    object.starts_with(&[0, 0, 0xFF, 0xFF])
}

/// Gives the symbols in `renames` their new names. `None` if this is not a whole COFF object.
pub(super) fn rename(object: &[u8], renames: &BTreeMap<&str, String>) -> Option<Vec<u8>> {
    let number = |at: usize| Some(u32::from_le_bytes(*object.get(at..)?.first_chunk()?) as usize);
    let (header, size) = match is_big(object) {
        true => (48, 20),
        false => (8, 18),
    };
    let symbols = number(header)?;
    let strings = symbols + number(header + 4)? * size;
    // The table of long names ends the file, and begins with its own length.
    let mut renamed = object.get(..strings + number(strings)?.max(4))?.to_vec();

    let mut at = symbols;
    while at < strings {
        let name = match number(at)? {
            0 => object.get(strings + number(at + 4)?..)?,
            _ => &object[at..at + 8],
        };
        let name = name.split(|&byte| byte == 0).next()?;
        if let Some(new) = str::from_utf8(name).ok().and_then(|it| renames.get(it)) {
            let offset = u32::try_from(renamed.len() - strings).ok()?;
            renamed[at..at + 8].copy_from_slice(&(u64::from(offset) << 32).to_le_bytes());
            renamed.extend(new.bytes().chain([0]));
        }
        // The last byte counts the records of other kinds that follow.
        at += size * (1 + usize::from(object[at + size - 1]));
    }
    let length = u32::try_from(renamed.len() - strings).ok()?;
    renamed[strings..strings + 4].copy_from_slice(&length.to_le_bytes());
    Some(renamed)
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::engine::answer;
    use std::{fs, process::Command};

    #[test]
    fn binutils_reads_the_new_names_in_both_forms() {
        let folder = tempfile::tempdir().unwrap();
        let run = |line: &str| {
            let mut command = Command::new("sh");
            answer(command.args(["-ec", line]).current_dir(folder.path())).unwrap()
        };
        run("echo '.quad brief, cudaLaunchKernel, another_long_name' | as -o elf.o");
        for form in ["pe-x86-64", "pe-bigobj-x86-64"] {
            run(&format!("objcopy -O {form} elf.o coff.o"));
            let path = folder.path().join("coff.o");
            let object = fs::read(&path).unwrap();
            let renames = [("brief", "one"), ("cudaLaunchKernel", "?enter@Door")];
            let renames = renames.map(|(old, new)| (old, new.to_owned())).into();
            assert_eq!(rename(&object[..object.len() - 1], &renames), None);
            fs::write(&path, rename(&object, &renames).unwrap()).unwrap();
            let listed = run("LC_ALL=C nm -uj coff.o");
            let names = Vec::from_iter(listed.split_whitespace());
            assert_eq!(names, ["?enter@Door", "another_long_name", "one"]);
        }
    }
}
