//! Each case with its bug and without.

use crate::open;
use fatbin::{ErrorKind, Result, Stream};
use suite_bounds::{Build, CASES, Case};

const SOURCES: [(&str, &str); 3] = [
    ("cuda/seeded.cu", include_str!("../../cuda/seeded.cu")),
    ("cuda/by_hand.ptx", include_str!("../../cuda/by_hand.ptx")),
    (
        "cuda/linked/callee.cu",
        include_str!("../../cuda/linked/callee.cu"),
    ),
];

/// The line whose comment names the case.
fn marked_line(case: &Case) -> Option<String> {
    let is_marked = |line: &str| {
        let comment = line.split_once(";  // ").unwrap_or_default().1;
        comment.split(' ').any(|name| name == case.name)
    };
    let find = |(file, text): &(&str, &str)| {
        Some(format!("{file}:{}", text.lines().position(is_marked)? + 1))
    };
    SOURCES.iter().find_map(find)
}

/// Goes through all cases, so that one failure does not hide the others.
fn each_case(test: impl Fn(&Stream, &Case) -> Result<Option<String>>) -> Result<()> {
    let (_, stream) = open()?;
    let failures = CASES.iter().filter_map(|case| {
        let failure = test(&stream, case).unwrap_or_else(|error| Some(error.to_string()))?;
        Some(format!("{}: {failure}", case.name))
    });
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}

#[test]
fn every_bug_is_named_and_changes_no_other_memory() -> Result<()> {
    each_case(|stream, case| {
        let mut memory = case.memory(stream)?;
        let before = memory.bits(stream)?;
        // SAFETY: it is the checked build.
        unsafe { case.launch(Build::Checked, stream, true, &mut memory) }?;
        let Err(error) = stream.synchronize() else {
            return Ok(Some("it was not noticed".into()));
        };
        let ErrorKind::Violation(found) = error.kind() else {
            return Err(error);
        };
        let is_named = error.kernel() == Some(case.name)
            && (found.kind, found.argument.as_deref(), found.len)
                == (case.kind, case.argument, case.len)
            && case.indices.contains(&found.index)
            && found.source.split(',').next() == marked_line(case).as_deref();
        let x = before.len() / 2..;
        Ok(match memory.bits(stream)?[x.clone()] == before[x] {
            true => (!is_named).then(|| format!("it is misnamed: {error}")),
            false => Some("x has changed".into()),
        })
    })
}

#[test]
fn without_its_bug_each_kernel_is_checked_and_gives_the_same_bits() -> Result<()> {
    each_case(|stream, case| {
        let run = |build| {
            let mut memory = case.memory(stream)?;
            // SAFETY: it has no bug.
            let launch = || unsafe { case.launch(build, stream, false, &mut memory) };
            let ((), report) = stream.gpu().verify(launch)?;
            fatbin::Result::Ok((
                memory.bits(stream)?,
                report.kernels()[0].is_bounds_checked(),
            ))
        };
        let ((checked, is_checked), (plain, seems_checked)) =
            (run(Build::Checked)?, run(Build::Plain)?);
        Ok(match (checked == plain, is_checked, seems_checked) {
            (true, true, false) => None,
            found => Some(format!(
                "(same bits, checked, plain seems checked) is {found:?}"
            )),
        })
    })
}
