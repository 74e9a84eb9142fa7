//! Building from a bundle, with no tool.

use super::{FOLDER, Shelf, WRITE, bundles, inputs, places::Places, settings};
use crate::{
    Error, Result,
    bindings::{self, AllowedEmpty},
    bundle::{Bundle, Defect},
    config::{Language, Platform, Settings, Source, shell, sources},
    error, paths,
    pipeline::{self, Consulted, Order},
    plan::Plan,
    toolkit::Toolkit,
};
use std::path::{Path, PathBuf};

/// How many differences an error lists.
const MOST_TOLD: usize = 12;

/// A build that was served from a bundle.
pub(crate) struct Opened {
    pub plan: Plan,
    pub files: Vec<PathBuf>,
    pub consulted: Consulted,
}

/// A bundle, beside what the package has now.
struct Comparison {
    bundle: Bundle,
    sources: Vec<Source>,
    consulted: Consulted,
    other_files: Vec<String>,
    other_settings: Vec<String>,
}

impl Shelf<'_> {
    /// Writes the fatbinaries and the bindings, as a compile would.
    pub fn open(&self, order: Order<'_>) -> Result<Opened> {
        let name = self.bundle();
        if !self.has_bundle() {
            return Err(error!(
                Prebuilt,
                "FATBIN_PREBUILT is \"check\", and there is no {name}"
            )
            .help(format!("{WRITE} writes it"))
            .help("if it exists, commit it, and let `include` in Cargo.toml cover it"));
        }
        settings::refuse_variables(self.settings)?;
        let compared = self.compare()?;
        let (bundle, sources) = (&compared.bundle, &compared.sources);
        self.refuse_stale(&compared.other_files, &compared.other_settings)?;
        let plan = stored_plan(self.settings, bundle, &name)?;
        let rust = self.bindings(bundle, sources)?;
        let mut files = Vec::new();
        for module in &bundle.modules {
            let file = pipeline::embedded_file(self.build, &module.path);
            files.push(order.out.join(file));
            paths::write(&files[files.len() - 1], &module.fatbinary.0)?;
        }
        paths::write(&order.rust_file(), rust.as_bytes())?;
        Ok(Opened {
            plan,
            files,
            consulted: compared.consulted,
        })
    }

    /// For a build that compiled: what a dependent with no toolkit would be told. Settings are left
    /// out, since a script can choose them by this machine's plan.
    pub fn objection(&self) -> Option<Error> {
        let compared = self.has_bundle().then(|| self.compare())?;
        let verdict = compared.and_then(|it| self.refuse_stale(&it.other_files, &[]));
        verdict.err()
    }

    fn compare(&self) -> Result<Comparison> {
        let bundle = read(&self.path(self.bundle()))?;
        let places = Places::of(self.settings)?;
        let (sources, _) = sources::collect(self.settings, &self.root, &Language::OF_KERNELS)?;
        let now = sources.iter().map(|it| settings::of_source(it, &places));
        let now = Vec::from_iter(now);
        let mut other_files = settings::other_sources(&bundle.sources, &now);
        let of_inputs = inputs::differences(&bundle.inputs, &places)?.into_iter();
        let of_inputs = Vec::from_iter(of_inputs.filter(|it| !other_files.contains(it)));
        other_files.extend(of_inputs);
        let of_build = settings::of_build(self.settings);
        let mut other_settings = settings::differences(&bundle.settings, &of_build);
        other_settings.extend(settings::other_settings(&bundle.sources, &now));
        Ok(Comparison {
            consulted: inputs::consulted(&bundle.inputs, &places),
            bundle,
            sources,
            other_files,
            other_settings,
        })
    }

    fn refuse_stale(&self, files: &[String], settings: &[String]) -> Result<()> {
        let mut all = [settings, files].concat();
        if all.is_empty() {
            return Ok(());
        }
        if all.len() > MOST_TOLD {
            let more = all.split_off(MOST_TOLD - 1).len();
            all.push(format!("and {more} more"));
        }
        let (name, all) = (self.bundle(), all.join("\n  "));
        let error = error!(Prebuilt, "{name} is out of date:\n  {all}")
            .help(format!("the crate's author refreshes it with {WRITE}"));
        Err(match settings.is_empty() {
            true => error,
            false => error.help(
                "if a cargo feature changes the settings, each choice needs a name of its own in \
                 `compile`",
            ),
        })
    }

    pub(super) fn bindings(&self, bundle: &Bundle, sources: &[Source]) -> Result<String> {
        let (is_linked, mut owners) = (self.settings.rdc, Vec::new());
        for module in &bundle.modules {
            let own = |source: &&Source| is_linked || source.module == module.path;
            let own = Vec::from_iter(sources.iter().filter(own));
            let first = own.first().ok_or_else(|| damaged(&self.bundle()))?;
            owners.push(match is_linked {
                true => (pipeline::LINKED.to_owned(), own),
                false => (shell::path(&first.path)?, own),
            });
        }
        let files = bundle.modules.iter().zip(&owners);
        let files = files.map(|(module, (source, own))| bindings::File {
            source,
            module: &module.path,
            variant: &own[0].variant,
            fatbinary: pipeline::embedded_file(self.build, &module.path),
            code: bindings::Evidence::Stored(&module.interface),
            families: own.iter().flat_map(|it| &it.options.families).collect(),
        });
        let request = bindings::Request {
            name: self.build,
            toolkit: toolkit(bundle, &self.bundle())?.version(),
            images: &bundle.images,
            files: &Vec::from_iter(files),
            allowed_empty: AllowedEmpty(&self.settings.allowed_empty),
            c_char_is_signed: Platform::of(&self.settings.environment).c_char_is_signed(),
            long_bytes: bundle.long_bytes,
        };
        Ok(bindings::generate(&request)?.rust)
    }
}

/// The plan of the package's bundles. A plan has no name to tell them apart by, so those that were
/// written with its settings, or else all, must agree.
pub(crate) fn plan(settings: &Settings) -> Result<Option<Plan>> {
    let (wanted, mut fitting) = (settings::of_build(settings), Vec::new());
    for path in bundles(&settings.environment.root()?) {
        fitting.push((format!("{FOLDER}/{}", paths::name(&path)), read(&path)?));
    }
    let fits = |(_, it): &(String, Bundle)| {
        settings::planning(&it.settings).eq(settings::planning(&wanted))
    };
    if fitting.iter().any(fits) {
        fitting.retain(fits);
    }
    let Some((name, first)) = fitting.first() else {
        return Ok(None);
    };
    let differs = |it: &Bundle| (&it.toolkit, &it.images) != (&first.toolkit, &first.images);
    if let Some((other, _)) = fitting.iter().find(|(_, it)| differs(it)) {
        return Err(error!(
            Prebuilt,
            "there is no one plan: {name} and {other} have different targets or toolkits"
        )
        .help("call `plan` after `archs`, `min_arch` and `rdc`, and write both with one toolkit"));
    }
    stored_plan(settings, first, name).map(Some)
}

fn stored_plan(settings: &Settings, bundle: &Bundle, name: &str) -> Result<Plan> {
    Plan::stored(settings, toolkit(bundle, name)?, &bundle.images, name)
}

fn toolkit(bundle: &Bundle, name: &str) -> Result<Toolkit> {
    let release = bundle.toolkit.parse().ok();
    let release = release.filter(|_| !bundle.images.is_empty());
    let toolkit = release.map(|it| Toolkit::of_bundle(it, bundle.buildable.clone()));
    toolkit.ok_or_else(|| damaged(name))
}

fn read(path: &Path) -> Result<Bundle> {
    let bytes = paths::read(path)?;
    Bundle::from_bytes(&bytes).map_err(|it| refusal(&path.to_string_lossy(), it))
}

fn damaged(name: &str) -> Error {
    refusal(name, Defect::Damaged)
}

fn refusal(name: &str, defect: Defect) -> Error {
    error!(Prebuilt, "{name} {defect}").help(match defect {
        Defect::Newer(_) => "run `cargo update fatbin fatbin-build`".to_owned(),
        Defect::LargeFilePointer => "run `git lfs pull`; cargo itself does not".to_owned(),
        _ => format!("fetch the crate again; its author writes the file anew with {WRITE}"),
    })
}
