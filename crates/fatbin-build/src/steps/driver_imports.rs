//! What the linker needs to know of the driver, for a toolkit that has no stub of it.

use super::{derived, job::Task, shim::compiler_flags};
use crate::{
    Result,
    engine::{Key, Stored, record},
    lean::Gather,
    nvcc::{Context, Workshop},
    outcome::Step,
    paths,
};
use std::{collections::BTreeSet, fmt::Write};

/// A shared library with the driver's name and the names of its functions, which is never loaded.
pub(crate) struct DriverImports(pub Vec<u8>);
record!(DriverImports: 0);

const FLAGS: [&str; 6] = [
    "-shared",
    "-nodlink",
    "-cudart=none",
    "-cudadevrt=none",
    "-Xcompiler=-nostdlib",
    "-Xlinker=-soname,libcuda.so.1",
];

pub(crate) fn task<'a>(context: &Context<'_>) -> Result<Task<'a, Stored<DriverImports>>> {
    let (text, flags) = (text(context)?, compiler_flags(context)?);
    let key = Key::new("driver imports").part(&text).parts(&flags);
    let tool = move |workshop: &Workshop<'_>| {
        let mut command = workshop.nvcc();
        command.args(&flags).args(FLAGS);
        command.arg(workshop.provide("imports.cpp", text.as_bytes())?);
        let (library, _) = workshop.make(command, "imports.so", "list the driver's functions")?;
        Ok((DriverImports(library), String::new()))
    };
    let subject = ("driver imports", Step::Object);
    Ok(derived::task(context, subject, key.parts(FLAGS), tool))
}

/// Every word in the driver's headers that looks like one of its functions. One too many is never
/// used, and one too few is an error of the linker.
fn text(context: &Context<'_>) -> Result<String> {
    #[rustfmt::skip]
    const HEADERS: [&str; 5] = ["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"];
    let folders = context.toolchain.includes.iter();
    let headers = folders.flat_map(|folder| HEADERS.map(|name| folder.join(name)));
    let headers = headers.filter(|it| it.is_file()).map(|it| paths::read(&it));
    let headers = headers.collect::<Result<Vec<_>>>()?.concat();
    let headers = String::from_utf8_lossy(&headers);
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let starts = headers
        .match_indices("cu")
        .map(|(at, _)| headers.split_at(at));
    let starts = starts.filter(|(before, _)| !before.ends_with(is_in_a_name));
    let names = starts.filter_map(|(_, rest)| rest.split(|c| !is_in_a_name(c)).next());
    let names = names.filter(|name| name[2..].starts_with(|c: char| c.is_ascii_uppercase()));
    // Macros add these endings for per-thread streams.
    let names = names.flat_map(|name| ["", "_ptds", "_ptsz"].map(|it| format!("{name}{it}")));

    let mut text =
        "extern \"C\" {\n__attribute__((visibility(\"hidden\"))) void absent() {}\n".to_owned();
    for name in names.gather::<BTreeSet<_>>() {
        let _ = writeln!(text, "void {name}() __attribute__((alias(\"absent\")));");
    }
    Ok(text + "}\n")
}
