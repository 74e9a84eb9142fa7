//! `cargo fatbin cache`: shows or empties the compile cache.

use crate::failure::Result;
use crate::output::{Format, Table, bytes, status};
use fatbin_build::{Cache, Environment};
use serde::Serialize;
use std::fmt;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Remove every entry; builds that are running are not harmed
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Default, Serialize)]
struct Report {
    /// `None` if the cache is off.
    folder: Option<String>,
    entries: u64,
    bytes: u64,
    limit_bytes: u64,
}

pub fn run(args: &Args) -> Result {
    let Some(cache) = Cache::of(&Environment::process())? else {
        return args.format.print(&Report::default());
    };
    if args.clear {
        let freed = bytes(cache.usage().bytes);
        cache.clear()?;
        status("Removed", freed);
    }
    let usage = cache.usage();
    args.format.print(&Report {
        folder: Some(cache.folder().display().to_string()),
        entries: usage.entries,
        bytes: usage.bytes,
        limit_bytes: cache.limit_bytes(),
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(folder) = &self.folder else {
            return writeln!(
                f,
                "The cache is off. To turn it on, set FATBIN_CACHE to a folder."
            );
        };
        let mut table = Table::default();
        table.row(["Folder", folder]);
        table.row(["Entries", &self.entries.to_string()]);
        table.row(["Size", &bytes(self.bytes)]);
        table.row(["Limit", &bytes(self.limit_bytes)]);
        table.fmt(f)
    }
}
