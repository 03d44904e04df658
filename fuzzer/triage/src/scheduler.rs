//! Which bug triage works on next, and for how long.

use std::time::Duration;

use pixelfuzz_store::finding::Status;

use crate::buckets::Bucket;

/// Minimising goes on later where it has stopped, but needs this long to make any progress.
pub const SHORTEST_SLICE: Duration = Duration::from_secs(2);
/// It pauses this often, so that the search and the display go on.
const LONGEST_SLICE: Duration = Duration::from_secs(10);

/// The time that the next step of triage may take.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The time for a bug that waits for its verdict.
    pub urgent: Duration,
    /// The time for what can wait: other ways to a bug, and known bugs.
    pub spare: Duration,
    /// Whether there will be no more time after this.
    pub is_last: bool,
}

impl Budget {
    /// As long as it takes.
    pub const UNLIMITED: Self = Self {
        urgent: Duration::MAX,
        spare: Duration::MAX,
        is_last: false,
    };

    fn time_for(self, bucket: &Bucket) -> Duration {
        let has_verdict = bucket.status != Status::Pending;
        let can_wait = if self.is_last {
            // A further case of these may be a bug that no finding stands for yet.
            has_verdict && !bucket.status.is_dismissed() && bucket.status != Status::Merged
        } else {
            has_verdict || bucket.is_known
        };
        if can_wait { self.spare } else { self.urgent }
    }
}

/// Picks the most pressing bucket whose next step fits the budget, and the time slice for it.
/// `steps` has the index of each bucket with work to do, and the least time that its next step needs.
pub fn choose(
    buckets: &[Bucket],
    steps: impl Iterator<Item = (usize, Duration)>,
    budget: Budget,
) -> Option<(usize, Duration)> {
    let affordable = steps.filter(|(index, needed)| *needed <= budget.time_for(&buckets[*index]));
    let (index, _) = affordable.min_by_key(|(index, _)| {
        let Bucket { status, bug, .. } = &buckets[*index];
        let (has_verdict, is_known) = (*status != Status::Pending, buckets[*index].is_known);
        (has_verdict, is_known, bug.class.severity(), bug.is_hang())
    })?;
    let time = budget.time_for(&buckets[index]);
    let slice = if budget.is_last {
        // The pending bugs share what is left, and half of each share is kept for verifying.
        let pending = buckets.iter().filter(|one| one.status == Status::Pending);
        time / u32::try_from((2 * pending.count()).max(1)).unwrap_or(u32::MAX)
    } else {
        time.min(LONGEST_SLICE)
    };
    Some((index, slice.max(SHORTEST_SLICE)))
}
