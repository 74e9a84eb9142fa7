//! Runs the candidates on the caller's buffers: once to compare their results, then against the clock.
//!
//! The buffers are restored before every run, so a kernel that sorts in place is not timed on sorted data.

use super::compare::{Difference, Expected};
use super::field::{Choice, Field, Row, is_misfit};
use super::helpers::Helpers;
use super::race;
use super::stand_in::StandIns;
use super::tuning::Tuned;
use super::variants::{Family, Rules};
use crate::error::Locate;
use crate::{Buffer, DeviceData, Error, ErrorKind, Result, Stream, View, ViewMut};
use std::mem;
use std::panic::Location;
use std::time::{Duration, Instant};

/// A guess at the host's time for queueing one run, until a round has shown it.
const QUEUEING: Duration = Duration::from_micros(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

struct Trial<'a> {
    stream: &'a Stream,
    family: &'a mut dyn Family,
    caller: &'static Location<'static>,
    stand_ins: StandIns<'a>,
    /// What each output held at the start.
    saved: Vec<Buffer<u8>>,
}

/// What the reference left in each output, with its name, unless it is scratch.
type Expectations = Vec<Option<(String, Expected)>>;

/// The ranking, and how long it took. Times and refusals go into `field`.
pub(super) fn run(
    stream: &Stream,
    family: &mut dyn Family,
    field: &mut Field,
    caller: &'static Location<'static>,
) -> Result<(Vec<Choice>, Duration)> {
    let (start, name) = (Instant::now(), field.written.name());
    let fitting = Vec::from_iter(field.fitting().map(|(row, _)| row.choice));
    if fitting.len() == 1 {
        return Ok((fitting, start.elapsed()));
    }
    check(family, &field.rules).for_kernel(name)?;
    let mut saved = Vec::new();
    let save = |_, output: ViewMut<'_, u8>| stream.duplicate(output).map(|it| saved.push(it));
    each_output(family, save).for_kernel(name)?;
    let mut trial = Trial {
        stream,
        family,
        caller,
        stand_ins: StandIns::new(stream, field)?,
        saved,
    };
    let ranking = trial.compare(field).and_then(|()| trial.time(field));
    let restored = trial.restore().for_kernel(name);
    Ok((ranking?, restored.map(|()| start.elapsed())?))
}

/// Whether `name` is the output `whole`, or a part of it.
fn is_within(name: &str, whole: &str) -> bool {
    let rest = name.strip_prefix(whole);
    rest.is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
}

fn check(family: &mut dyn Family, rules: &Rules) -> Result<()> {
    if let Some(wrong) = rules.tolerance.filter(|it| !(0.0..=f64::MAX).contains(it)) {
        return Err(Error::rejected(format!(
            "the tolerance is {wrong}\nGive a finite share, such as 1e-3, or name the output in `scratch`."
        )));
    }
    let outputs = family.with(0, |it| it.views()).outputs;
    if let Some(unknown) = outputs.iter().find(|it| it.element.is_none()) {
        return Err(Error::rejected(format!(
            "a tuner cannot save the memory behind `{}`, which is a raw tensor map\n\
             Make it with `TensorMap::new_mut`, or pass its `view()` if the kernel only loads.",
            unknown.name
        )));
    }
    let is_known = |name: &str| outputs.iter().any(|it| is_within(&it.name, name));
    match rules.scratch.iter().find(|it| !is_known(it)) {
        None => Ok(()),
        Some(name) => Err(Error::rejected(format!(
            "`scratch` has {name:?}, but the kernel's outputs are {:?}\nName them as its struct does.",
            Vec::from_iter(outputs.iter().map(|it| &it.name))
        ))),
    }
}

/// Shows the bytes of each output that has any, with its position among those.
fn each_output(
    family: &mut dyn Family,
    mut visit: impl FnMut(usize, ViewMut<'_, u8>) -> Result<()>,
) -> Result<()> {
    let (mut position, mut result) = (0, Ok(()));
    family.with(0, |it| {
        it.outputs(&mut |region| {
            if region.bytes > 0 && result.is_ok() {
                // SAFETY: the arguments borrow these bytes exclusively, and are not in use meanwhile.
                // They only ever get zeros, bytes that they held, or bytes that a kernel wrote.
                result = visit(position, unsafe {
                    ViewMut::new(View::new(region, region.bytes))
                });
                position += 1;
            }
        });
    });
    result
}

impl Trial<'_> {
    fn restore(&mut self) -> Result<()> {
        let (stream, saved) = (self.stream, &self.saved);
        each_output(self.family, |at, output| stream.copy(&saved[at], output))
    }

    fn prepare(&mut self, row: &Row) -> Result<()> {
        self.stand_ins.reset(row.kernel)?;
        self.restore()
    }

    fn launch(&mut self, Choice { variant, shape }: Choice) -> Result<()> {
        let (stream, kernels, caller) = (self.stream, &self.stand_ins.kernels, self.caller);
        (self.family).with(variant, |it| {
            it.launch(stream, Some(kernels), shape, caller)
        })
    }

    fn compare(&mut self, field: &mut Field) -> Result<()> {
        // Outputs that already hold the result would hide a candidate that forgets a part. Other
        // arguments are never altered, since a kernel may assert on what it reads.
        for at in self.compare_once(field, None)? {
            let zeros = self.stream.zeros(self.saved[at].len())?;
            let given = mem::replace(&mut self.saved[at], zeros);
            let compared = self.compare_once(field, Some(at));
            self.saved[at] = given;
            compared?;
        }
        field.require_one()
    }

    /// The first candidate that runs is the reference. Returns the outputs that were compared, if it
    /// changed none of them. Nothing is compared if it does not write the one that was `cleared`.
    fn compare_once(&mut self, field: &mut Field, cleared: Option<usize>) -> Result<Vec<usize>> {
        let (stream, mut reference, mut unchanged) = (self.stream, None, Vec::new());
        for row in &mut field.rows {
            let Ok(shape) = row.shape else { continue };
            self.prepare(row)?;
            match self.launch(row.choice) {
                Err(error) if is_misfit(&error) => {
                    row.shape = Err(error);
                    continue;
                }
                launched => launched?,
            }
            stream.synchronize()?;
            let name = row.kernel.name();
            let candidate = Tuned { name, shape };
            let Some((first, expected)) = &reference else {
                let expected = self.expect(&field.rules).for_kernel(name)?;
                unchanged = self.unchanged(&expected).for_kernel(name)?;
                if cleared.is_some_and(|at| unchanged.contains(&at)) {
                    break;
                }
                if unchanged.len() < expected.iter().flatten().count() {
                    unchanged.clear();
                }
                reference = Some((candidate, expected));
                continue;
            };
            let compare = |at: usize, found: ViewMut<'_, u8>| {
                let Some((output, expected)) = &expected[at] else {
                    return Ok(());
                };
                match expected.compare(stream, found.view())? {
                    None => Ok(()),
                    Some(it) => Err(disagreement(output, [*first, candidate], it)),
                }
            };
            each_output(self.family, compare).for_kernel(name)?;
        }
        Ok(unchanged)
    }

    /// The outputs that agree with what they held before the run.
    fn unchanged(&self, expected: &Expectations) -> Result<Vec<usize>> {
        let mut unchanged = Vec::new();
        for (at, (expected, before)) in expected.iter().zip(&self.saved).enumerate() {
            if let Some((_, it)) = expected
                && it.compare(self.stream, before.view())?.is_none()
            {
                unchanged.push(at);
            }
        }
        Ok(unchanged)
    }

    fn expect(&mut self, rules: &Rules) -> Result<Expectations> {
        let (stream, mut all) = (self.stream, Vec::new());
        let named = self.family.with(0, |it| it.views()).outputs;
        each_output(self.family, |at, output| {
            let place = (output.address(), output.len());
            let known = named.iter().find(|it| (it.address, it.bytes) == place);
            let name = known.map_or(format!("output {at}"), |it| it.name.clone());
            let element = known.and_then(|it| it.element);
            let (bytes, parts) = element.map_or((1, u8::parts()), |it| (it.bytes, (it.parts)()));
            let is_compared = !rules.scratch.iter().any(|it| is_within(&name, it));
            let expect = || Expected::new(stream, output.view(), (bytes, &parts), rules.tolerance);
            let expected = is_compared.then(expect).transpose()?;
            all.push(expected.map(|it| (name, it)));
            Ok(())
        })?;
        Ok(all)
    }

    fn time(&mut self, field: &mut Field) -> Result<Vec<Choice>> {
        let mut rows = Vec::from_iter(field.rows.iter_mut().filter(|it| it.shape.is_ok()));
        let (stream, mut queueing) = (self.stream, QUEUEING);
        let helpers = Helpers::of(stream.queue.context())?;
        let ranking = race::run(rows.len(), |order| {
            let (begun, runs, mut events) = (Instant::now(), order.len() as u32, Vec::new());
            // The host gets ahead meanwhile. If the GPU had to wait for it, that would be timed too.
            helpers.pause(stream, (queueing * (runs + 1)).min(LONGEST_PAUSE))?;
            for &at in order {
                self.prepare(rows[at])?;
                let start = stream.record()?;
                self.launch(rows[at].choice)?;
                events.push((start, stream.record()?));
            }
            queueing = begun.elapsed() / runs;
            let times = events.iter().map(|(start, end)| end.since(start));
            Ok((times.collect::<Result<_>>()?, begun.elapsed()))
        })?;
        let choices = ranking.into_iter().map(|(at, times)| {
            rows[at].times = times;
            rows[at].choice
        });
        Ok(choices.collect())
    }
}

fn disagreement(output: &str, candidates: [Tuned; 2], difference: Difference) -> Error {
    Error::new(ErrorKind::Disagreement {
        output: output.to_owned(),
        element: difference.element,
        byte: difference.byte,
        candidates: candidates.map(|it| it.to_string()),
        values: difference.values,
        allowed: difference.allowed,
    })
}
