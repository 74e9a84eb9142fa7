//! The text form of the report: the modules, a total for each image, and the GPUs.

use super::{LATER_GPUS, Listing, Report, demangle};
use crate::binary::coverage::{Coverage, Verdict};
use crate::binary::{Code, Linkage, Module, symbols};
use crate::output::{BAD, Cell, DOUBTFUL, GOOD, HEADING, Table, bytes, count, join, printable};
use fatbin_arch::{Capability, Image, ImageKind};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// More than a real module has. Without it, a corrupt one could ask for a table of any area.
const MOST_COLUMNS: usize = 32;

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let modules = &self.binary.modules;
        writeln!(
            f,
            "{HEADING}{}{HEADING:#}: {}, {}",
            self.path.display(),
            count(modules.len(), "module"),
            count(self.binary.images().count(), "image"),
        )?;
        for (number, module) in (1..).zip(modules) {
            match self.listing {
                Listing::Summary => break,
                Listing::Images => heading(f, number, module)?,
                Listing::Kernels => {
                    writeln!(f)?;
                    heading(f, number, module)?;
                    for images in module.images.chunks(MOST_COLUMNS) {
                        kernels(f, images)?;
                    }
                }
            }
        }
        if self.listing == Listing::Summary {
            writeln!(f, "Add --images or --kernels to list each module.")?;
        }
        if self.gpus.is_empty() {
            return Ok(());
        }
        write!(f, "\n{}\n{}", self.totals(), self.generations())
    }
}

fn heading(f: &mut Formatter<'_>, number: usize, module: &Module) -> fmt::Result {
    write!(f, "{HEADING}Module {number}{HEADING:#}")?;
    if let Some(member) = &module.member {
        write!(f, " in {member}")?;
    }
    if module.linkage != Linkage::Complete {
        write!(f, " (relocatable)")?;
    }
    let images = module.images.iter().map(|code| match code.debug {
        true => format!("{} (debug)", code.image),
        false => code.image.to_string(),
    });
    let others = (module.other_entries > 0)
        .then(|| format!("{} of another kind, such as LTO IR", module.other_entries));
    writeln!(f, ": {}", join(images.chain(others), ", "))
}

/// A row for each kernel, and a column for each image.
fn kernels(f: &mut Formatter<'_>, images: &[Code]) -> fmt::Result {
    let symbols = symbols(images);
    if symbols.is_empty() {
        return writeln!(f, "  no kernels");
    }
    let columns = images.iter().map(|code| code.image.to_string());
    let mut table = Table::new(columns.chain(["Kernel (registers/shared bytes)".to_owned()]));
    for symbol in symbols {
        let cell = |code: &Code| match code.kernel(symbol) {
            None => Cell::styled("absent", DOUBTFUL),
            Some(kernel) => match (kernel.registers, kernel.shared_bytes) {
                (Some(registers), Some(shared)) => format!("{registers}/{shared}").into(),
                _ => "present".into(),
            },
        };
        let name = printable(&demangle(symbol)).into();
        table.row(images.iter().map(cell).chain([name]));
    }
    table.fmt(f)
}

impl Report<'_> {
    fn totals(&self) -> Table {
        let mut totals = BTreeMap::<Image, (usize, u64)>::new();
        for code in self.binary.images() {
            let (number, size) = totals.entry(code.image).or_default();
            *number += 1;
            *size = size.saturating_add(code.bytes);
        }
        let mut table = Table::new(["Image", "Count", "Decompressed"]);
        for (image, (number, size)) in totals {
            table.row([image.to_string(), number.to_string(), bytes(size)]);
        }
        table
    }

    /// GPUs of one generation that fare alike share a row.
    fn generations(&self) -> Table {
        let mut rows: Vec<(_, Vec<Capability>)> = Vec::new();
        for (gpu, coverage) in &self.gpus {
            let name = match gpu.generation() {
                Some(name) if gpu.is_tegra() => format!("{name} Jetson"),
                Some(name) => name.to_owned(),
                None => "later GPUs".to_owned(),
            };
            let row = (name, coverage.verdict(), detail(coverage));
            match rows.iter_mut().find(|(other, _)| *other == row) {
                Some((_, gpus)) => gpus.push(*gpu),
                None => rows.push((row, vec![*gpu])),
            }
        }
        let mut table = Table::new(["Generation", "Capability", "Result", "Detail"]);
        for ((name, verdict, detail), gpus) in rows {
            let verdict = match verdict {
                Verdict::Native => Cell::styled("native", GOOD),
                Verdict::Compiled => Cell::styled("compiled by the driver", DOUBTFUL),
                Verdict::Partly => Cell::styled("partly", DOUBTFUL),
                Verdict::WillNotRun => Cell::styled("will not run", BAD),
            };
            let gpus = join(gpus.iter().filter(|&&gpu| gpu != LATER_GPUS), " ");
            table.row([name.into(), gpus.into(), verdict, detail.into()]);
        }
        table
    }
}

fn detail(coverage: &Coverage) -> String {
    let mut parts = vec![match coverage.verdict() {
        Verdict::WillNotRun => return String::new(),
        Verdict::Partly => format!(
            "no image in {} of {} modules",
            coverage.missing_modules, coverage.modules
        ),
        Verdict::Native | Verdict::Compiled => join(&coverage.images, ", "),
    }];
    let compiles = coverage
        .images
        .iter()
        .any(|image| image.kind == ImageKind::Ptx);
    if let Some(least) = coverage.least_driver.filter(|_| compiles) {
        parts.push(format!("needs a driver for CUDA {least}"));
    }
    if coverage.absent_kernels > 0 {
        parts.push(format!(
            "{} absent",
            count(coverage.absent_kernels, "kernel")
        ));
    }
    parts.join("; ")
}
