//! What to change in the plan when a source does not compile for one of its targets.

use super::images::{Images, Reason};
use fatbin_arch::{Arch, Capability};

impl Images {
    /// Next steps for the file `name`, of which the compiler `said` this for the target `failed`.
    /// An object is compiled for all targets at once, so there that is not known.
    pub fn advice(&self, name: &str, failed: Option<Arch>, said: &str) -> Vec<String> {
        let archs = self.archs();
        let refused_on = target_after(said, "not supported on .target 'sm_");
        let suspects = archs.iter().copied();
        let suspects = suspects.filter(|&arch| failed.or(refused_on).is_none_or(|it| it == arch));
        let suspects = Vec::from_iter(suspects);
        let Some(lowest) = suspects.first().map(|arch| arch.capability()) else {
            return Vec::new();
        };

        let mut advice = Vec::new();
        let required = target_after(said, "requires .target sm_").map(Arch::capability);
        let next = archs
            .iter()
            .map(|it| it.capability())
            .find(|&it| it > lowest);
        if let Some(least) = required.or(next).filter(|&least| least > lowest) {
            advice.push(format!(
                "if the file needs a newer GPU, say so in the build script: `.min_arch({})`",
                least.number()
            ));
        }
        let special = archs.iter().copied().find(|special| {
            let fallback = Arch::plain(special.capability());
            let is_ours = matches!(
                self.reason(fallback),
                Some(Reason::NewerGpus | Reason::Covers(_))
            );
            !special.is_plain() && is_ours && suspects.contains(&fallback)
        });
        if let Some(special) = special {
            advice.push(format!(
                "if the file needs the instructions of {special}, leave out its fallback \
                 compute_{}: `.arch_specific(true)` in the build script, or `{special}-real` in \
                 the list of targets",
                special.capability().number()
            ));
        } else if refused_on.is_some_and(|it| it.is_plain() && has_specific(it.capability())) {
            advice.push(
                "if the sources need each GPU's own instructions: `.arch_specific(true)`"
                    .to_owned(),
            );
        }
        let special = special.or(archs.iter().copied().rfind(|it| !it.is_plain()));
        let other = special.filter(|&special| suspects != [special] && archs.len() > 1);
        if other.is_some() || refused_on.is_some() {
            let only = match (other, refused_on) {
                (Some(special), _) => special.to_string(),
                (_, Some(it)) if it.is_plain() && has_specific(lowest) => format!("{it}a"),
                _ => "90a".to_owned(),
            };
            advice.push(format!(
                "if it is for one GPU only: `.file_with({name:?}, |f| f.only_archs({only:?}))`"
            ));
        }
        advice
    }
}

/// Whether GPUs of this capability have instructions that later ones lack.
pub(super) fn has_specific(capability: Capability) -> bool {
    capability.major() >= 9
}

fn target_after(said: &str, words: &str) -> Option<Arch> {
    let rest = said.split_once(words)?.1;
    let target = rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    target.parse().ok()
}
