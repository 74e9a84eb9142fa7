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
    let lowest = finding.address.wrapping_sub(base) as i64;
    let leaves = |start: i64, end: i64| start < 0 || start.saturating_add(site.bytes.into()) > end;
    let parts = site.parts.iter();
    let parts =
        parts.map(|(distance, source)| (lowest.wrapping_add((*distance).into()), &source[..]));
    let first_bad = parts.clone().find(|&(start, _)| leaves(start, demanded));
    let (start, source) = first_bad.or(parts.clone().next()).unwrap_or_default();
    let is_outside = leaves(start, bytes);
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
        argument: argument.map(|it| it.name.clone()),
        index: byte.div_euclid(element),
        len: (bytes / element) as usize,
        block: finding.block,
        thread: finding.thread,
        source: source.to_owned(),
        launched_at,
        action: site.action,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::View;
    use crate::kernel::Views;

    /// The first line about an access to floats at these distances from `y[index]`, where `y` has
    /// 2,000 and its contract demands 1,023.
    fn said(access: Access, action: Action, index: f64, distances: &[u32]) -> (String, String) {
        let mut views = Views::default();
        // SAFETY: no kernel gets it.
        views.add(&unsafe { View::<f32>::from_raw(1 << 40, 2000) }, access);
        views.found[0].demanded = 1023;
        let finding = Finding {
            launch: 0,
            address: (1_u64 << 40).wrapping_add_signed((4.0 * index) as i64),
            entry: entry(0, &views.found[0]),
            site_and_tag: Tag::FIRST_VIEW.0.into(),
            shared_bytes: 0,
            block: [0; 3],
            thread: [0; 3],
        };
        let parts = distances.iter().map(|&it| (it, format!("k.cu:{it}")));
        let site = Site {
            action,
            bytes: 4,
            align: 4,
            parts: parts.collect(),
        };
        let arguments = [Argument {
            name: "y".into(),
            element_bytes: 4,
            access,
        }];
        let found = violation(&finding, &site, &arguments, Location::caller());
        (found.to_string().lines().take(1).collect(), found.source)
    }

    #[test]
    fn a_finding_is_put_into_words() {
        let wrote = |access, index| said(access, Action::Write, index, &[0]).0;
        let expected = [
            (
                2000.0,
                "the kernel wrote y[2000], and `y` has 2,000 elements",
            ),
            (-1.0, "the kernel wrote y[-1], and `y` has 2,000 elements"),
            (
                5.5,
                "the kernel wrote y[5] at an address that is no multiple of 4",
            ),
            (
                1023.0,
                "the contract would accept a `y` of 1,023 elements, and the kernel wrote y[1023]",
            ),
        ];
        for (index, expected) in expected {
            assert_eq!(wrote(Access::Write, index), expected);
        }
        let expected = "the kernel wrote y[7], and `y` is a read-only `View`";
        assert_eq!(wrote(Access::Read, 7.0), expected);
    }

    #[test]
    fn of_reads_that_share_a_check_the_first_bad_one_is_named() {
        let (message, source) = said(Access::Read, Action::Read, 1020.0, &[8, 0, 16, 12]);
        assert!(message.ends_with("read y[1024]"), "{message}");
        assert_eq!(source, "k.cu:16");
    }
}
