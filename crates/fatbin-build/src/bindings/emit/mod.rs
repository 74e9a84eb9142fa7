//! Writes the Rust. It is thin: the macros of `fatbin` add the traits and the layout assertions.

mod comment;
mod definition;
mod generic;
mod kernel;
pub(crate) mod library;
mod record;
mod text;
mod variant;

use super::identifier::Granted;
use super::tree::{Module, Placed, Tree};
use super::types::{Descriptor, Form, Type, Types, use_of};
use super::{File, Request};
use fatbin_arch::{CudaVersion, Image};
use text::{Text, code};

pub(super) fn kernels(request: &Request<'_>, tree: &Tree<'_>, types: &Types) -> String {
    let mut writer = Writer {
        out: Text::generated(request.name),
        path: Vec::new(),
        request,
        tree,
        types,
    };
    writer.preamble();
    writer.module(&tree.root);
    writer.out.finish()
}

/// For documentation: a build with no kernels, which compiles only where `DOCS_RS` is set.
pub(crate) fn placeholder(name: &str) -> String {
    let mut out = Text::generated(name);
    out.placeholder();
    build(&mut out, CudaVersion::new(0, 0), "[]", &[], &[]);
    out.finish()
}

fn build(
    out: &mut Text,
    toolkit: CudaVersion,
    images: &str,
    modules: &[String],
    kernels: &[String],
) {
    out.gap();
    out.open("::fatbin::__build!");
    out.line(format!("toolkit: ({}, {}),", toolkit.major, toolkit.minor));
    out.line(format!("images: {images},"));
    for (label, paths) in [("modules", modules), ("kernels", kernels)] {
        out.line(format!("{label}: ["));
        paths
            .iter()
            .for_each(|path| out.line(format!("    {path},")));
        out.line("],");
    }
    out.close();
}

struct Writer<'a> {
    out: Text,
    /// Of the module being written.
    path: Vec<String>,
    request: &'a Request<'a>,
    tree: &'a Tree<'a>,
    types: &'a Types,
}

impl Writer<'_> {
    fn preamble(&mut self) {
        let mut modules = Vec::new();
        for file in &self.tree.files {
            let count = file.bound.variants.files.len().max(1);
            modules.extend((0..count).map(|variant| self.module_of(file, variant)));
        }
        let kernels = kernel_paths(&self.tree.root);
        let (toolkit, images) = (self.request.toolkit, self.images(self.request.images));
        build(&mut self.out, toolkit, &images, &modules, &kernels);
    }

    fn module(&mut self, module: &Module<'_>) {
        if let Some(index) = module.file {
            self.file(index);
        }
        module
            .variables
            .iter()
            .for_each(|variable| self.variable(variable));
        module.constants.iter().for_each(|it| self.constant(it));
        module.generics.iter().for_each(|it| self.generic(it));
        self.all_instances(module);
        for kernel in &module.kernels {
            self.kernel(kernel, &module.generics);
        }
        self.siblings(module);
        for (name, child) in &module.children {
            self.out.gap();
            self.out.doc(match child.file {
                Some(index) => format!(
                    "The kernels of {}.",
                    code(self.tree.files[index].bound.file.source)
                ),
                None => format!(
                    "What is in the folder or namespace {}.",
                    code(name.trim_start_matches("r#"))
                ),
            });
            if self.path.is_empty() {
                self.out.line("#[allow(clippy::module_inception)]");
            }
            self.out.open(format!("pub mod {name}"));
            self.path.push(name.clone());
            self.module(child);
            self.path.pop();
            self.out.close();
        }
    }

    fn file(&mut self, index: usize) {
        let placed = &self.tree.files[index];
        // At the top, the build's own `IMAGES` has the name.
        let images = (!self.path.is_empty()).then(|| self.images(&placed.bound.images));
        self.out.gap();
        self.embed(placed.bound.file, images);
        self.other_variants(placed);
        for named in &placed.records {
            self.out.gap();
            let mut earlier = self.tree.files[..index].iter();
            match earlier.find_map(|home| Some((home, home.record(named.position)?))) {
                Some((home, original)) => self.export(home, &original.name, &named.name),
                None => self.record(named, placed),
            }
        }
        for used in &placed.uses {
            let Granted { name, alias } = &placed.type_names[used];
            self.out.gap();
            match self.tree.homes[used] {
                home if home == index => self.definition(*used, placed),
                home => {
                    let home = &self.tree.files[home];
                    self.export(home, &home.type_names[used].name, name);
                }
            }
            let nicknames = placed.nicknames.iter().filter(|it| it.0 == *used);
            for alias in alias.iter().chain(nicknames.map(|it| &it.1)) {
                self.out.line("#[allow(unused_imports)]");
                self.out.line(format!("pub use self::{name} as {alias};"));
            }
        }
    }

    fn embed(&mut self, file: &File<'_>, images: Option<String>) {
        self.out.open("::fatbin::__module!");
        self.out.line(format!("unsafe {:?},", file.source));
        self.out.line(format!("fatbinary: {:?},", file.fatbinary));
        if let Some(images) = images {
            self.out.line(format!("images: {images},"));
        }
        self.out.close();
    }

    /// Makes the type `original` of the file `home` known here as `name`.
    fn export(&mut self, home: &Placed<'_>, original: &str, name: &str) {
        let rename = if original == name {
            String::new()
        } else {
            format!(" as {name}")
        };
        self.out.line("#[allow(unused_imports)]");
        self.out
            .line(format!("pub use {}{rename};", self.path_to(home, original)));
    }

    /// The path from here to an item in a file's module.
    fn path_to(&self, file: &Placed<'_>, item: &str) -> String {
        let shared = self
            .path
            .iter()
            .zip(&file.path)
            .take_while(|(a, b)| a == b)
            .count();
        let up = "super::".repeat(self.path.len() - shared);
        let down = file.path[shared..].iter().map(|part| format!("{part}::"));
        up + &down.collect::<String>() + item
    }

    /// Makes the struct of arguments that follows `Copy`, if it can be.
    fn derive_copy(&mut self, is_copied: bool) {
        if is_copied {
            self.out.line("#[derive(Clone, Copy)]");
        }
    }

    fn images(&self, images: &[Image]) -> String {
        let shown = images.iter().map(|image| {
            let kind = text::kind(image.kind);
            format!(
                "{kind} {} {:?}",
                image.arch.capability().number(),
                image.arch.suffix()
            )
        });
        format!("[{}]", shown.collect::<Vec<_>>().join(", "))
    }

    /// The Rust type of a value inside a struct, or in memory.
    fn rust_type(&self, ty: &Type, form: Form, file: &Placed<'_>) -> String {
        match ty {
            Type::Number(number) => number.rust(),
            Type::Bool => "::fatbin::types::Bool".to_owned(),
            Type::Builtin { name, .. } => format!("::fatbin::types::{name}"),
            Type::Word => "::fatbin::types::Word<'a>".to_owned(),
            Type::Descriptor(kind, plain) => match (form, kind) {
                (Form::Memory, _) => self.rust_type(plain, form, file),
                (_, Descriptor::Texture) => "::fatbin::types::Texture<'a>".to_owned(),
                (_, Descriptor::TensorMap) => "::fatbin::types::TensorMap<'a>".to_owned(),
            },
            Type::FunctionPointer => "::fatbin::types::DevicePtr<::fatbin::Void>".to_owned(),
            Type::Array(element, count) => {
                format!("[{}; {count}]", self.rust_type(element, form, file))
            }
            Type::Pointer { to, writable } => {
                let to = to.as_ref().map(|to| self.rust_type(to, Form::Memory, file));
                pointer(to.as_deref().unwrap_or("::fatbin::Void"), *writable, form)
            }
            &Type::Named { id, .. } => {
                let used = use_of(id, form, self.types);
                self.path_to(file, &file.type_names[&used].name)
                    + lifetime(used.1 == Form::Argument)
            }
        }
    }
}

fn pointer(to: &str, writable: bool, form: Form) -> String {
    match (form, writable) {
        (Form::Memory, _) => format!("::fatbin::types::DevicePtr<{to}>"),
        (Form::Argument, false) => format!("::fatbin::View<'a, {to}>"),
        (Form::Argument, true) => format!("::fatbin::ViewMut<'a, {to}>"),
    }
}

fn lifetime(borrows: bool) -> &'static str {
    if borrows { "<'a>" } else { "" }
}

fn kernel_paths(module: &Module<'_>) -> Vec<String> {
    let mut paths: Vec<_> = module
        .kernels
        .iter()
        .map(|kernel| kernel.name.clone())
        .collect();
    for (name, child) in &module.children {
        paths.extend(
            kernel_paths(child)
                .iter()
                .map(|path| format!("{name}::{path}")),
        );
    }
    paths
}
