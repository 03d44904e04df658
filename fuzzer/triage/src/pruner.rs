//! Cutting a long test case down to a few actions in few runs, before the `minimizer` looks at each.
//!
//! A walk meets a bug after hundreds of actions, of which mostly the last few matter. Taking some
//! away leaves others without their widgets, so these runs skip such actions instead of failing.

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Device, Result, RunResult};

use crate::bug::Bug;
use crate::minimizer::GoesOn;

/// A case of no more actions is left to the minimizer.
const FEW_ACTIONS: usize = 10;

/// Finds the bug in a run.
type Shows<'a> = &'a mut dyn FnMut(&RunResult) -> Option<Bug>;

/// The next candidate to try. It lets a later call go on where one has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pruning {
    /// Only so many actions from its start, which may close a greeting, and so many from its end.
    Ends(usize, usize),
    /// The case itself, since the long runs that follow would be wasted if it did not show the bug.
    Whole,
    /// Without the stretch of this size that ends so far before the last action.
    Stretch {
        size: usize,
        distance: usize,
    },
    Done,
}

impl Default for Pruning {
    fn default() -> Self {
        Self::Ends(0, 2)
    }
}

impl Pruning {
    /// Whether nothing is left to try on a case.
    pub fn is_done(self, case: &TestCase) -> bool {
        self == Self::Done || case.actions.len() <= FEW_ACTIONS
    }

    fn candidate(self, actions: &[Action]) -> Vec<Action> {
        let length = actions.len();
        let gap = match self {
            Self::Whole | Self::Done => 0..0,
            Self::Ends(first, last) => first..length - last,
            Self::Stretch { size, distance } => {
                let end = length - 1 - distance;
                end.saturating_sub(size)..end
            }
        };
        [&actions[..gap.start], &actions[gap.end..]].concat()
    }

    /// What follows once this candidate `has_passed` or failed, and the case has `length` actions.
    fn next(self, has_passed: bool, length: usize) -> Self {
        let stretch = |size, distance| match (size, distance + 1 < length) {
            (0 | 1, _) | (2 | 3, false) => Self::Done,
            (_, true) => Self::Stretch { size, distance },
            (_, false) => Self::Stretch {
                size: (size / 2).min(length / 2),
                distance: 0,
            },
        };
        match self {
            _ if length <= FEW_ACTIONS => Self::Done,
            Self::Ends(0, last) if !has_passed => Self::Ends(last.min(4), last),
            Self::Ends(_, last) if !has_passed && 4 * last <= length => Self::Ends(0, 2 * last),
            Self::Ends(..) if !has_passed => Self::Whole,
            Self::Ends(..) | Self::Whole if has_passed => stretch(length.div_ceil(3), 0),
            Self::Stretch { size, distance } if has_passed => stretch(size, distance),
            Self::Stretch { size, distance } => stretch(size, distance + size),
            Self::Ends(..) | Self::Whole | Self::Done => Self::Done,
        }
    }
}

/// Shortens a case that shows a bug, in place. Returns false if `goes_on` has ended the work early.
pub fn prune(
    device: &mut dyn Device,
    case: &mut TestCase,
    pruning: &mut Pruning,
    shows: Shows,
    goes_on: GoesOn,
) -> Result<bool> {
    let looks_cheaply = device.description().capabilities.reads_widgets_quickly;
    for runs in 0.. {
        if pruning.is_done(case) || !looks_cheaply {
            break;
        }
        if !goes_on(case, runs) {
            return Ok(false);
        }
        let candidate = case.with_actions(pruning.candidate(&case.actions));
        let shorter = showing_part(device, &candidate, shows)?;
        let has_passed = shorter.is_some();
        if let Some(actions) = shorter {
            *case = case.with_actions(actions);
        }
        *pruning = pruning.next(has_passed, case.actions.len());
    }
    Ok(true)
}

/// The actions of a case that it takes to show the bug, if they do.
fn showing_part(
    device: &mut dyn Device,
    case: &TestCase,
    shows: Shows,
) -> Result<Option<Vec<Action>>> {
    let (mut performed, result) = run_leniently(device, case)?;
    Ok(shows(&result).map(|bug| {
        bug.drop_later_actions(&mut performed);
        performed
    }))
}

/// Also returns the actions that were performed.
fn run_leniently(device: &mut dyn Device, case: &TestCase) -> Result<(Vec<Action>, RunResult)> {
    let (mut run, mut performed) = (device.start_for(case)?, Vec::new());
    for action in &case.actions {
        let is_missing = (action.is_intent() || !action.names().is_empty())
            && !matches!(action, Action::TryClick(_) | Action::Burst(_))
            && run.screen()?.lacks_subject(action)
            && run.screen_with_rows()?.lacks_subject(action);
        if !is_missing {
            let step = run.step(action)?;
            performed.extend(step.was_performed.then(|| action.clone()));
            if !step.goes_on {
                break;
            }
        }
    }
    run.settle()?;
    Ok((performed, run.finish()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Prunes 300 actions, of which the `needed` ones show the bug. Returns how many are left, and
    /// how many all runs have performed.
    fn pruned(needed: &[u32]) -> (usize, usize) {
        let mut actions: Vec<_> = (0..300).map(Action::Wait).collect();
        let (mut pruning, mut work) = (Pruning::default(), 0);
        while pruning != Pruning::Done {
            let candidate = pruning.candidate(&actions);
            work += candidate.len();
            let has_passed = needed
                .iter()
                .all(|one| candidate.contains(&Action::Wait(*one)));
            if has_passed {
                actions = candidate;
            }
            pruning = pruning.next(has_passed, actions.len());
        }
        (actions.len(), work)
    }

    #[test]
    fn a_bug_near_the_end_costs_a_few_actions() {
        for needed in [&[299][..], &[0, 297, 299]] {
            let (left, work) = pruned(needed);
            assert!(left <= FEW_ACTIONS && work < 30, "{left} {work}");
        }
    }

    #[test]
    fn steps_that_are_far_apart_are_found_too() {
        let (left, work) = pruned(&[17, 120, 121, 250, 299]);
        assert!(left <= 14 && work < 15 * 300, "{left} {work}");
    }
}
