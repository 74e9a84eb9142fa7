//! The static library.

use crate::{
    Error, Result,
    engine::answer,
    error,
    launchers::{Renames, coff},
    nvcc::Context,
    paths::{self, Scratch},
};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// Writes the library `name` of `objects` into `folder`, and returns its path. The first objects
/// get the `renames`.
pub(crate) fn write(
    context: &Context<'_>,
    folder: &Path,
    name: &str,
    objects: &[&[u8]],
    renames: &[Renames<'_>],
) -> Result<PathBuf> {
    let scratch = Scratch::inside(&context.state)?;
    let msvc = context.platform.is_msvc();
    let file = match msvc {
        true => format!("{name}.lib"),
        false => format!("lib{name}.a"),
    };
    let archiver = context.platform.cc().try_get_archiver();
    let mut archiver = archiver.map_err(|it| failure("an archiver", &it.to_string()))?;
    match msvc {
        true => archiver.args(["/NOLOGO", &format!("/OUT:{file}")]),
        false => archiver.args(["crsD", &file]),
    };
    for (index, bytes) in objects.iter().enumerate() {
        let object = context.object_name(index);
        paths::write(&scratch.0.join(&object), bytes)?;
        archiver.arg(object);
    }
    rename(context, &scratch.0, renames)?;
    run(archiver, &scratch.0)?;
    let path = folder.join(&file);
    paths::write(&path, &paths::read(&scratch.0.join(&file))?).map(|()| path)
}

fn rename(context: &Context<'_>, folder: &Path, renames: &[Renames<'_>]) -> Result<()> {
    let objcopy = if context.platform.is_msvc() {
        None
    } else {
        let mut locating = context.environment.command(&context.toolchain.host.path);
        let found = answer(locating.arg("-print-prog-name=objcopy"));
        Some(found.map_err(|said| failure("objcopy", &said))?)
    };
    for (index, renames) in renames.iter().enumerate() {
        let name = context.object_name(index);
        match &objcopy {
            _ if renames.is_empty() => {}
            Some(objcopy) => {
                let lines = renames.iter().map(|(old, new)| format!("{old} {new}\n"));
                paths::write(&folder.join("renames"), String::from_iter(lines).as_bytes())?;
                let mut command = context.environment.command(objcopy.trim());
                command.args(["--redefine-syms=renames", &name]);
                run(command, folder)?;
            }
            None => {
                let renamed = coff::rename(&paths::read(&folder.join(&name))?, renames)
                    .ok_or_else(|| failure(&name, "it is not a COFF object"))?;
                paths::write(&folder.join(&name), &renamed)?;
            }
        }
    }
    Ok(())
}

fn run(mut command: Command, folder: &Path) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    answer(command.current_dir(folder))
        .map(drop)
        .map_err(|said| failure(&program, &said))
}

fn failure(tool: &str, said: &str) -> Error {
    error!(
        HostCompiler,
        "cannot make the static library with {tool}: {said}"
    )
    .help("install binutils for the target, or Visual Studio's C++ tools")
}
