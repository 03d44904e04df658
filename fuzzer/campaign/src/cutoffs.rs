//! Stopping slow runs early, and remembering them for a second run with more time.
//!
//! Most actions take a millisecond, so a search that waited five seconds for each slow one would do
//! little else. A run gets the next longer [`TimeLimit`](crate::time_limit::TimeLimit) only when it is repeated.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use pixelfuzz_explore::ScreenId;
use pixelfuzz_harness::case::Action;
use pixelfuzz_store::digest;

use crate::input::Input;

/// An action may take this many times as long as it usually does, within the bounds in milliseconds.
/// One that would need more is left to the short hang timeout.
const FACTOR: f64 = 8.0;
const BOUNDS: (f64, f64) = (50.0, 1000.0);
/// A cut throws away the state that the run has built up, so an action also gets this part of what that cost.
const PART_OF_RUN: f64 = 0.25;
/// The size limit of each table. Only an application that keeps inventing names reaches it.
const MOST_ACTIONS: usize = 200_000;
const MOST_SUSPECTS: usize = 1000;

/// A run that has been cut off.
pub struct Suspect {
    /// It has the limit for its next run.
    pub input: Input,
    /// Whether it was in new code, or busy where no known hang is.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Cutoffs {
    /// For each kind of action: the sum of the logarithms of its costs, and their number.
    costs: HashMap<u64, (f64, f64)>,
    /// For each place where runs were cut off: how many have been repeated, and the one that waits.
    suspects: BTreeMap<u64, (u32, Option<Suspect>)>,
}

/// Stands for all actions that differ only in their points, or in texts of about one length.
pub fn kind_of(screen: Option<ScreenId>, action: &Action) -> u64 {
    match action {
        Action::Menu(_) => digest(action),
        Action::Key(_) => digest((screen, action)),
        _ => {
            let size = action.typed().map(|text| (text.len() / 32).checked_ilog2());
            digest((screen, std::mem::discriminant(action), action.names(), size))
        }
    }
}

impl Cutoffs {
    /// The adaptive limit for a kind of action, in a run that has cost so much. There is none for its first time.
    pub fn limit_for(&self, kind: u64, run_cost: u32) -> Option<Duration> {
        let (sum, count) = self.costs.get(&kind)?;
        let milliseconds = (FACTOR * (sum / count).exp()).max(BOUNDS.0);
        let milliseconds = milliseconds.max(PART_OF_RUN * f64::from(run_cost));
        (milliseconds < BOUNDS.1).then(|| Duration::from_secs_f64(milliseconds / 1000.0))
    }

    /// Records what an action has cost, whether or not it was cut off.
    pub fn record(&mut self, kind: u64, cost: u32) {
        if self.costs.len() >= MOST_ACTIONS {
            self.costs.clear();
        }
        let (sum, count) = self.costs.entry(kind).or_default();
        (*sum, *count) = (*sum + f64::from(cost.max(1)).ln(), *count + 1.0);
    }

    /// Keeps a suspect, unless a newer or a shorter one from the same place is waiting.
    pub fn add_suspect(&mut self, place: u64, suspect: Suspect) {
        if self.suspects.len() >= MOST_SUSPECTS {
            let is_new = |one: &Option<Suspect>| one.as_ref().is_some_and(|one| one.is_new);
            self.suspects.retain(|_, (_, waiting)| is_new(waiting));
        }
        let rank = |one: &Suspect| (!one.is_new, one.input.case.actions.len());
        let (_, waiting) = self.suspects.entry(place).or_default();
        if waiting
            .as_ref()
            .is_none_or(|old| rank(&suspect) < rank(old))
        {
            *waiting = Some(suspect);
        }
    }

    /// Takes the most pressing suspect that `has_time`: new ones first, and each place in its turn.
    pub fn next_suspect(&mut self, has_time: impl Fn(&Suspect) -> bool) -> Option<Suspect> {
        let ready = (self.suspects.values_mut()).filter(|(_, one)| one.iter().any(&has_time));
        let (repeats, waiting) =
            ready.min_by_key(|(repeats, one)| (!one.iter().any(|one| one.is_new), *repeats))?;
        *repeats += 1;
        waiting.take()
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::case::TestCase;
    use pixelfuzz_store::corpus::Origin;

    use super::*;

    #[test]
    fn an_action_that_is_always_slow_is_not_cut_off_but_one_slow_time_counts_little() {
        let mut cutoffs = Cutoffs::default();
        for (kind, cost) in [(1, 300), (2, 900), (2, 1), (2, 1), (2, 1), (2, 1)] {
            cutoffs.record(kind, cost);
        }
        let limits = [0, 1, 2].map(|kind| cutoffs.limit_for(kind, 0));
        assert_eq!(limits, [None, None, Some(Duration::from_millis(50))]);
        assert_eq!(cutoffs.limit_for(2, 800), Some(Duration::from_millis(200)));
    }

    #[test]
    fn new_suspects_come_first_and_places_take_turns() {
        let mut cutoffs = Cutoffs::default();
        let mut next_after = |added: &[(u64, usize, bool)]| {
            for &(place, length, is_new) in added {
                let case = TestCase::of_actions(vec![Action::Close; length]);
                let input = Input::new(case, Origin::Saved(0));
                cutoffs.add_suspect(place, Suspect { input, is_new });
            }
            let next = cutoffs.next_suspect(|_| true);
            next.map(|one| one.input.case.actions.len())
        };
        assert_eq!(
            next_after(&[(1, 2, false), (2, 9, true), (2, 3, false)]),
            Some(9)
        );
        assert_eq!(next_after(&[(1, 1, false), (1, 4, false)]), Some(1));
        assert_eq!(next_after(&[(1, 5, false), (3, 6, false)]), Some(6));
        assert_eq!([next_after(&[]), next_after(&[])], [Some(5), None]);
    }
}
