//! A step that reads no source tree: its key covers every byte that it is given.

use super::{
    job::{Account, Job, Lookup, Read, SLIGHT, Task},
    records::Answer,
};
use crate::{
    Result,
    engine::{Digest, Key, Record, Stored},
    nvcc::{Context, Workshop},
    outcome::{Step, Why, Work},
};

/// Returns the product, and what the tool said.
type Tool<'a, P> = dyn Fn(&Workshop<'_>) -> Result<(P, String)> + Sync + 'a;

struct Derived<'a, P> {
    name: &'a str,
    step: Step,
    key: Digest,
    tool: Box<Tool<'a, P>>,
}

pub(super) fn task<'a, P: Record + 'a, T: From<Stored<P>>>(
    context: &Context<'_>,
    (name, step): (&'a str, Step),
    key: Key,
    tool: impl Fn(&Workshop<'_>) -> Result<(P, String)> + Sync + 'a,
) -> Task<'a, T> {
    let key = key.part(context.toolchain.identity).part(step.to_string());
    Box::new(Derived {
        name,
        step,
        key: key.finish(),
        tool: Box::new(tool),
    })
}

impl<P: Record, T: From<Stored<P>>> Job<T> for Derived<'_, P> {
    fn subject(&self) -> (&str, Step) {
        (self.name, self.step)
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup<T> {
        let Some(Answer { product, warnings }) = Answer::<P>::load(context, self.key) else {
            return Lookup::Miss(Why::NotCached, SLIGHT);
        };
        let account = Account::new(warnings, Work::Reused, Read::Nothing);
        Lookup::Hit(product.into(), account)
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<(T, Account)> {
        let (product, said) = (self.tool)(workshop)?;
        let answer = Answer::new(workshop.context, &product, &said)?;
        answer.product.store(&workshop.context.cache);
        answer.store(&workshop.context.cache, self.key, |_| true);
        let account = Account::new(answer.warnings, Work::Built, Read::Nothing);
        Ok((answer.product.into(), account))
    }
}
