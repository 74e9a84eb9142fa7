//! Which of a library's kernels have no body in which images.
//!
//! A launcher may well avoid them where they are empty, so this is no build error: the shim refuses
//! the launch if it happens.

use crate::{
    Error, Result,
    bindings::{AllowedEmpty, library::DeviceFile},
    engine::{Record, record},
    error,
    lean::Arrange,
    nvcc::Recipe,
};
use fatbin_arch::{
    Arch, Image,
    ptx::{self, Ptx},
};
use std::collections::BTreeMap;

/// What is known of an object's kernels.
#[derive(Default)]
pub(crate) struct Survey {
    archs: Vec<Arch>,
    kernels: Vec<Kernel>,
}
record!(Survey: archs, kernels);

struct Kernel {
    symbol: String,
    /// One for each of the survey's targets.
    bodies: Vec<Body>,
}
record!(Kernel: symbol, bodies);

#[derive(Clone, Copy)]
enum Body {
    Missing,
    Empty,
    Present,
}
record!(enum Body: Missing, Empty, Present);

impl Record for Arch {
    fn write(&self, out: &mut Vec<u8>) {
        self.to_string().write(out);
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        String::read(rest)?.parse().ok()
    }
}

impl Survey {
    /// From the PTX of each target.
    pub fn of(targets: &[Vec<u8>]) -> std::result::Result<Self, String> {
        let mut archs = Vec::new();
        let mut kernels = BTreeMap::<&str, Vec<Option<ptx::Kernel<'_>>>>::new();
        for (index, text) in targets.iter().enumerate() {
            let ptx = Ptx::parse(text).map_err(|error| error.to_string())?;
            archs.push(ptx.target);
            for kernel in ptx.kernels {
                let builds = kernels.entry(kernel.symbol).or_default();
                builds.resize(targets.len(), None);
                // Linked files can each have an instance of one template, and either may be kept.
                if builds[index].as_ref().is_none_or(|first| !first.is_empty) {
                    builds[index] = Some(kernel);
                }
            }
        }
        let kernels = kernels.into_iter().map(|(symbol, mut builds)| {
            ptx::compare_targets(builds.iter_mut().flatten());
            let bodies = builds.iter().map(|build| match build {
                None => Body::Missing,
                Some(kernel) if kernel.is_empty => Body::Empty,
                Some(_) => Body::Present,
            });
            let (symbol, bodies) = (symbol.to_owned(), bodies.collect());
            Kernel { symbol, bodies }
        });
        let kernels = kernels.collect();
        Ok(Self { archs, kernels })
    }

    /// Of files that are linked together, from the PTX of each file for each target.
    pub fn of_linked<'a>(
        ptx: impl Iterator<Item = &'a Vec<u8>>,
    ) -> std::result::Result<Self, String> {
        let mut joined = BTreeMap::<_, Vec<u8>>::new();
        for text in ptx {
            let mut lines = text.split(|&byte| byte == b'\n');
            let target = lines.find(|line| line.starts_with(b".target"));
            let arch = target.and_then(|it| it.trim_ascii().split(|&byte| byte == b',').next());
            joined.entry(arch).or_default().extend(text);
        }
        Self::of(&Vec::from_iter(joined.into_values()))
    }
}

/// Finds each file's gaps. `allowed` must name only kernels that are among the files.
pub(crate) fn device_files<'a>(
    sources: impl Iterator<Item = (&'a Recipe, &'a Survey)>,
    allowed: AllowedEmpty<'_>,
) -> Result<Vec<DeviceFile<'a>>> {
    let (mut files, mut symbols) = (Vec::new(), Vec::new());
    for (recipe, Survey { archs, kernels }) in sources {
        let mut images = Vec::from_iter(recipe.images.iter());
        images.arrange_by_key(|image| (image.arch, image.kind));
        let column = |image: &Image| {
            let found = archs.iter().position(|&arch| arch == image.arch);
            found.ok_or_else(|| unsurveyed(recipe, image.arch))
        };
        let columns = images.iter().map(column).collect::<Result<Vec<_>>>()?;

        let mut gaps = BTreeMap::new();
        for Kernel { symbol, bodies } in kernels {
            symbols.push(symbol);
            let runs = |column: usize| match bodies.get(column) {
                Some(Body::Present) => true,
                Some(Body::Empty) => allowed.covers(symbol),
                Some(Body::Missing) | None => false,
            };
            let with_body = images.iter().zip(&columns).filter(|&(_, &at)| runs(at));
            let with_body = Vec::from_iter(with_body.map(|(&image, _)| image));
            if with_body.len() < images.len() {
                gaps.insert(symbol.as_str(), with_body);
            }
        }
        let name = &recipe.name;
        files.push(DeviceFile { name, images, gaps });
    }
    allowed.check(&symbols).map(|()| files)
}

fn unsurveyed(recipe: &Recipe, arch: Arch) -> Error {
    error!(
        Output,
        "the compile of {} left no PTX for sm_{arch}, so its empty kernels cannot be found",
        recipe.name
    )
    .help("unset FATBIN_WRAPPER, or use one that keeps nvcc's intermediate files")
    .help("then run `cargo fatbin cache --clear`")
}
