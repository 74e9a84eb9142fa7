//! The static library.

use super::objects::Object;
use crate::{
    Error, ErrorKind, Result,
    compile::{Context, Product},
    digest::Key,
    paths::{self, Scratch},
    session::Session,
    toolkit::answer,
};
use std::{collections::BTreeSet, path::Path, process::Command};

pub(super) fn object_name(context: &Context<'_>, index: usize) -> String {
    format!(
        "file{index}.{}",
        if context.platform.is_msvc() {
            "obj"
        } else {
            "o"
        }
    )
}

pub(super) fn write(
    session: &mut Session<'_>,
    products: &[Product],
    objects: &[Object],
) -> Result<()> {
    let (context, name) = (session.context, session.name);
    let scratch = Scratch::inside(&session.state)?;
    let msvc = context.platform.is_msvc();
    // rustc unpacks the libraries of all crates into one folder, where names must differ.
    let stem = format!("{name}_{}", owner(session));
    let file = if msvc {
        format!("{stem}.lib")
    } else {
        format!("lib{stem}.a")
    };

    let mut archiver = context
        .platform
        .cc()
        .try_get_archiver()
        .map_err(|it| failure("an archiver", &it.to_string()))?;
    match msvc {
        true => archiver.args(["/NOLOGO", &format!("/OUT:{file}")]),
        false => archiver.args(["crsD", &file]),
    };
    for (index, product) in products.iter().enumerate() {
        let object = object_name(context, index);
        paths::write(&scratch.0.join(&object), &product.code)?;
        archiver.arg(object);
    }
    run(archiver, &scratch.0)?;
    if !msvc {
        keep_inline_code_private(session, objects, &scratch.0, &file)?;
    }

    let folder = session.state.join("lib");
    session.deliver(folder.join(&file), &paths::read(&scratch.0.join(&file))?)?;
    session.outcome.directives.extend([
        format!("rustc-link-search=native={}", folder.display()),
        // Whole, so that two crates with one launcher name fail to link. Otherwise the linker
        // takes the first that it meets, and one crate runs the other's code.
        format!("rustc-link-lib=static:+whole-archive={stem}"),
    ]);
    Ok(())
}

/// A short name for this library that no other in a program has.
fn owner(session: &Session<'_>) -> String {
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
        .map(|name| session.build.environment.ambient(name).unwrap_or_default());
    let key = Key::new("owner")
        .parts(package.map(|it| it.as_encoded_bytes()))
        .part(session.name);
    format!("{:.12}", key.finish().to_string())
}

/// The linker keeps one copy of each template and inline function, kernels' stubs included. If
/// two crates each have a `launch<float>` of their own, one would silently run the other's, so
/// these symbols get a suffix that is this crate's.
fn keep_inline_code_private(
    session: &Session<'_>,
    objects: &[Object],
    folder: &Path,
    archive: &str,
) -> Result<()> {
    let context = session.context;
    let symbols: BTreeSet<_> = objects
        .iter()
        .flat_map(|object| &object.mergeable)
        .collect();
    if symbols.is_empty() {
        return Ok(());
    }
    let suffix = owner(session);
    let renames = symbols
        .iter()
        .map(|symbol| format!("{symbol} {symbol}.fatbin_{suffix}\n"));
    paths::write(
        &folder.join("renames"),
        String::from_iter(renames).as_bytes(),
    )?;

    let mut locating = context.environment.command(&context.toolchain.host.path);
    let objcopy = answer(locating.arg("-print-prog-name=objcopy"))
        .map_err(|said| failure("objcopy", &said))?;
    let mut command = context.environment.command(objcopy.trim());
    command.args(["-D", "--redefine-syms=renames", archive]);
    run(command, folder)
}

fn run(mut command: Command, folder: &Path) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    answer(command.current_dir(folder))
        .map(drop)
        .map_err(|said| failure(&program, &said))
}

fn failure(tool: &str, said: &str) -> Error {
    Error::new(
        ErrorKind::HostCompiler,
        format!("cannot make the static library with {tool}: {said}"),
    )
    .help("install binutils for the target, or Visual Studio's C++ tools")
}
