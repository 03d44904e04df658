//! Which bug is worked on next, and for how long.

use std::time::Duration;

use super::Triage;
use crate::findings::{Severity, Status};

/// Minimising goes on later where it stopped, but needs this long to get anywhere.
const LEAST_SLICE: Duration = Duration::from_secs(2);
/// It also stops this often, so that the search and the display go on.
const LONGEST_SLICE: Duration = Duration::from_secs(10);

/// The time that the next step may take.
#[derive(Clone, Copy)]
pub struct Budget {
    /// For a bug that waits for its verdict.
    pub urgent: Duration,
    /// For what can wait: other ways to a bug, critical messages and known bugs.
    pub spare: Duration,
    /// Whether there will be no more time after this.
    pub is_last: bool,
}

impl Triage<'_> {
    /// The first group in line whose next step fits, and how long that step may take.
    pub(super) fn choose(&self, budget: Budget) -> Option<(usize, Duration)> {
        let groups = &self.docket.groups;
        let waiting = groups
            .iter()
            .filter(|group| group.status == Status::Pending);
        // Half of each one's share is left for its replays.
        let shares = u32::try_from(2 * waiting.count())
            .unwrap_or(u32::MAX)
            .max(1);
        let steps = groups.iter().enumerate().filter_map(|(index, group)| {
            let (lead, is_known) = (group.leads.front()?, group.is_known);
            let (is_judged, severity) = (
                group.status != Status::Pending,
                Severity::of(group.bug.outcome),
            );
            // It may be a bug that no finding stands for yet.
            let is_in_doubt = matches!(group.status, Status::Slow | Status::Merged);
            let can_wait = if budget.is_last {
                is_judged && !is_in_doubt
            } else {
                is_judged || is_known || severity == Severity::Low
            };
            let time = if can_wait {
                budget.spare
            } else {
                budget.urgent
            };
            let estimate = |tally| self.witness.estimate(&group.bug, &lead.best.actions, tally);
            let slice = if budget.is_last {
                time / shares
            } else {
                time.min(LONGEST_SLICE)
            };
            let least = if lead.is_dear(&group.bug) {
                self.witness.frozen_after()
            } else {
                LEAST_SLICE
            };
            (lead.tally.as_ref().map_or(least, estimate) <= time).then_some((
                (is_judged, is_known, severity, group.bug.outcome.is_hang()),
                (index, slice.max(LEAST_SLICE)),
            ))
        });
        steps.min_by_key(|(rank, _)| *rank).map(|(_, step)| step)
    }
}
