//! Waits for a scope's work, and decides whether it ran.

use super::cupti::{Origin, Row, Tracing};
use super::log::{Log, Touched};
use super::name::Name;
use super::{Activity, Extras, Report, Times};
use crate::driver::{Context, lock};
use crate::{CuptiUnavailable, Error, ErrorKind, Result, Unverified};
use std::cmp::Reverse;
use std::time::Duration;

/// Our own launches must have records, so giving up is an error.
const FOR_CERTAIN: Duration = Duration::from_secs(2);

pub(super) fn judge(
    context: &'static Context,
    log: &Log,
    tracing: &Result<Tracing, CuptiUnavailable>,
    extras: Extras,
) -> Result<Report> {
    let own = || log.own.iter().filter(|(it, _)| it.gpu == context.index);
    let seen = || log.seen.iter().filter(|(it, _)| it.gpu == context.index);
    let calls = log.calls.get(&context.index).copied().unwrap_or_default();
    let has_launchers = calls.made > 0 || seen().next().is_some();

    // Others' work may be on any stream, but waiting for them all would ruin a graph capture.
    let is_capturing = wait_for_streams(log, context)?;
    if (has_launchers || log.tracer.has_foreign(context)) && !is_capturing {
        context.synchronize()?;
    } else if has_launchers {
        return fail(Unverified::StillCapturing);
    }
    if let Some(refusal) = &log.refusal {
        return Err(refusal.clone());
    }
    log.stubs.values().try_for_each(|stub| stub.check())?;

    let mut report = Report {
        gpu: context.summary.to_string(),
        without_cupti: tracing.as_ref().err().cloned(),
        kernels: Vec::new(),
        copies: Vec::new(),
        api_calls: Vec::new(),
        unconfirmed_calls: 0,
        captured: log.seen_captured + own().map(|(_, tally)| tally.captured).sum::<u64>(),
        empty: own().map(|(_, tally)| tally.empty).sum(),
    };
    if let Ok(tracing) = tracing {
        let unanswered = || tracing.sink.unanswered(context.handle().addr());
        // A replay is answered by its first record, and the others may come later.
        let lacks_own = || {
            let rows = lock(&tracing.sink.rows);
            let sum = |kernel| rows.get(&(context.handle().addr(), Row::Own(kernel)));
            own().any(|(&kernel, it)| sum(kernel).map_or(0, |sum| sum.calls) < it.accepted)
        };
        let has_graphs = log.tracer.has_graphs || seen().any(|(it, _)| it.is_replayed);
        let patience = || match lacks_own() {
            true => Some(FOR_CERTAIN),
            false => patience(&unanswered(), has_graphs, extras),
        };
        tracing.collect(patience).or_else(fail)?;
        add_records(&mut report, tracing, context, is_capturing, extras);
        for (kernel, tally) in own() {
            let rows = report
                .kernels
                .iter()
                .filter(|row| row.label() == Some(kernel));
            let (accepted, recorded) = (tally.accepted, rows.map(Activity::calls).sum());
            if recorded < accepted {
                let kernel = kernel.name;
                return fail(Unverified::NotRecorded {
                    kernel,
                    accepted,
                    recorded,
                });
            }
        }
        if let Some(library) = unanswered().iter().find_map(answerable_library) {
            return fail(Unverified::LauncherNotRecorded { library });
        }
        if extras.api_calls {
            let row = |(name, times): (&&str, &Times)| Activity::plain(name, times.count(), *times);
            report.api_calls = log.api_calls.iter().map(row).collect();
        }
    } else {
        let accepted = own().filter(|(_, tally)| tally.accepted > 0);
        report
            .kernels
            .extend(accepted.map(|(kernel, tally)| Activity::own(*kernel, tally.accepted)));
        report.kernels.extend(seen().map(|(kernel, &calls)| {
            let name = Name::of_symbol(kernel.symbol.unwrap_or("(unnamed)"));
            Activity::foreign(name, kernel.is_replayed, calls)
        }));
        report.unconfirmed_calls = calls.unconfirmed;
    }
    if report.kernels.is_empty() {
        let own = log.own.iter().map(|(it, tally)| (it.gpu, tally.accepted));
        let all = own.chain(log.seen.iter().map(|(it, &count)| (it.gpu, count)));
        let elsewhere = all.filter(|&(gpu, _)| gpu != context.index);
        return fail(Unverified::NoKernelRan {
            captured: report.captured,
            empty: report.empty,
            on_other_gpus: elsewhere.map(|(_, launches)| launches).sum(),
            without_cupti: report.without_cupti,
        });
    }
    for rows in [
        &mut report.kernels,
        &mut report.copies,
        &mut report.api_calls,
    ] {
        rows.sort_by_cached_key(|row| (Reverse(row.times.total()), row.name.text.clone()));
    }
    Ok(report)
}

/// Waits for the streams, and tells whether one could not be waited for, being captured.
fn wait_for_streams(log: &Log, context: &Context) -> Result<bool> {
    let mut any_capturing = false;
    let streams = log.streams.values();
    for Touched {
        queue,
        has_launches,
    } in streams.filter(|it| it.queue.context().is(context))
    {
        match (queue.is_capturing()?, has_launches) {
            (false, _) => queue
                .raw
                .synchronize()
                .and_then(|()| queue.awaited().collect())?,
            (true, false) => any_capturing = true,
            (true, true) => return fail(Unverified::StillCapturing),
        }
    }
    Ok(any_capturing)
}

/// How long to go on asking for records, if some may be missing.
fn patience(unanswered: &[Origin], has_graphs: bool, extras: Extras) -> Option<Duration> {
    /// Other calls may have been captured into a graph, or have had nothing to do.
    const FOR_LIKELY: Duration = Duration::from_millis(200);
    let for_each = unanswered.iter().filter_map(|origin| match origin {
        Origin::Own(_) => Some(FOR_CERTAIN),
        Origin::Replay(contents, _) if contents.foreign.is_empty() && !extras.copies => None,
        Origin::Copy if !extras.copies => None,
        _ => Some(answerable_library(origin).map_or(FOR_LIKELY, |_| FOR_CERTAIN)),
    });
    // Nobody knows how many kernels a graph has.
    for_each.max().or(has_graphs.then_some(Duration::ZERO))
}

fn answerable_library(origin: &Origin) -> Option<&'static str> {
    match origin {
        Origin::Launcher(call) => call.answerable(),
        _ => None,
    }
}

fn add_records(
    report: &mut Report,
    tracing: &Tracing,
    context: &Context,
    is_capturing: bool,
    extras: Extras,
) {
    for ((at, row), sum) in lock(&tracing.sink.rows).iter() {
        // A record without times is proof only of work that has been waited for.
        let calls = if is_capturing {
            sum.times.count()
        } else {
            sum.calls
        };
        let (rows, row) = match row {
            _ if *at != context.handle().addr() || calls == 0 => continue,
            Row::Own(kernel) => (&mut report.kernels, Activity::own(*kernel, calls)),
            Row::Foreign {
                symbol,
                is_replayed,
            } => (
                &mut report.kernels,
                Activity::foreign(Name::of_symbol(symbol), *is_replayed, calls),
            ),
            Row::Copy(_) if !extras.copies => continue,
            Row::Copy(name) => (&mut report.copies, Activity::plain(name, calls, sum.times)),
        };
        rows.push(Activity {
            times: sum.times,
            ..row
        });
    }
}

fn fail<T>(reason: Unverified) -> Result<T> {
    Err(Error::new(ErrorKind::Unverified(reason)))
}
