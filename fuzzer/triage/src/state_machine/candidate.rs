//! The cases that wait in triage, and the states that they can be in.

use std::collections::{BTreeMap, HashSet, VecDeque};

use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_store::finding::{Replays, Status};

use crate::buckets::Bucket;
use crate::bug::Bug;
use crate::classifier::Tolerance;
use crate::pruner::Pruning;
use crate::verifier::Evidence;

/// Where a candidate stands. It waits for its next step only in the first three states.
pub enum State {
    /// It may still have secrets in plain text.
    New,
    /// It is shortened on the search's device, for one time slice in each step.
    Minimizing(Progress),
    /// It is replayed in a new process on the real clock, once in each step.
    Verifying(Evidence),
    /// Enough replays have shown this bug, with this output. It may not be the one that was expected.
    Reproduced(Replays, Box<Bug>, String),
    /// Too few replays have shown the bug, or the hang has come to an end.
    NotReproduced(Evidence),
    /// It has become its bucket's script, or has been dropped.
    Done,
}

/// What minimising has learnt in earlier time slices.
#[derive(Default)]
pub struct Progress {
    /// Digests of the shorter cases that have not shown the bug.
    pub rejected: HashSet<u64>,
    pub has_shown_bug: bool,
    /// Whether the last slice ran out of time, so that the next need not check the case again.
    pub is_paused: bool,
    pub pruning: Pruning,
    /// It becomes loose once the bug has been seen to move from run to run.
    pub tolerance: Tolerance,
    /// Whether its runs get real input and all frames. The search's own way is quicker, and is tried first.
    pub is_plain: bool,
}

/// How long a run must be busy to count as the hang that is being minimised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HangTimeout {
    /// `SHORT_HANG_TIMEOUT`, which makes for quick progress.
    Short,
    /// The usual limit, since some step before the hang is slow too.
    Usual,
    /// Long enough to tell a freeze from slow work, which another case has turned out to be.
    Freeze,
}

/// A case that has shown a bug, and may become the script of that bug's finding.
pub struct Candidate {
    /// The index of its bucket.
    pub bucket: usize,
    pub original: TestCase,
    pub best: TestCase,
    pub is_minimal: bool,
    /// Whether it is known to type no secret into a masked field, which saves a replay.
    pub has_no_secret: bool,
    pub hang_timeout: HangTimeout,
    /// Whether it is verified before it is minimal, since its bug has waited long for a verdict.
    pub is_hurried: bool,
}

impl Candidate {
    pub fn new(bucket: usize, case: &TestCase, hang_timeout: HangTimeout) -> (Self, State) {
        let candidate = Self {
            bucket,
            original: case.clone(),
            best: case.clone(),
            is_minimal: false,
            has_no_secret: false,
            is_hurried: false,
            hang_timeout,
        };
        (candidate, State::New)
    }

    /// Whether its case is shorter than a bucket's script, or what finishing the minimising has made of that.
    pub fn improves(&self, bucket: &Bucket) -> bool {
        let is_simpler = self.is_minimal && !bucket.is_minimal && self.best != bucket.case;
        let (own, other) = (self.best.size(), bucket.case.size());
        own < other || (own == other && is_simpler)
    }

    /// Whether each run that shows its bug lasts for the whole freeze timeout.
    pub fn is_expensive(&self, bug: &Bug) -> bool {
        self.hang_timeout == HangTimeout::Freeze && bug.outcome() == Some(Outcome::Busy)
    }
}

/// The candidates that wait, by the index of their bucket.
#[derive(Default)]
pub struct Queues(pub BTreeMap<usize, VecDeque<(Candidate, State)>>);

impl Queues {
    pub fn of(&mut self, bucket: usize) -> &mut VecDeque<(Candidate, State)> {
        self.0.entry(bucket).or_default()
    }

    /// Queues a case if it could improve its bucket. Tells whether it has reached the bug in a new way.
    pub fn offer(
        &mut self,
        index: usize,
        bucket: &mut Bucket,
        bug: &Bug,
        case: &TestCase,
        has_no_secret: bool,
    ) -> bool {
        let queue = self.of(index);
        let is_new_way = bucket.add_way(bug, case, queue.is_empty());
        let others = queue.iter().map(|(other, _)| &other.best);
        let is_shortest = (others.chain([&bucket.case])).all(|other| case.size() < other.size());
        let hang_timeout = match bucket.status {
            Status::Slow if bug.outcome() == Some(Outcome::Slow) => None,
            // Another way into the same slow function may never return.
            Status::Slow => is_new_way.then_some(HangTimeout::Freeze),
            Status::Confirmed if bucket.case.actions.len() < 2 => None,
            _ => (is_new_way || is_shortest).then_some(HangTimeout::Short),
        };
        if let Some(hang_timeout) = hang_timeout {
            let place = if is_shortest { 0 } else { queue.len() };
            let (candidate, state) = Candidate::new(index, case, hang_timeout);
            queue.insert(
                place,
                (
                    Candidate {
                        has_no_secret,
                        ..candidate
                    },
                    state,
                ),
            );
        }
        is_new_way
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buckets::{Buckets, tests::keys};
    use crate::parsers::native::tests::bug;

    #[test]
    fn a_minimal_case_replaces_an_unfinished_one_of_its_length() {
        let mut buckets = Buckets::default();
        buckets.find_or_add(&bug(Outcome::Crash(11), "app:save:1"), &keys("ab"), "", 0);
        let (mut candidate, _) = Candidate::new(0, &keys("ac"), HangTimeout::Short);
        assert!(!candidate.improves(&buckets[0]));
        candidate.is_minimal = true;
        assert!(candidate.improves(&buckets[0]));
        buckets[0].is_minimal = true;
        assert!(!candidate.improves(&buckets[0]));
    }

    #[test]
    fn only_a_new_way_or_a_shorter_case_is_a_candidate_even_for_a_merged_bug() {
        for status in [Status::Pending, Status::Merged] {
            let (mut buckets, mut queues) = (Buckets::default(), Queues::default());
            let crash = bug(Outcome::Crash(11), "app:save:1");
            buckets.find_or_add(&crash, &keys("abs"), "", 0);
            buckets[0].status = status;
            let are_new = ["abs", "cds", "abct", "as"]
                .map(|case| queues.offer(0, &mut buckets[0], &crash, &keys(case), false));
            assert_eq!(are_new, [true, false, true, false]);
            let cases = queues.of(0).iter().map(|(one, _)| one.best.clone());
            assert_eq!(cases.collect::<Vec<_>>(), ["as", "abs", "abct"].map(keys));
        }
    }
}
