//! Waits for a scope's work, and decides whether it ran.

use super::cupti::{Record, Tracing, Work};
use super::log::{Log, Origin, Tally, Touched};
use super::name::Name;
use super::{Activity, CuptiUnavailable, Extras, Report, Times, Unverified};
use crate::abi::Function;
use crate::context::Context;
use crate::{Error, ErrorKind, Result};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;
use std::time::Duration;

/// The calls that queued work on one GPU, by correlation.
type Origins = HashMap<u32, Origin>;

pub(super) fn judge(
    context: &'static Context,
    log: &Log,
    tracing: &Result<Tracing, CuptiUnavailable>,
    extras: Extras,
) -> Result<Report> {
    let is_here = |tally: &&Tally| tally.function.limits.context.is(context);
    let tallies: Vec<_> = log.tallies.iter().filter(is_here).collect();
    let streams: Vec<_> = log
        .streams
        .iter()
        .filter(|touched| touched.queue.context.is(context))
        .collect();
    let traces = log
        .traces
        .iter()
        .filter(|trace| trace.context == context.handle().addr());
    let origins: Origins = traces
        .map(|trace| (trace.correlation, trace.origin))
        .collect();
    let has_calls = streams.iter().any(|touched| touched.library_calls > 0);
    let (seen, seen_elsewhere): (Vec<_>, Vec<_>) = log
        .seen
        .iter()
        .partition(|(kernel, _)| kernel.gpu == context.index);
    let has_launchers = has_calls || !seen.is_empty();

    // Others' work may be on any stream, but waiting for them all would ruin a graph capture.
    let has_foreign = has_launchers
        || origins.values().any(|origin| {
            matches!(
                origin,
                Origin::Launcher(_) | Origin::Foreign | Origin::Graph
            )
        });
    let is_capturing = wait_for(&streams)?;
    if has_foreign && !is_capturing {
        context.synchronize()?;
    } else if has_launchers {
        return fail(Unverified::StillCapturing);
    }
    if let Some(refusal) = log.refusals.first() {
        return Err(refusal.clone());
    }

    let mut report = Report {
        gpu: context.summary.to_string(),
        without_cupti: tracing.as_ref().err().cloned(),
        kernels: Vec::new(),
        copies: Vec::new(),
        api_calls: Vec::new(),
        unconfirmed_calls: 0,
        captured: log.seen_captured + tallies.iter().map(|it| it.captured).sum::<u64>(),
        empty: tallies.iter().map(|tally| tally.empty).sum(),
    };
    match tracing {
        Ok(tracing) => {
            let records = tracing
                .collect(|records| patience(&origins, records, extras))
                .or_else(fail)?;
            // A record without times is proof only of work that has been waited for.
            let is_proof = |record: &&Record| record.duration.is_some() || !is_capturing;
            add_records(
                &mut report,
                records.iter().filter(is_proof),
                &origins,
                extras,
            );
            check_recorded(&tallies, &report)?;
            check_launchers(&origins, &records)?;
            if extras.api_calls {
                let row =
                    |(name, times): (&&str, &Times)| Activity::plain(name, times.count(), *times);
                report.api_calls = log.api_calls.iter().map(row).collect();
            }
        }
        Err(_) => {
            let accepted = tallies.iter().filter(|tally| tally.accepted > 0);
            let of_libraries = seen.iter().map(|&(kernel, &calls)| {
                let name = Name::of_symbol(kernel.symbol.unwrap_or("(unnamed)"));
                let row = Activity::foreign(name, kernel.replayed);
                Activity { calls, ..row }
            });
            report.kernels = accepted
                .map(|tally| Activity::own(tally.function, tally.accepted))
                .chain(of_libraries)
                .collect();
            report.unconfirmed_calls = streams.iter().map(|it| it.unconfirmed_calls).sum();
        }
    }
    if report.kernels.is_empty() {
        let elsewhere = log.tallies.iter().filter(|tally| !is_here(tally));
        return fail(Unverified::NoKernelRan {
            captured: report.captured,
            empty: report.empty,
            on_other_gpus: elsewhere
                .map(|tally| tally.accepted)
                .chain(seen_elsewhere.iter().map(|&(_, &launches)| launches))
                .sum(),
            without_cupti: report.without_cupti,
        });
    }
    for rows in [
        &mut report.kernels,
        &mut report.copies,
        &mut report.api_calls,
    ] {
        rows.sort_by_key(|row| Reverse(row.times.total()));
    }
    Ok(report)
}

/// Waits for the streams, and tells whether one could not be waited for, being captured.
fn wait_for(streams: &[&Touched]) -> Result<bool> {
    let mut any_capturing = false;
    for Touched {
        queue,
        has_launches,
        ..
    } in streams
    {
        queue.context.bind()?;
        match (queue.is_capturing()?, has_launches) {
            (false, _) => queue.synchronize()?,
            (true, false) => any_capturing = true,
            (true, true) => return fail(Unverified::StillCapturing),
        }
    }
    Ok(any_capturing)
}

/// How long to go on asking for records, if some may be missing.
fn patience(origins: &Origins, records: &[Record], extras: Extras) -> Option<Duration> {
    /// Our own launches must have records, so giving up is an error.
    const FOR_CERTAIN: Duration = Duration::from_secs(2);
    /// Other calls may have been captured into a graph, or have had nothing to do.
    const FOR_LIKELY: Duration = Duration::from_millis(200);
    let recorded: HashSet<_> = records.iter().map(|record| record.correlation).collect();
    let for_each = origins.iter().map(|(correlation, origin)| {
        match (origin, recorded.contains(correlation)) {
            (Origin::Own(_) | Origin::Launcher(_), false) => Some(FOR_CERTAIN),
            (Origin::Foreign | Origin::Graph, false) => Some(FOR_LIKELY),
            (Origin::Copy, false) if extras.copies => Some(FOR_LIKELY),
            // Nobody knows how many kernels a graph has.
            (Origin::Graph, true) => Some(Duration::ZERO),
            _ => None,
        }
    });
    for_each.max().flatten()
}

fn add_records<'a>(
    report: &mut Report,
    records: impl Iterator<Item = &'a Record>,
    origins: &Origins,
    extras: Extras,
) {
    let (mut kernels, mut copies) = (BTreeMap::new(), BTreeMap::new());
    for record in records {
        let row = match (origins.get(&record.correlation), &record.work) {
            (Some(Origin::Graph | Origin::Copy), Work::Kernel(symbol))
                if is_the_drivers(symbol) =>
            {
                continue;
            }
            (Some(&origin), Work::Kernel(symbol)) => {
                let own = match origin {
                    // Kernels that it launched in turn have its correlation, and other names.
                    Origin::Own(function) if function.symbol == &**symbol => Some(function),
                    _ => None,
                };
                let replayed = matches!(origin, Origin::Graph);
                let key = (symbol.clone(), own.map(ptr::from_ref::<Function>), replayed);
                kernels.entry(key).or_insert_with(|| match own {
                    Some(function) => Activity::own(function, 0),
                    None => Activity::foreign(Name::of_symbol(symbol), replayed),
                })
            }
            (Some(_), Work::Copy(name)) if extras.copies => copies
                .entry(name)
                .or_insert_with(|| Activity::plain(name, 0, Times::default())),
            _ => continue,
        };
        row.calls += 1;
        row.times.extend(record.duration);
    }
    report.kernels = kernels.into_values().collect();
    report.copies = copies.into_values().collect();
}

/// The driver does some of a graph's fills and copies with kernels, such as `memset32`, `memcpy128`,
/// `memcpy_post` and `memcpyDtoD2D_aligned`. Only their names tell them from the program's.
fn is_the_drivers(symbol: &str) -> bool {
    let rest = symbol
        .strip_prefix("memset")
        .or(symbol.strip_prefix("memcpy"));
    rest.is_some_and(|rest| {
        let starts = ["_post", "_pre_post", "DtoD", "D3Dto", "A2Dto", "A3Dto"];
        rest.starts_with(|c: char| c.is_ascii_digit())
            || starts.iter().any(|it| rest.starts_with(it))
    })
}

fn check_recorded(tallies: &[&Tally], report: &Report) -> Result<()> {
    for tally in tallies {
        let kernel = tally.function.kernel;
        let recorded = report
            .kernels
            .iter()
            .filter(|row| row.is_launch_of(kernel))
            .map(|row| row.calls)
            .sum();
        if recorded < tally.accepted {
            return fail(Unverified::NotRecorded {
                kernel: kernel.name(),
                accepted: tally.accepted,
                recorded,
            });
        }
    }
    Ok(())
}

fn check_launchers(origins: &Origins, records: &[Record]) -> Result<()> {
    let recorded: HashSet<_> = records.iter().map(|record| record.correlation).collect();
    for (correlation, origin) in origins {
        if let (Origin::Launcher(library), false) = (origin, recorded.contains(correlation)) {
            return fail(Unverified::LauncherNotRecorded {
                library: library.name(),
            });
        }
    }
    Ok(())
}

fn fail<T>(reason: Unverified) -> Result<T> {
    Err(Error::new(ErrorKind::Unverified(reason)))
}

#[cfg(test)]
mod tests {
    use super::is_the_drivers;

    #[test]
    fn the_drivers_fills_and_copies_are_told_from_kernels_of_like_names() {
        for symbol in [
            "memset32",
            "memcpy32_post",
            "memcpy_post_faster",
            "memcpyDtoD3D_aligned",
        ] {
            assert!(is_the_drivers(symbol), "{symbol}");
        }
        for symbol in ["memset_kernel", "memcpy_rows", "_Z8memset32Pi"] {
            assert!(!is_the_drivers(symbol), "{symbol}");
        }
    }
}
