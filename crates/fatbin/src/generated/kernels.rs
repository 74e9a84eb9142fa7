//! The macros for a build, its files, and their kernels and variables.

#[doc(hidden)]
#[macro_export]
macro_rules! __images {
    ([$($kind:ident $number:literal $suffix:ident),*]) => {
        &[$($crate::arch::Image::$kind($crate::arch::Arch::new(
            $crate::arch::Capability::from_number($number),
            $crate::arch::Suffix::$suffix,
        ))),*]
    };
    ($($path:ident)::+) => {
        $($path)::+
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __build {
    (
        toolkit: ($major:literal, $minor:literal),
        images: $images:tt,
        modules: [$($module:path,)*],
        kernels: [$($kernel:ty,)*],
    ) => {
        /// The version of the CUDA toolkit that compiled these kernels.
        #[allow(dead_code)]
        pub const TOOLKIT: $crate::arch::CudaVersion = $crate::arch::CudaVersion::new($major, $minor);

        /// The images that were built for every file without targets of its own.
        #[allow(dead_code)]
        pub const IMAGES: &[$crate::arch::Image] = $crate::__images!($images);

        /// For each kernel, a function that gives its name, images and parameter sizes.
        #[allow(dead_code)]
        pub const KERNELS: &[fn() -> &'static $crate::abi::KernelInfo] =
            &[$(<$kernel as $crate::Kernel>::info),*];

        /// Loads every file now, so that a missing image is an error here and not at a launch.
        #[allow(dead_code)]
        #[track_caller]
        pub fn load_all(gpu: &$crate::Gpu) -> $crate::Result<()> {
            $crate::abi::load_all(gpu, &[$(&$module),*])
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __module {
    (unsafe $source:literal, fatbinary: $file:literal, $(images: $images:tt,)?) => {
        pub(crate) static MODULE: $crate::abi::Module = {
            const LENGTH: usize = $crate::__module!(@include $file).len();
            // SAFETY: the section is plain read-only data, where cuobjdump and profilers look for
            // device code. Mach-O cannot have a section of that name.
            #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".nv_fatbin"))]
            static FATBINARY: $crate::generated::Aligned<LENGTH> =
                $crate::generated::Aligned(*$crate::__module!(@include $file));
            // SAFETY: the bytes are a fatbinary that the build read back.
            unsafe { $crate::abi::Module::new($source, &FATBINARY.0) }
        };
        $(
            /// The images that were built for this file.
            #[allow(dead_code)]
            pub const IMAGES: &[$crate::arch::Image] = $crate::__images!($images);
        )?
    };
    (@include $file:literal) => {
        ::core::include_bytes!(::core::concat!(::core::env!("OUT_DIR"), "/", $file))
    };
}

/// A kernel with a struct of its own, or an instance of a struct from [`__generic!`].
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    (
        unsafe $facts:tt
        $(#[doc = $doc:literal])*
        $(#[derive $derived:tt])?
        pub struct $kernel:ident $(<$a:lifetime>)? {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[derive(Debug)]
        $(#[derive $derived])?
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $kernel $(<$a>)? {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        // SAFETY: the build checked each parameter's size against every image, and the assertions
        // below hold the Rust types to those sizes.
        unsafe impl $(<$a>)? $crate::Kernel for $kernel $(<$a>)? {
            $crate::__kernel!(@items [Storage info write views census] [] self: Self, $facts [$($field: $ty, $offset, $size;)*]);
        }

        impl $(<$a>)? $crate::abi::Siblings for $kernel $(<$a>)? {
            type All = $crate::abi::Alone;
        }

        $crate::__assert_sizes!($(<$a>)? [$($ty, $size;)*]);
    };
    (
        unsafe $facts:tt
        $(#[doc = $doc:literal])*
        pub type $kernel:ident $(<$a:lifetime>)? = $generic:ty;
        impl [$($instances:tt)*] for $subject:ty where [$($associated:tt)*] {$(
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub type $kernel $(<$a>)? = $generic;

        // SAFETY: as for a struct of its own. Each field is written as the type that the build
        // found for this instance, so the generic struct can have no other.
        unsafe impl $($instances)* for $subject {
            $($associated)*
            $crate::__kernel!(@items [__Storage __info __write __views __census] [$($a)?] kernel: $generic, $facts [$($field: $ty, $offset, $size;)*]);
        }

        $crate::__assert_sizes!($(<$a>)? [$($ty, $size;)*]);
    };
    (
        @items [$storage:ident $info:ident $write:ident $views:ident $census:ident] [$($a:lifetime)?] $this:ident: $kernel:ty,
        {
            module: $module:path, images: $($images:tt)::+,
            name: $name:literal, symbols: $symbols:tt,
            parameters: $count:literal, bytes: $bytes:literal,
        }
        [$($field:ident: $ty:ty, $offset:literal, $size:literal;)*]
    ) => {
        type $storage = $crate::abi::Slots<$bytes, $count>;

        fn $info() -> &'static $crate::abi::KernelInfo {
            static INFO: $crate::abi::KernelInfo = $crate::abi::KernelInfo::new(
                &$module,
                $name,
                &$symbols,
                $crate::__images!($($images)::+),
                &[$($crate::abi::Param { offset: $offset, size: $size }),*],
            );
            &INFO
        }

        #[inline(always)]
        fn $write<$($a)?>($this: &$kernel, _params: &mut $crate::abi::Params<'_>) {
            $(<$ty as $crate::abi::Arg>::write(&$this.$field, _params, $offset);)*
        }

        #[inline]
        #[allow(unused_variables)]
        fn $views<$($a)?>($this: &$kernel, views: &mut $crate::abi::Views) {
            $(views.field::<$ty>(::core::stringify!($field), $offset, &$this.$field);)*
        }

        #[inline]
        #[allow(unused_imports, unused_variables)]
        fn $census<$($a)?>(
            $this: &$kernel,
            judge: impl ::core::ops::FnOnce(&[$crate::census::Entry]) -> ::core::primitive::bool,
        ) -> ::core::primitive::bool {
            use $crate::census::{Known as _, Unknown as _};
            judge(&[$((&$crate::census::Probe(&$this.$field)).entry()),*])
        }
    };
}

/// One struct for several kernels. Its trait has an `impl` for each, so that a bound on the type
/// parameter is all that generic code needs.
#[doc(hidden)]
#[macro_export]
macro_rules! __generic {
    (
        $(#[$attribute:meta])*
        pub unsafe trait $instances:ident[$($others:tt)*]: [$($supertraits:tt)*] for $this:ty as $own:ty {$(
            #[doc = $associated_doc:literal]
            type $associated:ident;
        )*}
        $(#[doc = $doc:literal])*
        $(#[derive $derived:tt])?
        pub struct $kernel:ident[$($parameters:tt)*] as $whole:ty where $subject:ty: $bound:path {$(
            #[doc = $field_doc:literal]
            #[position($position:tt)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[$attribute])*
        ///
        /// # Safety
        ///
        /// Only the build implements it.
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        // Clippy does not read documentation that a macro writes.
        #[allow(clippy::missing_safety_doc)]
        pub unsafe trait $instances<$($others)*>: $($supertraits)* {
            $(
                #[doc = $associated_doc]
                type $associated: $crate::DeviceData + ::core::fmt::Debug;
            )*
            #[doc(hidden)]
            type __Storage: $crate::abi::Storage;
            #[doc(hidden)]
            fn __info() -> &'static $crate::abi::KernelInfo;
            #[doc(hidden)]
            fn __write(kernel: &$own, params: &mut $crate::abi::Params<'_>) where $this: $bound;
            #[doc(hidden)]
            fn __views(kernel: &$own, views: &mut $crate::abi::Views) where $this: $bound;
            #[doc(hidden)]
            fn __census(
                kernel: &$own,
                judge: impl ::core::ops::FnOnce(&[$crate::census::Entry]) -> ::core::primitive::bool,
            ) -> ::core::primitive::bool where $this: $bound;
        }

        $(#[doc = $doc])*
        #[derive(Debug)]
        $(#[derive $derived])?
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $kernel<$($parameters)*> where $subject: $bound {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        impl<$($parameters)*> $crate::abi::Fields for $whole where $subject: $bound {
            type Tuple = ($($ty,)*);

            #[inline]
            #[allow(clippy::unused_unit)]
            fn into_fields(self) -> Self::Tuple {
                ($(self.$field,)*)
            }

            #[inline]
            fn from_fields(_fields: Self::Tuple) -> Self {
                Self { $($field: _fields.$position,)* }
            }
        }

        // SAFETY: each `impl` of the trait promises this for its instance.
        unsafe impl<$($parameters)*> $crate::Kernel for $whole where $subject: $bound {
            type Storage = <$subject as $bound>::__Storage;

            #[inline]
            fn info() -> &'static $crate::abi::KernelInfo {
                <$subject as $bound>::__info()
            }

            #[inline(always)]
            fn write(&self, params: &mut $crate::abi::Params<'_>) {
                <$subject as $bound>::__write(self, params);
            }

            fn views(&self, views: &mut $crate::abi::Views) {
                <$subject as $bound>::__views(self, views);
            }

            #[inline]
            fn census(
                &self,
                judge: impl ::core::ops::FnOnce(&[$crate::census::Entry]) -> ::core::primitive::bool,
            ) -> ::core::primitive::bool {
                <$subject as $bound>::__census(self, judge)
            }
        }
    };
}

/// Instances that can take each other's arguments, after their list.
#[doc(hidden)]
#[macro_export]
macro_rules! __siblings {
    (<$a:lifetime> $all:ty: $first:ty, $($other:ty,)*) => {
        impl<$a> $crate::abi::Siblings for $first {
            type All = $all;
        }
        $(impl<$a> $crate::abi::Siblings for $other {
            type All = <$first as $crate::abi::Siblings>::All;
        })*
    };
}

/// `Field` itself. Rust demands that a struct's fields mention each of its type parameters, and
/// this mentions the `Unused` ones without adding a field to the struct's literal.
pub type Just<Field, Unused> = <Unused as Ignored<Field>>::Field;

/// Every type, for [`Just`].
pub trait Ignored<Field> {
    /// `Field` itself.
    type Field;
}

impl<Unused, Field> Ignored<Field> for Unused {
    type Field = Field;
}

#[doc(hidden)]
#[macro_export]
macro_rules! __assert_sizes {
    ($(<$a:lifetime>)? [$($ty:ty, $size:literal;)*]) => {
        const _: () = {
            const fn sizes_agree $(<$a>)? () -> bool {
                true $(&& <$ty as $crate::abi::Arg>::SIZE == $size)*
            }
            ::core::assert!(sizes_agree(), "a Rust type and its C++ type differ in size");
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __variable {
    (
        unsafe {
            modules: [$($module:path),+], name: $name:literal, symbols: $symbols:tt,
            size: $size:literal, constant: $is_constant:literal
        }
        $(#[doc = $doc:literal])*
        pub static $variable:ident: $ty:ty;
    ) => {
        $(#[doc = $doc])*
        #[allow(dead_code, nonstandard_style)]
        // SAFETY: the build read the variable's type from the compiler's output.
        pub static $variable: $crate::Variable<$ty> =
            unsafe { $crate::Variable::new(&[$(&$module),+], $name, &$symbols, $is_constant) };

        $crate::__assert_sizes!([$ty, $size;]);
    };
}
