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
            has_verdict || bucket.is_old()
        };
        if can_wait { self.spare } else { self.urgent }
    }
}

/// The next step for a bucket.
pub struct Step {
    pub bucket: usize,
    /// The least time that it needs.
    pub needed: Duration,
    /// Whether it is a replay for the verdict, after which little is left to do.
    pub is_verifying: bool,
    /// How long the replays for the verdict will take, which for a hang is half a minute.
    pub replays: Duration,
}

/// How long a bucket has kept triage busy or is likely to, weighted by how little its bug matters. Damage
/// to the heap can take minutes to minimise, and must not hold up the bugs that take seconds.
fn burden(bucket: &Bucket, step: &Step) -> Duration {
    const PER_ACTION: Duration = Duration::from_millis(10);
    let actions = u32::try_from(bucket.case.actions.len()).unwrap_or(u32::MAX);
    let time = if step.is_verifying {
        step.needed / 2
    } else {
        step.needed + bucket.triage_time + PER_ACTION * actions
    };
    time * (1 << bucket.bug.class.severity() as u32)
}

/// The time that the pending bugs which are not known will probably still take.
pub fn backlog(buckets: &[Bucket]) -> Duration {
    /// This stands in for a first verdict, so that there is an estimate from the start.
    const USUAL: Duration = Duration::from_secs(10);
    let (pending, judged): (Vec<_>, Vec<_>) =
        (buckets.iter()).partition(|one| one.status == Status::Pending);
    // Quick bugs go first, so the time of those that are left over counts too.
    let spent: Duration = buckets.iter().map(|one| one.triage_time).sum();
    let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
    let each = (USUAL + spent) / count(judged.len() + pending.len() / 4 + 1);
    each * count(pending.iter().filter(|one| !one.is_old()).count())
}

/// Picks the most pressing bucket whose next step fits the budget, and the time slice for it.
pub fn choose(
    buckets: &[Bucket],
    steps: impl Iterator<Item = Step>,
    budget: Budget,
) -> Option<(usize, Duration)> {
    let affordable = steps.filter(|step| step.needed <= budget.time_for(&buckets[step.bucket]));
    let first = affordable.min_by_key(|step| {
        let bucket = &buckets[step.bucket];
        (
            bucket.status != Status::Pending,
            bucket.is_old(),
            burden(bucket, step),
        )
    });
    let Step {
        bucket: index,
        replays,
        ..
    } = first?;
    let time = budget.time_for(&buckets[index]);
    let slice = if budget.is_last {
        // The pending bugs share what is left, and half of each share is kept for the rest of the work.
        let pending = buckets.iter().filter(|one| one.status == Status::Pending);
        time.saturating_sub(replays)
            / u32::try_from((2 * pending.count()).max(1)).unwrap_or(u32::MAX)
    } else {
        time.min(LONGEST_SLICE).min(buckets[index].triage_time)
    };
    Some((index, slice.max(SHORTEST_SLICE)))
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::Outcome;

    use super::*;
    use crate::buckets::{Buckets, tests::keys};
    use crate::parsers::native::tests::bug;

    #[test]
    fn the_backlog_follows_what_verdicts_have_cost() {
        let mut buckets = Buckets::default();
        for place in ["app:a:1", "app:b:2", "app:c:3", "app:d:4"] {
            buckets.find_or_add(&bug(Outcome::Crash(11), place), &keys("a"), "", 0);
        }
        (buckets[0].status, buckets[0].triage_time) = (Status::Confirmed, Duration::from_secs(50));
        buckets[1].is_known = true;
        assert_eq!(backlog(&buckets), Duration::from_mins(1));
    }

    #[test]
    fn a_crash_goes_first_until_it_has_taken_long() {
        let mut buckets = Buckets::default();
        buckets.find_or_add(&bug(Outcome::Busy, "app:wait:1"), &keys("a"), "", 0);
        buckets.find_or_add(&bug(Outcome::Crash(11), "app:save:1"), &keys("b"), "", 0);
        let chosen = [0, 1, 20].map(|seconds| {
            buckets[1].triage_time = Duration::from_secs(seconds);
            let steps = (0..2).map(|bucket| Step {
                bucket,
                needed: SHORTEST_SLICE,
                is_verifying: false,
                replays: Duration::ZERO,
            });
            choose(&buckets, steps, Budget::UNLIMITED).unwrap().0
        });
        assert_eq!(chosen, [1, 1, 0]);
    }
}
