//! Rust declarations for the launchers' headers, by bindgen.

use super::Declarations;
use crate::{Error, ErrorKind, Result, paths, session::Session};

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

    let mut builder = bindgen::builder()
        .clang_args(["-xc++", "-std=c++17"])
        .clang_args(build.options.flags.iter().filter(|it| {
            ["-D", "-I", "-std="]
                .iter()
                .any(|start| it.starts_with(start))
        }))
        .clang_arg(format!("-working-directory={}", context.root.display()))
        .rust_target(bindgen::RustTarget::stable(82, 0).unwrap_or_default())
        .formatter(bindgen::Formatter::Prettyplease)
        .ignore_methods()
        .opaque_type("std::.*")
        .generate_comments(false)
        .disable_header_comment();
    for folder in context
        .includes
        .iter()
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
