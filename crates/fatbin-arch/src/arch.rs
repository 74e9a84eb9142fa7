use crate::Capability;
use std::{fmt, str::FromStr};

/// How much portability an architecture gives up for special instructions.
///
/// The order is the driver's preference among images of one capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    /// `90`: no special instructions.
    Plain,
    /// `100f`: instructions of one family of GPUs.
    Family,
    /// `90a`: instructions of exactly one capability.
    Specific,
}

/// What code is compiled for: `86`, `90a` or `100f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    capability: Capability,
    suffix: Suffix,
}

impl Arch {
    /// An architecture from its parts. Whether a toolkit builds it is the planner's question.
    pub const fn new(capability: Capability, suffix: Suffix) -> Self {
        Self { capability, suffix }
    }

    /// The architecture with no suffix.
    pub const fn plain(capability: Capability) -> Self {
        Self::new(capability, Suffix::Plain)
    }

    /// The lowest capability that runs this architecture.
    pub const fn capability(self) -> Capability {
        self.capability
    }

    /// The `a` or `f`, if any.
    pub const fn suffix(self) -> Suffix {
        self.suffix
    }

    /// Whether there is no `a` or `f`.
    pub const fn is_plain(self) -> bool {
        matches!(self.suffix, Suffix::Plain)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::Plain => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        };
        f.pad(&format!("{}{suffix}", self.capability.number()))
    }
}

/// Reads `86`, `8.6`, `sm_86`, `compute_86`, `90a` and `100f`, in either case.
impl FromStr for Arch {
    type Err = ParseArchError;

    fn from_str(text: &str) -> Result<Self, ParseArchError> {
        let lower = text.to_ascii_lowercase();
        let bare = ["sm_", "compute_"]
            .iter()
            .find_map(|prefix| lower.strip_prefix(prefix))
            .unwrap_or(&lower);
        let (number, suffix) = match (bare.strip_suffix('a'), bare.strip_suffix('f')) {
            (Some(number), _) => (number, Suffix::Specific),
            (_, Some(number)) => (number, Suffix::Family),
            _ => (bare, Suffix::Plain),
        };
        let digits = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => number.to_owned(),
        };
        let well_formed = matches!(digits.len(), 2 | 3)
            && !digits.starts_with('0')
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        match digits.parse() {
            Ok(number) if well_formed => Ok(Self::new(Capability::from_number(number), suffix)),
            _ => Err(ParseArchError(text.to_owned())),
        }
    }
}

/// Text that does not spell an architecture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseArchError(String);

impl fmt::Display for ParseArchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is not a GPU architecture; write one like 86, 8.6, sm_86, 90a or 100f",
            self.0.escape_debug()
        )
    }
}

impl std::error::Error for ParseArchError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_are_understood() {
        for (text, expected) in [
            ("86", "86"),
            ("8.6", "86"),
            ("SM_86", "86"),
            ("compute_120", "120"),
            ("12.0a", "120a"),
            ("sm_100F", "100f"),
        ] {
            assert_eq!(text.parse::<Arch>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn near_misses_are_refused() {
        for text in [
            "", "8", "8.", ".86", "8.60", "086", "+86", "1200", "90af", "sm86", "９０",
        ] {
            assert!(text.parse::<Arch>().is_err(), "{text}");
        }
    }
}
