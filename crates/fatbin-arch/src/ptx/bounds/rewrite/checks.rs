//! The code before an access. It has no branch: a thread keeps its first bad access in
//! local memory, and reports it when it ends.

use super::super::{Action, Entry, Site, Table, Tag};
use super::access::{Access, Remedy, Size, Space};
use super::frame::entry_at;
use super::origin::Origin;
use super::outline::span;
use super::runs::Run;
use super::statement::{Address, Class, Statement, Term};
use super::tags::code;
use super::writer::{Writer, emit, guard};
use std::mem::offset_of;
use std::ops::Range;

/// Our own name for dynamic shared memory.
pub(super) const DYNAMIC: &str = "__fatbin_dynamic";

/// What an access is compared with.
enum Against {
    Entry(usize),
    /// The entry of the tag that this operand has at run time.
    Tagged(String),
    DynamicShared,
    /// Dynamic shared memory if this operand has its tag at run time, and otherwise all shared memory.
    AnyShared(String),
    /// Nothing, since its origin is lost. Only a thread that has made no bad access may follow it:
    /// it could be the null pointer that a bad read gave.
    Nothing,
}

impl<'a> Writer<'a, '_> {
    /// Checks an access, and the rest of its `run`. It sets `#go` or `#to` of that `number` for
    /// [`Self::remedy`], and tells whether it has.
    pub fn check(
        &mut self,
        it: &Statement<'a>,
        access: &Access<'a>,
        number: usize,
        run: Option<&Run>,
    ) -> bool {
        let Some(address) = it.address(access.operand) else {
            return false;
        };
        let Some(against) = self.against(it, address, access.space) else {
            return false;
        };
        let mut whole = *access;
        match (run, access.size) {
            (Some(run), Size::Fixed(bytes)) => {
                whole.size = Size::Fixed(run.reach() as u32 + bytes);
                self.load_address(address.base, &format!("+{}", run.lowest()), "#at");
            }
            _ => self.load_address(address.base, address.offset, "#at"),
        }
        self.seek_misaligned_line(access);
        if let Some(tag) = self.load_range(it, access, &against) {
            self.compare(it, &whole, &against);
            let site = self.site(it, access, run);
            self.record(it, access, &against, &tag, site);
        } else {
            let runs = it.guard.as_deref().unwrap_or("#true");
            emit!(
                self,
                "and.pred #ok, #clean, {runs}",
                "or.pred #gap, #gap, #ok"
            );
            self.has_gaps = true;
        }
        if let Size::Tile { .. } = access.size {
            // The whole warp must take part, and its threads may differ in being clean.
            let guard = guard(it);
            emit!(self, "{guard}vote.sync.all.pred #ok, #ok, 0xffffffff");
        }

        let (space, table) = self.table();
        let spare = match access.action {
            Action::Read => offset_of!(Table, zeros),
            Action::Write | Action::Atomic => offset_of!(Table, sink),
        };
        match (access.remedy, access.space) {
            (Remedy::Skip, _) => emit!(self, "mov.pred #go{number}, #ok"),
            (_, Space::Shared) => emit!(self, "selp.b64 #to{number}, #at, #base, #ok"),
            _ => emit!(
                self,
                "ld{space}.u64 #x, [{table}+{spare}]",
                "selp.b64 #to{number}, #at, #x, #ok",
            ),
        }
        true
    }

    /// Moves `#at` to a tile's second line if that is the first to be misaligned, so that it is named.
    fn seek_misaligned_line(&mut self, access: &Access<'a>) {
        if let Size::Tile {
            stride: Some(stride),
            element_bits,
            ..
        } = access.size
        {
            let mask = access.align - 1;
            emit!(
                self,
                "mov.b32 #n, {stride}",
                "mul.wide.u32 #x, #n, {element_bits}",
                "shr.u64 #x, #x, 3",
                "and.b64 #y, #x, {mask}",
                "setp.ne.b64 #p, #y, 0",
                "and.b64 #y, #at, {mask}",
                "setp.eq.and.b64 #p, #y, 0, #p",
                "selp.b64 #x, #x, 0, #p",
                "add.s64 #at, #at, #x",
            );
        }
    }

    fn site(&mut self, it: &Statement<'a>, access: &Access<'a>, run: Option<&Run>) -> usize {
        let source = |it| (self.line(it)).unwrap_or_else(|| self.source.line_at(it.span.start));
        let parts = run.map_or_else(
            || vec![(0, source(it))],
            |run| {
                let lowest = run.lowest();
                let part = |&(index, at): &(usize, i64)| {
                    ((at - lowest) as u32, source(&self.body.statements[index]))
                };
                run.0.iter().map(part).collect()
            },
        );
        self.catalogue.index_of(Site {
            action: access.action,
            bytes: match access.size {
                Size::Fixed(bytes) | Size::Unless(bytes, _) => bytes,
                Size::Row { .. } => 16,
                Size::Operand(_) | Size::Tile { .. } => 1,
            },
            align: access.align,
            parts,
        })
    }

    /// Keeps the access if it is the first bad one.
    fn record(
        &mut self,
        it: &Statement<'a>,
        access: &Access<'a>,
        against: &Against,
        tag: &str,
        site: usize,
    ) {
        let site = site << 8;
        let runs = it.guard.as_deref().unwrap_or("#true");
        emit!(
            self,
            "and.pred #p, {runs}, !#ok",
            "and.pred #q, #p, #clean",
            "add.s32 #n, {tag}, {site}"
        );
        let at = match (against, access.space) {
            (_, Space::Shared) => "#offset",
            (Against::Entry(_), _) => "#at",
            _ => {
                let shared = Tag::DYNAMIC_SHARED.0;
                emit!(
                    self,
                    "setp.eq.u32 #is_shared, {tag}, {shared}",
                    "selp.b64 #offset, #base, 0, #is_shared",
                    "sub.s64 #offset, #at, #offset",
                );
                "#offset"
            }
        };
        emit!(self, "mov.u64 #x, #found");
        let mut guard = "@#q ";
        if self.is_amid_product {
            emit!(self, "selp.b64 #y, 0, 16, #q", "add.s64 #x, #x, #y");
            guard = "";
        }
        emit!(
            self,
            "{guard}st.local.u64 [#x], {at}",
            "{guard}st.local.u32 [#x+8], #n",
            "and.pred #clean, #clean, !#p",
        );
    }

    /// `None` if it needs no check, or can have none.
    fn against(
        &mut self,
        it: &Statement<'a>,
        address: &Address<'a>,
        space: Space,
    ) -> Option<Against> {
        let is_register = address.base.register().is_some();
        let against = match (self.origins.of(address.base).vaguely(), space) {
            (Origin::Variable, _) => return None,
            (Origin::DynamicShared, Space::Shared) => Some(Against::DynamicShared),
            (_, Space::Shared) => {
                self.program.dynamic_shared?;
                Some(Against::AnyShared(self.tag(address.base)))
            }
            (Origin::DynamicShared, Space::Generic) => {
                is_register.then_some(Against::DynamicShared)
            }
            (Origin::Word(word) | Origin::Pointer(word), _) => {
                self.entry(word, true).map(Against::Entry)
            }
            (origin, _) if origin.is_known_late() => Some(Against::Tagged(self.tag(address.base))),
            _ => None,
        };
        if against.is_none() && !is_register {
            self.gap(it);
        }
        against.or(is_register.then_some(Against::Nothing))
    }

    /// An address that is used as it is.
    pub fn pass_unchecked(&mut self, it: &Statement<'a>, operand: usize) {
        let origin = it.address(operand).map(|it| self.origins.of(it.base));
        // A tensor map is a variable, and what it describes is not.
        if origin != Some(Origin::Variable) || it.has(".tensor") {
            self.gap(it);
        }
    }

    /// Notes that the statement, if it runs, is not checked.
    pub fn gap(&mut self, it: &Statement<'a>) {
        let guard = guard(it);
        emit!(self, "{guard}setp.eq.u32 #gap, 0, 0");
        self.has_gaps = true;
    }

    pub fn load_address(&mut self, base: Term<'a>, offset: &str, to: &str) {
        let (class, base) = (self.body.class(base), base.text);
        // A shared or a local address may have 32 bits.
        if class == Some(Class::Integer(32)) {
            emit!(
                self,
                "add.s32 #n, {base}, (0{offset})",
                "cvt.u64.u32 {to}, #n"
            );
        } else {
            emit!(
                self,
                "mov.u64 {to}, {base}",
                "add.s64 {to}, {to}, (0{offset})"
            );
        }
    }

    /// Sets `#base` and `#end`, and gives an operand that has the tag. `None` if there is no range.
    fn load_range(
        &mut self,
        it: &Statement<'a>,
        access: &Access<'a>,
        against: &Against,
    ) -> Option<String> {
        let (space, table) = self.table();
        let end = match access.action {
            Action::Read => offset_of!(Entry, read_end),
            Action::Write | Action::Atomic => offset_of!(Entry, write_end),
        };
        let (base, shared) = (offset_of!(Entry, base), Tag::DYNAMIC_SHARED.0);
        Some(match against {
            Against::Nothing => return None,
            Against::Entry(tag) => {
                let (base, end) = (entry_at(*tag) + base, entry_at(*tag) + end);
                emit!(
                    self,
                    "ld{space}.u64 #base, [{table}+{base}]",
                    "ld{space}.u64 #end, [{table}+{end}]",
                );
                tag.to_string()
            }
            Against::Tagged(tag) => {
                let entries = offset_of!(Table, entries);
                emit!(self, "ld{space}.u32 #n, [{table}+{entries}]");
                self.decode(tag);
                self.find_entry("#valid");
                emit!(
                    self,
                    "ld{space}.u64 #base, [#x+{base}]",
                    "ld{space}.u64 #end, [#x+{end}]",
                    "setp.eq.u32 #p, #valid, 0",
                );
                if access.space == Space::Generic {
                    emit!(self, "isspacep.local #q, #at", "and.pred #p, #p, !#q");
                }
                let guard = guard(it);
                emit!(
                    self,
                    // As for `Against::Nothing`.
                    "and.pred #q, #p, #clean",
                    "{guard}or.pred #gap, #gap, #q",
                    "and.pred #p, #p, !#clean",
                    "selp.b64 #end, 0, #end, #p",
                );
                self.has_gaps = true;
                if access.space == Space::Generic && self.program.dynamic_shared.is_some() {
                    emit!(self, "setp.eq.u32 #p, #valid, {shared}");
                    self.load_dynamic_shared("@#p ", access.space);
                }
                "#valid".to_owned()
            }
            Against::DynamicShared | Against::AnyShared(_) => {
                self.load_dynamic_shared("", access.space);
                shared.to_string()
            }
        })
    }

    fn load_dynamic_shared(&mut self, guard: &str, space: Space) {
        emit!(self, "mov.u64 #x, {DYNAMIC}");
        if space == Space::Generic {
            emit!(self, "cvta.shared.u64 #x, #x");
        }
        emit!(
            self,
            "{guard}mov.b64 #base, #x",
            "mov.u32 #n, %dynamic_smem_size",
            "{guard}mad.wide.u32 #end, #n, 1, #x",
        );
    }

    /// Sets `#ok` if the statement runs and its access is good.
    fn compare(&mut self, it: &Statement<'a>, access: &Access<'a>, against: &Against) {
        let runs = it.guard.as_deref().unwrap_or("#true");
        self.load_size(access.size);
        emit!(self, "sub.s64 #last, #end, #bytes");
        if access.space == Space::Shared {
            emit!(
                self,
                "sub.s64 #offset, #at, #base",
                "cvt.u32.u64 #n, #offset",
                "cvt.s64.s32 #offset, #n",
                "cvt.u32.u64 #n, #at",
                "cvt.u32.u64 #m, #last",
                "setp.le.and.s32 #ok, #n, #m, {runs}",
            );
            match against {
                Against::AnyShared(tag) => {
                    let [dynamic, fixed] = [Tag::DYNAMIC_SHARED, Tag::VARIABLE].map(code);
                    emit!(
                        self,
                        "setp.eq.u32 #p, {tag}, {dynamic}",
                        "cvt.u32.u64 #m, #base",
                        "selp.b32 #m, #m, 0, #p",
                        // With neither tag, its lower bound is not known.
                        "setp.ne.and.u32 #p, {tag}, {fixed}, !#p",
                        "and.pred #p, #p, {runs}",
                        "or.pred #gap, #gap, #p",
                    );
                    self.has_gaps = true;
                }
                _ => emit!(self, "cvt.u32.u64 #m, #base"),
            }
            emit!(self, "setp.ge.and.s32 #ok, #n, #m, #ok");
        } else {
            emit!(
                self,
                "setp.ge.and.s64 #ok, #at, #base, {runs}",
                "setp.le.and.s64 #ok, #at, #last, #ok",
            );
        }
        if let mask @ 1.. = access.align.saturating_sub(1) {
            emit!(
                self,
                "cvt.u32.u64 #n, #at",
                "and.b32 #n, #n, {mask}",
                "setp.eq.and.b32 #ok, #n, 0, #ok",
            );
        }
        if !matches!(access.size, Size::Fixed(_)) {
            emit!(
                self,
                "setp.eq.and.b64 #p, #bytes, 0, {runs}",
                "or.pred #ok, #ok, #p"
            );
        }
    }

    fn load_size(&mut self, size: Size<'a>) {
        match size {
            Size::Fixed(bytes) => emit!(self, "mov.b64 #bytes, {bytes}"),
            Size::Operand(bytes) => emit!(self, "mov.b32 #n, {bytes}", "cvt.u64.u32 #bytes, #n"),
            Size::Unless(bytes, ignored) => {
                emit!(
                    self,
                    "and.pred #p, {ignored}, {ignored}",
                    "selp.b64 #bytes, 0, {bytes}, #p"
                );
            }
            Size::Row { lanes } => emit!(
                self,
                "mov.u32 #n, %laneid",
                "setp.lt.u32 #p, #n, {lanes}",
                "selp.b64 #bytes, 16, 0, #p",
            ),
            Size::Tile {
                lines,
                width,
                stride,
                element_bits,
            } => {
                let (stride, steps) = (stride.map_or(width.to_string(), str::to_owned), lines - 1);
                emit!(
                    self,
                    "mov.b32 #n, {stride}",
                    "mad.wide.u32 #bytes, #n, {steps}, {width}",
                    "mul.lo.u64 #bytes, #bytes, {element_bits}",
                    "shr.u64 #bytes, #bytes, 3",
                );
            }
        }
    }

    /// What changes in a statement whose check has this `number`, and begins `distance` bytes lower.
    pub fn remedy(
        &mut self,
        it: &Statement<'a>,
        access: &Access<'a>,
        number: usize,
        distance: i64,
    ) -> Option<(Range<usize>, String)> {
        if access.remedy == Remedy::Redirect {
            let address = it.address(access.operand)?;
            return Some((address.span.clone(), format!("#to{number}+{distance}")));
        }
        self.zero_results(it);
        let opcode = span(self.source.text, it.head.as_bytes()).start;
        Some((it.span.start..opcode, format!("@#go{number} ")))
    }

    /// Otherwise they would seem to hold earlier values, and take registers for the whole function.
    fn zero_results(&mut self, it: &Statement<'a>) {
        let is_read =
            |result: &&Term<'_>| it.sources().any(|source| Some(source) == result.register());
        let guard = if it.is_private {
            String::new()
        } else {
            guard(it)
        };
        for result in it.results().iter().filter(|it| !is_read(it)) {
            if let Some(Class::Integer(bits @ 16..=64) | Class::Float(bits @ 16..=64)) =
                self.body.class(*result)
            {
                let name = result.text;
                emit!(self, "{guard}mov.b{bits} {name}, 0");
            }
        }
    }
}
