//! Prints a [`Report`] in the form of nvprof's summary.

use super::report::Source;
use super::{Activity, Report};
use crate::queue::Label;
use fatbin_arch::ImageKind;
use std::time::Duration;
use std::{env, fmt};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verified on {}. Witness: {}", self.gpu, self.witness())?;
        match &self.without_cupti {
            Some(reason) => {
                write!(f, " ({reason})\n{:>7}  Name", "Calls")?;
                for row in &self.kernels {
                    write!(f, "\n{:>7}  {}", row.calls, label(row))?;
                }
            }
            None => {
                write!(
                    f,
                    "\n{:>7} {:>9} {:>7} {:>9} {:>9} {:>9}  Name",
                    "Time(%)", "Time", "Calls", "Avg", "Min", "Max"
                )?;
                let mut on_gpu: Vec<_> = self.kernels.iter().chain(&self.copies).collect();
                on_gpu.sort_by_key(|row| std::cmp::Reverse(row.times.total()));
                timed_rows(f, &on_gpu)?;
            }
        }
        if !self.api_calls.is_empty() {
            f.write_str("\nAPI calls:")?;
            timed_rows(f, &self.api_calls.iter().collect::<Vec<_>>())?;
        }
        let notes = [
            (
                self.unconfirmed_calls,
                "Calls of C++ launchers that launched nothing, or what only CUPTI sees",
            ),
            (
                self.captured,
                "Launches captured into a graph, which are not counted",
            ),
            (
                self.empty,
                "Launches over no elements, which are not counted",
            ),
        ];
        let mut notes = notes.into_iter().filter(|&(count, _)| count > 0);
        notes.try_for_each(|(count, note)| write!(f, "\n{note}: {count}"))?;
        bounds_note(f, &self.kernels)
    }
}

/// Says what was not checked to whoever may think that all was.
fn bounds_note(f: &mut fmt::Formatter<'_>, kernels: &[Activity]) -> fmt::Result {
    let has_checks = |row: &Activity| row.label().is_some_and(|it| it.gap.is_some());
    // Cargo passes the variable on to tests, which may run nothing but C++ launchers.
    let is_asked_for =
        env::var("FATBIN_DEBUG").is_ok_and(|it| it.to_lowercase().contains("bounds"));
    let unchecked = kernels.iter().filter(|row| !row.is_bounds_checked());
    match &Vec::from_iter(unchecked.map(Activity::name))[..] {
        _ if !is_asked_for && !kernels.iter().any(has_checks) => Ok(()),
        [] => f.write_str("\nBounds were checked in all of these."),
        names => write!(
            f,
            "\nBounds were not checked, or only in part, in: {}",
            names.join(", ")
        ),
    }
}

fn timed_rows(f: &mut fmt::Formatter<'_>, rows: &[&Activity]) -> fmt::Result {
    let whole: Duration = rows.iter().map(|row| row.times.total()).sum();
    for row in rows {
        let times = row.times;
        let percent = 100.0
            * times
                .total()
                .div_duration_f64(whole.max(Duration::from_nanos(1)));
        let [total, average, min, max] =
            [times.total(), times.average(), times.min(), times.max()].map(duration);
        write!(
            f,
            "\n{percent:>6.2}% {total:>9} {:>7} {average:>9} {min:>9} {max:>9}  {}",
            row.calls,
            label(row)
        )?;
        if times.count() < row.calls {
            write!(f, " ({} not timed)", row.calls - times.count())?;
        }
    }
    Ok(())
}

fn label(row: &Activity) -> String {
    let name = row.name();
    match row.source {
        Source::Own(Label { image, .. }) if image.kind == ImageKind::Ptx => {
            format!("{name} [{image}, compiled by the driver]")
        }
        Source::Own(Label { image, .. }) => format!("{name} [{image}]"),
        Source::Graph => format!("{name} [in a graph]"),
        Source::Other => name.into(),
    }
}

fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    match duration.as_micros() {
        ..1_000 => format!("{:.2}us", seconds * 1e6),
        1_000..1_000_000 => format!("{:.2}ms", seconds * 1e3),
        _ => format!("{seconds:.3}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Times;
    use crate::verify::name::Name;

    fn timed(mut row: Activity, microseconds: &[u64], untimed: u64) -> Activity {
        microseconds
            .iter()
            .for_each(|&time| row.times.extend(Some(Duration::from_micros(time))));
        Activity {
            calls: microseconds.len() as u64 + untimed,
            ..row
        }
    }

    #[test]
    fn a_report_prints_as_a_profilers_summary() {
        let plain = |name| Activity::plain(name, 0, Times::default());
        let report = Report {
            gpu: "H100 (compute capability 9.0)".into(),
            without_cupti: None,
            kernels: vec![timed(
                Activity::foreign(Name::of_symbol("_Z5scalePf"), true, 0),
                &[100, 400],
                1,
            )],
            copies: vec![timed(plain("[CUDA memcpy HtoD]"), &[1500], 0)],
            api_calls: vec![timed(plain("cuGraphLaunch"), &[2_000_000], 0)],
            unconfirmed_calls: 0,
            captured: 1,
            empty: 0,
        };
        let expected = "\
Verified on H100 (compute capability 9.0). Witness: CUPTI
Time(%)      Time   Calls       Avg       Min       Max  Name
 75.00%    1.50ms       1    1.50ms    1.50ms    1.50ms  [CUDA memcpy HtoD]
 25.00%  500.00us       3  250.00us  100.00us  400.00us  scale [in a graph] (1 not timed)
API calls:
100.00%    2.000s       1    2.000s    2.000s    2.000s  cuGraphLaunch
Launches captured into a graph, which are not counted: 1";
        assert_eq!(report.to_string(), expected);
    }
}
