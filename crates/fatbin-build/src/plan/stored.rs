//! The plan of a build whose images exist already.

use super::{Images, Plan, Reason, images, request::Request};
use crate::{Result, config::Settings, error, toolkit::Toolkit};
use fatbin_arch::{Image, select};

impl Plan {
    /// Fails if a variable asks for a target that is not among those `stored` in `bundle`.
    pub(crate) fn stored(
        settings: &Settings,
        toolkit: Toolkit,
        stored: &[Image],
        bundle: &str,
    ) -> Result<Self> {
        if let Some(request) = Request::first(&settings.environment, None)? {
            let (asked, _) = images(settings, &toolkit, Some(&request))?;
            let is_named = |reason: &Reason| {
                !matches!(
                    reason,
                    Reason::NewerGpus | Reason::Covers(_) | Reason::MinArch
                )
            };
            let named = asked.0.iter().filter(|it| is_named(&it.reason));
            let lacking =
                Vec::from_iter(named.map(|it| it.image).filter(|it| !stored.contains(it)));
            if let Some(first) = lacking.first() {
                let (setting, gpu) = (request.setting, first.arch.capability());
                let runs = select(stored.iter().copied(), gpu).map_or(String::new(), |it| {
                    format!("; a GPU of capability {gpu} then runs {it}")
                });
                return Err(error!(
                    Targets,
                    "{setting} asks for {}, but {bundle} has only {}",
                    error::list(&lacking),
                    error::list(stored)
                )
                .help(format!("unset {setting} to take these images{runs}")));
            }
        }
        let mut images = Images::default();
        for &image in stored {
            images.add(image, Reason::Prebuilt);
        }
        Ok(Self {
            toolkit,
            images,
            warnings: Vec::new(),
        })
    }
}
