//! Reads a cubin: its kernels, their parameter tables and resources, and its variables.
//!
//! A cubin is an ELF file. What is particular to CUDA sits in `.nv.info` sections, which NVIDIA
//! does not document; the attribute numbers here agree with `cuobjdump -elf` on CUDA 12.4 to 13.5.

mod elf;
mod spills;

pub use spills::Spills;

use crate::Capability;
use crate::code::{Space, Unreadable, Variable};
use crate::occupancy::{Needs, reserved_shared_bytes};
use elf::Elf;
use std::collections::HashMap;

const SYMBOL_OBJECT: u8 = 1;
const SYMBOL_FUNCTION: u8 = 2;
/// What a variable is before the device link.
const SYMBOL_CUDA_OBJECT: u8 = 13;
const OTHER_ENTRY: u8 = 0x10;

const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const STACK: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const REGISTER_COUNT: u8 = 0x2f;
const CLUSTER: u8 = 0x3d;
const LARGE_PARAMETER: u8 = 0x45;
const BARRIERS: u8 = 0x4c;
const GRID_OF_CLUSTERS: u8 = 0x5b;

/// Names and tables may add up to this many times the file's size. Entries of a corrupt file can
/// all point at the same long run of bytes, which would take quadratic time to read.
const MOST_READ_PER_BYTE: usize = 8;

/// The machine code of one source file for one architecture.
#[derive(Clone, Debug)]
pub struct Cubin<'a> {
    /// Its `__global__` functions, in the order of the symbol table.
    pub kernels: Vec<Kernel<'a>>,
    /// Its `__device__` and `__constant__` variables, and those that the compiler added.
    pub variables: Vec<Variable<'a>>,
    sections: HashMap<&'a [u8], &'a [u8]>,
    /// The name of the section with each function's code, by the number of its symbol.
    code: HashMap<u32, &'a [u8]>,
    bytes: usize,
}

/// One `__global__` function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// The name that the driver knows it by: mangled, unless it is `extern "C"`.
    pub symbol: &'a str,
    /// Its parameters, first to last.
    pub parameters: Vec<Parameter>,
    /// Registers for each thread, if the cubin says.
    pub registers: Option<u32>,
    /// Each thread's stack in local memory, with that of the functions that it calls: its spills,
    /// and what cannot be in registers. `None` before a device link, and if it has no bound.
    pub stack_bytes: Option<u32>,
    /// Static shared memory for each block, as cuobjdump counts it: from sm_90 on, that includes
    /// the kilobyte that the system reserves, unless a device link is still to come.
    pub shared_bytes: u64,
    /// The hardware barriers that each block uses.
    pub barriers: u32,
    /// The largest block that `__launch_bounds__` allows. The limit is the product.
    pub max_threads: Option<[u32; 3]>,
    /// The only block shape allowed, if there is one.
    pub required_threads: Option<[u32; 3]>,
    /// The blocks in a cluster, from `__cluster_dims__`.
    pub cluster: Option<[u32; 3]>,
    /// Whether the driver takes its grid to count clusters and not blocks, as with `__block_size__`.
    pub grid_counts_clusters: bool,
    /// Of its symbol.
    number: u32,
    is_linked: bool,
}

impl Kernel<'_> {
    /// What it takes of a multiprocessor, given the capability that its cubin is for.
    pub fn needs(&self, capability: Capability) -> Needs {
        let counts_reserve = self.is_linked && capability.major() >= 9;
        let reserved = counts_reserve.then(|| reserved_shared_bytes(capability));
        Needs {
            registers: self.registers.unwrap_or(0),
            shared_bytes: self.shared_bytes.saturating_sub(reserved.unwrap_or(0)),
            barriers: self.barriers,
        }
    }
}

/// Where one argument goes among the bytes of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// From the first parameter. After an alignment above 16 it depends on the architecture.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

impl<'a> Cubin<'a> {
    /// Reads an uncompressed cubin, in time linear in its size.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        read(bytes).map_err(|problem| Unreadable::new("cubin", problem))
    }

    /// The contents of a section, such as `.debug_info`.
    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.get(name.as_bytes()).copied()
    }

    /// The size of its `__constant__` variables, which all its kernels share.
    pub fn constant_bytes(&self) -> u64 {
        self.section(".nv.constant3")
            .map_or(0, |it| it.len() as u64)
    }
}

type Problem = &'static str;

struct Budget(usize);

impl Budget {
    fn spend<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8], Problem> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.ok_or("its names or tables overlap")?;
        Ok(bytes)
    }
}

fn read(bytes: &[u8]) -> Result<Cubin<'_>, Problem> {
    let elf = Elf::parse(bytes)?;
    let mut budget = Budget(bytes.len().saturating_mul(MOST_READ_PER_BYTE));

    let mut names = Vec::new();
    let mut headers = HashMap::new();
    for section in elf.sections() {
        let name = budget.spend(elf.name_of(&section).ok_or("a section has no name")?)?;
        names.push(name);
        headers.insert(name, section);
    }
    // Sections for shared and zeroed memory have a size but no bytes, whatever their type says.
    let sections: HashMap<_, _> = headers
        .iter()
        .filter_map(|(&name, section)| Some((name, section.data?)))
        .collect();
    let mut info = |name: &[u8]| match (sections.get(name), headers.contains_key(name)) {
        (Some(data), _) => records(budget.spend(data)?),
        (None, true) => Err("a kernel's table does not fit in the file"),
        (None, false) => Ok(Vec::new()),
    };

    let numbers: HashMap<(u8, u32), u32> = info(b".nv.info")?
        .into_iter()
        .filter_map(|(attribute, data)| words(data).map(|[of, value]| ((attribute, of), value)))
        .collect();
    let symbols = elf
        .symbols()
        .ok_or("its symbol table does not fit in the file")?;
    let mut name_budget = Budget(bytes.len().saturating_mul(MOST_READ_PER_BYTE));
    let (mut kernels, mut variables, mut code) = (Vec::new(), Vec::new(), HashMap::new());
    for (number, symbol) in (0..).zip(&symbols) {
        let Some(home) = symbol.home else {
            continue;
        };
        let mut name = || {
            let name = name_budget.spend(symbol.name().ok_or("a symbol has no name")?)?;
            str::from_utf8(name).or(Err("a symbol's name is not text"))
        };
        if symbol.kind == SYMBOL_FUNCTION {
            code.extend(names.get(home).map(|&name| (number, name)));
        }
        match symbol.kind {
            SYMBOL_FUNCTION if symbol.other & OTHER_ENTRY != 0 => {
                let symbol = name()?;
                let shared = headers.get(format!(".nv.shared.{symbol}").as_bytes());
                let mut kernel = kernel(&info(format!(".nv.info.{symbol}").as_bytes())?)?;
                (kernel.symbol, kernel.number) = (symbol, number);
                kernel.is_linked = elf.is_executable();
                kernel.registers = numbers.get(&(REGISTER_COUNT, number)).copied();
                let stack = numbers.get(&(STACK, number)).copied();
                kernel.stack_bytes = stack.filter(|&bytes| bytes != u32::MAX);
                kernel.shared_bytes = shared.map_or(0, |section| section.size);
                // Before there was an attribute for them, they were among the code's flags.
                let code = names.get(home).and_then(|name| headers.get(name));
                kernel.barriers |= code.map_or(0, |section| (section.flags >> 20 & 0x1f) as u32);
                kernels.push(kernel);
            }
            SYMBOL_OBJECT | SYMBOL_CUDA_OBJECT => {
                let space = match names.get(home).copied() {
                    Some(b".nv.global" | b".nv.global.init") => Space::Global,
                    Some(b".nv.constant3") => Space::Constant,
                    _ => continue,
                };
                variables.push(Variable {
                    symbol: name()?,
                    space,
                    bytes: symbol.size,
                });
            }
            _ => {}
        }
    }
    Ok(Cubin {
        kernels,
        variables,
        sections,
        code,
        bytes: bytes.len(),
    })
}

/// The attribute and data of each record that has data or a byte, and of each flag.
fn records(mut rest: &[u8]) -> Result<Vec<(u8, &[u8])>, Problem> {
    const IS_FLAG: u8 = 1;
    const HAS_BYTE: u8 = 2;
    const HAS_DATA: u8 = 4;
    let mut records = Vec::new();
    while let Some((head, after)) = rest.split_first_chunk() {
        let [format, attribute, low, high] = *head;
        rest = after;
        if format == HAS_DATA {
            let length = usize::from(u16::from_le_bytes([low, high]));
            let (data, after) = rest
                .split_at_checked(length)
                .ok_or("a kernel's table is cut off")?;
            records.push((attribute, data));
            rest = after;
        } else if format == HAS_BYTE {
            records.push((attribute, &head[2..3]));
        } else if format == IS_FLAG {
            records.push((attribute, &[]));
        }
    }
    Ok(records)
}

fn kernel<'a>(records: &[(u8, &[u8])]) -> Result<Kernel<'a>, Problem> {
    let mut kernel = Kernel::default();
    let mut numbered = Vec::new();
    for &(attribute, data) in records {
        match attribute {
            MAX_THREADS => kernel.max_threads = words(data),
            REQUIRED_THREADS => kernel.required_threads = words(data),
            CLUSTER => kernel.cluster = words(data),
            BARRIERS => kernel.barriers = data.first().map_or(0, |&count| count.into()),
            GRID_OF_CLUSTERS => kernel.grid_counts_clusters = true,
            PARAMETER | LARGE_PARAMETER => {
                let [_, place, size] = words(data).ok_or("a parameter's record is cut off")?;
                let bytes = match attribute {
                    PARAMETER => size >> 18,
                    _ => size & 0xffff,
                };
                let offset = place >> 16;
                numbered.push((place & 0xffff, Parameter { offset, bytes }));
            }
            _ => {}
        }
    }
    numbered.sort_by_key(|&(ordinal, _)| ordinal);
    for (expected, (ordinal, parameter)) in (0..).zip(numbered) {
        if ordinal != expected {
            return Err("a kernel's parameters are not numbered one by one");
        }
        kernel.parameters.push(parameter);
    }
    Ok(kernel)
}

fn words<const N: usize>(data: &[u8]) -> Option<[u32; N]> {
    let (chunks, _) = data.as_chunks();
    Some(chunks.first_chunk::<N>()?.map(u32::from_le_bytes))
}
