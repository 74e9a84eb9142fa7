//! Writes structs, unions and enums.

use super::text::code;
use super::{Writer, comment, lifetime};
use crate::bindings::identifier::{Scope, verbatim};
use crate::bindings::read::Initial;
use crate::bindings::tree::Placed;
use crate::bindings::types::{Body, Definition, Field, FieldKind, Form, Layout, Number, Repr, Use};

/// What tells the macro of a `T{}` that is not all zeros.
fn default(initial: &Initial) -> String {
    match initial {
        Initial::Bytes(bytes) if bytes.iter().any(|&byte| byte != 0) => {
            format!(", default: b\"{}\"", bytes.escape_ascii())
        }
        Initial::Bytes(_) | Initial::Trivial => String::new(),
        Initial::Unknown => ", default: none".to_owned(),
    }
}

pub(super) fn repr(layout: &Layout) -> String {
    match layout.repr {
        Repr::Natural => "#[repr(C)]".to_owned(),
        Repr::Packed => format!("#[repr(C, packed({}))]", layout.align),
        Repr::Aligned => format!("#[repr(C, align({}))]", layout.align),
    }
}

pub(super) fn field_doc(field: &Field) -> String {
    match &field.kind {
        FieldKind::Member(cpp) => code(cpp),
        FieldKind::Storage(members) if members.is_empty() => {
            "The value, whose layout has no Rust form.".to_owned()
        }
        FieldKind::Storage(members) => format!("Holds {}.", code(&members.join("; "))),
        FieldKind::Padding => "Unused.".to_owned(),
    }
}

impl Writer<'_> {
    pub(super) fn definition(&mut self, used @ (id, form): Use, file: &Placed<'_>) {
        let (definition, layout) = (self.types.definition(id), self.types.layout(id));
        let (name, cpp, size) = (
            &file.type_names[&used].name,
            code(&definition.cpp),
            definition.bytes,
        );
        if let Body::Enum(number, values) = &definition.body {
            return self.enumeration(name, definition, *number, values);
        }
        match form {
            Form::Argument => {
                self.out.open("::fatbin::__argument!");
                self.out.line(format!("unsafe {{ size: {size} }}"));
                self.out.doc(format!(
                    "{cpp} as an argument, where its pointers borrow buffers."
                ));
            }
            Form::Memory => {
                self.out.open("::fatbin::__data!");
                self.out.line(format!(
                    "unsafe {{ size: {size}, align: {}{} }}",
                    layout.align,
                    default(&definition.initial)
                ));
                self.out.doc(match layout.borrows() {
                    true => format!("{cpp} in memory, where its pointers are plain addresses."),
                    false => cpp,
                });
            }
        }
        comment::place(&mut self.out, definition.place.as_deref());
        let head = format!("{name}{}", lifetime(form == Form::Argument));
        let generic = self.aliased(used, file);
        if let Some(generic) = &generic {
            self.out.open(format!("pub type {head} = {generic};"));
        } else {
            match form {
                Form::Memory => self.out.line(repr(layout)),
                Form::Argument => self.derive_copy(layout.is_copied()),
            }
            self.out.open(format!("pub struct {head}"));
        }
        for field in self.types.fields(used) {
            if generic.is_none() {
                self.out.doc(field_doc(field));
            }
            self.out.line(format!(
                "#[at({}, size = {})]",
                field.offset,
                field.ty.bytes()
            ));
            self.out.line(format!(
                "pub {}: {},",
                field.name,
                self.rust_type(&field.ty, form, file)
            ));
        }
        self.out.close();
        self.out.close();
        self.accessors(&head, layout, file);
    }

    fn accessors(&mut self, head: &str, layout: &Layout, file: &Placed<'_>) {
        if layout.accessors.is_empty() {
            return;
        }
        self.out.gap();
        self.out.open("::fatbin::__accessors!");
        self.out.line(format!("unsafe impl {head};"));
        for accessor in &layout.accessors {
            let member = &accessor.member;
            let place = match member.bits {
                Some(bits) => format!("bits({}, {bits})", member.first_bit),
                None => format!("bytes({})", member.first_bit / 8),
            };
            self.out.doc(code(&member.cpp));
            self.out.line(format!(
                "pub fn {}, {}: {} = {}.{place};",
                accessor.getter,
                accessor.setter,
                self.rust_type(&member.ty, Form::Memory, file),
                layout.fields[accessor.field].name
            ));
        }
        self.out.close();
    }

    fn enumeration(
        &mut self,
        name: &str,
        definition: &Definition,
        number: Number,
        values: &[(String, i128)],
    ) {
        self.out.open("::fatbin::__enum!");
        self.out
            .line(format!("unsafe {{ size: {} }}", number.bytes()));
        self.out.doc(format!(
            "{}. As in C++, it can hold a value that has no name.",
            code(&definition.cpp)
        ));
        comment::place(&mut self.out, definition.place.as_deref());
        self.out
            .open(format!("pub struct {name}({})", number.rust()));
        let wishes: Vec<_> = values.iter().map(|(name, _)| [verbatim(name)]).collect();
        for (constant, (_, value)) in Scope::default().parts(&wishes).iter().zip(values) {
            self.out.line(format!("{constant} = {value},"));
        }
        self.out.close();
        self.out.close();
    }
}
