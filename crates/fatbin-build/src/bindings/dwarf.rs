//! Reads the debug information of a `-G` cubin into plain data.

use super::cpp_name;
use fatbin_arch::cubin::Cubin;
use gimli::{AttributeValue, DwAte, DwTag, EndianSlice, LittleEndian, Reader as _};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Where an entry is in `.debug_info`, which is how others refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EntryId(usize);

/// A type, a member, a kernel, a parameter or a variable.
#[derive(Debug)]
pub(super) struct Entry<'a> {
    pub tag: DwTag,
    /// Its type, or the type that it points to, qualifies or repeats. `None` is `void`.
    pub of: Option<EntryId>,
    pub children: Vec<EntryId>,
    pub facts: Facts,
    symbol: Option<&'a [u8]>,
    recorded_name: Option<&'a [u8]>,
    name: OnceCell<Option<String>>,
}

/// The numbers of an entry.
#[derive(Debug, Default)]
pub(super) struct Facts {
    pub bytes: Option<u64>,
    pub encoding: Option<DwAte>,
    /// Of a member or a base class.
    pub offset: Option<u64>,
    /// The width of a bit-field.
    pub bits: Option<u64>,
    /// From the top of the `bytes` at `offset` to the top of a bit-field.
    pub bits_above: Option<i64>,
    /// Of an enumerator.
    pub value: Option<i64>,
    /// Of one dimension of an array.
    pub count: Option<u64>,
}

impl Entry<'_> {
    /// Its name in the source, without a namespace.
    pub fn name(&self) -> Option<&str> {
        let plain = || cpp_name::plain(&String::from_utf8_lossy(self.recorded_name?));
        self.name.get_or_init(plain).as_deref()
    }
}

/// What one debug pass says.
pub(super) struct Dwarf<'a> {
    entries: HashMap<EntryId, Entry<'a>>,
    /// The entries of kernels and of variables outside functions.
    pub symbols: Vec<(&'a str, EntryId)>,
}

impl<'a> Dwarf<'a> {
    pub fn read(cubin: &'a [u8]) -> Result<Self, String> {
        let cubin = Cubin::parse(cubin).map_err(|error| error.to_string())?;
        let section = |name| cubin.section(name).unwrap_or_default();
        let kernels = cubin.kernels.iter().map(|kernel| kernel.symbol.as_bytes());
        let mut reader = Reader {
            kernels: kernels.collect(),
            strings: gimli::DebugStr::new(section(".debug_str"), LittleEndian),
            dwarf: Self {
                entries: HashMap::new(),
                symbols: Vec::new(),
            },
        };
        reader
            .read(section(".debug_info"), section(".debug_abbrev"))
            .map_err(|error| format!("its debug information cannot be read: {error}"))?;
        Ok(reader.dwarf)
    }

    pub fn get(&self, id: EntryId) -> Option<&Entry<'a>> {
        self.entries.get(&id)
    }

    pub fn children(&self, parent: &Entry<'a>) -> impl Iterator<Item = &Entry<'a>> {
        parent
            .children
            .clone()
            .into_iter()
            .filter_map(|id| self.get(id))
    }
}

struct Reader<'a> {
    kernels: HashSet<&'a [u8]>,
    strings: gimli::DebugStr<Bytes<'a>>,
    dwarf: Dwarf<'a>,
}

/// What the entries at one depth belong to.
#[derive(Clone, Copy)]
enum Parent {
    File,
    Kept(EntryId),
    Skipped,
}

impl<'a> Reader<'a> {
    fn read(&mut self, info: &'a [u8], abbreviations: &'a [u8]) -> gimli::Result<()> {
        let abbreviations = gimli::DebugAbbrev::new(abbreviations, LittleEndian);
        let mut units = gimli::DebugInfo::new(info, LittleEndian).units();
        while let Some(unit) = units.next()? {
            let abbreviations = unit.abbreviations(&abbreviations)?;
            self.read_unit(unit.offset().0, unit.entries_raw(&abbreviations, None)?)?;
        }
        Ok(())
    }

    /// Most entries describe local variables and inlined calls, and are skipped undecoded.
    fn read_unit(
        &mut self,
        start: usize,
        mut entries: gimli::EntriesRaw<'_, Bytes<'a>>,
    ) -> gimli::Result<()> {
        let mut parents = Vec::new();
        while !entries.is_empty() {
            let id = EntryId(start + entries.next_offset().0);
            let Some(shape) = entries.read_abbreviation()? else {
                parents.pop();
                continue;
            };
            let parent = parents.last().copied().unwrap_or(Parent::File);
            let as_parent = if is_wanted(shape.tag(), parent) {
                let mut entry = Entry {
                    tag: shape.tag(),
                    of: None,
                    children: Vec::new(),
                    facts: Facts::default(),
                    symbol: None,
                    recorded_name: None,
                    name: OnceCell::new(),
                };
                for &attribute in shape.attributes() {
                    self.note(&mut entry, &entries.read_attribute(attribute)?, start);
                }
                self.keep(id, entry, parent)
            } else {
                entries.skip_attributes(shape.attributes())?;
                Parent::Skipped
            };
            if shape.has_children() {
                parents.push(as_parent);
            }
        }
        Ok(())
    }

    fn note(&self, entry: &mut Entry<'a>, attribute: &gimli::Attribute<Bytes<'a>>, unit: usize) {
        let text = || {
            attribute
                .string_value(&self.strings)
                .map(|text| text.slice())
        };
        let facts = &mut entry.facts;
        match attribute.name() {
            gimli::DW_AT_name => entry.recorded_name = text(),
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => entry.symbol = text(),
            gimli::DW_AT_type => {
                entry.of = Some(EntryId(match attribute.raw_value() {
                    AttributeValue::UnitRef(offset) => unit.saturating_add(offset.0),
                    AttributeValue::DebugInfoRef(offset) => offset.0,
                    _ => usize::MAX,
                }));
            }
            gimli::DW_AT_byte_size => facts.bytes = attribute.udata_value(),
            gimli::DW_AT_encoding => facts.encoding = attribute.u8_value().map(DwAte),
            gimli::DW_AT_data_member_location => facts.offset = member_offset(attribute),
            gimli::DW_AT_bit_size => facts.bits = attribute.udata_value(),
            gimli::DW_AT_bit_offset => facts.bits_above = signed(attribute),
            gimli::DW_AT_const_value => facts.value = signed(attribute),
            gimli::DW_AT_count => facts.count = attribute.udata_value(),
            _ => {}
        }
    }

    fn keep(&mut self, id: EntryId, entry: Entry<'a>, parent: Parent) -> Parent {
        let symbol = entry.symbol.or(entry.recorded_name).unwrap_or_default();
        match (entry.tag, parent) {
            (gimli::DW_TAG_compile_unit | gimli::DW_TAG_namespace, _) => return Parent::File,
            (gimli::DW_TAG_subprogram, _) if !self.kernels.contains(symbol) => {
                return Parent::Skipped;
            }
            (gimli::DW_TAG_subprogram | gimli::DW_TAG_variable, _) => {
                let symbol = str::from_utf8(symbol).unwrap_or_default();
                self.dwarf.symbols.push((symbol, id));
            }
            (tag, Parent::Kept(parent)) if is_part(tag) => {
                let parent = self.dwarf.entries.get_mut(&parent);
                parent
                    .into_iter()
                    .for_each(|parent| parent.children.push(id));
            }
            _ => {}
        }
        self.dwarf.entries.insert(id, entry);
        Parent::Kept(id)
    }
}

fn is_wanted(tag: DwTag, parent: Parent) -> bool {
    match tag {
        gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => false,
        gimli::DW_TAG_variable => matches!(parent, Parent::File),
        _ => !is_part(tag) || matches!(parent, Parent::Kept(_)),
    }
}

fn is_part(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_formal_parameter
            | gimli::DW_TAG_member
            | gimli::DW_TAG_inheritance
            | gimli::DW_TAG_enumerator
            | gimli::DW_TAG_subrange_type
    )
}

/// A constant, or the expression "add a constant". A virtual base has neither.
fn member_offset(attribute: &gimli::Attribute<Bytes<'_>>) -> Option<u64> {
    let Some(gimli::Expression(mut code)) = attribute.exprloc_value() else {
        return attribute.udata_value();
    };
    let adds = code.read_u8().ok()? == gimli::DW_OP_plus_uconst.0;
    code.read_uleb128().ok().filter(|_| adds && code.is_empty())
}

/// nvcc writes some negative numbers as unsigned ones of 64 bits.
fn signed(attribute: &gimli::Attribute<Bytes<'_>>) -> Option<i64> {
    match attribute.raw_value() {
        AttributeValue::Sdata(value) => Some(value),
        _ => attribute.udata_value().map(u64::cast_signed),
    }
}
