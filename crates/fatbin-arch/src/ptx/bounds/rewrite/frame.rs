//! A function's extra parameter, what it does first, and how it reports when it leaves.
//!
//! A device function cannot read its kernel's parameters. So a kernel that calls any copies its
//! table into a *context* in local memory, and passes the address of that on.

use super::super::{CheckedKernel, Entry, Table, Tag};
use super::helpers::{GAP, REPORT};
use super::outline::{Function, ListEnd};
use super::statement::Statement;
use super::tags::code;
use super::writer::{Writer, emit};
use super::{Edits, Program, Source};
use std::mem::offset_of;
use std::ops::Range;

pub(super) const CONTEXT: &str = "__fatbin_context";
/// A thread's first bad access: its address, then its site and tag. Registers are too scarce.
/// As much room again takes what is stored only to avoid a guard.
/// It lies in the context if there is one, so that all functions know of it.
const FOUND: &str = "__fatbin_found";
const FOUND_BYTES: usize = 32;
/// Stands for the site and tag while a context has no finding.
const NOTHING: u32 = u32::MAX;
const TABLE: &str = "__fatbin_table";

/// A context begins with the notes on arguments and results, and on local memory.
pub(super) const PASSED_NOTES: usize = 32;
pub(super) const PASSED_NOTES_AT: usize = 0;
pub(super) const LOCAL_NOTES: usize = 64;
pub(super) const LOCAL_NOTES_AT: usize = PASSED_NOTES_AT + 8 * PASSED_NOTES;
const FOUND_AT: usize = LOCAL_NOTES_AT + 8 * LOCAL_NOTES;
pub(super) const TABLE_AT: usize = FOUND_AT + FOUND_BYTES;

pub(super) const MOST_VIEWS: usize = 128;
/// After a bad access, a thread ends when its searches have gone round so often.
const MOST_LAPS: u32 = 1 << 16;
/// The functions of the system that follow no pointer into a view, or only to print it.
const HARMLESS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// Where the entry of `tag` is in a table.
pub(super) const fn entry_at(tag: usize) -> usize {
    size_of::<Table>() + tag * size_of::<Entry>()
}

fn table_bytes(views: usize) -> usize {
    entry_at(usize::from(Tag::FIRST_VIEW.0) + views)
}

/// How many views a kernel's table can hold. `None` if it cannot take another parameter.
pub(super) fn room(program: &Program<'_>, source: &Source<'_>, it: &Function<'_>) -> Option<usize> {
    (it.is_kernel && !program.mentioned.contains(it.name)).then_some(())?;
    let (mut bytes, mut words) = (0_u64, 0_u64);
    for it in it.parameters.iter().map(|it| it.declaration) {
        // Where an over-aligned one starts depends on the GPU.
        let slack = if it.align > 16 { it.align } else { 0 };
        bytes = bytes
            .checked_next_multiple_of(it.align)?
            .checked_add(it.bytes)?
            .checked_add(slack)?;
        words += it.bytes / 8;
    }
    let used = usize::try_from(bytes.checked_next_multiple_of(8)?).ok()?;
    let free = source
        .parameter_room
        .checked_sub(used)?
        .checked_sub(table_bytes(0))?;
    Some(
        (free / size_of::<Entry>())
            .min(words as usize)
            .min(MOST_VIEWS),
    )
}

pub(super) fn context_parameter(list: ListEnd, name: &str) -> (Range<usize>, String) {
    let (at, text) = list.append(" ", &format!(".param .b64 {name}"));
    (at..at, text)
}

pub(super) fn negated(predicate: &str) -> String {
    let positive = predicate.strip_prefix('!');
    positive.map_or_else(|| format!("!{predicate}"), str::to_owned)
}

impl<'a> Writer<'a, '_> {
    /// The state space of the table, and its address there.
    pub fn table(&self) -> (&'static str, &'static str) {
        match self.room {
            Some(_) => (".param", TABLE),
            None => (".local", "#table"),
        }
    }

    /// Puts the address of the entry of `tag` in `#x`.
    pub fn find_entry(&mut self, tag: &str) {
        let ((_, table), first, size) = (self.table(), entry_at(0), size_of::<Entry>());
        emit!(
            self,
            "mov.u64 #x, {table}",
            "mad.wide.u32 #x, {tag}, {size}, #x",
            "add.s64 #x, #x, {first}",
        );
    }

    pub fn calls_checked(&self, it: &Statement<'_>) -> bool {
        let is_checked = |name| self.program.checked.contains(name);
        (it.call.as_ref()).is_some_and(|call| call.callee.is_none_or(is_checked))
    }

    pub fn pass_context(&mut self, it: &Statement<'a>) {
        let Some(call) = &it.call else { return };
        if self.calls_checked(it) {
            let (at, text) = call.arguments_end.append(", ", "%fatbin_context");
            self.edits.push((at..at, text));
        } else if call.callee.is_some_and(|name| !HARMLESS.contains(&name)) {
            self.gap(it);
            self.place(call.start);
        }
    }

    /// Sets `#clean` from the context, where another function may have left a finding.
    pub fn learn_of_findings(&mut self) {
        emit!(
            self,
            "ld.local.u32 #n, [#found+8]",
            "setp.eq.u32 #clean, #n, {NOTHING}"
        );
    }

    pub fn limit_laps(&mut self) {
        emit!(
            self,
            "@!#clean add.u32 #laps, #laps, 1",
            "setp.gt.u32 #p, #laps, {MOST_LAPS}",
            "@#p bra $fatbin_leave",
        );
    }

    /// Completes the function. `exits` are the statements that may end or leave it.
    pub fn frame(mut self, exits: &[&Statement<'a>], has_checks: bool) -> Edits {
        let body = self.function.body.clone().unwrap_or_default();
        let has_checks = has_checks || self.has_context;
        // A function that returns leaves its finding to the kernel.
        let reports_at_return = has_checks && self.function.is_kernel;
        let inner = std::mem::take(&mut self.edits);
        let views = match self.has_context {
            true => self.room.unwrap_or(0),
            false => self.words.len(),
        };
        self.declare(views);
        self.begin(views);
        // A function that never returns has no end to put this at.
        emit!(self, "bra $fatbin_begin");
        self.code += "$fatbin_leave:\n\t";
        self.report(has_checks, body.start);
        emit!(self, "exit");
        self.code += "$fatbin_begin:\n\t";
        self.place(body.start);

        self.edits.extend(inner);
        for it in exits {
            let (callee, at) = it
                .call
                .as_ref()
                .map_or((None, it.span.start), |it| (it.callee, it.start));
            // The zeros of a bad read can fail an assertion, be called, or make a recursion endless.
            let may_crash = it.opcode() == "trap"
                || callee == Some("__assertfail")
                || (self.program.has_open_stack && self.calls_checked(it));
            if may_crash {
                let guard = it.guard.as_deref().unwrap_or("!#clean");
                emit!(
                    self,
                    "and.pred #p, !#clean, {guard}",
                    "@#p bra $fatbin_leave"
                );
            }
            match it.opcode() {
                "ret" => self.report(reports_at_return, at + 1),
                "exit" => self.report(has_checks, at + 1),
                "call" if self.program.functions_exit => self.report(false, at + 1),
                _ => {}
            }
            self.place(at);
        }
        self.report(reports_at_return, body.end + 2);
        self.place(body.end);

        let prototypes = self.body.prototypes.iter();
        self.edits
            .extend(prototypes.map(|&list| context_parameter(list, "_")));
        self.sign(views);
        self.edits
    }

    /// Gives a kernel its table, and its limit on registers.
    fn sign(&mut self, views: usize) {
        let Function {
            name, directives, ..
        } = self.function;
        if self.room.is_some() {
            let table = format!(".param .align 8 .b8 {TABLE}[{}]", table_bytes(views));
            let (at, text) = self.function.list_end.append("", &table);
            self.edits.push((at..at, text));
            self.catalogue.manifest.kernels.push(CheckedKernel {
                symbol: (*name).to_owned(),
                views,
                words: std::mem::take(&mut self.words),
                stack_bytes: match self.has_context && self.program.has_open_stack {
                    true => TABLE_AT + table_bytes(views),
                    false => 0,
                },
            });
        }
        if self.function.is_kernel
            && !self.source.text[directives.clone()].contains(".maxnreg")
            && let Some(registers) = self.program.surroundings.registers(name)
        {
            let at = directives.end;
            self.edits
                .push((at..at, format!("\n.maxnreg {registers}\n")));
        }
    }

    fn declare(&mut self, views: usize) {
        let checks = self.runs + 1;
        let (tags, words) = (
            self.is_tagged.len() + 1,
            usize::from(Tag::FIRST_VIEW.0) + views,
        );
        emit!(
            self,
            ".reg .pred #p, #q, #true, #is_shared, #ok, #go<{checks}>, #runs, #clean, #gap",
            ".reg .b32 #n, #m, #valid, #laps, #tag<{tags}>, #word<{words}>",
            ".reg .b64 #x, #y, #at, #to<{checks}>, #base, #end, #last, #bytes, #offset, #place",
            ".reg .b64 #context, #table, #salt, #found",
            "setp.eq.u32 #clean, 0, 0",
            "setp.ne.u32 #gap, 0, 0",
            "setp.eq.u32 #true, 0, 0",
            "mov.b32 #laps, 0",
        );
        self.declare_factors();
    }

    fn begin(&mut self, views: usize) {
        if !self.function.is_kernel {
            emit!(self, "ld.param.u64 #context, [{CONTEXT}]");
        } else if self.has_context {
            let bytes = TABLE_AT + table_bytes(views);
            emit!(
                self,
                ".local .align 8 .b8 {CONTEXT}[{bytes}]",
                "mov.u64 #context, {CONTEXT}"
            );
        }
        if self.has_context {
            emit!(
                self,
                "add.s64 #table, #context, {TABLE_AT}",
                "add.s64 #found, #context, {FOUND_AT}"
            );
            if self.function.is_kernel {
                self.fill_context(views);
                emit!(self, "st.local.u32 [#found+8], {NOTHING}");
            } else {
                self.learn_of_findings();
            }
            let salt = offset_of!(Table, salt);
            emit!(self, "ld.local.u64 #salt, [#table+{salt}]");
        } else {
            emit!(
                self,
                ".local .align 8 .b8 {FOUND}[{FOUND_BYTES}]",
                "mov.u64 #found, {FOUND}"
            );
        }
        for tag in (usize::from(Tag::FIRST_VIEW.0)..).take(self.words.len()) {
            let view = entry_at(tag) + offset_of!(Entry, view);
            let code = code(Tag(tag as u8));
            emit!(
                self,
                "ld.param.u64 #x, [{TABLE}+{view}]",
                "setp.ne.u64 #p, #x, 0",
                "selp.b32 #word{tag}, {code}, 0, #p",
            );
        }
    }

    /// A kernel that takes no table makes one that lets everything pass.
    fn fill_context(&mut self, views: usize) {
        let limits = [offset_of!(Entry, read_end), offset_of!(Entry, write_end)];
        for at in (0..table_bytes(views)).step_by(8) {
            let in_entry = at
                .checked_sub(entry_at(0))
                .map(|at| at % size_of::<Entry>());
            let blank = match in_entry {
                Some(at) if limits.contains(&at) => Entry::OPEN.read_end,
                None if at == offset_of!(Table, entries) => Tag::FIRST_VIEW.0.into(),
                _ => 0,
            };
            match self.room {
                Some(_) => emit!(self, "ld.param.u64 #x, [{TABLE}+{at}]"),
                None => emit!(self, "mov.b64 #x, {blank}"),
            }
            emit!(self, "st.local.u64 [#table+{at}], #x");
        }
    }

    /// Hands on what this function has found. `label` tells one such place from the others.
    fn report(&mut self, has_checks: bool, label: usize) {
        let (space, table) = self.table();
        let field = |writer: &mut Self, to: &str, from: &str, at: usize| {
            emit!(writer, "ld{space}.u64 #{to}, [{from}+{at}]");
        };
        if self.has_gaps {
            field(self, "x", table, offset_of!(Table, gap));
            field(self, "y", table, offset_of!(Table, workspace));
            emit!(self, "@#gap call {GAP}, (#x, #y)");
        }
        if has_checks {
            emit!(
                self,
                "@#clean bra $fatbin_clean{label}",
                "ld.local.u8 #n, [#found+8]",
            );
            self.find_entry("#n");
            field(self, "base", "#x", offset_of!(Entry, base));
            field(self, "end", "#x", offset_of!(Entry, read_end));
            field(self, "last", "#x", offset_of!(Entry, write_end));
            field(self, "bytes", "#x", offset_of!(Entry, view));
            field(self, "x", table, offset_of!(Table, inbox));
            field(self, "y", table, offset_of!(Table, workspace));
            field(self, "at", table, offset_of!(Table, launch));
            emit!(
                self,
                "call {REPORT}, (#x, #y, #at, #found, #base, #end, #last, #bytes)"
            );
            self.code += &format!("$fatbin_clean{label}:\n\t");
        }
    }
}
