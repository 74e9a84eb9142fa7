//! Which of a library's kernels have no body in which images.
//!
//! A launcher may well avoid them where they are empty, so this is no build error: the shim refuses
//! the launch if it happens.

use crate::{
    Error, ErrorKind, FileOptions, Result,
    compile::{Recipe, Workshop},
    options::AllowedEmpty,
    paths,
};
use fatbin_arch::{
    Arch, Image,
    ptx::{self, Ptx},
};
use std::collections::BTreeMap;

/// Stands between the PTX of one target and that of the next.
const BETWEEN: u8 = 0;

/// A source with device code.
pub(super) struct File<'a> {
    pub name: &'a str,
    /// By target, so that a plain one comes before its special ones.
    pub images: Vec<Image>,
    /// The kernels that cannot run from all of them, each with the images that have its body.
    pub gaps: BTreeMap<&'a str, Vec<Image>>,
}

/// What is stored with an object: a summary of its kernels. With rdc, a kernel's work may be in
/// another file, so the PTX itself is kept for [`survey_linked`].
pub(crate) fn survey(workshop: &Workshop<'_>, doing: &str) -> Result<Vec<u8>> {
    let files = workshop.left("ptx");
    let targets = files.iter().map(|file| paths::read(file));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let flags = workshop.context.flags(&FileOptions::default())?;
    if crate::flags::has(&flags, "rdc") {
        return Ok(targets.join(&BETWEEN));
    }
    summary(&targets).map_err(|problem| workshop.unplanned(doing, &problem))
}

/// The summary for files that are linked together, from what [`survey`] gave for each.
pub(super) fn survey_linked<'a>(
    surveys: impl Iterator<Item = &'a [u8]>,
) -> std::result::Result<Vec<u8>, String> {
    let mut joined = BTreeMap::<_, Vec<u8>>::new();
    for text in surveys.flat_map(|survey| survey.split(|&byte| byte == BETWEEN)) {
        let mut lines = text.split(|&byte| byte == b'\n');
        let target = lines.find(|line| line.starts_with(b".target"));
        let arch = target.and_then(|line| line.trim_ascii().split(|&byte| byte == b',').next());
        joined.entry(arch).or_default().extend(text);
    }
    summary(&Vec::from_iter(joined.into_values()))
}

/// A line with the targets, then one for each kernel: its symbol, and for each target its [`Body`].
fn summary(targets: &[Vec<u8>]) -> std::result::Result<Vec<u8>, String> {
    let mut archs = Vec::new();
    let mut kernels = BTreeMap::<&str, Vec<Option<ptx::Kernel<'_>>>>::new();
    for (index, text) in targets.iter().enumerate() {
        let ptx = Ptx::parse(text).map_err(|error| error.to_string())?;
        archs.push(ptx.target.to_string());
        for kernel in ptx.kernels {
            let builds = kernels.entry(kernel.symbol).or_default();
            builds.resize(targets.len(), None);
            // Linked files can each have an instance of one template, and either may be kept.
            if builds[index].as_ref().is_none_or(|first| !first.is_empty) {
                builds[index] = Some(kernel);
            }
        }
    }
    let mut text = archs.join(" ") + "\n";
    for (symbol, builds) in &mut kernels {
        ptx::compare_targets(builds.iter_mut().flatten());
        let bodies = builds.iter().map(|build| match build {
            None => Body::Missing,
            Some(kernel) if kernel.is_empty => Body::Empty,
            Some(_) => Body::Present,
        });
        let bodies = String::from_iter(bodies.map(|body| char::from(body as u8)));
        text += &format!("{symbol} {bodies}\n");
    }
    Ok(text.into_bytes())
}

#[derive(Clone, Copy)]
#[repr(u8)]
enum Body {
    Missing = b'm',
    Empty = b'e',
    Present = b'p',
}

/// Reads the summary of each file. `allowed` must name only kernels that are among them.
pub(super) fn files<'a>(
    surveys: impl Iterator<Item = (&'a Recipe, &'a [u8])>,
    allowed: &AllowedEmpty,
) -> Result<Vec<File<'a>>> {
    let (mut files, mut symbols) = (Vec::new(), Vec::new());
    for (recipe, survey) in surveys {
        let mut images = Vec::from_iter(recipe.images.iter());
        images.sort_by_key(|image| (image.arch, image.kind));
        let mut lines = str::from_utf8(survey).unwrap_or_default().lines();
        let archs = lines.next().unwrap_or_default().split(' ');
        let archs: Vec<Option<Arch>> = archs.map(|arch| arch.parse().ok()).collect();
        let column = |image: &Image| {
            let found = archs.iter().position(|&arch| arch == Some(image.arch));
            found.ok_or_else(|| unsurveyed(recipe, image.arch))
        };
        let columns = images.iter().map(column).collect::<Result<Vec<_>>>()?;

        let mut gaps = BTreeMap::new();
        for (symbol, bodies) in lines.filter_map(|line| line.split_once(' ')) {
            symbols.push(symbol);
            let runs = |column: usize| {
                let is = |body| bodies.as_bytes().get(column) == Some(&(body as u8));
                is(Body::Present) || (is(Body::Empty) && allowed.covers(symbol))
            };
            let with_body = images.iter().zip(&columns).filter(|&(_, &at)| runs(at));
            let with_body = Vec::from_iter(with_body.map(|(&image, _)| image));
            if with_body.len() < images.len() {
                gaps.insert(symbol, with_body);
            }
        }
        let name = &recipe.name;
        files.push(File { name, images, gaps });
    }
    allowed.check(&symbols).map(|()| files)
}

fn unsurveyed(recipe: &Recipe, arch: Arch) -> Error {
    let cause = format!(
        "the compile of {} left no PTX for sm_{arch}, so its empty kernels cannot be found",
        recipe.name
    );
    Error::new(ErrorKind::Output, cause)
        .help("unset FATBIN_WRAPPER, or use one that keeps nvcc's intermediate files")
        .help("then run `cargo fatbin cache --clear`")
}
