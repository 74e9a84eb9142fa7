//! Rust declarations for the launchers' headers, and the proof that each source reads them alike.
//!
//! bindgen reads a header once, with libclang and the build's macros. A source is compiled by
//! another compiler, with `__CUDACC__`, `__CUDA_ARCH__` and macros of its own. So the same reading
//! becomes a [`model`], and that becomes [`checks`] which every compile includes.

mod checks;
mod clang;
mod generated;
mod in_c;
mod model;
mod read;

use super::declared::Declarations;
use crate::{
    Error, ErrorKind, Result,
    config::{FileOptions, Source, flags, shell},
    error,
    nvcc::Context,
    paths,
};
use model::{ItemKind, Model};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const CHECKS: &str = "fatbin_layouts.h";

/// The host compiler's options that change layouts.
const LAYOUT_OPTIONS: [&str; 6] = [
    "-fshort-enums",
    "-fshort-wchar",
    "-fpack-struct",
    "-fsigned-char",
    "-funsigned-char",
    "-mms-bitfields",
];

/// The build's headers, as Rust reads them.
pub(crate) struct Headers {
    rust: String,
    model: Model,
    /// What Rust cannot be given rightly, and so does not get: macros, and the model's functions.
    withheld_macros: BTreeSet<String>,
    withheld_functions: BTreeSet<usize>,
}

impl Headers {
    pub fn read(context: &Context<'_>) -> Result<Self> {
        let settings = context.settings;
        context.environment.setting("LIBCLANG_PATH");
        // bindgen would panic over this.
        clang_sys::load().map_err(|_| {
            error!(
                Setting,
                "`header` reads C++ with libclang, which is not installed"
            )
            .help("install libclang-dev (Debian, Ubuntu), clang-devel (Fedora) or LLVM (Windows)")
            .help("if it is installed, set LIBCLANG_PATH to its folder")
        })?;
        let mut paths = Vec::new();
        for header in &settings.headers {
            context.examine(&paths::within(&context.root, header).to_string_lossy())?;
            let path = paths::resolve(&context.root.join(header))?;
            paths.push(path.to_string_lossy().into_owned());
        }
        let language = ["-xc++", "-std=c++17"];
        let arguments = arguments(context, &settings.options, &language)?;
        let forced = paths
            .iter()
            .flat_map(|it| ["-include".to_owned(), it.clone()]);
        let all = Vec::from_iter(arguments.iter().cloned().chain(forced));
        let is_listed = |file: &Path| {
            paths::resolve(file).is_ok_and(|file| paths.iter().any(|it| file == Path::new(it)))
        };
        let model = read::model("headers.cpp", b"", &all, &is_listed);
        Ok(Self {
            model: model.ok_or_else(|| unreadable("it refuses the build's flags"))?,
            rust: bind(&paths, &arguments)?,
            withheld_macros: BTreeSet::new(),
            withheld_functions: BTreeSet::new(),
        })
    }

    pub fn declarations(&self, context: &Context<'_>) -> Result<Declarations> {
        let symbols = self.withheld_functions.iter().filter_map(|&index| {
            match &self.model.items.get(index)?.kind {
                ItemKind::Function { symbol, .. } => Some(symbol.as_str()),
                _ => None,
            }
        });
        let rust = generated::without(&self.rust, &Vec::from_iter(symbols), &self.withheld_macros);
        let checks = checks::text(
            &self.model,
            &self.withheld_functions,
            &generated::constants(&rust),
        );
        let checks = context.generate(CHECKS, &checks)?;
        Ok(Declarations {
            forced: [&context.settings.headers[..], &[checks]].concat(),
            symbols: generated::symbols(&rust),
            rust,
        })
    }

    /// Takes the error of a compile. If the checks only found constants or functions that Rust can
    /// do without, those are withheld, and the compile is worth another try.
    pub fn recover(&mut self, error: Error) -> Result<()> {
        let said = error.cause();
        let first = said.lines().skip(1).find(|line| line.contains("error"));
        if error.kind() != ErrorKind::Compile || !first.is_some_and(|it| it.contains(CHECKS)) {
            return Err(error);
        }
        let mut has_news = false;
        for rest in said.split(checks::WITHHOLD).skip(1) {
            let mut words = rest.split(|c: char| !c.is_alphanumeric() && c != '_');
            let word = words.next().unwrap_or_default();
            has_news |= match word.parse() {
                Ok(index) => self.withheld_functions.insert(index),
                Err(_) => self.withheld_macros.insert(word.to_owned()),
            };
        }
        if has_news {
            return Ok(());
        }
        // Assertions speak for themselves. Other errors are of a name that this compile lacks.
        let errors = said.lines().filter(|line| line.contains(CHECKS));
        let errors = errors.filter_map(|line| Some(line.split_once(" error")?.1));
        let mut differences = Vec::from_iter(errors.map(|text| {
            checks::words(text).unwrap_or_else(|| text.trim_start_matches([':', ' ']).to_owned())
        }));
        let mut seen = BTreeSet::new();
        differences.retain(|it| seen.insert(it.clone()));
        let doing = said.lines().next().unwrap_or_default();
        Err(disagreement(doing, &differences))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let macros = self.withheld_macros.iter().map(|name| {
            format!(
                "Rust does not get the macro `{name}`, whose value depends on who reads the header"
            )
        });
        let functions = self.withheld_functions.iter();
        let functions = functions.filter_map(|&index| self.model.items.get(index));
        macros.chain(functions.map(|function| {
            format!(
                "Rust does not get the function `{}`, which passes a class that has a copy \
                 constructor or a destructor; pass a pointer to it",
                function.path()
            )
        }))
    }

    /// A C source is compiled without the header before it, so its own `#define`s count.
    pub fn check_in_c(&self, context: &Context<'_>, source: &Source) -> Result<()> {
        let path = context.root.join(&source.path);
        let mut arguments = arguments(context, &source.options, &["-xc"])?;
        arguments.retain(|it| !it.starts_with("-std="));
        let flags = context.flags(&source.options)?;
        let of_layout = |flag: &String| LAYOUT_OPTIONS.iter().any(|it| flag.starts_with(it));
        arguments.extend(flags::for_the_host(&flags).into_iter().filter(of_layout));

        let (name, text) = (path.to_string_lossy(), paths::read(&path)?);
        // It may have private types that are named like the header's.
        let is_shared = |file: &Path| file != path;
        let theirs = read::model(&name, &text, &arguments, &is_shared)
            .ok_or_else(|| unreadable(format!("it refuses the flags of {name}")))?;
        let doing = format!("cannot compile {}:", source.path.display());
        in_c::difference(&self.model, &theirs).map_or(Ok(()), |it| Err(disagreement(&doing, &[it])))
    }
}

fn bind(headers: &[String], arguments: &[String]) -> Result<String> {
    let mut builder = bindgen::builder()
        .clang_args(arguments)
        .detect_include_paths(false)
        .rust_target(bindgen::RustTarget::stable(82, 0).unwrap_or_default())
        .formatter(bindgen::Formatter::Prettyplease)
        .ignore_methods()
        .opaque_type("std::.*")
        .generate_comments(false)
        .disable_header_comment();
    for path in headers {
        builder = builder.allowlist_file(literal_pattern(path)).header(path);
    }
    let rust = builder.generate().map_err(unreadable)?;
    Ok(generated::with_signs(&rust.to_string()))
}

/// What libclang needs to read a file as one with these `options` is compiled.
fn arguments(
    context: &Context<'_>,
    options: &FileOptions,
    language: &[&str],
) -> Result<Vec<String>> {
    let environment = context.environment;
    let flags = context.flags(options)?;
    let mut arguments = Vec::from_iter(language.iter().map(|&it| it.to_owned()));
    let target = environment.ambient("TARGET").map(|it| it.to_string_lossy());
    arguments.extend(target.as_ref().map(|target| format!("--target={target}")));
    arguments.extend(flags::for_clang(&flags));
    for (name, value) in &options.defines {
        arguments.push(format!("-D{name}={}", value.as_deref().unwrap_or("1")));
    }
    // bindgen adds these by itself, in this order of preference. Twice does no harm.
    let target = target.unwrap_or_default();
    let endings = [
        format!("_{target}"),
        format!("_{}", target.replace('-', "_")),
        String::new(),
    ];
    let extra = endings
        .iter()
        .find_map(|it| environment.text(&format!("BINDGEN_EXTRA_CLANG_ARGS{it}")));
    arguments.extend(shell::words(&extra.unwrap_or_default()));

    // libclang does not always know where its own headers are, but a clang beside it does.
    let mut without_folders = arguments.clone();
    without_folders.retain(|it| !it.starts_with("-I"));
    let system = clang_sys::support::Clang::find(None, &without_folders).and_then(|clang| {
        if language.contains(&"-xc") {
            clang.c_search_paths
        } else {
            clang.cpp_search_paths
        }
    });
    let of_flags = Vec::from_iter(
        flags::include_folders(&flags)
            .into_iter()
            .map(PathBuf::from),
    );
    let folders = [
        &context.includes,
        &of_flags,
        &options.includes,
        &context.toolchain.includes,
    ];
    for folder in folders.into_iter().flatten() {
        arguments.push(format!("-I{}", context.root.join(folder).display()));
    }
    for folder in system.unwrap_or_default() {
        arguments.extend(["-isystem".to_owned(), folder.display().to_string()]);
    }
    Ok(arguments)
}

fn unreadable(problem: impl std::fmt::Display) -> Error {
    let next_step = crate::toolkit::advice_on_header(&problem.to_string());
    error!(Bindings, "libclang cannot read the header: {problem}").help(
        next_step.as_deref().unwrap_or(
            "keep it to what a C++ compiler reads without CUDA: launchers, and the types they take",
        ),
    )
}

fn disagreement(doing: &str, differences: &[String]) -> Error {
    let differences = differences.join("\n  ");
    error!(Bindings, "{doing} it reads the header otherwise than Rust does\n  {differences}")
        .help("Rust's declarations are made with the build's macros, without `__CUDACC__` and `__CUDA_ARCH__`: keep these from depending on those two, on a file's own macro, or on a flag such as -fshort-enums")
        .help("define such a macro for the whole build, or move what only C++ needs into another header")
}

/// bindgen takes a regular expression where we have a path.
fn literal_pattern(text: &str) -> String {
    text.chars()
        .map(|c| format!(r"\x{{{:x}}}", u32::from(c)))
        .collect()
}
