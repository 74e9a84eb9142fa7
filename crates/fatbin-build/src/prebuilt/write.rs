//! Storing a finished `compile` in its package.

use super::{FOLDER, Shelf, bundles, inputs, places::Places, settings};
use crate::{
    Result,
    bundle::{Bundle, Module},
    error, paths,
    pipeline::{Finished, Order},
};

/// The most that crates.io takes for one package.
const REGISTRY_LIMIT: u64 = 10_000_000;

/// In force even where the repository says that every file is text.
const ATTRIBUTES: &str = "*.bundle binary\n";

impl Shelf<'_> {
    /// Fails before anything is compiled.
    pub fn prepare_to_write(&self) -> Result<()> {
        settings::refuse_variables(self.settings)
    }

    /// Returns what to tell the author. The old bundle stays until the new one is whole.
    pub fn write(
        &self,
        order: Order<'_>,
        finished: &Finished<'_>,
        modules: Vec<Module>,
    ) -> Result<Vec<String>> {
        let (context, plan) = (&finished.context, &finished.plan);
        let places = Places::of(self.settings)?;
        let sources = finished.sources.iter();
        let sources = sources.map(|it| settings::of_source(it, &places));
        let bundle = Bundle {
            toolkit: plan.toolkit().release().to_string(),
            buildable: plan.toolkit().archs().to_vec(),
            images: plan.images.iter().collect(),
            long_bytes: context.platform.long_bytes(),
            settings: settings::of_build(self.settings),
            sources: sources.collect(),
            inputs: inputs::record(context, &finished.consulted, &places)?,
            modules,
        };
        let (name, bytes) = (self.bundle(), bundle.to_bytes());

        // What a dependent will get must be what the author has tested.
        let reread = Bundle::from_bytes(&bytes).ok();
        let rust = reread.map(|it| self.bindings(&it, &finished.sources));
        if rust.transpose()?.map(String::into_bytes) != Some(paths::read(&order.rust_file())?) {
            return Err(
                error!(Output, "{name} would not give the bindings of this build")
                    .help("this is a fault in fatbin: report it with the sources"),
            );
        }
        let attributes = self.path(FOLDER).join(".gitattributes");
        if !attributes.exists() {
            paths::write(&attributes, ATTRIBUTES.as_bytes())?;
        }
        paths::write(&self.path(&name), &bytes)?;

        let (size, images) = (megabytes(bytes.len() as u64), error::list(&bundle.images));
        let version = plan.toolkit().version();
        let mut news = vec![format!("wrote {name}: {size}, CUDA {version}, {images}")];
        let sizes = bundles(&self.root).into_iter().flat_map(|it| it.metadata());
        let total = sizes.map(|it| it.len()).sum();
        if total > REGISTRY_LIMIT {
            news.push(format!(
                "the bundles in {FOLDER} come to {}, and crates.io takes 10 MB for a whole \
                 package; name fewer targets, or divide the kernels among several crates",
                megabytes(total)
            ));
        }
        Ok(news)
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.2} MB", bytes as f64 / 1e6)
}
