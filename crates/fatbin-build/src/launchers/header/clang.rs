//! The few questions that are put to libclang, without its pointers.

use clang_sys::*;
use std::{
    ffi::{CStr, CString, c_void},
    marker::PhantomData,
    path::PathBuf,
    ptr,
};

/// Defines methods that pass a cursor or a type to libclang.
macro_rules! questions {
    ($($name:ident -> $answer:ty = $function:ident, $convert:expr;)*) => {$(
        pub fn $name(self) -> $answer {
            // SAFETY: the unit that this came from is alive, and libclang takes any kind of it.
            $convert(unsafe { $function(self.0) })
        }
    )*};
}

/// A parsed file. libclang must have been loaded on this thread.
pub(super) struct Unit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

impl Unit {
    /// Parses `text` as the file `name`. It goes on after errors: what they spoil has no size.
    pub fn parse(name: &str, text: &[u8], arguments: &[String]) -> Option<Self> {
        let name = CString::new(name).ok()?;
        let arguments = arguments.iter().map(|it| CString::new(it.as_str()).ok());
        let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        let pointers = Vec::from_iter(arguments.iter().map(|it| it.as_ptr()));
        let mut file = CXUnsavedFile {
            Filename: name.as_ptr(),
            Contents: text.as_ptr().cast(),
            Length: text.len().try_into().ok()?,
        };
        let options = CXTranslationUnit_SkipFunctionBodies | CXTranslationUnit_KeepGoing;
        let (list, count) = (pointers.as_ptr(), pointers.len().try_into().ok()?);
        // SAFETY: the strings outlive the call, which copies them, and the counts are theirs.
        let parsed = unsafe {
            let index = clang_createIndex(0, 0);
            let unit = clang_parseTranslationUnit(
                index,
                name.as_ptr(),
                list,
                count,
                &mut file,
                1,
                options,
            );
            Self { index, unit }
        };
        (!parsed.unit.is_null()).then_some(parsed)
    }

    pub fn root(&self) -> Cursor<'_> {
        // SAFETY: the unit is alive.
        Cursor::new(unsafe { clang_getTranslationUnitCursor(self.unit) })
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from them any more, and a null unit is ignored.
        unsafe {
            clang_disposeTranslationUnit(self.unit);
            clang_disposeIndex(self.index);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(CXCursor, PhantomData<&'a Unit>);

impl<'a> Cursor<'a> {
    fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    questions! {
        kind -> CXCursorKind = clang_getCursorKind, |it| it;
        name -> String = clang_getCursorSpelling, text;
        symbol -> String = clang_Cursor_getMangling, text;
        ty -> Type<'a> = clang_getCursorType, Type::new;
        aliased -> Type<'a> = clang_getTypedefDeclUnderlyingType, Type::new;
        enum_base -> Type<'a> = clang_getEnumDeclIntegerType, Type::new;
        signed_value -> i128 = clang_getEnumConstantDeclValue, i128::from;
        unsigned_value -> i128 = clang_getEnumConstantDeclUnsignedValue, i128::from;
        bit_offset -> Option<u64> = clang_Cursor_getOffsetOfField, |it| u64::try_from(it).ok();
        bit_width -> Option<u32> = clang_getFieldDeclBitWidth, |it| u32::try_from(it).ok();
        is_definition -> bool = clang_isCursorDefinition, |it| it != 0;
        is_inline -> bool = clang_Cursor_isFunctionInlined, |it| it != 0;
        is_external -> bool = clang_getCursorLinkage, |it| it == CXLinkage_External;
        is_anonymous_member -> bool = clang_Cursor_isAnonymousRecordDecl, |it| it != 0;
        is_unnamed -> bool = clang_Cursor_isAnonymous, |it| it != 0;
        is_virtual_method -> bool = clang_CXXMethod_isVirtual, |it| it != 0;
        is_virtual_base -> bool = clang_isVirtualBase, |it| it != 0;
        is_hidden -> bool = clang_getCXXAccessSpecifier, |it| it == CX_CXXPrivate || it == CX_CXXProtected;
    }

    pub fn is_of_system(self) -> bool {
        // SAFETY: the unit is alive.
        unsafe { clang_Location_isInSystemHeader(clang_getCursorLocation(self.0)) != 0 }
    }

    pub fn file(self) -> PathBuf {
        let (mut file, unused) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: it writes the one handle that is asked for, and a null file has an empty name.
        unsafe {
            let location = clang_getCursorLocation(self.0);
            clang_getExpansionLocation(location, &mut file, unused, unused, unused);
            text(clang_getFileName(file)).into()
        }
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn add(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
            // SAFETY: it is the vector below, which nothing else uses meanwhile.
            unsafe { (*list.cast::<Vec<CXCursor>>()).push(child) };
            CXChildVisit_Continue
        }
        // SAFETY: the unit is alive, and `add` is given what it expects.
        collect(|list| _ = unsafe { clang_visitChildren(self.0, add, list) })
    }

    /// A variable's initial value, if that is a number which the compiler knows.
    pub fn value(self) -> Option<Number> {
        // SAFETY: the result is read as its kind says, and then freed.
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let kind = clang_EvalResult_getKind(result);
            let number = if kind == CXEval_Float {
                Some(Number::Float(clang_EvalResult_getAsDouble(result)))
            } else if kind != CXEval_Int {
                None
            } else if clang_EvalResult_isUnsignedInt(result) != 0 {
                Some(Number::Integer(
                    clang_EvalResult_getAsUnsigned(result).into(),
                ))
            } else {
                Some(Number::Integer(
                    clang_EvalResult_getAsLongLong(result).into(),
                ))
            };
            clang_EvalResult_dispose(result);
            number
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy)]
pub(super) struct Type<'a>(CXType, PhantomData<&'a Unit>);

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: their unit is alive.
        unsafe { clang_equalTypes(self.0, other.0) != 0 }
    }
}

impl<'a> Type<'a> {
    fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    questions! {
        spelling -> String = clang_getTypeSpelling, text;
        canonical -> Self = clang_getCanonicalType, Self::new;
        pointee -> Self = clang_getPointeeType, Self::new;
        element -> Self = clang_getArrayElementType, Self::new;
        result -> Self = clang_getResultType, Self::new;
        declaration -> Cursor<'a> = clang_getTypeDeclaration, Cursor::new;
        length -> Option<u64> = clang_getArraySize, |it| u64::try_from(it).ok();
        size -> Option<u64> = clang_Type_getSizeOf, |it| u64::try_from(it).ok();
        align -> Option<u64> = clang_Type_getAlignOf, |it| u64::try_from(it).ok();
        is_const -> bool = clang_isConstQualifiedType, |it| it != 0;
        is_variadic -> bool = clang_isFunctionTypeVariadic, |it| it != 0;
        is_plain_data -> bool = clang_isPODType, |it| it != 0;
        is_instance -> bool = clang_Type_getNumTemplateArguments, |it| it >= 0;
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn parameters(self) -> Vec<Self> {
        // SAFETY: the unit is alive, and each index is below the count.
        unsafe {
            let count = u32::try_from(clang_getNumArgTypes(self.0)).unwrap_or(0);
            Vec::from_iter((0..count).map(|index| Self::new(clang_getArgType(self.0, index))))
        }
    }

    /// Unlike a declaration's children, these are there for a template's instance too.
    pub fn fields(self) -> Vec<Cursor<'a>> {
        extern "C" fn add(field: CXCursor, list: CXClientData) -> CXVisitorResult {
            // SAFETY: it is the vector below, which nothing else uses meanwhile.
            unsafe { (*list.cast::<Vec<CXCursor>>()).push(field) };
            CXVisit_Continue
        }
        // SAFETY: the unit is alive, and `add` is given what it expects.
        collect(|list| _ = unsafe { clang_Type_visitFields(self.0, add, list) })
    }
}

/// `visit` is given a pointer to a `Vec<CXCursor>` to fill.
fn collect<'a>(visit: impl FnOnce(*mut c_void)) -> Vec<Cursor<'a>> {
    let mut list = Vec::<CXCursor>::new();
    visit((&raw mut list).cast());
    list.into_iter().map(Cursor::new).collect()
}

fn text(string: CXString) -> String {
    // SAFETY: libclang has just given it to us. It is null or ends in NUL, and is freed once.
    unsafe {
        let start = clang_getCString(string);
        let copy = (!start.is_null()).then(|| CStr::from_ptr(start).to_string_lossy().into_owned());
        clang_disposeString(string);
        copy.unwrap_or_default()
    }
}
