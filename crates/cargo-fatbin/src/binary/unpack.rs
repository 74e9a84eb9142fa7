//! Decompresses images, within limits that are checked before any memory is taken.

use crate::output::bytes;
use fatbin_arch::container::{Compression, Entry};

/// The largest payload that is decompressed.
const MOST_PAYLOAD_BYTES: u64 = 1 << 30;
/// Beyond one payload of that size, a file may expand to this many times its own size.
const MOST_EXPANSION: u64 = 200;

/// Decompresses the payloads of one file, one at a time.
pub struct Unpacker {
    budget: u64,
    bytes: Vec<u8>,
    zstd: ruzstd::decoding::FrameDecoder,
}

impl Unpacker {
    pub fn for_file(file_bytes: usize) -> Self {
        let mut zstd = ruzstd::decoding::FrameDecoder::new();
        zstd.set_max_window_size(MOST_PAYLOAD_BYTES);
        Self {
            budget: MOST_PAYLOAD_BYTES + (file_bytes as u64).saturating_mul(MOST_EXPANSION),
            bytes: Vec::new(),
            zstd,
        }
    }

    /// The image's bytes. `previous` is the entry of the same fatbinary that was unpacked last:
    /// the members of a group share one payload.
    pub fn image<'a>(
        &'a mut self,
        entry: &Entry<'a>,
        previous: Option<&Entry<'_>>,
    ) -> Result<&'a [u8], String> {
        let (start, total) = match entry.group {
            Some(group) => (group.offset, group.unpacked_bytes),
            None => (0, entry.unpacked_bytes),
        };
        if entry.group.is_some() {
            // Members can overlap, and each is read in full.
            spend(&mut self.budget, entry.unpacked_bytes)?;
        }
        let is_unpacked = previous.is_some_and(|last| std::ptr::eq(last.payload, entry.payload));
        let payload = match entry.compression {
            Compression::None => entry.payload,
            _ if is_unpacked => &self.bytes,
            Compression::Lz4 => {
                self.reserve(total)?;
                let made = lz4_flex::block::decompress_into(entry.payload, &mut self.bytes);
                self.expect_full(made)?
            }
            Compression::Zstd => {
                self.reserve(total)?;
                let made = self.zstd.decode_all(entry.payload, &mut self.bytes);
                self.expect_full(made)?
            }
        };
        // The container's reader has checked that a member lies within its group.
        Ok(&payload[start as usize..][..entry.unpacked_bytes as usize])
    }

    fn reserve(&mut self, total: u64) -> Result<(), String> {
        if total > MOST_PAYLOAD_BYTES {
            let (claimed, limit) = (bytes(total), bytes(MOST_PAYLOAD_BYTES));
            return Err(format!(
                "it claims to decompress to {claimed}, and the limit is {limit}"
            ));
        }
        spend(&mut self.budget, total)?;
        // Fresh zeroed pages cost nothing until they are written, so a false claim is cheap.
        self.bytes = vec![0; total as usize];
        Ok(())
    }

    fn expect_full<E: std::fmt::Display>(&self, made: Result<usize, E>) -> Result<&[u8], String> {
        match made {
            Ok(made) if made == self.bytes.len() => Ok(&self.bytes),
            Ok(made) => Err(format!(
                "it is corrupt: it decompresses to {made} bytes instead of {}",
                self.bytes.len()
            )),
            Err(error) => Err(format!("its compressed bytes are corrupt ({error})")),
        }
    }
}

fn spend(budget: &mut u64, bytes: u64) -> Result<(), String> {
    *budget = budget.checked_sub(bytes).ok_or_else(|| {
        format!("the file decompresses to more than the limit of {MOST_EXPANSION} times its size")
    })?;
    Ok(())
}
