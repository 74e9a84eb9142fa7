//! What a bundle holds. Published crates have these, so a field keeps its number and its meaning.
//!
//! A new field takes a new number, and its absence must mean what older bundles meant. If an older
//! reader would go wrong by passing over it, a bundle that has it needs a higher version too.
//!
//! These are facts about C++ and PTX. No Rust name or type is among them.

use super::wire::{self, Blob, message};
use fatbin_arch::{Arch, Image};

message! {
    /// One `compile`.
    Bundle {
        /// The release of nvcc, such as `13.0.88`.
        1 toolkit: String,
        /// What that nvcc builds, which gives `portable` and the other sets their meaning.
        2 buildable: Vec<Arch>,
        /// Those of every file that has no targets of its own.
        3 images: Vec<Image>,
        /// The size of `long` in the device code.
        4 long_bytes: u64,
        /// Those of the whole build, each as the call that makes it: `rdc(true)`.
        5 settings: Vec<String>,
        6 sources: Vec<Source>,
        7 inputs: Inputs,
        8 modules: Vec<Module>,
    }
}

message! {
    /// Here and below, a file's name has `/` in it, and starts at the package or at a `$PLACE`.
    Source {
        1 name: String,
        /// In the order in which they take effect.
        2 settings: Vec<String>,
    }
}

message! {
    /// The author's files, as far as they decide the code.
    Inputs {
        1 files: Vec<Input>,
        /// Where the compiler looked for headers.
        2 folders: Vec<String>,
        /// The last parts of the names that it looked for.
        3 sought: Vec<String>,
        /// The headers in and below those folders that it did not read.
        4 unread: Vec<String>,
        /// Other files that it may have looked for in vain.
        5 absent: Vec<String>,
    }
}

message! {
    Input {
        1 name: String,
        /// BLAKE3 of its bytes, without a BOM and without any CR before an LF.
        2 digest: Blob,
    }
}

message! {
    /// One source, or all of them linked.
    Module {
        /// `["a", "k"]` for `cuda/a/k.cu`.
        1 path: Vec<String>,
        2 fatbinary: Blob,
        3 interface: Interface,
    }
}

message! {
    /// What all targets agree on. Each item is as the greatest target that has it describes it.
    Interface {
        1 images: Vec<Image>,
        2 kernels: Vec<Kernel>,
        3 variables: Vec<Variable>,
        4 constants: Vec<Constant>,
        /// The debug information that those reach. An `entry` is a position in this list.
        5 entries: Vec<Entry>,
    }
}

message! {
    /// What the linker knows a kernel or a variable by.
    Symbol {
        /// Without the tags that nvcc gives what is private to a file.
        1 plain: String,
        /// As the images have it.
        2 spellings: Vec<String>,
        /// After a device link, the module path of the only source that defines it.
        3 module: Vec<String>,
    }
}

message! {
    Kernel {
        1 symbol: Symbol,
        /// Those that it may be launched from.
        2 images: Vec<Image>,
        3 parameters: Vec<Declaration>,
        /// Its children are the parameters. A kernel from a PTX file has none.
        4 entry: Option<u64>,
        5 comment: String,
        /// If every target made it from a template: from which one.
        6 template: Vec<Definition>,
    }
}

message! {
    /// A `__global__` definition. Only equality within one target means anything.
    Definition {
        1 target: Option<Arch>,
        2 text: u64,
        3 position: u64,
    }
}

message! {
    Variable {
        1 symbol: Symbol,
        /// Whether it is `__constant__`.
        2 is_constant: bool,
        3 declaration: Declaration,
        4 entry: Option<u64>,
    }
}

message! {
    /// One that `Build::constants` names.
    Constant {
        1 name: String,
        /// After a device link, the module path of its source.
        2 module: Vec<String>,
        /// Its two children have the constant's type: as a number, and as it was written.
        3 entry: u64,
        4 value: Blob,
    }
}

message! {
    /// A parameter or a variable in PTX.
    Declaration {
        /// Of its elements: `b`, `u`, `s`, `f` or `ptr`.
        1 class: String,
        2 element_bytes: u64,
        3 bytes: u64,
        4 align: u64,
        5 is_array: bool,
    }
}

message! {
    /// A DWARF entry, with the attributes named here.
    Entry {
        1 tag: u64,
        /// `DW_AT_name`
        2 name: Option<Blob>,
        /// `DW_AT_type`
        3 of: Option<u64>,
        4 children: Vec<u64>,
        /// `DW_AT_byte_size`
        5 bytes: Option<u64>,
        /// `DW_AT_encoding`
        6 encoding: Option<u64>,
        /// `DW_AT_data_member_location`, if that is a constant.
        7 offset: Option<u64>,
        /// `DW_AT_bit_size`
        8 bits: Option<u64>,
        /// `DW_AT_bit_offset`
        9 bits_above: Option<i64>,
        /// `DW_AT_const_value`
        10 value: Option<i64>,
        /// `DW_AT_count`
        11 count: Option<u64>,
        12 answer: Option<Answer>,
        /// Where the author's files define it, for documentation: `cuda/k.cu:12`.
        13 place: Option<String>,
    }
}

message! {
    /// What the compiler says of a struct, a union, an enum or `char`, and DWARF does not.
    Answer {
        1 align: u64,
        2 is_signed: bool,
        /// The mangled name of a function `facts<T>`, where `T` is this type.
        3 symbol: String,
        /// The bytes of `T{}`, if they are known.
        4 initial: Option<Blob>,
        /// If they are not: whether it runs no constructor and no initialiser.
        5 is_trivial: bool,
    }
}
