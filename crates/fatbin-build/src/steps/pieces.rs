//! `FATBIN_INCREMENTAL=1`: an image made of pieces that are compiled apart, and linked.
//!
//! Each step's key covers all that it is given, so the result is that of a build from nothing.

use super::{
    derived,
    image::Code,
    job::{Task, needing},
    records::Answer,
    unit::{Compiled, Fresh, Unit},
};
use crate::{
    Error, ErrorKind, Result,
    engine::{Digest, Key, Stored, record},
    nvcc::{Context, Cut, Invocation, Recipe, Workshop, diagnostics},
    outcome::{Step, Work},
    scan,
};
use fatbin_arch::{Arch, cubin::Cubin, ptx::piece::Piece};
use std::env::consts::EXE_SUFFIX;

/// Roughly what the compiler needs for each byte of text.
const MEMORY_FOR_A_BYTE: u64 = 256;

/// The warnings that emptied bodies cause: of what is unused, never read, or cannot be reached.
const CAUSED_BY_CUTTING: [&str; 5] = ["#177-D", "#550-D", "#111-D", "#128-D", "#940-D"];

/// A product, or the words for why the file must be compiled whole.
pub(crate) type OrWhole<P> = std::result::Result<P, String>;

pub(crate) struct Assembled {
    piece: Piece,
    cubin: Vec<u8>,
}
record!(Assembled: piece, cubin);
record!(Piece: head, common, code, kernels, elsewhere);

pub(crate) struct Part {
    /// The step that only checks the syntax gives none.
    assembled: Option<Assembled>,
    /// Its warnings about lines, without their places: a piece is reused when its lines move.
    complaints: Vec<String>,
}
record!(Part: assembled, complaints);

/// The output of the steps that share a batch.
pub(crate) type Made = Stored<OrWhole<Part>>;

/// One file for one target.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub recipe: &'a Recipe,
    pub arch: Arch,
}

impl<'a> Subject<'a> {
    pub fn invocation(self, context: &Context<'_>) -> Invocation<'a> {
        Invocation::image(context, self.recipe, self.arch)
    }

    fn key(self, context: &Context<'_>, purpose: &str) -> Key {
        let key = Key::new(purpose).part(env!("FATBIN_BUILD_SOURCES"));
        let key = key.part(&self.recipe.name);
        key.parts(&self.invocation(context).flags)
    }

    /// Preprocesses the file, and finds its pieces.
    pub fn cut(self, context: &Context<'_>) -> Task<'a, Compiled<Cut>> {
        let unit = Unit::new(context, self.invocation(context), Step::Cut(self.arch));
        unit.task(Box::new(|_, workshop, text| {
            let text = text.expect("this step is always preprocessed");
            let toolchain = &workshop.context.toolchain;
            let is_own =
                |file: &str| !toolchain.provides(file, text.files.get(file) == Some(&true));
            let cut = Cut::of(text, &is_own);
            Ok(Fresh {
                answer: Answer::new(workshop.context, &cut, "")?,
                work: Work::Built,
                tells_its_place: false,
                embedded: Some(Vec::new()),
            })
        }))
    }

    /// Gets the front end's warnings from the whole text: to a piece, much looks unused.
    pub fn check(self, context: &Context<'_>, cut: &'a Stored<Cut>) -> Task<'a, Made> {
        let key = self.key(context, "syntax").part(cut.digest);
        let subject = (&*self.recipe.title, Step::Syntax(self.arch));
        derived::task(context, subject, key, move |workshop| {
            let invocation = self.invocation(workshop.context);
            let mut command = invocation.of_text(workshop, &cut.read()?.text, ["unit.cu"; 2])?;
            let said = workshop.run(command.arg("-fdevice-syntax-only"), &invocation.doing());
            let said = said.map_err(|error| invocation.explain(workshop, error))?;
            let part = Part {
                assembled: None,
                complaints: complaints(&said),
            };
            Ok((Ok(part), said))
        })
    }

    /// `digest` is that of the piece with this `number`.
    pub fn piece(
        self,
        context: &Context<'_>,
        cut: &'a Stored<Cut>,
        (number, digest): (usize, Digest),
    ) -> Task<'a, Made> {
        let key = self.key(context, "piece").part(digest);
        let subject = (&*self.recipe.title, Step::Piece(self.arch, number));
        let task = derived::task(context, subject, key, move |workshop| {
            match self.compile(workshop, &cut.read()?.piece(number), number) {
                // If the fault is the file's own, the whole compile reports it.
                Err(error) if will_recur(&error) => Ok(whole("a piece does not compile by itself")),
                result => result,
            }
        });
        needing(task, cut.bytes * MEMORY_FOR_A_BYTE)
    }

    fn compile(
        self,
        workshop: &Workshop<'_>,
        text: &[u8],
        number: usize,
    ) -> Result<(OrWhole<Part>, String)> {
        let invocation = self.invocation(workshop.context);
        let doing = invocation.doing();
        // All pieces must give private things the same names, wherever they are compiled.
        // Such a name holds the file's path and its first public symbol, or else the process number.
        let text = [b"void fatbin_piece() {}\n", text].concat();
        let mut command = invocation.of_text(workshop, &text, ["unit.cu", "/unit.cu"])?;
        let said = workshop.run(&mut command, &doing)?;
        let ptx = workshop.take("unit.ptx", &doing)?;
        let piece = match Piece::read(&String::from_utf8_lossy(&ptx), number) {
            Ok(piece) => piece,
            Err(entangled) => return Ok(whole(entangled)),
        };
        // Unlike relocatable code, this is optimised as a whole program and can still be linked.
        let flags = [&invocation.flags[..], &["-ewp".to_owned()]].concat();
        let (cubin, assembling) =
            workshop.assemble(piece.module().as_bytes(), self.arch, &flags, &doing)?;
        let mut warnings = diagnostics::messages(&said);
        warnings.retain(|it| diagnostics::location(it).is_none());
        warnings.push(assembling);
        let part = Part {
            assembled: Some(Assembled { piece, cubin }),
            complaints: complaints(&said),
        };
        Ok((Ok(part), warnings.join("\n")))
    }

    pub fn join(self, context: &Context<'_>, pieces: Vec<Made>) -> Task<'a, Stored<OrWhole<Code>>> {
        let key = self.key(context, "joined");
        let key = key.parts(pieces.iter().map(|it| it.digest));
        let subject = (&*self.recipe.title, Step::Image(self.arch));
        derived::task(context, subject, key, move |workshop| {
            let (mut texts, mut cubins) = (Vec::new(), Vec::new());
            let (mut shown, mut given) = (Vec::new(), Vec::new());
            for piece in &pieces {
                let part = match piece.read()? {
                    Ok(part) => part,
                    Err(reason) => return Ok(whole(reason)),
                };
                match part.assembled {
                    None => shown = part.complaints,
                    Some(Assembled { piece, cubin }) => {
                        texts.push(piece);
                        cubins.push(cubin);
                        given.extend(part.complaints);
                    }
                }
            }
            if let Some(late) = given.iter().find(|it| !shown.contains(it)) {
                return Ok(whole(format!(
                    "only then is the line known for this {late}"
                )));
            }
            self.link(workshop, &texts, &cubins)
        })
    }

    fn link(
        self,
        workshop: &Workshop<'_>,
        pieces: &[Piece],
        cubins: &[Vec<u8>],
    ) -> Result<(OrWhole<Code>, String)> {
        let ptx = match Piece::join(pieces) {
            Ok(ptx) => ptx.into_bytes(),
            Err(entangled) => return Ok(whole(entangled)),
        };
        if !has_one_tag(&ptx) {
            return Ok(whole(
                "the compiler gave its pieces different private names",
            ));
        }
        let doing = format!("link the pieces of {}", self.recipe.title);
        // nvcc would first wrap each cubin in an object of the host, which takes ten times as long.
        let packer = &workshop.context.toolchain.fatbinary;
        let mut command = workshop.command(&packer.with_file_name(format!("nvlink{EXE_SUFFIX}")));
        command.args(["-m64", &format!("--arch=sm_{}", self.arch)]);
        for (number, cubin) in cubins.iter().enumerate() {
            command.arg(workshop.provide(&format!("piece{number}.cubin"), cubin)?);
        }
        let (cubin, said) = match workshop.make(command, "unit.cubin", &doing) {
            Err(error) if will_recur(&error) => {
                return Ok(whole("its pieces do not link"));
            }
            result => result?,
        };
        let linked = Cubin::parse(&cubin).map(|it| it.kernels.len());
        match linked == Ok(pieces.iter().map(|it| it.kernels.len()).sum()) {
            true => Ok((Ok(Code { cubin, ptx }), said)),
            false => Ok(whole("the linker gave other kernels than its pieces have")),
        }
    }
}

/// The first line of each warning that has a place, after that place.
fn complaints(said: &str) -> Vec<String> {
    let complaint = |message: &String| {
        diagnostics::location(message)?;
        let (_, words) = message.lines().next()?.split_once("): ")?;
        let is_caused = CAUSED_BY_CUTTING.iter().any(|it| words.contains(it));
        (!is_caused).then(|| words.to_owned())
    };
    Vec::from_iter(diagnostics::messages(said).iter().filter_map(complaint))
}

/// Whether all private names have one hash after the file's name, and no process number after that.
/// Otherwise each piece would have its own copy of a private variable.
fn has_one_tag(ptx: &[u8]) -> bool {
    const FILE: &[u8] = b"_7_unit_cu_";
    let mut first = None;
    scan::find_all(ptx, FILE).all(|at| match ptx[at + FILE.len()..].split_first_chunk::<8>() {
        Some((hash, rest)) => *first.get_or_insert(hash) == hash && !rest.starts_with(b"_"),
        None => false,
    })
}

/// Whether a tool found fault with its input. Its being stopped must not be cached.
fn will_recur(error: &Error) -> bool {
    let words = error.to_string();
    let is_diagnosed = words.contains("error") || words.contains("fatal");
    error.kind() == ErrorKind::Compile && is_diagnosed && !words.contains("due to signal")
}

fn whole<P>(reason: impl ToString) -> (OrWhole<P>, String) {
    (Err(reason.to_string()), String::new())
}
