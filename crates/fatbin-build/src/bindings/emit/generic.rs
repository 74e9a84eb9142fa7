//! Writes a generic struct, the trait that says which instances it has, and each of those.

use super::text::{code, inert};
use super::{Writer, comment, pointer};
use crate::bindings::generic::{Argument, Field, Generic};
use crate::bindings::identifier::{Scope, camel, verbatim};
use crate::bindings::signature::Kernel;
use crate::bindings::tree::{Module, Named, NamedGeneric, Placed};
use crate::bindings::types::{Form, Type};

const DATA: &str = "::fatbin::DeviceData + ::core::fmt::Debug";

/// The texts that depend on what stands for a struct's parameters: their names, or arguments.
struct Applied {
    /// The first type, or `()` if all are constants. The trait is implemented for it.
    subject: String,
    /// The trait, with the others as its arguments.
    bound: String,
    /// The struct's arguments, after its lifetime.
    list: Vec<String>,
}

fn angled(list: &[String]) -> String {
    match list {
        [] => String::new(),
        _ => format!("<{}>", list.join(", ")),
    }
}

fn subject_position(generic: &Generic<'_>) -> Option<usize> {
    let mut arguments = generic.members[0].arguments.iter();
    arguments.position(|it| matches!(it, Argument::Type(_)))
}

impl Applied {
    fn new(named: &NamedGeneric<'_>, list: Vec<String>) -> Self {
        let mut others = list.clone();
        let subject = subject_position(named.item).map(|at| others.remove(at));
        Self {
            subject: subject.unwrap_or_else(|| "()".to_owned()),
            bound: format!("{}{}", named.instances, angled(&others)),
            list,
        }
    }
}

/// For each field, the names of its associated types.
fn associated(generic: &Generic<'_>) -> Vec<Vec<String>> {
    let names = generic.members[0].kernel.field_names();
    let names = names.iter().map(|it| it.trim_start_matches("r#"));
    let wishes = Vec::from_iter(names.map(|it| [camel(it), verbatim(it)]));
    let mut scope = Scope::default();
    let each = scope.parts(&wishes).into_iter().zip(&generic.fields);
    let each = each.map(|(name, field)| match field {
        Field::Associated => vec![name],
        Field::Record(_, stated) => scope.parts(&vec![[format!("{name}Part")]; stated.len()]),
        Field::Same | Field::Argument(_) => Vec::new(),
    });
    each.collect()
}

impl Writer<'_> {
    /// The struct with these arguments, after `lifetime` if it borrows.
    fn applied(&self, generic: &Generic<'_>, lifetime: &str, list: &[String]) -> Vec<String> {
        let borrows = self.borrows(generic.members[0].kernel);
        let lifetime = borrows.then(|| lifetime.to_owned());
        lifetime.into_iter().chain(list.iter().cloned()).collect()
    }

    pub(super) fn generic(&mut self, named: &NamedGeneric<'_>) {
        let (generic, name) = (named.item, &named.name);
        let (first, display) = (&generic.members[0], generic.name.qualified());
        let declared = named.parameters.iter().zip(&first.arguments);
        let declared = Vec::from_iter(declared.map(|(name, argument)| match argument {
            Argument::Type(_) => name.clone(),
            Argument::Const(value) => format!("const {name}: {}", value.ty),
        }));
        let applied = Applied::new(named, named.parameters.clone());
        let (mut with_self, mut others) = (named.parameters.clone(), declared.clone());
        let (mut this, mut supertraits) = ("()", "::core::marker::Sized");
        if let Some(at) = subject_position(generic) {
            (this, supertraits) = ("Self", DATA);
            with_self[at] = this.to_owned();
            others.remove(at);
        }
        let kernels = generic
            .members
            .iter()
            .map(|it| self.display(it.kernel, named.file));
        let kernels = Vec::from_iter(kernels.map(|it| code(&it))).join(", ");

        self.out.gap();
        self.out.open("::fatbin::__generic!");
        self.out
            .doc(format!("What [`{name}`] was compiled for: {kernels}."));
        self.absence(named, &with_self, &kernels);
        self.out.open(format!(
            "pub unsafe trait {}[{}]: [{supertraits}] for {this} as {name}{}",
            named.instances,
            others.join(", "),
            angled(&self.applied(generic, "'_", &with_self))
        ));
        let field_names = first.kernel.field_names();
        for (associated, field) in associated(generic).iter().zip(&field_names) {
            for associated in associated {
                self.out
                    .doc(format!("What {} holds or points to.", code(field)));
                self.out.line(format!("type {associated};"));
            }
        }
        self.out.close();

        comment::write(&mut self.out, &first.kernel.comment);
        self.out.doc(format!(
            "The arguments of the kernels {}, one for each [`{}`].",
            code(&display),
            named.instances
        ));
        let place = first.kernel.place.as_deref();
        let is_shared = generic
            .members
            .iter()
            .all(|it| it.kernel.place.as_deref() == place);
        comment::place(&mut self.out, place.filter(|_| is_shared));
        self.derive_copy(self.is_copied(first.kernel));
        let parameters = self.applied(generic, "'a", &declared).join(", ");
        let whole = format!(
            "{name}{} where {}: {}",
            angled(&self.applied(generic, "'a", &applied.list)),
            applied.subject,
            applied.bound
        );
        self.out
            .open(format!("pub struct {name}[{parameters}] as {whole}"));
        self.generic_fields(named, &applied);
        self.out.close();
        self.out.close();
        self.varying_constants(named, &format!("impl<{parameters}> {whole}"));
    }

    /// What rustc says of arguments that were not compiled.
    fn absence(&mut self, named: &NamedGeneric<'_>, parameters: &[String], kernels: &str) {
        let literal = |text: &str| text.replace('{', "{{").replace('}', "}}");
        let found = Vec::from_iter(parameters.iter().map(|it| format!("{{{it}}}")));
        let message = format!(
            "the kernel `{}` was not compiled for `{}`",
            literal(&inert(&named.item.name.qualified())),
            found.join(", ")
        );
        let has_variants = !self.tree.files[named.file].bound.variants.files.is_empty();
        let next_step = match named.item.is_declared {
            _ if has_variants => {
                "add a macro's value with `Build::variants` in build.rs".to_owned()
            }
            true => "to add a kernel, name it in `Build::family` in build.rs".to_owned(),
            false => "add an instance with `Build::instantiate` in build.rs; an explicit \
                      specialisation has its own struct unless `Build::family` names the template"
                .to_owned(),
        };
        let Applied { subject, bound, .. } = Applied::new(named, named.parameters.clone());
        self.out.line("#[diagnostic::on_unimplemented(");
        self.out.line(format!("    message = {message:?},"));
        let has = format!("`{}` has {}", named.name, literal(kernels));
        let in_generic = format!("generic code needs the bound `{subject}: {bound}`");
        for note in [has, next_step, in_generic] {
            self.out.line(format!("    note = {note:?},"));
        }
        self.out.line(")]");
    }

    fn generic_fields(&mut self, named: &NamedGeneric<'_>, applied: &Applied) {
        let (generic, file) = (named.item, &self.tree.files[named.file]);
        let kernel = generic.members[0].kernel;
        let unused = generic.unused();
        let unused = String::from_iter(unused.iter().map(|&at| format!("{},", applied.list[at])));
        let anchor = generic.anchor(self.types).filter(|_| !unused.is_empty());
        let names = kernel.field_names().into_iter().zip(associated(generic));
        for (at, (parameter, (name, associated))) in kernel.parameters.iter().zip(names).enumerate()
        {
            let Applied { subject, bound, .. } = applied;
            let stated = associated
                .iter()
                .map(|it| format!("<{subject} as {bound}>::{it}"));
            let list = Vec::from_iter(applied.list.iter().cloned().chain(stated));
            let mut leaf = match &generic.fields[at] {
                Field::Same => self.leaf_type(&parameter.ty, file),
                Field::Argument(position) => list[*position].clone(),
                Field::Associated => list[applied.list.len()].clone(),
                Field::Record(pattern, _) => self.pattern(pattern, Form::Argument, &list, file),
            };
            if anchor == Some(at) {
                leaf = format!("::fatbin::generated::Just<{leaf}, ({unused})>");
            }
            let cpp = code(&parameter.spelling());
            self.out.doc(match generic.fields[at] {
                Field::Same => cpp,
                _ => format!("{cpp} in {}", code(&kernel.name.name)),
            });
            self.out.line(format!("#[position({at})]"));
            self.out
                .line(format!("pub {name}: {},", passed(&parameter.ty, leaf)));
        }
    }

    /// The part of a `__kernel!` that makes `named` the member at `position` of its generic struct.
    pub(super) fn instance(
        &mut self,
        named: &Named<'_, Kernel>,
        of: &NamedGeneric<'_>,
        position: usize,
    ) {
        let file = &self.tree.files[named.file];
        let member = &of.item.members[position];
        let arguments = member.arguments.iter().map(|argument| match argument {
            Argument::Type(ty) => self.rust_type(ty, Form::Memory, file),
            Argument::Const(value) => value.text.clone(),
        });
        let applied = Applied::new(of, arguments.collect());
        self.out.line(format!(
            "pub type {}{} = {}{};",
            named.name,
            super::lifetime(self.borrows(named.item)),
            of.name,
            angled(&self.applied(of.item, "'a", &applied.list))
        ));
        let mut types = Vec::new();
        for (at, names) in associated(of.item).iter().enumerate() {
            for (part, name) in names.iter().enumerate() {
                let ty = match &of.item.fields[at] {
                    Field::Record(_, stated) => {
                        self.rust_type(&stated[part][position], Form::Memory, file)
                    }
                    _ => self.leaf_type(&named.item.parameters[at].ty, file),
                };
                types.push(format!("type {name} = {ty};"));
            }
        }
        let types = types.join(" ");
        let Applied { subject, bound, .. } = applied;
        self.out
            .open(format!("impl [{bound}] for {subject} where [{types}]"));
    }

    /// One bound for all of a module's kernels that have one parameter, which is a type.
    pub(super) fn all_instances(&mut self, module: &Module<'_>) {
        let Some(name) = &module.all_instances else {
            return;
        };
        let generics = module.generics.iter().filter(|it| it.item.has_one_type());
        let (links, traits): (Vec<_>, Vec<_>) = generics
            .map(|it| (format!("[`{}`]", it.name), it.instances.as_str()))
            .unzip();
        let (traits, any) = (traits.join(" + "), &module.generics[0].parameters[0]);
        self.out.gap();
        self.out.doc(format!(
            "The types that all of these were compiled for: {}.",
            links.join(", ")
        ));
        self.out.line("#[allow(dead_code, nonstandard_style)]");
        self.out.line(format!("pub trait {name}: {traits} {{}}"));
        self.out
            .line(format!("impl<{any}: {traits}> {name} for {any} {{}}"));
    }

    /// What a parameter holds or points to.
    pub(super) fn leaf_type(&self, ty: &Type, file: &Placed<'_>) -> String {
        match ty {
            Type::Pointer { to: None, .. } => "::fatbin::Void".to_owned(),
            Type::Pointer { to: Some(to), .. } => self.rust_type(to, Form::Memory, file),
            // No kernel can write to its caller's copy, so this one stays a valid `bool`.
            Type::Bool => "bool".to_owned(),
            _ => self.rust_type(ty, Form::Argument, file),
        }
    }
}

/// The type of a parameter like `ty` that holds or points to `leaf`.
pub(super) fn passed(ty: &Type, leaf: String) -> String {
    match ty {
        Type::Pointer { writable, .. } => pointer(&leaf, *writable, Form::Argument),
        _ => leaf,
    }
}
