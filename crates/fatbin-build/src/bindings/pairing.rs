//! Pairs the parameters in the debug information with those of an image.
//!
//! They are the same list, except that nvcc leaves out a `__grid_constant__` parameter that the
//! kernel never uses, and does not say where it stood.

/// For each of the image's parameters, the described one that it certainly is, if any.
/// `None` if the lists cannot be the same.
///
/// `fits(described, actual)` says whether two could be the same, and `may_be_missing` has an entry
/// for each of the image's parameters.
pub(super) fn pair(
    described: usize,
    may_be_missing: &[bool],
    fits: impl Fn(usize, usize) -> bool,
) -> Option<Vec<Option<usize>>> {
    let actual = may_be_missing.len();
    let missing = actual.checked_sub(described)?;
    // A state is a position in the image's list and how many before it were left out.
    let takes = |at: usize, skipped: usize| {
        at.checked_sub(skipped)
            .filter(|&index| index < described && fits(index, at))
    };
    let skips = |at: usize, skipped: usize| skipped < missing && may_be_missing[at];

    let mut can_finish = vec![vec![false; missing + 1]; actual + 1];
    can_finish[actual][missing] = true;
    for at in (0..actual).rev() {
        for skipped in 0..=missing {
            can_finish[at][skipped] = takes(at, skipped).is_some() && can_finish[at + 1][skipped]
                || skips(at, skipped) && can_finish[at + 1][skipped + 1];
        }
    }
    can_finish[0][0].then_some(())?;

    let mut states = vec![0];
    let pairs = (0..actual).map(|at| {
        let mut steps = Vec::new();
        for &skipped in &states {
            steps.extend(takes(at, skipped).map(|index| (skipped, Some(index))));
            steps.extend(skips(at, skipped).then_some((skipped + 1, None)));
        }
        steps.retain(|&(skipped, _)| can_finish[at + 1][skipped]);
        states = steps.iter().map(|&(skipped, _)| skipped).collect();
        states.dedup();
        match steps[..] {
            [(_, only)] => only,
            _ => None,
        }
    });
    Some(pairs.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a type; a capital is a parameter that the kernel does not use.
    fn paired(described: &str, actual: &str) -> Option<String> {
        let unused: Vec<_> = actual.chars().map(char::is_uppercase).collect();
        let fits = |d: usize, a: usize| described[d..=d].eq_ignore_ascii_case(&actual[a..=a]);
        let show = |index: Option<usize>| index.map_or("-".to_owned(), |index| index.to_string());
        pair(described.len(), &unused, fits).map(|pairs| pairs.into_iter().map(show).collect())
    }

    #[test]
    fn a_missing_parameter_never_shifts_the_names_of_the_others() {
        assert_eq!(paired("ab", "aB").as_deref(), Some("01"));
        assert_eq!(paired("mmi", "mMmi").as_deref(), Some("0-12"));
        assert_eq!(paired("pi", "MPMI").as_deref(), Some("-0-1"));
        assert_eq!(paired("", "M").as_deref(), Some("-"));
    }

    #[test]
    fn what_could_be_either_is_left_unpaired() {
        assert_eq!(paired("iip", "IiIp").as_deref(), Some("---2"));
    }

    #[test]
    fn lists_that_cannot_be_the_same_are_refused() {
        for (described, actual) in [("ab", "ac"), ("ab", "a"), ("a", "ab")] {
            assert_eq!(paired(described, actual), None);
        }
    }
}
