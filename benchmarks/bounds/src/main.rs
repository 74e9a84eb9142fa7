//! Compares bounds checks with compute-sanitizer's memcheck. It needs a GPU of capability 9.0.
//!
//! Build it with `--release`, once with `FATBIN_DEBUG=bounds` and once without, and give the second
//! program the path of the first. It runs both, with the arguments `work` and `bug NAME`.

mod work;

use fatbin::{ErrorKind, Gpu};
use std::process::Command;
use std::{env, thread};
use suite_bounds::{Build, CASES};

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Each takes a second or two to start.
const SANITIZERS_AT_ONCE: usize = 13;

fn main() -> Result<()> {
    if cfg!(debug_assertions) {
        return Err("an unoptimised build measures nothing: add --release".into());
    }
    let arguments = Vec::from_iter(env::args().skip(1));
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["work"] => Ok(work::run(&Gpu::open(0)?)?),
        ["bug", name] => bug(name, Build::Plain).map(|_| println!("ran")),
        [checked] => compare_times(checked).and_then(|()| compare_bugs()),
        _ => Err("give the path of this program as FATBIN_DEBUG=bounds builds it".into()),
    }
}

/// Tells whether the wait gave a violation.
fn bug(name: &str, build: Build) -> Result<bool> {
    let case = CASES
        .iter()
        .find(|it| it.name == name)
        .ok_or("there is no such bug")?;
    let stream = Gpu::open(0)?.stream()?;
    let mut memory = case.memory(&stream)?;
    // SAFETY: the plain build runs under the sanitizer, in a process that then ends.
    unsafe { case.launch(build, &stream, true, &mut memory) }?;
    let waited = stream.synchronize();
    Ok(waited.is_err_and(|error| matches!(error.kind(), ErrorKind::Violation(_))))
}

fn memcheck(arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new("compute-sanitizer");
    command
        .args(["--tool", "memcheck", "--report-api-errors", "no"])
        .arg(env::current_exe()?)
        .args(arguments);
    Ok(command)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot start {command:?}: {error}"))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn compare_times(checked: &str) -> Result<()> {
    println!("{}", Gpu::open(0)?);
    let plain = output(Command::new(env::current_exe()?).arg("work"))?;
    let checked = output(Command::new(checked).arg("work"))?;
    let sanitized = output(&mut memcheck(&["work"])?)?;
    println!(
        "{:22} {:>10} {:>8} {:>9} {:>16}",
        "", "plain", "checked", "memcheck", "memcheck/checked"
    );
    for name in plain.lines().filter_map(|line| line.split(' ').next()) {
        let row = |text: &str, is_checked: &str| -> Result<(f64, String)> {
            let mut lines = text.lines().map(|line| Vec::from_iter(line.split(' ')));
            match lines.find(|fields| fields[0] == name).as_deref() {
                Some(&[_, seconds, hash, found]) if found == is_checked => {
                    Ok((seconds.parse()?, hash.to_owned()))
                }
                _ => Err(format!("{name} did not run with checks {is_checked}:\n{text}").into()),
            }
        };
        let ((plain, bits), (checked, same)) = (row(&plain, "false")?, row(&checked, "true")?);
        let sanitized = row(&sanitized, "false")?.0;
        println!(
            "{name:22} {:>7.3} ms {:>7.2}x {:>8.1}x {:>15.1}x  {}",
            plain * 1e3,
            checked / plain,
            sanitized / plain,
            sanitized / checked,
            if bits == same {
                "same bits"
            } else {
                "OTHER BITS"
            }
        );
    }
    Ok(())
}

fn compare_bugs() -> Result<()> {
    let finds = |name: &str| -> Result<bool> {
        let said = output(&mut memcheck(&["bug", name])?)?;
        match said.contains("ERROR SUMMARY") && said.lines().any(|line| line == "ran") {
            true => Ok(!said.contains("ERROR SUMMARY: 0 errors")),
            false => Err(format!("memcheck did not run {name}:\n{said}").into()),
        }
    };
    let (mut ours, mut missed) = (0, Vec::new());
    for cases in CASES.chunks(SANITIZERS_AT_ONCE) {
        let found = thread::scope(|threads| {
            let runs = Vec::from_iter(cases.iter().map(|case| threads.spawn(|| finds(case.name))));
            Vec::from_iter(
                runs.into_iter()
                    .map(|run| run.join().expect("it does not panic")),
            )
        });
        for (case, found) in cases.iter().zip(found) {
            ours += usize::from(bug(case.name, Build::Checked)?);
            missed.extend((!found?).then_some(case.name));
        }
    }
    let (all, theirs) = (CASES.len(), CASES.len() - missed.len());
    println!("\nOf {all} seeded bugs, the checks found {ours} and memcheck {theirs}. It missed:");
    println!("{}", missed.join(" "));
    Ok(())
}
