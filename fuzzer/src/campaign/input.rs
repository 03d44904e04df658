//! A test case as `LibAFL` sees it.

use std::time::Duration;

use libafl_bolts::HasLen;
use pixelfuzz_harness::case::{Action, TestCase};
use serde::{Deserialize, Serialize};

/// Why a test case is run, which decides whether it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// Kept if it does something new.
    Mutant,
    /// Always kept: in the queue, or as a finding.
    Seed,
    /// Kept in the queue however it ends, so that the queue is never empty.
    Root,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Input {
    pub case: TestCase,
    pub role: Role,
}

impl Input {
    pub fn mutant(case: TestCase) -> Self {
        Self {
            case,
            role: Role::Mutant,
        }
    }

    /// Drops the actions that were never performed, as the application had ended. Raw bytes cannot
    /// be shortened that way.
    pub fn keep_first(&mut self, performed: usize) {
        if self.case.raw.is_none() {
            self.case.actions.truncate(performed);
        }
    }

    /// A run's cost for the scheduler. Measured times are noisy, and would make two campaigns with
    /// one seed differ.
    pub fn cost(&self) -> Duration {
        const RESET: usize = 2;
        let gestures = self.case.actions.iter().map(|action| match action {
            Action::Type(text) => text.chars().count(),
            Action::Scroll(_, notches, ..) => usize::from(*notches),
            Action::Drag(..) => 3,
            _ => 1,
        });
        Duration::from_millis(5 * (RESET + gestures.sum::<usize>()) as u64)
    }
}

impl libafl::inputs::Input for Input {}

impl HasLen for Input {
    fn len(&self) -> usize {
        self.case.actions.len()
    }
}
