//! Writes kernels and variables.

use super::text::{code, inert};
use super::{Writer, lifetime};
use crate::bindings::identifier::Scope;
use crate::bindings::signature::{Kernel, Parameter, Variable};
use crate::bindings::tree::{Form, Named};
use crate::bindings::types::Type;
use fatbin_arch::code::Space;

/// A longer signature is documented with one parameter a line.
const LONGEST_SIGNATURE: usize = 90;

impl Writer<'_> {
    pub(super) fn kernel(&mut self, named: &Named<'_, Kernel>) {
        let (kernel, file) = (named.item, &self.tree.files[named.file]);
        let mut display = kernel.name.qualified();
        if named.is_overloaded {
            display += &format!("({})", kernel.name.parameters.join(", "));
        }
        let is_everywhere = kernel.images == file.bound.images;
        let images = match self.request.placeholder || is_everywhere && !file.path.is_empty() {
            true => self.path_to(file, "IMAGES"),
            false => self.images(&kernel.images),
        };
        let end = kernel
            .parameters
            .last()
            .map_or(0, |last| last.offset + last.ty.bytes());

        self.out.gap();
        self.out.open("::fatbin::__kernel!");
        self.out.open("unsafe");
        self.out.line(format!(
            "module: {}, images: {images},",
            self.path_to(file, "MODULE")
        ));
        self.out.line(format!(
            "name: {display:?}, symbols: {},",
            self.symbols(&kernel.symbols)
        ));
        self.out.line(format!(
            "parameters: {}, bytes: {end},",
            kernel.parameters.len()
        ));
        self.out.close();
        self.out
            .doc(format!("The arguments of the kernel {}.", code(&display)));
        self.out.doc("");
        self.signature(kernel);
        if !is_everywhere && !self.request.placeholder {
            let images: Vec<_> = kernel.images.iter().map(ToString::to_string).collect();
            self.out.doc("");
            self.out.doc(match images.is_empty() {
                true => "It is empty in every image, so a launch is an error.".to_owned(),
                false => format!("Only some images have it: {}.", code(&images.join(", "))),
            });
        }
        let borrows = kernel
            .parameters
            .iter()
            .any(|parameter| self.types.borrows(&parameter.ty));
        self.out
            .open(format!("pub struct {}{}", named.name, lifetime(borrows)));
        for (parameter, name) in kernel
            .parameters
            .iter()
            .zip(field_names(&kernel.parameters))
        {
            let ty = match parameter.ty {
                // No kernel can write to its caller's copy, so this one stays a valid `bool`.
                Type::Bool => "bool".to_owned(),
                _ => self.rust_type(&parameter.ty, Form::Argument, file),
            };
            self.out.doc(code(&spelling(parameter)));
            self.out.line(format!(
                "#[at({}, size = {})]",
                parameter.offset,
                parameter.ty.bytes()
            ));
            self.out.line(format!("pub {name}: {ty},"));
        }
        self.out.close();
        self.out.close();
    }

    fn signature(&mut self, kernel: &Kernel) {
        let head = inert(&format!("__global__ void {}(", kernel.name.qualified()));
        let parameters: Vec<_> = kernel
            .parameters
            .iter()
            .map(|p| inert(&spelling(p)))
            .collect();
        let one_line = format!("{head}{})", parameters.join(", "));
        self.out.doc("```cpp");
        match parameters.split_last() {
            Some((last, others)) if one_line.len() > LONGEST_SIGNATURE => {
                self.out.doc(head);
                others
                    .iter()
                    .for_each(|parameter| self.out.doc(format!("    {parameter},")));
                self.out.doc(format!("    {last})"));
            }
            _ => self.out.doc(one_line),
        }
        self.out.doc("```");
    }

    pub(super) fn variable(&mut self, named: &Named<'_, Variable>) {
        let (variable, file) = (named.item, &self.tree.files[named.file]);
        let display = variable.name.qualified();
        let space = match variable.space {
            Space::Constant => "__constant__",
            Space::Global => "__device__",
        };
        self.out.gap();
        self.out.open("::fatbin::__variable!");
        self.out.line(format!(
            "unsafe {{ module: {}, name: {display:?}, symbols: {}, size: {} }}",
            self.path_to(file, "MODULE"),
            self.symbols(&variable.symbols),
            variable.ty.bytes()
        ));
        self.out.doc(code(&format!(
            "{space} {}",
            variable.cpp.as_ref().unwrap_or(&display)
        )));
        let ty = self.rust_type(&variable.ty, Form::Memory, file);
        self.out.line(format!("pub static {}: {ty};", named.name));
        self.out.close();
    }
}

fn spelling(parameter: &Parameter) -> String {
    match &parameter.source {
        Some(source) => source.cpp.clone(),
        None => format!("/* {} bytes */", parameter.ty.bytes()),
    }
}

/// A parameter without a name is called by its position.
fn field_names(parameters: &[Parameter]) -> Vec<String> {
    let name = |(position, parameter): (usize, &Parameter)| {
        let given = parameter
            .source
            .as_ref()
            .and_then(|source| source.name.clone());
        given.unwrap_or_else(|| format!("arg{position}"))
    };
    let names: Vec<_> = parameters.iter().enumerate().map(name).collect();
    Scope::default().fields(names.iter().map(String::as_str))
}
