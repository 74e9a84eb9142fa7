//! Compiles the images of all files: whole, or with `FATBIN_INCREMENTAL` in pieces.

use super::runner::Runner;
use crate::{
    Result,
    nvcc::Context,
    outcome::Why,
    steps::{Code, Compiled, Subject, Task, because, image, pieces::OrWhole},
};

/// One file's code for one target.
pub(super) enum Wanted<'a> {
    Compiled(Subject<'a>),
    /// The file is PTX.
    Assembled(Task<'a, Compiled<Code>>),
}

/// Runs the units of all files in one batch, so that no core waits for a file to finish.
pub(super) fn make(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    wanted: Vec<Wanted<'_>>,
) -> Result<Vec<Compiled<Code>>> {
    let mut tried = Vec::new().into_iter();
    if context.settings.is_incremental()? {
        let subjects = wanted.iter().filter_map(|it| match it {
            Wanted::Compiled(subject) => Some(*subject),
            Wanted::Assembled(_) => None,
        });
        tried = in_pieces(context, runner, &Vec::from_iter(subjects))?.into_iter();
    }
    let (mut tasks, mut ready) = (Vec::new(), Vec::new());
    for wanted in wanted {
        tasks.push(match wanted {
            Wanted::Assembled(task) => task,
            Wanted::Compiled(Subject { recipe, arch }) => match tried.next() {
                None => image::task(context, recipe, arch),
                Some(Err(reason)) => {
                    because(image::task(context, recipe, arch), Why::Whole(reason))
                }
                Some(Ok(code)) => {
                    ready.push(Some(code));
                    continue;
                }
            },
        });
        ready.push(None);
    }
    let mut made = runner.run(tasks)?.into_iter();
    let all = ready.into_iter();
    Ok(all.filter_map(|it| it.or_else(|| made.next())).collect())
}

/// What rules pieces out before the text is known.
fn obstacle(context: &Context<'_>, subject: Subject<'_>) -> Option<&'static str> {
    if context.settings.rdc {
        Some("the build has `rdc`")
    } else if subject.recipe.denies_spills() {
        Some("it denies spills, and pieces spill otherwise than the whole")
    } else if subject.invocation(context).records_lines(context) {
        Some("its code records line numbers, which any edit moves")
    } else {
        None
    }
}

fn in_pieces(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    subjects: &[Subject<'_>],
) -> Result<Vec<OrWhole<Compiled<Code>>>> {
    let (mut results, mut hopeful) = (Vec::new(), Vec::new());
    for (index, &subject) in subjects.iter().enumerate() {
        let obstacle = obstacle(context, subject);
        hopeful.extend(obstacle.is_none().then_some(index));
        results.push(Err(obstacle
            .unwrap_or("it has fewer than two kernels")
            .to_owned()));
    }
    let cuts = runner.run(
        hopeful
            .iter()
            .map(|&it| subjects[it].cut(context))
            .collect(),
    )?;

    let (mut tasks, mut cut_up) = (Vec::new(), Vec::new());
    for (index, cut) in hopeful.into_iter().zip(&cuts) {
        let (subject, pieces) = (subjects[index], cut.product.read()?.pieces);
        if !pieces.is_empty() {
            cut_up.push((index, pieces.len() + 1, &cut.text));
            tasks.push(subject.check(context, &cut.product));
            let pieces = pieces.iter().map(|it| it.digest).enumerate();
            tasks.extend(pieces.map(|piece| subject.piece(context, &cut.product, piece)));
        }
    }
    let mut made = runner.run(tasks)?.into_iter();
    let joins = cut_up.iter().map(|&(index, count, _)| {
        let pieces = made.by_ref().take(count);
        subjects[index].join(context, pieces.collect())
    });
    let joined = runner.run(joins.collect())?;
    for ((index, _, text), joined) in cut_up.into_iter().zip(joined) {
        results[index] = match joined.read()? {
            Ok(code) => Ok(Compiled {
                product: context.hand_on(&code)?,
                text: text.clone(),
            }),
            Err(reason) => Err(reason),
        };
    }
    Ok(results)
}
