//! Deciding which images to build, and remembering why.

mod advice;
mod fallback;
mod images;
mod request;
mod stored;
mod targets;
#[cfg(test)]
mod tests;

pub(crate) use images::Images;
pub use images::{PlannedImage, Reason, gencode};
pub use request::Setting;

use crate::{
    Result,
    config::{Platform, Prebuilt, Settings},
    error,
    toolkit::{Probe, Toolkit, first_toolkit},
};
use fatbin_arch::{Arch, Capability};
use request::Request;
use semver::VersionReq;
use std::fmt;
use targets::Planner;

/// The toolkit and the images that a build will use.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) toolkit: Toolkit,
    pub(crate) images: Images,
    pub(crate) warnings: Vec<String>,
}

impl Plan {
    /// The toolkit that compiles.
    pub fn toolkit(&self) -> &Toolkit {
        &self.toolkit
    }

    /// The images of every file that has no targets of its own.
    pub fn images(&self) -> &[PlannedImage] {
        &self.images.0
    }

    /// The architectures of those images, in ascending order.
    pub fn archs(&self) -> Vec<Arch> {
        Vec::from_iter(self.images.archs())
    }

    /// The lowest capability that is built for: the one to choose flags and macros by.
    pub fn lowest(&self) -> Capability {
        self.archs()
            .first()
            .expect("a plan has an image")
            .capability()
    }

    /// The flags that make a plain nvcc command build the same images.
    pub fn gencode_flags(&self) -> Vec<String> {
        self.images.gencode_flags()
    }

    /// What the user should know about these choices.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn of(settings: &Settings) -> Result<Self> {
        let mut request = Request::first(&settings.environment, settings.archs.as_deref())?;
        if request.is_none() && settings.writes_bundle()? {
            request = Request::parse("portable", Setting::Variable(Prebuilt::VARIABLE))?;
        }
        let toolkit = first_toolkit(&settings.environment, &requirement(settings)?)?;
        let mut warnings = Vec::new();
        if toolkit.version().major < 12 {
            warnings.push(format!(
                "{toolkit} is older than 12.0, the oldest that fatbin supports"
            ));
        }
        let (images, more) = images(settings, &toolkit, request.as_ref())?;
        warnings.extend(more);
        Ok(Self {
            toolkit,
            images,
            warnings,
        })
    }

    /// The images of a file, which are the build's unless it has `own_targets`; and warnings.
    pub(crate) fn for_file(
        &self,
        settings: &Settings,
        own_targets: Option<&str>,
    ) -> Result<(Images, Vec<String>)> {
        match Request::parse(own_targets.unwrap_or_default(), Setting::File)? {
            None => Ok((self.images.clone(), Vec::new())),
            Some(_) if settings.rdc => Err(error!(
                Targets,
                "with rdc(true) the files are linked together, so none can have targets of its own"
            )
            .help("remove only_archs, or compile that file in a second Build")),
            request => images(settings, &self.toolkit, request.as_ref()),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.toolkit)?;
        let mut images = self.images().iter();
        images.try_for_each(|PlannedImage { image, reason }| write!(f, "\n{image}: {reason}"))
    }
}

fn images(
    settings: &Settings,
    toolkit: &Toolkit,
    request: Option<&Request>,
) -> Result<(Images, Vec<String>)> {
    let planner = Planner {
        toolkit: toolkit.version(),
        supported: toolkit.archs(),
        min_arch: settings.min_arch.as_deref().map(min_arch).transpose()?,
        arch_specific: settings.arch_specific,
        arm: Platform::of(&settings.environment).is_arm(),
        linked: settings.rdc,
        probe: &|| Probe::run(&settings.environment),
    };
    planner.plan(request)
}

fn min_arch(text: &str) -> Result<Capability> {
    let plain = text
        .trim()
        .parse::<Arch>()
        .ok()
        .filter(|arch| arch.is_plain());
    plain.map(Arch::capability).ok_or_else(|| {
        error!(Targets, "min_arch is {text:?}, which is not a capability")
            .help("write one like \"80\" or \"8.6\"; an `a` or `f` target belongs in only_archs, or use arch_specific")
    })
}

fn requirement(settings: &Settings) -> Result<VersionReq> {
    let text = settings.toolkit_requirement.as_deref().unwrap_or("*");
    VersionReq::parse(text).map_err(|error| {
        error!(Setting, "require_toolkit has {text:?}: {error}")
            .help("write it as for a cargo dependency, such as \">=12.4\" or \">=12.4, <14\"")
    })
}
