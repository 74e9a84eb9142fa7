//! The static library.

use super::{coff, objects::Object, owner, shim::Shim};
use crate::{
    Error, ErrorKind, Result,
    compile::{Context, Product},
    paths::{self, Scratch},
    session::Session,
    toolkit::answer,
};
use std::{collections::BTreeMap, path::Path, process::Command};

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

/// `products` are those of `objects`, then that of the device link, if any.
pub(super) fn write(
    session: &mut Session<'_>,
    products: &[Product],
    objects: &[Object],
    shim: &Shim,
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
    for (index, product) in products.iter().chain([&shim.object]).enumerate() {
        let object = object_name(context, index);
        paths::write(&scratch.0.join(&object), &product.code)?;
        archiver.arg(object);
    }
    rewrite(session, objects, shim, &scratch.0)?;
    run(archiver, &scratch.0)?;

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

/// Points the objects in `folder` at the shim, and keeps their inline code private.
fn rewrite(session: &Session<'_>, objects: &[Object], shim: &Shim, folder: &Path) -> Result<()> {
    let context = session.context;
    let mut for_all = shim.doors.clone();
    // The linker keeps one copy of each template and inline function, kernels' stubs included. If
    // two crates each have a `launch<float>` of their own, one would silently run the other's, so
    // these symbols get a suffix that is this crate's.
    let suffix = owner(session);
    let mergeable = objects.iter().flat_map(|object| &object.mergeable);
    for_all.extend(mergeable.map(|it| (it.clone(), format!("{it}.fatbin_{suffix}"))));
    let objcopy = if context.platform.is_msvc() {
        None
    } else {
        let mut locating = context.environment.command(&context.toolchain.host.path);
        let found = answer(locating.arg("-print-prog-name=objcopy"));
        Some(found.map_err(|said| failure("objcopy", &said))?)
    };

    let mut files = 0..;
    for (index, object) in objects.iter().enumerate() {
        let file = object.has_device_code.then(|| files.next()).flatten();
        let registration = file.map(|file| shim.registration(file));
        let renames: BTreeMap<_, _> = for_all
            .iter()
            .filter(|(old, _)| object.mentions(old))
            .map(|(old, new)| (old.as_str(), new.as_str()))
            .chain(registration.iter().map(|(old, new)| (*old, new.as_str())))
            .collect();
        let name = object_name(context, index);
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
                let renamed = coff::rename(&paths::read(&folder.join(&name))?, &renames)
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
    Error::new(
        ErrorKind::HostCompiler,
        format!("cannot make the static library with {tool}: {said}"),
    )
    .help("install binutils for the target, or Visual Studio's C++ tools")
}
