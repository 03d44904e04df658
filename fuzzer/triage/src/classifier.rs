//! The first step of triage: which bugs does a run show?
//!
//! The [`Classifier`] asks each of the [`ORACLES`]. Every [`Bug`] that they return has a key, by
//! which later runs can be recognised as showing the same one.

#[cfg(test)]
mod tests;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Description, Device, Outcome, Result, RunResult};

use crate::bug::Bug;
use crate::oracles::ORACLES;
use crate::target::Target;

/// How closely a run must match a bug to count as showing it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tolerance {
    /// The same bug, as far as [`Bug::may_be`] can tell.
    #[default]
    Strict,
    /// Also the bug that it is a consequence of, any crash for a crash, and any hang for a hang.
    /// Misused memory may fail elsewhere in each run, and a loop may be caught without a stack.
    Loose,
}

/// Turns the results of one target's runs into bugs. It caches the target's symbols.
pub struct Classifier(Target);

impl Classifier {
    /// A classifier for the user's scripts, in which each wrong text is a failure of its own.
    pub fn new(description: &Description) -> Self {
        Self(Target::new(description, false))
    }

    /// A classifier for a campaign, in which any wrong text breaks an invariant alike.
    pub fn for_campaign(description: &Description) -> Self {
        Self(Target::new(description, true))
    }

    /// All the distinct bugs of a run. If one has ended the run, it comes first.
    pub fn classify(&mut self, result: &RunResult) -> Vec<Bug> {
        let mut bugs: Vec<Bug> = Vec::new();
        for bug in ORACLES.iter().flat_map(|check| check(result, &mut self.0)) {
            if !bugs.iter().any(|known| known.is_same(&bug)) {
                bugs.push(bug);
            }
        }
        bugs
    }

    /// The bug that has ended a run, unless it ended well.
    pub fn classify_ending(&mut self, result: &RunResult) -> Option<Bug> {
        result.outcome.kind()?;
        self.classify(result).into_iter().next()
    }

    /// The bug of a run that matches `bug` best, if any does.
    pub(crate) fn find(
        &mut self,
        bug: &Bug,
        result: &RunResult,
        tolerance: Tolerance,
    ) -> Option<Bug> {
        let is_loose = tolerance == Tolerance::Loose;
        let is_similar = |other: &Bug| {
            other.consequences.iter().any(|one| bug.is_same(one))
                || (other.outcome() != Some(Outcome::Slow)
                    && other.is_crash_or_hang()
                    && other.class.name() == bug.class.name())
        };
        let mut all = self.classify(result);
        all.retain(|other| {
            other
                .check
                .as_ref()
                .is_none_or(|check| bug.is_checked_by(&check.lines))
        });
        let index = (all.iter().position(|other| bug.is_same(other)))
            .or_else(|| all.iter().position(|other| bug.may_be(other)))
            .or_else(|| all.iter().position(is_similar).filter(|_| is_loose))?;
        Some(all.swap_remove(index))
    }

    /// Runs a case, and tells whether it shows `bug`.
    pub(crate) fn shows(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
        bug: &Bug,
        tolerance: Tolerance,
    ) -> Result<bool> {
        Ok(bug.is_checked_by(&case.actions)
            && self.find(bug, &device.run(case)?, tolerance).is_some())
    }
}
