//! What went wrong in a run, and whether another run shows the same.

use std::fmt::{self, Display};
use std::hash::Hasher;

use pixelfuzz_harness::Outcome;

use super::stack::Call;

/// Below these are only the main loop and `main`.
const SHOWN_CALLS: usize = 12;

#[derive(Clone, Debug)]
pub struct Bug {
    pub outcome: Outcome,
    /// The outcome's, or a sanitizer's.
    pub kind: String,
    /// The reason that the target gave, or what a script missed.
    pub message: Option<String>,
    pub stack: Vec<Call>,
    /// How many calls come before the first that is to blame.
    pub innocent: usize,
    /// With `kind`, what all runs that show this bug have in common.
    pub marks: Vec<String>,
    /// The functions among the marks, which outlast edits to the source.
    pub(super) functions: Vec<String>,
    pub is_damaged_heap: bool,
    /// Whether its message counts too. Any wrong text breaks an invariant, but a shorter case for a
    /// failed script must give the same one.
    pub(super) is_exact: bool,
}

impl Bug {
    /// The same for every run that shows this bug, given the same build and symbols.
    pub fn id(&self) -> String {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(format!("{}\n{}", self.kind, self.marks.join("\n")).as_bytes());
        format!("{:016x}", hasher.finish())
    }

    /// Coarser than the ID, and the same in later builds that have symbols.
    pub fn signature(&self) -> String {
        match (&self.functions[..], &self.marks[..]) {
            ([], []) => self.kind.clone(),
            ([], marks) => format!("{}: {}", self.kind, marks.join(", ")),
            (functions, _) => format!("{} in {}", self.kind, functions.join(" < ")),
        }
    }

    /// A long loop may be caught in any of the functions that it calls.
    pub fn is(&self, other: &Self) -> bool {
        let is_within = |one: &Self, other: &Self| {
            one.stack
                .iter()
                .any(|call| other.marks.contains(&call.routine()))
        };
        let loops = matches!(
            self.outcome,
            Outcome::Busy | Outcome::Slow | Outcome::OutOf(_) | Outcome::NotResponding
        );
        // Android does not always give the stack.
        let is_unknown = self.outcome == Outcome::NotResponding
            && (self.marks.is_empty() || other.marks.is_empty());
        self.kind == other.kind
            && (self.marks == other.marks
                || is_unknown
                || (loops && (is_within(self, other) || is_within(other, self))))
            && (!self.is_exact || self.message == other.message)
    }

    /// Damage to the heap shows wherever it is next used, so a shorter case may show it elsewhere.
    pub fn may_be(&self, other: &Self) -> bool {
        self.is(other) || (self.is_damaged_heap && other.is_damaged_heap)
    }

    /// As in `crash (SIGABRT)`.
    pub fn ending(&self) -> String {
        format!("{} ({})", self.outcome.name(), self.kind)
    }

    /// A line for each call, from the first that is to blame.
    pub fn top_of_stack(&self) -> impl Iterator<Item = String> {
        let calls = self.stack.iter().enumerate().skip(self.innocent);
        calls
            .take(SHOWN_CALLS)
            .map(|(number, call)| format!("#{number} {call}"))
    }
}

impl Display for Bug {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.ending())?;
        if let Some(call) = self.stack.get(self.innocent) {
            write!(out, " in {call}")?;
        }
        self.message
            .iter()
            .try_for_each(|message| write!(out, ": {message}"))
    }
}
