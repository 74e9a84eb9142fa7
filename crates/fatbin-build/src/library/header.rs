//! Rust declarations for the launchers' headers, by bindgen.

use super::Declarations;
use crate::{Build, Error, ErrorKind, Result, flags, paths, session::Session};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

pub(super) fn declarations(session: &Session<'_>) -> Result<Declarations> {
    let (build, context) = (session.build, session.context);
    for variable in ["LIBCLANG_PATH", "BINDGEN_EXTRA_CLANG_ARGS"] {
        build.environment.setting(variable);
    }
    // bindgen would panic over this.
    clang_sys::load().map_err(|_| {
        Error::new(
            ErrorKind::Setting,
            "`header` reads C++ with libclang, which is not installed",
        )
        .help("install libclang-dev (Debian, Ubuntu), clang-devel (Fedora) or LLVM (Windows)")
        .help("if it is installed, set LIBCLANG_PATH to its folder")
    })?;

    let flags = context.flags(&build.options)?;
    let of_flags = Vec::from_iter(
        flags::include_folders(&flags)
            .into_iter()
            .map(PathBuf::from),
    );
    let mut builder = bindgen::builder()
        .clang_args(["-xc++", "-std=c++17"])
        .clang_args(flags::for_clang(&flags))
        .rust_target(bindgen::RustTarget::stable(82, 0).unwrap_or_default())
        .formatter(bindgen::Formatter::Prettyplease)
        .ignore_methods()
        .opaque_type("std::.*")
        .generate_comments(false)
        .disable_header_comment();
    for folder in context
        .includes
        .iter()
        .chain(&of_flags)
        .chain(&build.options.includes)
        .chain(&context.toolchain.includes)
    {
        builder = builder.clang_arg(format!("-I{}", context.root.join(folder).display()));
    }
    for (name, value) in &build.options.defines {
        builder = builder.clang_arg(format!("-D{name}={}", value.as_deref().unwrap_or("1")));
    }
    for header in &build.headers {
        context.examine(&paths::within(&context.root, header).to_string_lossy())?;
        let path = paths::resolve(&context.root.join(header))?
            .to_string_lossy()
            .into_owned();
        refuse_own_macros(build, Path::new(&path))?;
        builder = builder.allowlist_file(literal_pattern(&path)).header(path);
    }
    let rust = builder.generate().map_err(|error| {
        Error::new(
            ErrorKind::Bindings,
            format!("libclang cannot read the header: {error}"),
        )
        .help(
            "keep it to what a C++ compiler reads without CUDA: launchers, and the types they take",
        )
    })?;
    let rust = rust.to_string();
    Ok(Declarations {
        symbols: symbols(&rust),
        rust,
    })
}

/// There is one set of declarations, so every source must read the header alike.
fn refuse_own_macros(build: &Build, header: &Path) -> Result<()> {
    let text = String::from_utf8_lossy(&paths::read(header)?).into_owned();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words: HashSet<_> = text.split(|c| !is_word(c)).collect();
    for (file, options) in &build.files {
        let flags = flags::for_clang(&options.flags);
        let of_flags = flags
            .iter()
            .filter_map(|it| it.strip_prefix("-D").or(it.strip_prefix("-U")));
        let mut names = options
            .defines
            .keys()
            .map(String::as_str)
            .chain(of_flags)
            .filter_map(|it| it.split(|c| !is_word(c)).next());
        if let Some(name) = names.find(|name| words.contains(name)) {
            let cause = format!(
                "{} has its own {name}, which {} uses, so Rust could declare other types than that file defines",
                file.display(),
                header.display()
            );
            return Err(Error::new(ErrorKind::Bindings, cause)
                .help("define it for the whole build, or keep it out of the header"));
        }
    }
    Ok(())
}

/// The linker's name for each declared function.
fn symbols(rust: &str) -> Vec<String> {
    let blocks = rust
        .split("\nunsafe extern ")
        .skip(1)
        .chain(rust.strip_prefix("unsafe extern "));
    let symbol = |block: &str| {
        let (attributes, function) = block.split("\n}").next()?.split_once("pub fn ")?;
        let renamed = attributes
            .split_once("#[link_name = \"")
            .and_then(|(_, it)| it.split('"').next());
        Some(
            renamed
                .or(function.split('(').next())?
                .trim_start_matches(r"\u{1}")
                .to_owned(),
        )
    };
    blocks.filter_map(symbol).collect()
}

/// bindgen takes a regular expression where we have a path.
fn literal_pattern(path: &str) -> String {
    path.chars()
        .map(|c| format!(r"\x{{{:x}}}", u32::from(c)))
        .collect()
}
