//! The launch shim: a small object through which a library's launches pass.
//!
//! It refuses a kernel that has no body on this GPU. If the program has fatbin's runtime, it tells
//! that of each launch, and of each stream that is given work.

mod doors;
mod text;

use super::{
    hollow::File,
    host_flags,
    objects::{self, Object},
    owner,
};
use crate::{
    Error, ErrorKind, Result, Step,
    compile::{Context, Derived, Product, Workshop},
    digest::Key,
    flags,
    session::Session,
    shell,
};
use doors::Door;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

pub(super) use text::attach_symbol;

/// Each object with device code calls this for each of its kernels.
const REGISTER: &str = "__cudaRegisterFunction";

pub(super) struct Shim {
    pub object: Product,
    /// For each CUDA function, the symbol that takes its place.
    pub doors: BTreeMap<String, String>,
    owner: String,
}

impl Shim {
    pub fn build(
        session: &mut Session<'_>,
        objects: &[Object],
        files: &[File<'_>],
    ) -> Result<Self> {
        let imports = objects.iter().flat_map(|object| &object.imported);
        let imports: BTreeSet<_> = imports
            .map(String::as_str)
            .filter(|symbol| !objects.iter().any(|object| object.defines(symbol)))
            .collect();
        let (doors, owner) = (Door::all(&imports)?, owner(session));
        let text = text::shim(&owner, &doors, files, &imports);
        let object = compile(session, text)?;

        let defined = objects::globals(&object.code);
        let stand_in = |(index, door): (usize, &Door<'_>)| {
            let target = text::target(&owner, index);
            let is_it = |name: &&String| name.contains(&target) && text::is_entrance(name);
            let found = defined.iter().find(is_it).ok_or_else(|| {
                let cause = format!("the launch shim has no stand-in for {}", door.symbol);
                Error::new(ErrorKind::Output, cause)
                    .help("check the flags that the build gives to the host compiler")
            })?;
            Ok((door.symbol.to_owned(), found.clone()))
        };
        let doors = doors.iter().enumerate().map(stand_in);
        Ok(Self {
            doors: doors.collect::<Result<_>>()?,
            object,
            owner,
        })
    }

    /// The rename that lets the shim know from which of the files a kernel is. Two can have one name.
    pub fn registration(&self, file: usize) -> (&'static str, String) {
        (REGISTER, text::register_symbol(&self.owner, file))
    }
}

fn compile(session: &mut Session<'_>, text: String) -> Result<Product> {
    let flags = compiler_flags(session.context, &session.build.options)?;
    let key = Key::new("launch shim").part(&text).parts(&flags);
    let tool = |workshop: &Workshop<'_>| {
        let doing = "compile the launch shim";
        let mut command = workshop.nvcc();
        command.args(&flags).arg("-c");
        command.arg(workshop.provide("shim.cpp", text.as_bytes())?);
        workshop.run(command.args(["-o", &workshop.argument("shim.o")?]), doing)?;
        let object = workshop.take(Path::new("shim.o"), doing)?;
        Ok((Product::new(object, Vec::new()), String::new()))
    };
    let job = Derived::new(session.context, "launch shim", Step::Object, key, tool);
    Ok(session.run(&[&job])?.remove(0))
}

/// The build's choice of host compiler and its options, such as a sysroot. Macros and headers are
/// for the user's own text.
fn compiler_flags(context: &Context<'_>, options: &crate::FileOptions) -> Result<Vec<String>> {
    let given = context.flags(options)?;
    let mut chosen = host_flags(context);
    if flags::has(&given, "ccbin compiler-bindir") {
        let compiler = shell::path(&context.toolchain.host.path)?;
        chosen.extend(["-ccbin".to_owned(), compiler]);
    }
    let forwarded = super::for_the_host(&given);
    let of_text = ["-D", "-U", "-std", "/D", "/U", "/std"];
    let forwarded = forwarded.filter(|flag| !of_text.iter().any(|it| flag.starts_with(it)));
    chosen.extend(forwarded.map(|flag| format!("-Xcompiler={flag}")));
    chosen.extend(["-O2", "-w"].map(str::to_owned));
    // Exceptions would need parts of the C++ runtime that an older one lacks.
    chosen.extend((!context.platform.is_msvc()).then(|| "-Xcompiler=-fno-exceptions".to_owned()));
    Ok(chosen)
}
