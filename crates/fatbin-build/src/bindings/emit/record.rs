//! Writes the generic struct of a class template's instances, and the types that have parameters.

use super::definition::{field_doc, repr};
use super::text::code;
use super::{Writer, comment, pointer};
use crate::bindings::generic::Pattern;
use crate::bindings::tree::{NamedRecord, Placed};
use crate::bindings::types::{Form, Use};

impl Writer<'_> {
    pub(super) fn record(&mut self, named: &NamedRecord<'_>, file: &Placed<'_>) {
        let (record, parameters) = (named.item, &named.parameters);
        let (first, form) = (record.instances[0].0, record.form);
        let name = |id| code(&self.types.definition(id).name);
        let (example, cpp) = (name(first), code(&record.name.qualified()));
        let (call, lifetime, place) = match (form, self.types.layout(first).borrows()) {
            (Form::Argument, _) => ("::fatbin::__argument!", "'a, ", " as arguments"),
            (Form::Memory, true) => ("::fatbin::__data!", "", " in memory"),
            (Form::Memory, false) => ("::fatbin::__data!", "", ""),
        };
        self.out.open(call);
        self.out.line("unsafe");
        self.out.doc(format!(
            "The instances of {cpp}{place}. Each that was compiled has an alias."
        ));
        comment::place(&mut self.out, self.types.definition(first).place.as_deref());
        match form {
            Form::Memory => self.out.line(repr(self.types.layout(first))),
            Form::Argument => self.derive_copy(self.types.layout(first).is_copied()),
        }
        self.out.open(format!(
            "pub struct {}[{lifetime}{}]",
            named.name,
            parameters.join(", ")
        ));
        for (field, pattern) in self.types.fields((first, form)).iter().zip(&record.fields) {
            self.out.doc(match pattern {
                Pattern::Same(_) => field_doc(field),
                _ => format!("{} in {example}", field_doc(field)),
            });
            let ty = self.pattern(pattern, form, parameters, file);
            self.out.line(format!("pub {}: {ty},", field.name));
        }
        self.out.close();
        self.out.close();
    }

    /// What `used` is an alias of, if it is an instance of a generic struct.
    pub(super) fn aliased(&self, used: Use, file: &Placed<'_>) -> Option<String> {
        let pattern = file.records.iter().find_map(|named| {
            let (at, record) = (named.position, named.item);
            let mut instances = record.instances.iter();
            let (_, arguments) = instances.find(|it| (it.0, record.form) == used)?;
            let arguments = arguments.iter().cloned().map(Pattern::Same);
            Some(Pattern::Record(at, record.form, arguments.collect()))
        })?;
        Some(self.pattern(&pattern, used.1, &[], file))
    }

    /// Its Rust type, with `parameters` filled in.
    pub(super) fn pattern(
        &self,
        pattern: &Pattern,
        form: Form,
        parameters: &[String],
        file: &Placed<'_>,
    ) -> String {
        let inner = |it, form| self.pattern(it, form, parameters, file);
        match pattern {
            Pattern::Same(ty) => self.rust_type(ty, form, file),
            Pattern::Parameter(at) => parameters[*at].clone(),
            Pattern::Pointer { to, writable } => pointer(&inner(to, Form::Memory), *writable, form),
            Pattern::Array(element, count) => format!("[{}; {count}]", inner(element, form)),
            Pattern::Record(at, form, arguments) => {
                let named = file
                    .record(*at)
                    .expect("the file uses one of its instances");
                let lifetime = if *form == Form::Argument { "'a, " } else { "" };
                let arguments = Vec::from_iter(arguments.iter().map(|it| inner(it, Form::Memory)));
                let path = self.path_to(file, &named.name);
                format!("{path}<{lifetime}{}>", arguments.join(", "))
            }
        }
    }
}
