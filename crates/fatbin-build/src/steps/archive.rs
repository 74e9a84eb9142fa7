//! The static library.

use crate::{
    Error, Result,
    engine::answer,
    error,
    nvcc::Context,
    paths::{self, Scratch},
};
use std::path::{Path, PathBuf};

/// Writes the library `name` of `objects` into `folder`, and returns its path.
pub(crate) fn write(
    context: &Context<'_>,
    folder: &Path,
    name: &str,
    objects: &[Vec<u8>],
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
    let program = archiver.get_program().to_string_lossy().into_owned();
    answer(archiver.current_dir(&scratch.0)).map_err(|said| failure(&program, &said))?;
    let path = folder.join(&file);
    paths::write(&path, &paths::read(&scratch.0.join(&file))?).map(|()| path)
}

fn failure(tool: &str, said: &str) -> Error {
    error!(
        HostCompiler,
        "cannot make the static library with {tool}: {said}"
    )
    .help("install binutils for the target, or Visual Studio's C++ tools")
}
