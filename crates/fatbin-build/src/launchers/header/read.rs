//! From libclang's declarations to the [`Model`].
#![allow(non_upper_case_globals, reason = "the names are libclang's")]

use super::{
    clang::{self, Cursor, Number, Unit},
    model::{Enum, Item, ItemKind, Member, Model, Record, Type},
};
use clang_sys::*;
use std::path::Path;

/// The model of what `wanted` files declare in the file `name`, which holds `text`.
pub(super) fn model(
    name: &str,
    text: &[u8],
    arguments: &[String],
    wanted: &dyn Fn(&Path) -> bool,
) -> Option<Model> {
    let read = |text: &[u8]| {
        let unit = Unit::parse(name, text, arguments)?;
        let mut reader = Reader::default();
        reader.scope(unit.root(), &[], "", wanted);
        Some((reader.model, reader.unmade))
    };
    let (model, unmade) = read(text)?;
    if unmade.is_empty() {
        return Some(model);
    }
    // A template's instance that is only pointed to has no layout until something asks for it.
    let asking = unmade
        .iter()
        .map(|it| format!("\nstatic_assert(sizeof({it}), \"\");"));
    Some(read(&[text, String::from_iter(asking).as_bytes()].concat())?.0)
}

#[derive(Default)]
struct Reader<'a> {
    model: Model,
    /// The types of the model's records and enums.
    records: Vec<clang::Type<'a>>,
    enums: Vec<clang::Type<'a>>,
    unmade: Vec<String>,
}

impl<'a> Reader<'a> {
    /// `classes` is empty, or ends in `::`.
    fn scope(
        &mut self,
        scope: Cursor<'a>,
        namespaces: &[String],
        classes: &str,
        wanted: &dyn Fn(&Path) -> bool,
    ) {
        let mut children = scope.children();
        children.retain(|it| !it.is_of_system() && !it.is_hidden() && wanted(&it.file()));
        // Such a type is checked under its alias, since another reader may have only that.
        let aliases = children.iter().filter(|it| is_alias(**it));
        let aliased = Vec::from_iter(aliases.map(|it| it.aliased().canonical()));
        for child in children {
            let (name, ty) = (child.name(), child.ty());
            let mut add = |name: &str, kind, ty: clang::Type<'a>| {
                let item = Item {
                    namespaces: namespaces.to_vec(),
                    name: format!("{classes}{name}"),
                    kind,
                    spelling: spelling(ty),
                    ty: self.ty(ty),
                };
                self.model.items.push(item);
            };
            // Newer releases describe what has no name, where older ones give nothing.
            let has_name = !name.is_empty() && !name.contains(' ') && !child.is_unnamed();
            match child.kind() {
                CXCursor_Namespace => {
                    let inner = [namespaces, &Vec::from_iter(has_name.then_some(name))].concat();
                    self.scope(child, &inner, classes, wanted);
                }
                CXCursor_LinkageSpec | CXCursor_UnexposedDecl => {
                    self.scope(child, namespaces, classes, wanted);
                }
                _ if is_alias(child) => add(&name, ItemKind::Type, child.aliased()),
                CXCursor_EnumDecl if !has_name && !aliased.contains(&ty.canonical()) => {
                    for (name, value) in enumerators(child) {
                        add(&name, ItemKind::Constant(Number::Integer(value)), ty);
                    }
                }
                CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_UnionDecl
                | CXCursor_EnumDecl
                    if has_name && child.is_definition() && !ty.is_instance() =>
                {
                    if !aliased.contains(&ty.canonical()) {
                        add(&name, ItemKind::Type, ty);
                    }
                    self.scope(child, namespaces, &format!("{classes}{name}::"), wanted);
                }
                CXCursor_FunctionDecl
                    if child.is_external()
                        && !child.is_inline()
                        && !name.starts_with("operator") =>
                {
                    let parameters = ty.parameters().into_iter().map(spelling).collect();
                    let symbol = child.symbol();
                    add(&name, ItemKind::Function { symbol, parameters }, ty);
                }
                CXCursor_VarDecl => match child.value().filter(|_| ty.canonical().is_const()) {
                    Some(value) => add(&name, ItemKind::Constant(value), ty),
                    None if child.is_external() => add(&name, ItemKind::Variable, ty),
                    None => {}
                },
                _ => {}
            }
        }
    }

    fn ty(&mut self, ty: clang::Type<'a>) -> Type {
        let ty = ty.canonical();
        let extent = ty.size().zip(ty.align());
        match (ty.kind(), extent) {
            (CXType_Pointer | CXType_LValueReference | CXType_RValueReference, _) => {
                Type::Pointer(Box::new(self.ty(ty.pointee())))
            }
            (CXType_ConstantArray | CXType_IncompleteArray, _) => {
                let length = ty.length().filter(|&length| length > 0);
                Type::Array(Box::new(self.ty(ty.element())), length)
            }
            (CXType_FunctionProto, _) if !ty.is_variadic() => {
                let types = [ty.result()].into_iter().chain(ty.parameters());
                Type::Function(types.map(|it| self.ty(it)).collect())
            }
            (CXType_Record, None) if ty.is_instance() => {
                self.unmade.push(ty.spelling());
                Type::Unknown
            }
            (CXType_Void | CXType_FunctionProto | CXType_FunctionNoProto, _) | (_, None) => {
                Type::Unknown
            }
            (CXType_Bool, _) => Type::Bool,
            (CXType_Char_S | CXType_Char_U, _) => Type::Char {
                signed: is_signed(ty),
            },
            (
                CXType_UChar..=CXType_ULongLong | CXType_SChar | CXType_Short..=CXType_LongLong,
                Some((bytes, _)),
            ) => Type::Integer {
                bytes,
                signed: is_signed(ty),
            },
            (CXType_Float | CXType_Double, Some((bytes, _))) => Type::Float { bytes },
            (CXType_Enum, Some((bytes, _))) => self.enumeration(ty.declaration(), bytes),
            (CXType_Record, Some((bytes, align))) if !ty.declaration().is_of_system() => {
                self.record(ty.declaration().ty().canonical(), bytes, align)
            }
            (_, Some((bytes, align))) => Type::Blob { bytes, align },
        }
    }

    fn enumeration(&mut self, declaration: Cursor<'a>, bytes: u64) -> Type {
        let ty = declaration.ty().canonical();
        let known = self.enums.iter().position(|&it| it == ty);
        Type::Enum(known.unwrap_or_else(|| {
            self.enums.push(ty);
            self.model.enums.push(Enum {
                name: spelling(ty),
                bytes,
                signed: is_signed(declaration.enum_base()),
                values: enumerators(declaration),
            });
            self.enums.len() - 1
        }))
    }

    fn record(&mut self, ty: clang::Type<'a>, bytes: u64, align: u64) -> Type {
        if let Some(index) = self.records.iter().position(|&it| it == ty) {
            return Type::Record(index);
        }
        // It takes its place first, since its members may point to it.
        let index = self.records.len();
        self.records.push(ty);
        self.model.records.push(Record::default());
        let mut members = Vec::new();
        let braces = (ty.is_plain_data() && bases(ty).is_empty()).then(Vec::new);
        self.members(ty, 0, braces, &mut members);
        // The bases of a template's instance are not listed.
        let is_counted = ty.declaration().kind() != CXCursor_UnionDecl && !ty.is_instance();
        self.model.records[index] = Record {
            name: spelling(ty),
            bytes,
            align,
            members,
            elements: is_counted.then(|| bases(ty).len() + elements(ty).len()),
        };
        Type::Record(index)
    }

    /// Adds the members of `ty`, which lies `start` bits into the record.
    fn members(
        &mut self,
        ty: clang::Type<'a>,
        start: u64,
        braces: Option<Vec<usize>>,
        members: &mut Vec<Member>,
    ) {
        let is_union = ty.declaration().kind() == CXCursor_UnionDecl;
        for (index, field) in elements(ty).into_iter().enumerate() {
            let position = braces.clone().filter(|_| !is_union || index == 0);
            let position = position.map(|outer| [outer, vec![index]].concat());
            let (name, inner) = (field.name(), field.ty());
            let Some(offset) = field.bit_offset().filter(|_| !field.is_hidden()) else {
                continue;
            };
            if inner.canonical().declaration().is_anonymous_member() {
                self.members(inner.canonical(), start + offset, position, members);
            } else if !members.iter().any(|nearer| nearer.name == name) {
                members.push(Member {
                    name,
                    ty: self.ty(inner),
                    spelling: spelling(inner.canonical()),
                    bit_offset: start + offset,
                    bit_width: field.bit_width(),
                    position,
                });
            }
        }
        // bindgen lays the bases out as the first fields. With virtual functions it is less plain.
        let mut end = 0_u64;
        for base in bases(ty).into_iter().filter(|_| !is_dynamic(ty)) {
            let inner = base.ty().canonical();
            let Some((bytes, align)) = inner.size().zip(inner.align()).filter(|_| !is_empty(inner))
            else {
                continue;
            };
            let offset = end.next_multiple_of(align.min(ty.align().unwrap_or(align)));
            end = offset + bytes;
            if !base.is_hidden() {
                self.members(inner, start + 8 * offset, None, members);
            }
        }
    }
}

fn is_alias(cursor: Cursor<'_>) -> bool {
    matches!(cursor.kind(), CXCursor_TypedefDecl | CXCursor_TypeAliasDecl)
}

fn is_signed(ty: clang::Type<'_>) -> bool {
    matches!(ty.canonical().kind(), CXType_Char_S..=CXType_Int128)
}

fn enumerators(declaration: Cursor<'_>) -> Vec<(String, i128)> {
    let signed = is_signed(declaration.enum_base());
    let children = declaration.children().into_iter();
    let constants = children.filter(|it| it.kind() == CXCursor_EnumConstantDecl);
    let value = |it: Cursor<'_>| {
        if signed {
            it.signed_value()
        } else {
            it.unsigned_value()
        }
    };
    constants.map(|it| (it.name(), value(it))).collect()
}

/// Its fields, without the bit-fields that only pad.
fn elements(ty: clang::Type<'_>) -> Vec<Cursor<'_>> {
    let mut fields = ty.fields();
    fields.retain(|it| it.bit_width().is_none() || !it.name().is_empty());
    fields
}

fn bases(ty: clang::Type<'_>) -> Vec<Cursor<'_>> {
    let mut children = ty.declaration().children();
    children.retain(|it| it.kind() == CXCursor_CXXBaseSpecifier);
    children
}

fn is_dynamic(ty: clang::Type<'_>) -> bool {
    let inherits = |base: &Cursor<'_>| base.is_virtual_base() || is_dynamic(base.ty().canonical());
    let members = ty.declaration().children();
    members.iter().any(|it| it.is_virtual_method()) || bases(ty).iter().any(inherits)
}

fn is_empty(ty: clang::Type<'_>) -> bool {
    ty.size() == Some(1)
        && ty.fields().is_empty()
        && bases(ty).iter().all(|it| is_empty(it.ty().canonical()))
}

/// libclang spells a type that has no name with the path of its file.
fn spelling(ty: clang::Type<'_>) -> String {
    let text = ty.spelling();
    match text.split_once(" at ") {
        Some((start, _)) => format!("{start})"),
        None => text,
    }
}
