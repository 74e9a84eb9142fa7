//! Adds the checks to PTX. It only inserts text, apart from the addresses that it redirects.
//!
//! [`outline`] and [`body`] read a unit, [`access`] says what touches memory, and [`origin`] where
//! each pointer came from. [`writer`] then adds [`tags`], [`checks`] and the [`frame`] of a function.

mod access;
mod body;
mod branches;
mod checks;
mod frame;
mod helpers;
mod lines;
mod origin;
mod outline;
mod products;
mod runs;
mod statement;
mod tags;
#[cfg(test)]
mod tests;
mod writer;

use super::manifest::{Manifest, Site, VARIABLE};
use body::Body;
use outline::{Function, Outline};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use writer::Writer;

/// The PTX of one source.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// The source, as messages call it.
    pub name: &'a str,
    /// Its text.
    pub ptx: &'a [u8],
}

/// What the rewrite needs to know besides the PTX.
pub trait Surroundings {
    /// The registers that a kernel may use, if it is to have a limit of its own.
    fn registers(&self, kernel: &str) -> Option<u32>;

    /// What messages call a file of the user's. `None` for a header of the toolkit or the system.
    fn own_file(&self, path: &str) -> Option<String>;
}

/// Why a unit cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Its file, with the line if that is known.
    pub source: String,
    /// What is wrong there.
    pub problem: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.source, self.problem)
    }
}

impl std::error::Error for Refusal {}

/// What all the units of one image share.
struct Program<'a> {
    surroundings: &'a dyn Surroundings,
    /// The device functions that take a context, which are all that have a body.
    checked: HashSet<&'a str>,
    /// The names in the code and the variables. A kernel among them may be launched from the GPU.
    mentioned: HashSet<&'a str>,
    /// The alignment of dynamic shared memory, if there is any.
    dynamic_shared: Option<u64>,
    /// Whether a call can end its thread.
    functions_exit: bool,
    /// Whether the size of a stack can be unknown.
    has_open_stack: bool,
}

/// One unit, once it is read.
struct Source<'a> {
    name: &'a str,
    text: &'a str,
    outline: &'a Outline<'a>,
    /// The user's own, by number.
    files: HashMap<u32, String>,
    /// The most bytes of parameters that a kernel can have.
    parameter_room: usize,
}

/// The manifest, while it grows.
#[derive(Default)]
struct Catalogue {
    manifest: Manifest,
    sites: HashMap<Site, usize>,
}

/// Each range of a text is replaced. Those that start together keep their order.
type Edits = Vec<(Range<usize>, String)>;

/// Adds bounds checks to units that become one image. Several must then be linked together.
pub fn rewrite(units: &[Unit<'_>], around: &dyn Surroundings) -> Result<Vec<Vec<u8>>, Refusal> {
    let texts = Vec::from_iter(units.iter().map(|it| String::from_utf8_lossy(it.ptx)));
    let outlines = units.iter().zip(&texts).map(|(unit, text)| {
        let outline = match text.contains(VARIABLE) {
            true => Err("it has bounds checks already"),
            false => Outline::read(text),
        };
        outline.map_err(|problem| Refusal {
            source: unit.name.to_owned(),
            problem: problem.to_owned(),
        })
    });
    let outlines = outlines.collect::<Result<Vec<_>, _>>()?;
    let sources = units.iter().zip(&texts).zip(&outlines);
    let sources =
        sources.map(|((unit, text), outline)| Source::new(unit.name, text, outline, around));
    let sources = Vec::from_iter(sources);

    let mut program = Program::new(&outlines, around);
    let (mut bodies, mut edits) = (Vec::new(), vec![Edits::new(); units.len()]);
    for (index, source) in sources.iter().enumerate() {
        for function in source.outline.functions.iter() {
            let body = Body::read(source.text, source.outline, function, &program.checked);
            let mut body = body.map_err(|at| source.refuse(None, at, "is not understood"))?;
            edits[index].extend(branches::flatten(&mut body));
            program.learn(function, &body);
            bodies.push((index, function, body));
        }
    }

    program.has_open_stack |= may_recurse(bodies.iter().map(|(_, it, body)| (it.name, body)));

    let mut catalogue = Catalogue::default();
    for (index, function, body) in &bodies {
        let edits = &mut edits[*index];
        if !function.is_kernel && program.checked.contains(function.name) {
            edits.push(frame::context_parameter(function.list_end, frame::CONTEXT));
        }
        if function.body.is_some() {
            let writer = Writer::new(&program, &sources[*index], function, body, &mut catalogue);
            edits.extend(writer.write()?);
        }
    }
    let mut manifest = Some(catalogue.manifest);
    let finish =
        |(source, edits): (&Source<'_>, _)| source.finish(&program, edits, manifest.take());
    Ok(sources.iter().zip(edits).map(finish).collect())
}

/// Whether some calls go through pointers, or in a circle.
fn may_recurse<'a: 'b, 'b>(functions: impl Iterator<Item = (&'a str, &'b Body<'a>)>) -> bool {
    let calls = |body: &Body<'a>| {
        Vec::from_iter(
            body.statements
                .iter()
                .filter_map(|it| Some(it.call.as_ref()?.callee)),
        )
    };
    let mut open = Vec::from_iter(functions.map(|(name, body)| (name, calls(body))));
    loop {
        let (before, names) = (
            open.len(),
            HashSet::<_>::from_iter(open.iter().map(|it| it.0)),
        );
        open.retain(|(_, calls)| {
            calls
                .iter()
                .any(|it| it.is_none_or(|it| names.contains(it)))
        });
        if open.len() == before {
            return before > 0;
        }
    }
}

impl<'a> Program<'a> {
    fn new(outlines: &[Outline<'a>], surroundings: &'a dyn Surroundings) -> Self {
        let functions = outlines.iter().flat_map(|it| &it.functions);
        let defined = functions.filter(|it| it.body.is_some() && !it.is_kernel);
        let aliases = outlines.iter().flat_map(|it| &it.aliases).copied();
        let arrays = outlines.iter().flat_map(|it| it.dynamic_shared.values());
        Self {
            surroundings,
            checked: defined.map(|it| it.name).chain(aliases).collect(),
            mentioned: (outlines.iter().flat_map(|it| &it.mentioned).copied()).collect(),
            dynamic_shared: arrays.map(|(align, _)| *align).max(),
            functions_exit: false,
            has_open_stack: false,
        }
    }

    fn learn(&mut self, function: &Function<'a>, body: &Body<'a>) {
        for it in &body.statements {
            match (it.opcode(), it.term(1)) {
                ("alloca", _) => self.has_open_stack = true,
                ("exit", _) => self.functions_exit |= !function.is_kernel,
                ("mov" | "cvta", Some(term)) if term.meaning == statement::Meaning::Other => {
                    self.mentioned.insert(term.text);
                }
                _ => {}
            }
        }
    }
}

impl<'a> Source<'a> {
    fn new(
        name: &'a str,
        text: &'a str,
        outline: &'a Outline<'a>,
        around: &dyn Surroundings,
    ) -> Self {
        let own = |(&number, path): (_, &String)| {
            Some((number, around.own_file(path)?.replace(['\n', '\r'], " ")))
        };
        let is_roomy = outline.isa >= Some(crate::PtxIsa { major: 8, minor: 1 })
            && outline
                .target
                .is_some_and(|it| it.capability().number() >= 70);
        Self {
            name,
            text,
            outline,
            files: outline.files.iter().filter_map(own).collect(),
            parameter_room: if is_roomy { 32_764 } else { 4096 },
        }
    }

    /// The line of the PTX itself, for text that came with no line information.
    fn line_at(&self, at: usize) -> String {
        match self.outline.files.is_empty() {
            true => format!("{}:{}", self.name, self.outline.line_at(at)),
            false => self.name.to_owned(),
        }
    }

    fn refuse(&self, line: Option<String>, at: usize, problem: &str) -> Refusal {
        let rest = self.text.get(at..).unwrap_or_default();
        let words = rest
            .split(';')
            .next()
            .unwrap_or_default()
            .split_whitespace();
        Refusal {
            source: line.unwrap_or_else(|| self.line_at(at)),
            problem: format!("`{:.200}` {problem}", Vec::from_iter(words).join(" ")),
        }
    }

    fn finish(
        &self,
        program: &Program<'_>,
        mut edits: Edits,
        manifest: Option<Manifest>,
    ) -> Vec<u8> {
        let start = self.outline.start;
        let mut preamble = helpers::preamble(manifest);
        // Arrays of different alignments would start at different addresses.
        if let Some(align) = program.dynamic_shared {
            let arrays = self.outline.dynamic_shared.values();
            edits.extend(arrays.map(|(_, written)| (written.clone(), format!(" .align {align} "))));
            preamble += &format!(
                ".extern .shared .align {align} .b8 {}[];\n",
                checks::DYNAMIC
            );
        }
        edits.push((start..start, preamble));
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (text, mut result, mut done) = (self.text.as_bytes(), Vec::new(), 0);
        for (range, replacement) in edits {
            result.extend_from_slice(&text[done.min(range.start)..range.start]);
            result.extend_from_slice(replacement.as_bytes());
            done = range.end;
        }
        result.extend_from_slice(&text[done..]);
        result
    }
}

impl Catalogue {
    fn index_of(&mut self, site: Site) -> usize {
        *self.sites.entry(site).or_insert_with_key(|site| {
            self.manifest.sites.push(site.clone());
            self.manifest.sites.len() - 1
        })
    }
}
