//! The code that carries tags along at run time: through registers, calls and memory.
//!
//! A pointer that goes to memory leaves a *note* elsewhere: its tag, sealed with its value and its
//! place. A note that was overwritten does not fit, so a tag can be lost but is not mistaken.
//!
//! Registers and notes hold a tag's [`code`], so that a sum of unrelated tags is no tag.

use super::super::Tag;
use super::access::{Space, Use};
use super::frame::{PASSED_NOTES, PASSED_NOTES_AT};
use super::helpers::{NOTE, Noting};
use super::origin::{Origin, Rule};
use super::statement::{Class, Role, Statement, Term};
use super::writer::{Writer, emit, guard};

/// Spreads the bits of a tag.
pub(super) const SPREAD: u32 = 0x9e37_79b1;

/// A tag in the lowest byte, and a hash of it above. That of [`Tag::UNKNOWN`] is zero.
pub(super) const fn code(Tag(tag): Tag) -> u32 {
    let spread = (tag as u32).wrapping_mul(SPREAD);
    let square = ((spread as u64).pow(2) >> 32) as u32;
    square.wrapping_mul(spread) & !0xff | tag as u32
}

impl<'a> Writer<'a, '_> {
    /// Puts the tag whose code `operand` has in `#valid`, or zero if it has none below `#n`.
    pub fn decode(&mut self, operand: &str) {
        emit!(
            self,
            "and.b32 #valid, {operand}, 0xff",
            "setp.lt.u32 #p, #valid, #n",
            "mul.lo.u32 #m, #valid, {SPREAD}",
            "mul.hi.u32 #n, #m, #m",
            "mul.lo.u32 #n, #n, #m",
            "xor.b32 #n, #n, {operand}",
            "setp.le.and.u32 #p, #n, 0xff, #p",
            "selp.b32 #valid, #valid, 0, #p",
        );
    }

    /// Finds the registers whose tags can matter to a check, here or in another function.
    pub fn choose_tagged(&mut self, uses: &[Vec<Use<'a>>]) {
        let statements = &self.body.statements;
        let mut definitions = vec![Vec::new(); self.is_tagged.len()];
        let (mut wanted, has_dynamic) = (Vec::new(), self.program.dynamic_shared.is_some());
        for (it, uses) in statements.iter().zip(uses) {
            for (index, result) in it.results().iter().enumerate() {
                if let Some(register) = result.register() {
                    definitions[register].push((it, index));
                }
            }
            wanted.extend(uses.iter().filter_map(|found| match found {
                Use::Checked(access) if access.space != Space::Shared || has_dynamic => {
                    Some(it.address(access.operand)?.base)
                }
                _ => None,
            }));
            self.has_context |= self.calls_checked(it);
        }
        let has_loads = self.tag_all(wanted, &definitions);
        self.has_context |= has_loads;
        if self.has_context {
            let stores = statements.iter().filter(|it| stores_words(it));
            self.tag_all(
                stores.flat_map(|it| it.terms(1)).copied().collect(),
                &definitions,
            );
        }
    }

    /// Tags `wanted` and what they are made from. Tells whether any is loaded.
    fn tag_all(
        &mut self,
        mut wanted: Vec<Term<'a>>,
        definitions: &[Vec<(&Statement<'a>, usize)>],
    ) -> bool {
        let mut has_loads = false;
        while let Some(term) = wanted.pop() {
            let is_late = self.origins.of(term).is_known_late();
            let Some(register) = term.register().filter(|&it| is_late && !self.is_tagged[it])
            else {
                continue;
            };
            self.is_tagged[register] = true;
            for &(it, index) in &definitions[register] {
                match self.origins.rule(it, index) {
                    rule if !self.origins.apply(rule).is_known_late() => {}
                    Rule::Copy(a)
                    | Rule::Convert(a)
                    | Rule::Resize(a)
                    | Rule::Negate(a)
                    | Rule::Shuffle(a) => {
                        wanted.push(a);
                    }
                    rule if self.indexed(rule).is_some() => wanted.extend(self.indexed(rule)),
                    Rule::Combine(_, a, b) | Rule::Choose(a, b) => wanted.extend([a, b]),
                    Rule::Load(_) => has_loads = true,
                    Rule::Fixed(_) | Rule::Receive(_) => {}
                }
            }
        }
        has_loads
    }

    /// The pointer in a sum whose other term can only be an index.
    fn indexed(&self, rule: Rule<'a>) -> Option<Term<'a>> {
        let Rule::Combine("add", left, right) = rule else {
            return None;
        };
        let is_pointer = |term: &Term<'_>| self.origins.of(*term) == Origin::SomePointer;
        let pointer = [left, right].into_iter().find(is_pointer);
        pointer.filter(|_| self.origins.apply(rule) == Origin::SomePointer)
    }

    /// An operand that has the code of the tag of `term`.
    pub fn tag(&mut self, term: Term<'_>) -> String {
        match (self.origins.of(term), term.register()) {
            (origin, Some(register)) if origin.is_known_late() => format!("#tag{register}"),
            (origin, _) => self.fixed_tag(origin),
        }
    }

    fn fixed_tag(&mut self, origin: Origin) -> String {
        let tag = match origin.vaguely() {
            Origin::Word(word) | Origin::Pointer(word) => match self.entry(word, false) {
                Some(entry) => return format!("#word{entry}"),
                None => Tag::UNKNOWN,
            },
            Origin::Variable => Tag::VARIABLE,
            Origin::DynamicShared => Tag::DYNAMIC_SHARED,
            _ => Tag::UNKNOWN,
        };
        code(tag).to_string()
    }

    /// The tagged results of a statement, each with its rule.
    fn tagged_results(&self, it: &Statement<'a>) -> Vec<(Term<'a>, usize, Rule<'a>)> {
        let results = it.results().iter().enumerate();
        let tagged = results.filter_map(|(index, &result)| {
            let register = result.register().filter(|&it| self.is_tagged[it])?;
            Some((result, register, self.origins.rule(it, index)))
        });
        tagged.collect()
    }

    /// What needs the operands, which the statement may overwrite.
    pub fn tag_before(&mut self, it: &Statement<'a>) {
        let (guard, mut has_place) = (guard(it), false);
        for (_, register, rule) in self.tagged_results(it) {
            match rule {
                Rule::Load(_) if !std::mem::replace(&mut has_place, true) => self.locate(it, 1),
                Rule::Load(_) | Rule::Receive(_) => {}
                rule => {
                    let tag = self.compute(it, rule);
                    emit!(self, "{guard}mov.b32 #tag{register}, {tag}");
                }
            }
        }
        if self.has_context && stores_words(it) {
            self.leave_notes(it);
        }
    }

    /// Gives an operand that has the tag of a result.
    fn compute(&mut self, it: &Statement<'a>, rule: Rule<'a>) -> String {
        let origin = self.origins.apply(rule);
        let rule = self.indexed(rule).map_or(rule, Rule::Copy);
        let kind = it.head.rsplit('.').next().unwrap_or_default();
        match rule {
            _ if !origin.is_known_late() => return self.fixed_tag(origin),
            Rule::Combine(opcode, left, right) => {
                let (a, b, left, right) = (self.tag(left), self.tag(right), left.text, right.text);
                match opcode {
                    "add" | "sub" => emit!(self, "{opcode}.s32 #n, {a}, {b}"),
                    // With its upper half masked away, it is an offset.
                    "and" if kind == "b64" => emit!(
                        self,
                        "and.b64 #x, {left}, {right}",
                        "setp.gt.u64 #p, #x, 0xffffffff",
                        "or.b32 #n, {a}, {b}",
                        "selp.b32 #n, #n, 0, #p",
                    ),
                    _ => emit!(self, "{opcode}.b32 #n, {a}, {b}"),
                }
            }
            Rule::Resize(term) => {
                let [dynamic, fixed] = [Tag::DYNAMIC_SHARED, Tag::VARIABLE].map(code);
                let tag = self.tag(term);
                emit!(
                    self,
                    "setp.eq.u32 #p, {tag}, {dynamic}",
                    "setp.eq.u32 #q, {tag}, {fixed}",
                    "or.pred #p, #p, #q",
                    "selp.b32 #n, {tag}, 0, #p",
                );
            }
            Rule::Negate(term) => {
                let tag = self.tag(term);
                emit!(self, "sub.s32 #n, 0, {tag}");
            }
            Rule::Choose(first, second) => {
                let (a, b, first, second) =
                    (self.tag(first), self.tag(second), first.text, second.text);
                let condition = it.term(3).map_or("#p", |it| it.text);
                match it.opcode() {
                    "min" if kind.ends_with("64") => {
                        emit!(self, "setp.le.{kind} #p, {first}, {second}")
                    }
                    "max" if kind.ends_with("64") => {
                        emit!(self, "setp.ge.{kind} #p, {first}, {second}")
                    }
                    "selp" => {}
                    _ => return Tag::UNKNOWN.0.to_string(),
                }
                emit!(self, "selp.b32 #n, {a}, {b}, {condition}");
            }
            Rule::Shuffle(term) => {
                let lanes = (2..it.operands.len()).filter_map(|index| Some(it.term(index)?.text));
                let (lanes, tag) = (Vec::from_iter(lanes).join(", "), self.tag(term));
                let (guard, head) = (guard(it), it.head);
                emit!(self, "{guard}{head} #n, {tag}, {lanes}");
            }
            Rule::Copy(term) | Rule::Convert(term) => return self.tag(term),
            Rule::Fixed(_) | Rule::Receive(_) | Rule::Load(_) => {
                return Tag::UNKNOWN.0.to_string();
            }
        }
        "#n".to_owned()
    }

    /// What needs the values that the statement has loaded.
    pub fn tag_after(&mut self, it: &Statement<'a>) {
        let guard = guard(it);
        for (result, register, rule) in self.tagged_results(it) {
            let value = result.text;
            match rule {
                Rule::Receive(index) => {
                    let note = passed_note(index);
                    emit!(
                        self,
                        "ld.local.b64 #x, [#context+{note}]",
                        "xor.b64 #x, #x, {value}",
                        "xor.b64 #x, #x, #salt",
                        "shl.b64 #y, #x, 32",
                        "setp.eq.b64 #p, #y, 0",
                        "shr.s64 #x, #x, 32",
                        "cvt.s32.s64 #n, #x",
                        "{guard}selp.b32 #tag{register}, #n, 0, #p",
                    );
                }
                Rule::Load(distance) => {
                    // What lies in global memory may be from an earlier launch, with other views.
                    let mode = match it.has(".global") {
                        true => Noting::Recall,
                        false => Noting::RecallOrSearch,
                    } as u32;
                    emit!(
                        self,
                        "add.s64 #x, #place, {distance}",
                        "{guard}call (#tag{register}), {NOTE}, (#context, #x, {value}, 0, {mode})",
                    );
                }
                _ => {}
            }
        }
    }

    fn leave_notes(&mut self, it: &Statement<'a>) {
        let guard = guard(it);
        for (index, &term) in it.terms(1).iter().enumerate() {
            let is_word = self.body.class(term) == Some(Class::Integer(64));
            let (tag, value) = (self.tag(term), term.text);
            match self.origins.parameter_at(it, 0, index) {
                Some((Role::Passed(words), offset)) if is_word => {
                    let note = passed_note(words + offset / 8);
                    emit!(
                        self,
                        "mov.b32 #n, {tag}",
                        "cvt.u64.u32 #x, #n",
                        "shl.b64 #x, #x, 32",
                        "xor.b64 #x, #x, {value}",
                        "xor.b64 #x, #x, #salt",
                        "{guard}st.local.b64 [#context+{note}], #x",
                    );
                }
                None if is_word && tag != "0" && !it.has(".param") => {
                    let (distance, mode) = (8 * index, Noting::Remember as u32);
                    self.locate(it, 0);
                    emit!(
                        self,
                        "add.s64 #x, #place, {distance}",
                        "{guard}call (#n), {NOTE}, (#context, #x, {value}, {tag}, {mode})",
                    );
                }
                _ => {}
            }
        }
    }

    /// Puts the generic address of a load or a store in `#place`.
    fn locate(&mut self, it: &Statement<'a>, operand: usize) {
        let has_notes = !it.has(".param") && !it.has_qualifier("::cluster");
        let Some(address) = it.address(operand).filter(|_| has_notes) else {
            return emit!(self, "mov.b64 #place, 0");
        };
        self.load_address(address.base, address.offset, "#place");
        if let Some(space) = it.space() {
            emit!(self, "cvta{space}.u64 #place, #place");
        }
    }
}

fn stores_words(it: &Statement<'_>) -> bool {
    it.opcode() == "st" && it.moves_words() && !it.has(".async")
}

fn passed_note(index: usize) -> usize {
    PASSED_NOTES_AT + 8 * (index % PASSED_NOTES)
}
