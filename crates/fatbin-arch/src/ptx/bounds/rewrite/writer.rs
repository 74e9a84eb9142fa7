//! Goes through one function, and collects what is inserted around each statement.

use super::super::Word;
use super::access::{self, Use};
use super::origin::{Origins, WordAt};
use super::outline::Function;
use super::products::Products;
use super::statement::Statement;
use super::{Body, Catalogue, Edits, Program, Refusal, Source};
use super::{branches, runs};

/// Appends a line of PTX to the writer's code. `#x` stands for a register of ours.
macro_rules! emit {
    ($writer:expr, $($line:literal),+ $(,)?) => {{$(
        $writer.code.push_str(&format!($line));
        $writer.code.push_str(";\n\t");
    )+}};
}
pub(super) use emit;

pub(super) struct Writer<'a, 'b> {
    pub program: &'b Program<'a>,
    pub source: &'b Source<'a>,
    pub function: &'b Function<'a>,
    pub body: &'b Body<'a>,
    pub origins: Origins<'a, 'b>,
    pub products: Products,
    /// Whether a product is on its way to a sum here, so that no added line may have a guard.
    pub is_amid_product: bool,
    pub catalogue: &'b mut Catalogue,
    /// For each register, whether its tag is kept at run time.
    pub is_tagged: Vec<bool>,
    /// Whether it has a context: a copy of the table and room for notes, in local memory.
    pub has_context: bool,
    /// How many entries its table has room for. `None` unless it is a kernel that takes one.
    pub room: Option<usize>,
    /// The words that have entries.
    pub words: Vec<Word>,
    pub has_gaps: bool,
    /// How many runs of reads it has.
    pub runs: usize,
    /// Lines that have no place yet.
    pub code: String,
    pub edits: Edits,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(
        program: &'b Program<'a>,
        source: &'b Source<'a>,
        function: &'b Function<'a>,
        body: &'b Body<'a>,
        catalogue: &'b mut Catalogue,
    ) -> Self {
        let room = super::frame::room(program, source, function);
        Self {
            program,
            source,
            function,
            body,
            origins: Origins::find(body),
            products: Products::find(body),
            is_amid_product: false,
            catalogue,
            is_tagged: vec![false; body.registers.len()],
            has_context: room.is_none(),
            room,
            words: Vec::new(),
            has_gaps: false,
            runs: 0,
            code: String::new(),
            edits: Edits::new(),
        }
    }

    pub fn write(mut self) -> Result<Edits, Refusal> {
        let statements = &self.body.statements;
        let uses = statements.iter().map(|it| {
            access::uses(self.body, it).ok_or_else(|| {
                let problem = "takes an address, and fatbin does not know what it does with it";
                self.source.refuse(self.line(it), it.span.start, problem)
            })
        });
        let uses = uses.collect::<Result<Vec<_>, _>>()?;
        self.choose_tagged(&uses);

        let runs = runs::find(self.body, &uses);
        self.runs = runs.len();
        // A run's checks have its position plus one, and all others zero.
        let mut numbers = vec![0_usize; statements.len()];
        for (number, run) in (1..).zip(&runs) {
            run.0.iter().for_each(|&(index, _)| numbers[index] = number);
        }
        let mut is_checked = vec![false; runs.len() + 1];

        let is_access = |it: &Use<'_>| matches!(it, Use::Checked(_));
        let may_find = self.has_context || uses.iter().flatten().any(is_access);
        let is_swayed = branches::swayed_by_memory(self.body, &self.origins);

        let (mut has_checks, mut exits) = (false, Vec::new());
        for (index, (it, uses)) in statements.iter().zip(&uses).enumerate() {
            let (number, mut replaced) = (numbers[index], Edits::new());
            let run = number.checked_sub(1).map(|position| &runs[position]);
            self.is_amid_product = self.products.is_pending[index];
            if self.move_products(index) {
                replaced.push((it.span.clone(), String::new()));
            }
            for found in uses {
                let access = match found {
                    Use::Checked(access) => access,
                    Use::Opaque(operand) => {
                        self.pass_unchecked(it, *operand);
                        continue;
                    }
                };
                if run.is_none_or(|run| run.0[0].0 == index) {
                    is_checked[number] = self.check(it, access, number, run);
                }
                if is_checked[number] {
                    let distance = run.map_or(0, |run| run.distance_of(index));
                    replaced.extend(self.remedy(it, access, number, distance));
                    has_checks = true;
                }
            }
            self.tag_before(it);
            if let Some(start) = it.loop_start.filter(|_| may_find)
                && is_swayed[start..=index].contains(&true)
            {
                self.limit_laps();
            }
            let is_guarded_anew = replaced
                .iter()
                .any(|(range, _)| range.start == it.span.start);
            if it.is_flattened && !is_guarded_anew {
                self.code += &guard(it);
            }
            self.place(it.span.start);
            let spelled = replaced.into_iter().map(|(at, text)| (at, spell(&text)));
            self.edits.extend(spelled);
            self.pass_context(it);
            if self.calls_checked(it) {
                self.learn_of_findings();
            }
            self.tag_after(it);
            self.place(it.span.end);
            exits.extend(matches!(it.opcode(), "ret" | "exit" | "trap" | "call").then_some(it));
        }
        Ok(self.frame(&exits, has_checks))
    }

    /// Inserts the waiting lines at `at`.
    pub fn place(&mut self, at: usize) {
        if !self.code.is_empty() {
            let code = format!("\n\t{}", spell(&self.code));
            self.edits.push((at..at, code));
            self.code.clear();
        }
    }

    pub fn line(&self, it: &Statement<'_>) -> Option<String> {
        self.body.lines.describe(it.line, &self.source.files)
    }

    /// The tag of a word's entry, unless the table is full.
    pub fn entry(&mut self, (parameter, offset): WordAt, is_followed: bool) -> Option<usize> {
        let is_it = |it: &Word| (it.parameter, it.offset) == (parameter, offset);
        let index = self.words.iter().position(is_it).or_else(|| {
            (self.words.len() < self.room?).then(|| {
                self.words.push(Word {
                    parameter,
                    offset,
                    is_followed,
                });
                self.words.len() - 1
            })
        })?;
        self.words[index].is_followed |= is_followed;
        Some(usize::from(super::super::Tag::FIRST_VIEW.0) + index)
    }
}

fn spell(code: &str) -> String {
    code.replace('#', "%fatbin_")
}

/// What makes a line run only when the statement does.
pub(super) fn guard(it: &Statement<'_>) -> String {
    (it.guard.as_ref())
        .map(|name| format!("@{name} "))
        .unwrap_or_default()
}
