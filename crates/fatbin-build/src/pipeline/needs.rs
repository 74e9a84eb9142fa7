//! The libraries that a library of launchers is linked with.

use super::{attempt::Needed, runner::Runner};
use crate::{
    Result,
    config::{Purpose, flags},
    nvcc::{Context, Recipe},
    paths,
    steps::driver_imports,
    toolkit::{Processor, find_library},
};
use std::path::{Path, PathBuf};

/// Not `cuda`: cargo puts its folder on the loader's path, where some crates look for `libcuda.so`.
const DRIVER_IMPORTS: &str = "fatbin_driver_imports";

/// The folders of the `-L` flags.
pub(super) fn folders(context: &Context<'_>, recipes: &[Recipe]) -> Vec<PathBuf> {
    let given = values(recipes, Purpose::LibraryFolder).into_iter();
    Vec::from_iter(given.flat_map(|folder| paths::resolve(&context.root.join(folder))))
}

/// The CUDA runtime comes first. Files that are made for the linker go into `out`.
pub(super) fn libraries(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    recipes: &[Recipe],
    (out, processor): (&Path, Option<Processor>),
) -> Result<Vec<Needed>> {
    let (toolchain, environment) = (&context.toolchain, context.environment);
    let mut names = Vec::from_iter(context.settings.libraries.iter().map(String::as_str));
    names.extend(values(recipes, Purpose::Library));
    let runtime = match values(recipes, Purpose::Runtime).last().copied() {
        _ if names.contains(&"cudart") => Some("cudart"),
        Some("shared") => Some("cudart"),
        Some("none") if !names.contains(&"cudart_static") => None,
        // So that the program starts on a machine without CUDA.
        _ => Some("cudart_static"),
    };
    names.retain(|&name| Some(name) != runtime);

    let (folders, mut needed) = (folders(context, recipes), Vec::new());
    let mut add = |name: &str, file| {
        let name = name.to_owned();
        needed.push(Needed { name, file });
    };
    if let Some(name) = runtime {
        add(
            name,
            Some(find_library(toolchain, environment, name, processor)?),
        );
    }
    for name in names {
        let lacks_the_driver = name == "cuda"
            && !context.platform.is_msvc()
            && find_library(toolchain, environment, name, processor).is_err();
        if lacks_the_driver {
            let imports = runner.run_one(driver_imports::task(context)?)?.read()?;
            paths::write(&out.join(format!("lib{DRIVER_IMPORTS}.so")), &imports.0)?;
            add(DRIVER_IMPORTS, None);
        } else {
            add(
                name,
                toolchain.any_library(environment, &folders, name, processor)?,
            );
        }
    }
    Ok(needed)
}

/// Of all files, each once.
fn values(recipes: &[Recipe], purpose: Purpose) -> Vec<&str> {
    let mut values = Vec::new();
    for value in recipes
        .iter()
        .flat_map(|it| flags::values(&it.flags, purpose))
    {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}
