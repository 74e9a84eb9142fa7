//! Finds the parts of a host file that hold fatbinaries.

use fatbin_arch::container::{self, MAGIC};
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectKind, ObjectSection};
use std::ops::Range;

/// The longest name of an archive member that is kept.
const MOST_NAME_BYTES: usize = 255;

/// How far the code in a section is from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Linkage {
    /// The driver loads it as it is.
    Complete,
    /// Relocatable device code in an object file, waiting for the device link.
    Relocatable,
    /// Relocatable device code that is left in a linked program. The driver links its PTX where
    /// the product of the device link has no machine code for the GPU.
    LinkInput,
}

/// Bytes of the file that hold nothing but fatbinaries and zero padding.
#[derive(Debug)]
pub struct Section {
    pub range: Range<usize>,
    pub linkage: Linkage,
    /// The archive member that it is in.
    pub member: Option<String>,
}

/// The sections of an ELF or PE file, an object, an archive of objects, or a bare fatbinary.
pub fn sections(file: &[u8]) -> Result<Vec<Section>, String> {
    if file.starts_with(&MAGIC) {
        return Ok(vec![Section {
            range: 0..file.len(),
            linkage: Linkage::Complete,
            member: None,
        }]);
    }
    match FileKind::parse(file) {
        Ok(FileKind::Archive) => of_archive(file),
        Ok(_) => of_object(file, 0, None),
        Err(_) => Err("it is not an executable, library, object file or fatbinary".into()),
    }
}

fn of_archive(file: &[u8]) -> Result<Vec<Section>, String> {
    let archive = ArchiveFile::parse(file).map_err(corrupt)?;
    if archive.is_thin() {
        return Err("it is a thin archive, which only names its object files; give those".into());
    }
    let mut sections = Vec::new();
    let mut offsets = Vec::new();
    for member in archive.members() {
        let member = member.map_err(corrupt)?;
        let bytes = member.data(file).map_err(corrupt)?;
        let start = member.file_range().0;
        offsets.push(start);
        // Archives also hold import stubs, bitcode and metadata.
        if FileKind::parse(bytes).is_ok_and(|kind| kind != FileKind::CoffImport) {
            let name = &member.name()[..member.name().len().min(MOST_NAME_BYTES)];
            let name = crate::output::printable(&String::from_utf8_lossy(name));
            let found = of_object(bytes, start as usize, Some(&name));
            sections.extend(found.map_err(|problem| format!("in {name}: {problem}"))?);
        }
    }
    // An archive that is cut between two members looks whole, except to its index.
    for symbol in archive.symbols().map_err(corrupt)?.into_iter().flatten() {
        let offset = symbol.map_err(corrupt)?.offset().0;
        if offsets.last().is_none_or(|&last| offset > last) {
            return Err(corrupt("its index names a member that is not there"));
        }
    }
    Ok(sections)
}

fn of_object(bytes: &[u8], start: usize, member: Option<&str>) -> Result<Vec<Section>, String> {
    const ELF_MACHINE: Range<usize> = 18..20;
    const MACHINE_CUDA: [u8; 2] = 190_u16.to_le_bytes();
    if bytes.starts_with(b"\x7fELF") && bytes.get(ELF_MACHINE) == Some(&MACHINE_CUDA) {
        return Err("it is a bare cubin; compile with `-fatbin` instead of `-cubin`".into());
    }
    let object = object::File::parse(bytes).map_err(corrupt)?;
    if object.sections().next().is_none() {
        return Err("its section table was removed, so its device code cannot be found".into());
    }
    let mut sections = Vec::new();
    for section in object.sections() {
        let data = || section.data().map_err(corrupt);
        let linkage = match (
            container::Section::named(section.name_bytes().map_err(corrupt)?),
            object.kind(),
        ) {
            (Some(container::Section::Complete), _) => Linkage::Complete,
            (Some(container::Section::Relocatable), ObjectKind::Relocatable) => {
                Linkage::Relocatable
            }
            (Some(container::Section::Relocatable), _) => Linkage::LinkInput,
            // Its table comes first, so only this notices that a PE file is cut off.
            _ if object.format() != object::BinaryFormat::Elf => {
                data()?;
                continue;
            }
            _ => continue,
        };
        if let (Some((offset, _)), length @ 1..) = (section.file_range(), data()?.len()) {
            let offset = start + offset as usize;
            sections.push(Section {
                range: offset..offset + length,
                linkage,
                member: member.map(str::to_owned),
            });
        }
    }
    // Sections that share bytes would let a small file ask for any amount of work.
    let claimed = sections.iter().map(|section| section.range.len() as u64);
    if claimed.sum::<u64>() > bytes.len() as u64 {
        return Err(corrupt("its sections overlap"));
    }
    Ok(sections)
}

fn corrupt(detail: impl std::fmt::Display) -> String {
    format!("it is cut off or corrupt ({detail})")
}
