//! Reads the debug information of a `-G` compile into plain data.

use super::answer::{self, Answer, QUESTION};
use crate::bindings::{cpp_name, symbol::untag};
use crate::lines::{Places, Runs, position};
use gimli::{AttributeValue, DwAte, DwTag, EndianSlice, LittleEndian, Reader as _};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

/// Types that nest deeper become opaque, which bounds the recursion.
pub(in crate::bindings) const DEEPEST: usize = 128;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Where an entry is in `.debug_info`, which is how others refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::bindings) struct EntryId(pub(super) usize);

/// A type, a member, a kernel, a parameter or a variable.
#[derive(Debug)]
pub(in crate::bindings) struct Entry<'a> {
    pub tag: DwTag,
    /// Its type, or the type that it points to, qualifies or repeats. `None` is `void`.
    pub of: Option<EntryId>,
    pub children: Vec<EntryId>,
    pub facts: Facts,
    /// For a struct, a union, an enum or `char`, if the compiler was asked.
    pub answer: Option<Answer>,
    /// Selects the questions about its members, if a kernel takes it.
    pub(super) identity: Option<u64>,
    /// Whether nvcc's code has another size for it, or another offset in it, than nvcc says.
    pub(super) is_miscompiled: bool,
    /// The number of the file that declared it when it was described, and the line.
    declared: (u64, u64),
    /// Its place, if it is from a bundle.
    pub(super) stored_place: Option<&'a str>,
    symbol: Option<&'a [u8]>,
    pub(super) recorded_name: Option<&'a [u8]>,
    name: OnceCell<Option<String>>,
}

/// The numbers of an entry.
#[derive(Debug, Default)]
pub(in crate::bindings) struct Facts {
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
    pub(super) fn new(tag: DwTag) -> Self {
        Self {
            tag,
            of: None,
            children: Vec::new(),
            facts: Facts::default(),
            answer: None,
            identity: None,
            is_miscompiled: false,
            declared: (0, 0),
            stored_place: None,
            symbol: None,
            recorded_name: None,
            name: OnceCell::new(),
        }
    }

    /// Its name in the source, without a namespace.
    pub fn name(&self) -> Option<&str> {
        let plain = || cpp_name::plain(&String::from_utf8_lossy(self.recorded_name?));
        self.name.get_or_init(plain).as_deref()
    }

    pub fn is_base(&self) -> bool {
        // Before CUDA 13.5 a base class is a member with this prefix.
        self.tag == gimli::DW_TAG_inheritance || self.is_named("__b_")
    }

    /// Whether it is the pointer to a virtual table, or a virtual base.
    pub fn is_virtual(&self) -> bool {
        ["__vptr", "_vptr$", "_vptr."]
            .iter()
            .any(|it| self.is_named(it))
            || self.facts.offset.is_none()
    }

    fn is_named(&self, start: &str) -> bool {
        self.name().is_some_and(|name| name.starts_with(start))
    }

    /// A lambda's members have no names in C++, and a pair of small floats is bound as a whole.
    pub(super) fn hides_its_members(&self) -> bool {
        matches!(self.name(), Some("__half2" | "__nv_bfloat162"))
            || cpp_name::is_lambda(&String::from_utf8_lossy(
                self.recorded_name.unwrap_or_default(),
            ))
    }
}

/// What one debug pass says.
pub(in crate::bindings) struct Dwarf<'a> {
    pub(super) entries: HashMap<EntryId, Entry<'a>>,
    /// The entries of functions and of the variables outside them, by their symbols without tags.
    pub(super) symbols: BTreeMap<String, EntryId>,
    /// The way from a position in it to a place in the files as they are now.
    pub lines: Option<(&'a Runs, &'a Places)>,
}

impl<'a> Dwarf<'a> {
    pub(super) fn read(sections: &HashMap<&str, &'a [u8]>) -> Result<Self, String> {
        let section = |name| sections.get(name).copied().unwrap_or_default();
        let mut reader = Reader {
            strings: gimli::DebugStr::new(section(".debug_str"), LittleEndian),
            questions: Vec::new(),
            dwarf: Self {
                entries: HashMap::new(),
                symbols: BTreeMap::new(),
                lines: None,
            },
        };
        reader
            .read(section(".debug_info"), section(".debug_abbrev"))
            .map_err(|error| format!("its debug information cannot be read: {error}"))?;
        let mut dwarf = reader.dwarf;
        for (symbol, id) in reader.questions {
            let subject = dwarf.subject(id).and_then(|id| dwarf.entries.get_mut(&id));
            if let Some((subject, bytes)) = subject.zip(sections.get(symbol)) {
                answer::learn(subject, &untag(symbol).symbol, bytes);
            }
        }
        Ok(dwarf)
    }

    /// The type that a question's first parameter points to.
    fn subject(&self, question: EntryId) -> Option<EntryId> {
        let parameter = self.children(self.get(question)?).next()?;
        self.under(parameter.of, true).last().map(|(id, _)| id)
    }

    /// A kernel or a variable.
    pub fn describes(&self, symbol: &str) -> Option<&Entry<'a>> {
        self.get(*self.symbols.get(&untag(symbol).symbol)?)
    }

    /// Such as `cuda/k.cu:12`, for what is defined in one of the user's files.
    pub fn place(&self, entry: &Entry<'_>) -> Option<String> {
        let Some((indices, places)) = self.lines else {
            return entry.stored_place.map(str::to_owned);
        };
        let (file, line) = entry.declared;
        places.of(indices.get(position(file, line))?)
    }

    fn under(
        &self,
        id: Option<EntryId>,
        through_pointers: bool,
    ) -> impl Iterator<Item = (EntryId, &Entry<'a>)> {
        let find = |id: Option<EntryId>| Some((id?, self.get(id?)?));
        let under = move |(_, entry): &(EntryId, &Entry<'_>)| match entry.tag {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_array_type => find(entry.of),
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type
                if through_pointers =>
            {
                find(entry.of)
            }
            _ => None,
        };
        std::iter::successors(find(id), under).take(DEEPEST)
    }

    /// A type, and what lies under its typedefs, qualifiers and dimensions.
    pub fn layers(&self, id: Option<EntryId>) -> impl Iterator<Item = &Entry<'a>> {
        self.under(id, false).map(|(_, entry)| entry)
    }

    pub fn is_const(&self, id: Option<EntryId>) -> bool {
        self.layers(id)
            .any(|entry| entry.tag == gimli::DW_TAG_const_type)
    }

    /// The struct, union or enum that a type is, repeats or points to.
    pub(super) fn core(&self, id: Option<EntryId>) -> Option<(EntryId, &Entry<'a>)> {
        self.under(id, true).last().filter(|(_, entry)| {
            matches!(
                entry.tag,
                gimli::DW_TAG_structure_type
                    | gimli::DW_TAG_class_type
                    | gimli::DW_TAG_union_type
                    | gimli::DW_TAG_enumeration_type
            )
        })
    }

    /// False if the compiler was not asked about a type that needs it. One that is only declared
    /// has no size, and nothing to answer.
    pub fn is_answered(&self, id: Option<EntryId>) -> bool {
        let core = self.core(id);
        core.is_none_or(|(_, it)| it.answer.is_some() || it.facts.bytes.unwrap_or(0) == 0)
    }

    /// The name of the smallest type that nvcc's code lays out otherwise than nvcc says.
    pub fn miscompiled(&self) -> Option<&str> {
        let types = self.entries.values().filter(|it| it.is_miscompiled);
        let (_, name) = types.map(|it| (it.facts.bytes, it.name())).min()?;
        Some(name.unwrap_or("{ ... }"))
    }

    /// Whether a class has no member, and inherits none.
    pub(super) fn is_empty(&self, class: &Entry<'a>) -> bool {
        self.children(class).all(|member| {
            member.is_base() && self.core(member.of).is_some_and(|it| self.is_empty(it.1))
        })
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
    strings: gimli::DebugStr<Bytes<'a>>,
    questions: Vec<(&'a str, EntryId)>,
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
                let mut entry = Entry::new(shape.tag());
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
            gimli::DW_AT_decl_file => entry.declared.0 = attribute.udata_value().unwrap_or(0),
            gimli::DW_AT_decl_line => entry.declared.1 = attribute.udata_value().unwrap_or(0),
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
            (gimli::DW_TAG_subprogram | gimli::DW_TAG_variable, _) => {
                match str::from_utf8(symbol).unwrap_or_default() {
                    symbol if symbol.contains(QUESTION) => self.questions.push((symbol, id)),
                    symbol => drop(self.dwarf.symbols.insert(untag(symbol).symbol, id)),
                }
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
        gimli::DW_TAG_variable | gimli::DW_TAG_subprogram => matches!(parent, Parent::File),
        _ => !is_part(tag) || matches!(parent, Parent::Kept(_)),
    }
}

pub(super) fn is_part(tag: DwTag) -> bool {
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
