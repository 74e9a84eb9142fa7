//! From targets to images, with the fallbacks that leave no GPU without one.

use super::{
    images::{Images, Reason},
    request::{Form, Request, Setting},
    targets::{Planner, Target},
};
use crate::{Result, error, lean::Arrange};
use fatbin_arch::{Arch, Capability, Image, Suffix, select};

impl Planner<'_> {
    /// The images, and warnings about them.
    pub fn plan(&self, request: Option<&Request>) -> Result<(Images, Vec<String>)> {
        let mut warnings = Vec::new();
        let mut targets = self.targets(request, &mut warnings)?;
        // A file's own targets are meant as they are written.
        if request.is_none_or(|it| it.setting != Setting::File) {
            targets
                .iter_mut()
                .for_each(|it| it.arch = self.specific(it.arch));
        }
        Ok((images(self, &targets)?, warnings))
    }
}

fn images(planner: &Planner<'_>, targets: &[Target]) -> Result<Images> {
    let mut images = Images::default();
    for Target { arch, form, reason } in targets {
        if *form != Form::Virtual {
            images.add(Image::sass(*arch), reason.clone());
        }
        if matches!(form, Form::Virtual | Form::WithPtx) {
            images.add(Image::ptx(*arch), reason.clone());
        }
    }
    let promising = || {
        targets
            .iter()
            .filter(|it| it.form != Form::Real)
            .map(|it| it.arch)
            .filter(|arch| arch.is_plain() || !planner.arch_specific)
    };
    if !planner.linked {
        let highest_plain = promising().filter(|arch| arch.is_plain()).max();
        for arch in promising()
            .filter(|arch| !arch.is_plain())
            .chain(highest_plain)
        {
            images.add(
                Image::ptx(Arch::plain(arch.capability())),
                Reason::NewerGpus,
            );
        }
    }

    // PTX for the highest target does nothing for a GPU that lies between two targets.
    let mut gpus = Vec::from_iter(Capability::KNOWN.into_iter().chain(planner.plain()));
    gpus.arrange();
    gpus.dedup();
    for gpu in gpus.into_iter().filter(|&gpu| planner.platform_has(gpu)) {
        let bases = promising().map(Arch::capability);
        let Some(base) = bases.filter(|&base| base <= gpu).max() else {
            continue;
        };
        if select(images.iter(), gpu).is_some() {
            continue;
        }
        if !planner.linked {
            images.add(Image::ptx(Arch::plain(base)), Reason::Covers(gpu));
        } else if planner.supported.contains(&Arch::plain(gpu)) {
            images.add(
                Image::sass(planner.specific(Arch::plain(gpu))),
                Reason::Covers(gpu),
            );
        }
    }
    refuse_clash(&images).map(|()| images)
}

fn refuse_clash(images: &Images) -> Result<()> {
    let has_sass = |arch| images.iter().any(|image| image == Image::sass(arch));
    let clash = images.archs().into_iter().find(|&arch| {
        arch.suffix() == Suffix::Family
            && has_sass(arch)
            && has_sass(Arch::plain(arch.capability()))
    });
    clash.map_or(Ok(()), |family| {
        let plain = Arch::plain(family.capability());
        Err(error!(
            Targets,
            "one fatbinary cannot hold machine code for both {plain} and {family}"
        )
        .help(format!(
            "keep {family} if the kernels use its instructions, else {plain}"
        )))
    })
}
