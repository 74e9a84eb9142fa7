//! From what a thread found to an error.

use super::views::Found;
use crate::order::Access;
use crate::{Violation, ViolationKind};
use fatbin_arch::ptx::bounds::{Action, Entry, Finding, Site, Tag};
use std::panic::Location;

/// An entry's `view` has the view's position plus one in these bits, and its bytes above them.
const POSITION_BITS: u32 = 16;

/// What is the same for a view in every launch from one place.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Argument {
    pub name: String,
    pub element_bytes: usize,
    pub access: Access,
}

/// The entry for the view at `position`. It carries the lengths, so the host need not remember them.
pub(super) fn entry(position: usize, view: &Found) -> Entry {
    let bytes = |len: usize| (len * view.element_bytes) as u64;
    let read_end = view.address + bytes(view.demanded);
    Entry {
        base: view.address,
        read_end,
        write_end: match view.access {
            Access::Write => read_end,
            Access::Read => view.address,
        },
        view: bytes(view.len) << POSITION_BITS | (position as u64 + 1),
    }
}

pub(super) fn violation(
    finding: &Finding,
    site: &Site,
    arguments: &[Argument],
    launched_at: &'static Location<'static>,
) -> Violation {
    let Entry {
        base,
        read_end,
        view,
        ..
    } = finding.entry;
    let position = (view % (1 << POSITION_BITS)) as usize;
    let argument = position.checked_sub(1).and_then(|it| arguments.get(it));
    let is_shared = finding.tag() == Tag::DYNAMIC_SHARED;
    let (bytes, demanded) = match is_shared {
        true => (finding.shared_bytes.into(), finding.shared_bytes.into()),
        false => ((view >> POSITION_BITS) as i64, (read_end - base) as i64),
    };
    let start = finding.address.wrapping_sub(base) as i64;
    let is_outside = start < 0 || start.saturating_add(site.bytes.into()) > bytes;
    let is_aligned = finding.address.is_multiple_of(site.align.max(1).into());
    let first_past = |end: i64| if start < 0 { start } else { start.max(end) };
    let element = argument.map_or(1, |it| it.element_bytes.max(1)) as i64;

    let misaligned = ViolationKind::Misaligned { align: site.align };
    let (kind, byte) = match argument.map(|it| it.access) {
        Some(Access::Read) if site.action != Action::Read => (ViolationKind::ReadOnly, start),
        Some(_) if is_outside => (ViolationKind::OutOfBounds, first_past(bytes)),
        None if is_shared && is_outside => (ViolationKind::OutOfSharedMemory, first_past(bytes)),
        _ if !is_aligned => (misaligned, start),
        Some(_) if demanded < bytes => {
            let accepted = (demanded / element) as usize;
            (
                ViolationKind::WeakContract { accepted },
                first_past(demanded),
            )
        }
        // What remains has a size that only the thread knew.
        None if is_shared => (ViolationKind::OutOfSharedMemory, first_past(bytes)),
        _ => (ViolationKind::OutOfBounds, first_past(bytes)),
    };
    Violation {
        kind,
        argument: argument.map(|it| it.name.clone()).or_else(|| {
            (kind == ViolationKind::OutOfBounds).then(|| "(a pointer from elsewhere)".to_owned())
        }),
        index: byte.div_euclid(element),
        len: (bytes / element) as usize,
        block: finding.block,
        thread: finding.thread,
        source: site.source.clone(),
        launched_at,
        action: site.action,
    }
}
