//! Compiling a library's launch shim.

use super::{derived, job::Task};
use crate::{
    Result,
    config::{Purpose, flags, shell},
    engine::{Key, Stored, record},
    launchers::Shim,
    nvcc::{Context, Workshop},
    outcome::Step,
};

/// It has no device code.
pub(crate) struct ShimObject(pub Vec<u8>);
record!(ShimObject: 0);

pub(crate) fn task<'a>(
    context: &Context<'_>,
    shim: &'a Shim<'_>,
) -> Result<Task<'a, Stored<ShimObject>>> {
    let (text, flags) = (&shim.text, compiler_flags(context)?);
    let key = Key::new("launch shim").part(text).parts(&flags);
    let tool = move |workshop: &Workshop<'_>| {
        let mut command = workshop.nvcc();
        command.args(&flags).arg("-c");
        command.arg(workshop.provide("shim.cpp", text.as_bytes())?);
        let (object, _) = workshop.make(command, "shim.o", "compile the launch shim")?;
        Ok((ShimObject(object), String::new()))
    };
    Ok(derived::task(
        context,
        ("launch shim", Step::Object),
        key,
        tool,
    ))
}

/// The build's choice of host compiler and its options, such as a sysroot. Macros and headers are
/// for the user's own text.
pub(super) fn compiler_flags(context: &Context<'_>) -> Result<Vec<String>> {
    let given = context.flags(&context.settings.options)?;
    let mut chosen = vec![context.host_flag()];
    if flags::has(&given, Purpose::HostCompiler) {
        let compiler = shell::path(&context.toolchain.host.path)?;
        chosen.extend(["-ccbin".to_owned(), compiler]);
    }
    chosen.extend(flags::only(&given, Purpose::Installation));
    let forwarded = flags::for_the_host(&given).into_iter();
    let of_text = ["-D", "-U", "-std", "/D", "/U", "/std"];
    let forwarded = forwarded.filter(|flag| !of_text.iter().any(|it| flag.starts_with(it)));
    chosen.extend(forwarded.map(|flag| format!("-Xcompiler={flag}")));
    chosen.extend(["-O2", "-w"].map(str::to_owned));
    // Exceptions would need parts of the C++ runtime that an older one lacks.
    chosen.extend((!context.platform.is_msvc()).then(|| "-Xcompiler=-fno-exceptions".to_owned()));
    Ok(chosen)
}
