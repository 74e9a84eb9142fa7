//! The text form of the report: the modules, a total for each image, and the GPUs.

use super::{LATER_GPUS, Launch, Listing, Report, demangle};
use crate::binary::coverage::{Coverage, Verdict};
use crate::binary::{Code, Linkage, Module, Resources, symbols};
use crate::output::{BAD, Cell, DOUBTFUL, GOOD, HEADING, Table, bytes, count, join, printable};
use fatbin_arch::{Capability, Image, ImageKind};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// More than a real module has. Without it, a corrupt one could ask for a table of any area.
const MOST_IMAGES: usize = 32;
const UNKNOWN: &str = "?";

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
                    for images in module.images.chunks(MOST_IMAGES) {
                        kernels(f, images, self.launch)?;
                    }
                }
            }
        }
        if self.listing == Listing::Summary {
            writeln!(f, "Add --images or --kernels to list each module.")?;
        }
        if self.listing == Listing::Kernels {
            self.legend(f)?;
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

/// A row for each kernel in each image. PTX has no numbers, so it has a row only if that is news.
fn kernels(f: &mut Formatter<'_>, images: &[Code], launch: Launch) -> fmt::Result {
    #[rustfmt::skip]
    const HEADINGS: [&str; 10] = [
        "Image", "Registers", "Stack", "Spills", "Shared", "Constant", "Block", "Occupancy",
        "Limited by", "Kernel",
    ];
    let symbols = symbols(images);
    if symbols.is_empty() {
        return writeln!(f, "  no kernels");
    }
    let mut table = Table::new(HEADINGS);
    for symbol in symbols {
        let name = printable(&demangle(symbol));
        let found = Vec::from_iter(images.iter().map(|code| code.kernel(symbol)));
        let has_numbers = found.iter().flatten().any(|it| it.resources.is_some());
        for (code, kernel) in images.iter().zip(found) {
            let mut row = vec![Cell::from(code.image)];
            match kernel.map(|it| &it.resources) {
                None => row.push(Cell::styled("absent", DOUBTFUL)),
                Some(None) if has_numbers => continue,
                Some(None) => row.push("present".into()),
                Some(Some(takes)) => row.extend(numbers(takes, code.image, launch)),
            }
            row.resize_with(HEADINGS.len() - 1, || "".into());
            table.row(row.into_iter().chain([Cell::from(&name)]));
        }
    }
    table.fmt(f)
}

fn numbers(takes: &Resources, image: Image, launch: Launch) -> Vec<Cell> {
    let mut cells = vec![
        takes.needs.registers.into(),
        takes.stack_bytes.map_or(UNKNOWN.into(), Cell::from),
        match takes.spills.map(|it| it.stored) {
            Some(0) => 0.into(),
            Some(bytes) => Cell::styled(bytes, BAD),
            None => Cell::styled(UNKNOWN, DOUBTFUL),
        },
        takes.needs.shared_bytes.into(),
        takes.constant_bytes.into(),
    ];
    if let Some(occupancy) = launch.occupancy(takes, image.arch.capability()) {
        cells.extend([
            Cell::from(occupancy.block_threads),
            format!("{:.0}%", occupancy.percent).into(),
            occupancy.limited_by.unwrap_or_default().into(),
        ]);
    }
    cells
}

impl Report<'_> {
    fn legend(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kernels = self
            .binary
            .images()
            .flat_map(|code| &code.kernels)
            .flatten();
        let all = Vec::from_iter(kernels.flat_map(|kernel| &kernel.resources));
        if !all.is_empty() {
            writeln!(
                f,
                "\n  Sizes are bytes: stack and spills of a thread, shared of a block, constant of the module."
            )?;
        }
        if all.iter().any(|it| it.stack_bytes.is_none()) {
            writeln!(
                f,
                "  A stack is {UNKNOWN} with recursion, and before a device link."
            )?;
        }
        if all.iter().any(|it| it.spills.is_none()) {
            writeln!(
                f,
                "  Spills are {UNKNOWN} where the image does not tell them from the rest of the stack, as before CUDA 12.9."
            )?;
        }
        Ok(())
    }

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
