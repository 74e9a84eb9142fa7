//! Gathers what the planner needs from a build's settings and from the machine.

use super::{Images, Plan, Planner, Request, Setting};
use crate::{Build, Error, ErrorKind, Probe, Result, Toolkit, platform::Platform};
use fatbin_arch::{Arch, Capability};
use semver::VersionReq;

impl Plan {
    pub(crate) fn of(build: &Build) -> Result<Self> {
        let request = Request::first(&build.environment, build.archs.as_deref())?;
        let toolkit = Toolkit::find_matching(&build.environment, &requirement(build)?)?;
        let mut warnings = Vec::new();
        if toolkit.version().major < 12 {
            warnings.push(format!(
                "{toolkit} is older than 12.0, the oldest that fatbin supports"
            ));
        }
        let images = images(build, &toolkit, request.as_ref(), &mut warnings)?;
        Ok(Self {
            toolkit,
            images,
            warnings,
        })
    }

    /// The images of a file, which are the build's unless it has `own_targets`.
    pub(crate) fn for_file(&mut self, build: &Build, own_targets: Option<&str>) -> Result<Images> {
        match Request::parse(own_targets.unwrap_or_default(), Setting::File)? {
            None => Ok(self.images.clone()),
            Some(_) if build.rdc => Err(Error::new(
                ErrorKind::Targets,
                "with rdc(true) the files are linked together, so none can have targets of its own",
            )
            .help("remove only_archs, or compile that file in a second Build")),
            request => images(build, &self.toolkit, request.as_ref(), &mut self.warnings),
        }
    }
}

fn images(
    build: &Build,
    toolkit: &Toolkit,
    request: Option<&Request>,
    warnings: &mut Vec<String>,
) -> Result<Images> {
    let planner = Planner {
        toolkit: toolkit.version(),
        supported: toolkit.archs(),
        min_arch: build.min_arch.as_deref().map(min_arch).transpose()?,
        arm: Platform::of(&build.environment).is_arm(),
        linked: build.rdc,
        probe: &|| Probe::run(&build.environment),
    };
    planner.plan(request, warnings)
}

fn min_arch(text: &str) -> Result<Capability> {
    let plain = text
        .trim()
        .parse::<Arch>()
        .ok()
        .filter(|arch| arch.is_plain());
    plain.map(Arch::capability).ok_or_else(|| {
        Error::new(
            ErrorKind::Targets,
            format!("min_arch is {text:?}, which is not a capability"),
        )
        .help("write one like \"80\" or \"8.6\"; an `a` or `f` target belongs in only_archs")
    })
}

fn requirement(build: &Build) -> Result<VersionReq> {
    let text = build.toolkit_requirement.as_deref().unwrap_or("*");
    VersionReq::parse(text).map_err(|error| {
        Error::new(
            ErrorKind::Setting,
            format!("require_toolkit has {text:?}: {error}"),
        )
        .help("write it as for a cargo dependency, such as \">=12.4\" or \">=12.4, <14\"")
    })
}
