//! A ranking on disk. Each has a file of its own, named after all that it depends on, so a stale one
//! is never opened and processes have nothing to merge.

use super::digest::digest;
use super::field::{Choice, Field};
use crate::{Result, Stream};
use fatbin_sys::cuda::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, process, ptr};

/// The first line. It changes with the format, and with the way of timing.
const HEADER: &str = "fatbin tuning 1";
/// A longer file is none of ours.
const MOST_BYTES: u64 = 4 << 20;

pub(super) struct File {
    pub path: PathBuf,
    identity: u64,
}

impl File {
    pub fn new(folder: &Path, field: &Field, key: u64, stream: &Stream) -> Result<Self> {
        let gpu = stream.gpu();
        let multiprocessors = gpu
            .context
            .attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let machine = format!("{gpu} {multiprocessors} {}", gpu.driver_version());
        let (scratch, tolerance) = (
            &field.rules.scratch,
            field.rules.tolerance.map(f64::to_bits),
        );
        let mut identity = digest(&(HEADER, machine, key, scratch, tolerance));
        let mut last = None;
        for (row, shape) in field.fitting() {
            let module = row.kernel.module();
            if last.replace(ptr::from_ref(module)) != Some(module) {
                identity = digest(&(identity, module.fatbinary()));
            }
            // The grid is left out, since it varies with arguments that have one key.
            let cluster = shape.cluster.map(|it| it.axes());
            let shape = (shape.block.axes(), shape.shared_bytes, cluster);
            identity = digest(&(identity, row.kernel.name(), row.choice, shape));
        }
        let path = folder.join(format!("{identity:016x}.tuning"));
        Ok(Self { path, identity })
    }

    /// `None` unless it is whole, and names only candidates that fit.
    pub fn read(&self, field: &Field) -> Option<Vec<Choice>> {
        let (file, mut text) = (fs::File::open(&self.path).ok()?, String::new());
        file.take(MOST_BYTES).read_to_string(&mut text).ok()?;
        let ranking = self.parse(&text)?;
        let fits = |choice: &Choice| field.fitting().any(|(row, _)| row.choice == *choice);
        ranking.iter().all(fits).then_some(ranking)
    }

    fn parse(&self, text: &str) -> Option<Vec<Choice>> {
        let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines());
        let choices = lines.get(1)?.split(' ').map(|word| {
            let (variant, shape) = word.split_once('.')?;
            Some(Choice {
                variant: variant.parse().ok()?,
                shape: shape.parse().ok()?,
            })
        });
        let ranking = Option::<Vec<_>>::from_iter(choices)?;
        self.text(&ranking).lines().eq(lines).then_some(ranking)
    }

    fn text(&self, ranking: &[Choice]) -> String {
        let words = ranking
            .iter()
            .map(|it| format!("{}.{}", it.variant, it.shape));
        let words = Vec::from_iter(words).join(" ");
        let check = digest(&(self.identity, &words));
        format!("{HEADER}\n{words}\n{check:016x}\n")
    }

    /// Replaces it in one step. The error says why that failed.
    pub fn write(&self, ranking: &[Choice]) -> Result<(), String> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        let unique = format!("{}-{}.new", process::id(), EARLIER.fetch_add(1, Relaxed));
        let new = self.path.with_extension(unique);
        let written = (self.path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&new, self.text(ranking)))
            .and_then(|()| fs::rename(&new, &self.path));
        written.map_err(|error| {
            let _ = fs::remove_file(&new);
            format!("cannot write {}: {error}", self.path.display())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_of_this_identity_is_read() {
        let file = |identity| File {
            path: PathBuf::new(),
            identity,
        };
        let ranking = [(11, 0), (2, 13)].map(|(variant, shape)| Choice { variant, shape });
        let text = file(7).text(&ranking);
        assert_eq!(file(7).parse(&text).unwrap(), ranking);
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(file(7).parse(&saved_on_windows).unwrap(), ranking);
        assert_eq!(file(8).parse(&text), None);
        for at in 0..text.len() - 1 {
            let mut changed = text.clone().into_bytes();
            changed[at] ^= 1;
            assert_eq!(file(7).parse(str::from_utf8(&changed).unwrap()), None);
            assert_eq!(file(7).parse(&text[..at]), None);
        }
    }
}
