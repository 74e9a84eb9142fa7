//! The rule for an empty kernel.
//!
//! What `#if` leaves of a body is seldom a bare `ret`. It may still compute indices, fill shared
//! memory, call empty functions, assert, or print that the target is wrong. So the rule asks what
//! becomes of the arguments, and lists the answers that make a body.

use super::argument::{self, Parameters};
use super::{Declaration, Kernel};

/// What a kernel can do that is seen outside its block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Effects {
    /// Through a pointer that it was given, or by handing an argument to an unknown function.
    pub writes_buffer: bool,
    /// Or anything else that no argument points to.
    pub writes_variable: bool,
    /// For the clock or for a flag, which is what some kernels are for.
    pub waits: bool,
    pub prints: bool,
    /// Whether something printed is not a constant, such as the index of the thread.
    pub prints_varying: bool,
    /// By a trap or a failed assertion.
    pub stops: bool,
    /// The arguments that reach what is printed, or stored in a variable.
    pub told: Parameters,
    /// The arguments that reach a condition.
    pub tested: Parameters,
    /// Whether a condition depends on what an argument points to.
    pub tests_buffer: bool,
}

impl Effects {
    /// Whether the kernel takes arguments and can do nothing with them.
    pub fn ignore(self, parameters: &[Declaration<'_>]) -> bool {
        if self.writes_buffer || parameters.iter().all(may_be_empty_class) {
            return false;
        }
        let pointers = argument::pointers(parameters);
        // With no buffer to write to, printing is all that it can be for.
        if self.prints_varying && pointers == 0 {
            return false;
        }
        // A stub keeps the `if (i >= n) return;` and the assertions that stood before its body.
        let tests_matter = match self.reach() {
            Reach::Nothing => return true,
            Reach::Reports => self.tests_buffer || self.stops && pointers == 0,
            Reach::Acts => true,
        };
        let uses_one = self.told != 0 || self.tested != 0 && tests_matter;
        let drops_a_pointer = pointers & !(self.told | self.tested) != 0;
        !uses_one || drops_a_pointer
    }

    fn reach(self) -> Reach {
        if self.writes_buffer || self.writes_variable || self.waits {
            Reach::Acts
        } else if self.prints || self.stops {
            Reach::Reports
        } else {
            Reach::Nothing
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nothing,
    Reports,
    Acts,
}

/// A tag, or a lambda that captures nothing, is passed as one byte.
fn may_be_empty_class(declared: &Declaration<'_>) -> bool {
    declared.is_array && declared.bytes == 1
}

/// Takes one kernel as it was compiled for each target, and sets [`Kernel::is_empty`] also where
/// it does nothing, or only reports, while it does more for another target.
pub fn compare_targets<'k, 'a: 'k>(builds: impl IntoIterator<Item = &'k mut Kernel<'a>>) {
    let builds = Vec::from_iter(builds);
    let bodies = builds.iter().filter(|build| !build.is_empty);
    let most = bodies.map(|build| build.effects.reach()).max();
    for build in builds {
        build.is_empty |= Some(build.effects.reach()) < most;
    }
}
