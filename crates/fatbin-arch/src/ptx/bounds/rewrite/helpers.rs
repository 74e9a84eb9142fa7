//! What each unit begins with: the functions that checks call, and the manifest.

use super::super::manifest::{Manifest, VARIABLE};
use super::super::{Entry, Finding, Inbox, Table, Tag, Workspace};
use super::frame::{LOCAL_NOTES, LOCAL_NOTES_AT, TABLE_AT, entry_at};
use super::tags::SPREAD;
use std::mem::offset_of;

pub(super) const NOTE: &str = "__fatbin_note";
pub(super) const GAP: &str = "__fatbin_gap";
pub(super) const REPORT: &str = "__fatbin_report";

/// What [`NOTE`] is asked to do.
pub(super) enum Noting {
    Remember,
    Recall,
    /// With no note, a pointer to the start of exactly one view is taken for that view's.
    RecallOrSearch,
}

pub(super) fn preamble(manifest: Option<Manifest>) -> String {
    let finding = |field| offset_of!(Inbox, finding) + field;
    let found_entry = |field| finding(offset_of!(Finding, entry) + field);
    let table = |field| TABLE_AT + field;
    let notes = offset_of!(Workspace, claims) - offset_of!(Workspace, notes);
    let claims = offset_of!(Workspace, zeros) - offset_of!(Workspace, claims);
    let constants = [
        ("REMEMBER", Noting::Remember as usize),
        ("SEARCH", Noting::RecallOrSearch as usize),
        ("SALT", table(offset_of!(Table, salt))),
        ("WORKSPACE", table(offset_of!(Table, workspace))),
        ("ENTRIES", table(offset_of!(Table, entries))),
        ("BASES", table(entry_at(0) + offset_of!(Entry, base))),
        ("ENTRY_BYTES", size_of::<Entry>()),
        ("FIRST_VIEW", Tag::FIRST_VIEW.0.into()),
        ("SPREAD", SPREAD as usize),
        ("LOCAL_NOTES", LOCAL_NOTES_AT),
        ("LOCAL_MASK", 8 * LOCAL_NOTES - 8),
        ("NOTES", offset_of!(Workspace, notes)),
        ("NOTE_MASK", notes - 8),
        ("CLAIMS", offset_of!(Workspace, claims)),
        ("CLAIM_MASK", claims - 8),
        ("CLAIM_SHIFT", (size_of::<Inbox>() / 8).ilog2() as usize),
        ("POSTED", offset_of!(Inbox, posted)),
        ("TAKEN", offset_of!(Inbox, taken)),
        ("LAUNCH", finding(offset_of!(Finding, launch))),
        ("ADDRESS", finding(offset_of!(Finding, address))),
        ("BASE", found_entry(offset_of!(Entry, base))),
        ("READ_END", found_entry(offset_of!(Entry, read_end))),
        ("WRITE_END", found_entry(offset_of!(Entry, write_end))),
        ("VIEW", found_entry(offset_of!(Entry, view))),
        ("SITE", finding(offset_of!(Finding, site_and_tag))),
        ("SHARED", finding(offset_of!(Finding, shared_bytes))),
        ("BLOCK", finding(offset_of!(Finding, block))),
        ("THREAD", finding(offset_of!(Finding, thread))),
    ];
    let fill = |text: String, (name, value): (_, usize)| {
        text.replace(&format!("<{name}>"), &value.to_string())
    };
    let mut text = String::from("\n");
    if let Some(manifest) = manifest.map(|it| it.to_string()) {
        let bytes = Vec::from_iter(manifest.bytes().map(|byte| byte.to_string()));
        let (count, bytes) = (bytes.len(), bytes.join(","));
        text += &format!(".visible .global .align 1 .b8 {VARIABLE}[{count}] = {{{bytes}}};\n");
    }
    text + &(constants.into_iter()).fold(include_str!("helpers.ptx").to_owned(), fill)
}
