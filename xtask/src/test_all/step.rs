//! What a step is.

use crate::error::Problem;

/// A note for the closing table, or why the step did not pass.
pub(super) type Checked = Result<String, Problem>;

pub(super) struct Step {
    pub(super) name: &'static str,
    pub(super) when: When,
    pub(super) check: fn(Scope) -> Checked,
}

/// Which runs hold a step. The full one holds all.
pub(super) enum When {
    Always,
    NotQuick,
    /// A change's run, unless this gives a reason why the step can find nothing new.
    Unless(fn() -> Option<&'static str>),
}

/// How much a run checks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Quick,
    Change,
    Full,
}

impl Scope {
    pub(super) fn pick<T>(self, sample: T, full: T) -> T {
        if self == Self::Full { full } else { sample }
    }

    /// Adds to a step's note what its sample was.
    pub(super) fn note(self, note: String, sample: &str) -> String {
        self.pick(format!("{note}\nsample: {sample}"), note)
    }
}

/// Passes with this note if there are no faults.
pub(super) fn without(faults: &[String], note: String) -> Checked {
    if faults.is_empty() { Ok(note) } else { Err(faults.join("\n").into()) }
}
