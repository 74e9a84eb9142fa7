//! Writes kernels, variables and constants.

use super::generic::passed;
use super::text::{code, inert};
use super::{Writer, comment, lifetime};
use crate::bindings::constant::{Constant, Value};
use crate::bindings::signature::{Kernel, Variable};
use crate::bindings::tree::{Named, NamedGeneric};
use crate::bindings::types::Form;
use fatbin_arch::code::Space;

/// A longer signature is documented with one parameter a line.
const LONGEST_SIGNATURE: usize = 90;

impl Writer<'_> {
    pub(super) fn kernel(&mut self, named: &Named<'_, Kernel>, generics: &[NamedGeneric<'_>]) {
        let (kernel, file) = (named.item, &self.tree.files[named.file]);
        let mut generics = generics.iter();
        let instance = generics.find_map(|it| Some((it, it.item.position_of(kernel)?)));
        let variant = file.bound.variants.of(kernel).map_or(0, |it| it.0);
        let mut display = self.display(kernel, named.file);
        if named.is_overloaded {
            display += &format!("({})", kernel.name.parameters.join(", "));
        }
        let is_everywhere = kernel.images == file.bound.images;
        let images = match is_everywhere && !file.path.is_empty() {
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
            self.module_of(file, variant)
        ));
        self.out
            .line(format!("name: {display:?}, symbols: {:?},", kernel.symbols));
        self.out.line(format!(
            "parameters: {}, bytes: {end},",
            kernel.parameters.len()
        ));
        self.out.close();
        comment::write(&mut self.out, &kernel.comment);
        self.out
            .doc(format!("The arguments of the kernel {}.", code(&display)));
        self.out.doc("");
        self.signature(kernel);
        if !is_everywhere {
            let images: Vec<_> = kernel.images.iter().map(ToString::to_string).collect();
            self.out.doc("");
            self.out.doc(match images.is_empty() {
                true => "It is empty in every image, so a launch is an error.".to_owned(),
                false => format!("Only some images have it: {}.", code(&images.join(", "))),
            });
        }
        comment::place(&mut self.out, kernel.place.as_deref());
        match instance {
            Some((generic, position)) => self.instance(named, generic, position),
            None => {
                let lifetime = lifetime(self.borrows(kernel));
                self.derive_copy(self.is_copied(kernel));
                self.out
                    .open(format!("pub struct {}{lifetime}", named.name));
            }
        }
        for (parameter, name) in kernel.parameters.iter().zip(kernel.field_names()) {
            let ty = passed(&parameter.ty, self.leaf_type(&parameter.ty, file));
            if instance.is_none() {
                self.out.doc(code(&parameter.spelling()));
            }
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

    pub(super) fn borrows(&self, kernel: &Kernel) -> bool {
        kernel
            .parameters
            .iter()
            .any(|it| self.types.borrows(&it.ty))
    }

    pub(super) fn is_copied(&self, kernel: &Kernel) -> bool {
        let mut parameters = kernel.parameters.iter();
        parameters.all(|it| self.types.is_copied(&it.ty))
    }

    pub(super) fn constant(&mut self, named: &Named<'_, Constant>) {
        let Value { ty, text } = &named.item.value;
        self.out.gap();
        self.out
            .doc(format!("The value of {} in C++.", code(&named.item.name)));
        self.out
            .line("#[allow(dead_code, nonstandard_style, clippy::all)]");
        self.out
            .line(format!("pub const {}: {ty} = {text};", named.name));
    }

    fn signature(&mut self, kernel: &Kernel) {
        let head = inert(&format!("__global__ void {}(", kernel.name.qualified()));
        let parameters: Vec<_> = kernel
            .parameters
            .iter()
            .map(|p| inert(&p.spelling()))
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
        let holders = file.bound.variants.holders(variable).iter();
        let modules = Vec::from_iter(holders.map(|&at| self.module_of(file, at)));
        let space = match variable.space {
            Space::Constant => "__constant__",
            Space::Global => "__device__",
        };
        self.out.gap();
        self.out.open("::fatbin::__variable!");
        self.out.line(format!(
            "unsafe {{ modules: [{}], name: {display:?}, symbols: {:?}, size: {}, constant: {} }}",
            modules.join(", "),
            variable.symbols,
            variable.ty.bytes(),
            variable.space == Space::Constant
        ));
        self.out.doc(code(&format!(
            "{space} {}",
            variable.cpp.as_ref().unwrap_or(&display)
        )));
        comment::place(&mut self.out, variable.place.as_deref());
        let ty = self.rust_type(&variable.ty, Form::Memory, file);
        self.out.line(format!("pub static {}: {ty};", named.name));
        self.out.close();
    }
}
