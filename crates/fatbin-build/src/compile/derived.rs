use super::{Context, Job, Lookup, Made, Product, Read, Workshop, diagnostics, records::Answer};
use crate::{
    Result, Step, Why, Work,
    digest::{Digest, Key},
    schedule::Demand,
};
use std::time::Duration;

type Tool<'a> = dyn Fn(&Workshop<'_>) -> Result<(Product, String)> + Sync + 'a;

/// A step that reads no source tree: its key covers every byte that it is given.
pub(crate) struct Derived<'a> {
    name: &'a str,
    step: Step,
    key: Digest,
    /// Returns the product, and what the tool said.
    tool: Box<Tool<'a>>,
}

impl<'a> Derived<'a> {
    pub fn new(
        context: &Context<'_>,
        name: &'a str,
        step: Step,
        key: Key,
        tool: impl Fn(&Workshop<'_>) -> Result<(Product, String)> + Sync + 'a,
    ) -> Self {
        let key = key
            .part(context.toolchain.identity)
            .part(step.to_string())
            .finish();
        Self {
            name,
            step,
            key,
            tool: Box::new(tool),
        }
    }
}

impl Job for Derived<'_> {
    fn subject(&self) -> (&str, Step) {
        (self.name, self.step)
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup {
        match Answer::load(&context.cache, self.key) {
            Some(Answer { product, warnings }) => Lookup::Hit(Box::new(Made {
                product,
                warnings,
                work: Work::Reused,
                read: Read::Nothing,
            })),
            None => Lookup::Miss(
                Why::NotCached,
                Demand {
                    time: Duration::ZERO,
                    memory: 256 << 20,
                    width: 1,
                },
            ),
        }
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<Made> {
        let (product, said) = (self.tool)(workshop)?;
        let answer = Answer {
            product,
            warnings: diagnostics::messages(&said),
        };
        answer.product.store(&workshop.context.cache);
        answer.store(&workshop.context.cache, self.key);
        Ok(Made {
            product: answer.product,
            warnings: answer.warnings,
            work: Work::Built,
            read: Read::Nothing,
        })
    }
}
