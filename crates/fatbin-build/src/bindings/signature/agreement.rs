//! Whether a kernel takes the same types on every target.

use super::{Binder, Parameter};
use crate::Error;
use crate::bindings::{refusals, types::Difference};
use fatbin_arch::Arch;

impl Binder<'_> {
    /// Finds types of one size that differ, which the images alone cannot show. What they do show,
    /// `by_images`, says more than that two types differ, and less than two layouts.
    pub(super) fn check_readings_agree(
        &self,
        kernel: &str,
        readings: &[(Arch, Vec<Parameter>)],
        by_images: &Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(((first_arch, first), others)) = readings.split_first() else {
            return Ok(());
        };
        for (arch, other) in others {
            for (index, (a, b)) in first.iter().zip(other).enumerate() {
                let (Some(a_source), Some(b_source)) = (&a.source, &b.source) else {
                    continue;
                };
                let named_as_a = |it: &Parameter| {
                    it.source
                        .as_ref()
                        .is_some_and(|it| it.name.is_some() && it.name == a_source.name)
                };
                let moved = !named_as_a(b) && other.iter().any(named_as_a);
                let place = format!("parameter {}", index + 1);
                let (subject, [a, b]) = match self.types.difference(&a.ty, &b.ty) {
                    None if !moved => continue,
                    Some(Difference::Layout(name, layouts)) if !moved => {
                        (format!("`{name}` in {place}"), layouts)
                    }
                    _ if by_images.is_err() => return by_images.clone(),
                    _ if a_source.cpp == b_source.cpp => {
                        let cpp = &a_source.cpp;
                        (
                            place,
                            [format!("`{cpp}`, defined differently"), format!("`{cpp}`")],
                        )
                    }
                    _ => (
                        place,
                        [a_source, b_source].map(|it| format!("`{}`", it.cpp)),
                    ),
                };
                let sides = [(*arch, b), (*first_arch, a)];
                return Err(refusals::differs(self.source, kernel, &subject, sides));
            }
        }
        Ok(())
    }
}
