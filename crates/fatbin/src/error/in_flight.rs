use std::fmt;
use std::panic::Location;

/// The launches that had not been waited for when a kernel crashed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InFlight {
    /// The name of each kernel or C++ library, and where it was called.
    pub launches: Vec<(&'static str, &'static Location<'static>)>,
    /// How many more there were, too long before the end to be remembered.
    pub forgotten: usize,
}

impl fmt::Display for InFlight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.launches.is_empty() {
            return f.write_str("It was another library's: none of ours was in flight.");
        }
        f.write_str("In flight:")?;
        for (name, caller) in &self.launches {
            write!(f, "\n  `{name}`, launched at {caller}")?;
        }
        match self.forgotten {
            0 => Ok(()),
            more => write!(f, "\n  and {more} earlier launches"),
        }
    }
}
