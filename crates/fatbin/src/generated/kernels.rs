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
    (unsafe $source:literal, $(fatbinary: $file:literal,)? $(images: $images:tt,)?) => {
        pub(crate) static MODULE: $crate::abi::Module = {
            let fatbinary: &[u8] = $crate::__module!(@bytes $($file)?);
            // SAFETY: the bytes are a fatbinary that the build read back, or a placeholder's none.
            unsafe { $crate::abi::Module::new($source, fatbinary) }
        };
        $(
            /// The images that were built for this file.
            #[allow(dead_code)]
            pub const IMAGES: &[$crate::arch::Image] = $crate::__images!($images);
        )?
    };
    (@bytes) => {
        &[]
    };
    (@bytes $file:literal) => {{
        const LENGTH: usize = $crate::__module!(@include $file).len();
        // SAFETY: the section is plain read-only data, where cuobjdump and profilers look for
        // device code. Mach-O cannot have a section of that name.
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".nv_fatbin"))]
        static FATBINARY: $crate::generated::Aligned<LENGTH> =
            $crate::generated::Aligned(*$crate::__module!(@include $file));
        &FATBINARY.0
    }};
    (@include $file:literal) => {
        ::core::include_bytes!(::core::concat!(::core::env!("OUT_DIR"), "/", $file))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    (
        unsafe {
            module: $module:path, images: $($images:tt)::+,
            name: $name:literal, symbols: $symbols:tt,
            parameters: $count:literal, bytes: $bytes:literal,
        }
        $(#[doc = $doc:literal])*
        pub struct $kernel:ident $(<$a:lifetime>)? {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[derive(Debug)]
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $kernel $(<$a>)? {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        // SAFETY: the build checked each parameter's size against every image, and the assertions
        // below hold the Rust types to those sizes.
        unsafe impl $(<$a>)? $crate::Kernel for $kernel $(<$a>)? {
            type Storage = $crate::abi::Slots<$bytes, $count>;

            fn info() -> &'static $crate::abi::KernelInfo {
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
            fn write(&self, _params: &mut $crate::abi::Params<'_>) {
                $($crate::abi::Arg::write(&self.$field, _params, $offset);)*
            }

            #[inline]
            fn census(
                &self,
                judge: impl ::core::ops::FnOnce(&[$crate::census::Entry]) -> ::core::primitive::bool,
            ) -> ::core::primitive::bool {
                #[allow(unused_imports)]
                use $crate::census::{Known as _, Unknown as _};
                judge(&[$((&$crate::census::Probe(&self.$field)).entry()),*])
            }
        }

        $crate::__assert_sizes!($(<$a>)? [$($ty, $size;)*]);
    };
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
        unsafe { module: $module:path, name: $name:literal, symbols: $symbols:tt, size: $size:literal }
        #[doc = $doc:literal]
        pub static $variable:ident: $ty:ty;
    ) => {
        #[doc = $doc]
        #[allow(dead_code, nonstandard_style)]
        // SAFETY: the build read the variable's type from the compiler's output.
        pub static $variable: $crate::Variable<$ty> =
            unsafe { $crate::Variable::new(&$module, $name, &$symbols) };

        $crate::__assert_sizes!([$ty, $size;]);
    };
}
