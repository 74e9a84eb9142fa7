//! Separate compilation: the files' relocatable device code, linked.

use super::{derived, image::Code, job::Task, object::Object, unit::Compiled};
use crate::{
    Result,
    config::shell,
    engine::{Key, Stored},
    error,
    launchers::Survey,
    nvcc::{Context, Workshop},
    outcome::Step,
    plan::{Images, gencode},
    toolkit::{Processor, find_library},
};
use fatbin_arch::{Arch, Image};
use std::path::{Path, PathBuf};

/// The files' code for one target, as one cubin. Its PTX is theirs, one after another.
pub(crate) fn cubins<'a>(
    context: &Context<'_>,
    name: &'a str,
    arch: Arch,
    files: Vec<&'a Stored<Code>>,
) -> Result<Task<'a, Compiled<Code>>> {
    let flags = flags(context, &runtime(context, None)?)?;
    let key = Key::new("linked")
        .parts(files.iter().map(|it| it.digest))
        .parts(&flags)
        .part(arch.to_string());
    let tool = move |workshop: &Workshop<'_>| {
        let files = files.iter().map(|it| it.read());
        let files = files.collect::<Result<Vec<_>>>()?;
        let (cubin, said) = link(workshop, arch, files.iter().map(|it| &it.cubin[..]))?;
        let ptx = Vec::from_iter(files.iter().map(|it| &it.ptx[..])).concat();
        Ok((Code { cubin, ptx }, said))
    };
    Ok(derived::task(context, (name, Step::DeviceLink), key, tool))
}

/// Links relocatable cubins into one, which it returns with what the linker said.
pub(super) fn link<'a>(
    workshop: &Workshop<'_>,
    arch: Arch,
    cubins: impl Iterator<Item = &'a [u8]>,
) -> Result<(Vec<u8>, String)> {
    let doing = format!("link the device code for sm_{arch}");
    let mut command = workshop.nvcc();
    command.args(["-dlink", "-cubin", &gencode(Image::sass(arch))]);
    command.args(flags(workshop.context, &runtime(workshop.context, None)?)?);
    for (index, cubin) in cubins.enumerate() {
        command.arg(workshop.provide(&format!("file{index}.cubin"), cubin)?);
    }
    workshop.make(command, "unit.cubin", &doing)
}

/// The extra object that holds the device code of all `files`, and the survey of their kernels.
pub(crate) fn objects<'a>(
    context: &Context<'_>,
    name: &'a str,
    images: &Images,
    files: Vec<&'a Stored<Object>>,
    runtime: &Path,
) -> Result<Task<'a, Stored<Object>>> {
    if files.is_empty() {
        return Err(error!(
            Setting,
            "rdc(true) links device code, but there is no .cu file"
        )
        .help("remove `rdc`"));
    }
    let flags = [
        vec![context.host_flag()],
        images.gencode_flags(),
        flags(context, runtime)?,
    ]
    .concat();
    let key = Key::new("linked objects")
        .parts(files.iter().map(|it| it.digest))
        .parts(&flags);
    let tool = move |workshop: &Workshop<'_>| {
        let doing = "link the device code";
        let mut command = workshop.nvcc();
        command.arg("-dlink").args(&flags);
        let mut unlinked = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let file = file.read()?;
            unlinked.extend(file.unlinked);
            command.arg(workshop.provide(&workshop.context.object_name(index), &file.bytes)?);
        }
        let (bytes, said) = workshop.make(command, "linked.o", doing)?;
        let survey = Survey::of_linked(unlinked.iter())
            .map_err(|problem| workshop.unplanned(doing, &problem))?;
        let object = Object {
            bytes,
            survey,
            unlinked: Vec::new(),
        };
        Ok((object, said))
    };
    Ok(derived::task(context, (name, Step::DeviceLink), key, tool))
}

/// The archive of the runtime that launches kernels from the GPU.
pub(crate) fn runtime(context: &Context<'_>, processor: Option<Processor>) -> Result<PathBuf> {
    find_library(
        &context.toolchain,
        context.environment,
        "cudadevrt",
        processor,
    )
}

/// The way to that `runtime`, and the build's flags.
fn flags(context: &Context<'_>, runtime: &Path) -> Result<Vec<String>> {
    let folder = shell::listed_path(runtime.parent().unwrap_or(runtime))?;
    let flags = context.flags(&context.settings.options)?;
    Ok([vec!["-L".to_owned(), folder], flags].concat())
}
