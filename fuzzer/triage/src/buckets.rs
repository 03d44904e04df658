//! One bucket for each distinct bug that a campaign has seen, with what its finding will say.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::{Action, Place, TestCase};
use pixelfuzz_store::digest;
use pixelfuzz_store::finding::{Finding, Flakiness, OtherDisplay, Replays, Status, Step, Symptom};

use crate::bug::Bug;

/// Up to this many ways to one bug are minimised, since one may become shorter than the others can.
const MOST_WAYS: usize = 8;
/// A bug that has not reproduced is tried with up to this many cases.
const MOST_TRIES: usize = 3;

/// All that is known about one bug. Most fields are those of its [`Finding`].
pub struct Bucket {
    pub bug: Bug,
    pub merged: Vec<Symptom>,
    pub merged_into: Option<String>,
    pub is_known: bool,
    /// Whether the base build lacks it, and a digest of the script that has been tried there.
    pub comparison: Option<(bool, u64)>,
    pub status: Status,
    /// The best script so far, with its secrets masked.
    pub case: TestCase,
    pub is_minimal: bool,
    pub output: String,
    pub replays: Replays,
    pub flakiness: Option<Flakiness>,
    pub other_display: Option<OtherDisplay>,
    pub is_toolkits: bool,
    /// What its candidates have taken so far.
    pub triage_time: Duration,
    pub steps: Vec<Step>,
    pub sightings: u64,
    pub first_seen_seconds: u64,
    pub files: Vec<String>,
    /// Digests of the ways in which the bug has been reached.
    ways: HashSet<u64>,
}

impl Bucket {
    /// Takes over a finding from before the campaign was resumed, so that it keeps its verdict.
    pub fn inherit(&mut self, finding: &Finding, case: &TestCase) {
        self.sightings += finding.sightings.max(1);
        self.first_seen_seconds = self.first_seen_seconds.min(finding.first_seen_seconds);
        self.add_files(&finding.files);
        let own: Vec<_> = self.bug.symptoms().map(Bug::signature).collect();
        let others = (finding.merged.iter()).filter(|one| !own.contains(&one.signature));
        self.merged.extend(others.cloned());
        if finding.has_replayed() && self.status == Status::Pending {
            (self.status, self.replays, self.flakiness) =
                (finding.status, finding.replays, finding.flakiness);
            (self.case, self.is_minimal) = (case.clone(), finding.minimal);
            self.steps.clone_from(&finding.steps);
            (self.is_toolkits, self.other_display) = (finding.toolkit, finding.other_display);
        }
    }

    /// Whether the base build lacks it, if that has been tried.
    pub fn is_new(&self) -> Option<bool> {
        self.comparison.map(|(is_new, _)| is_new)
    }

    /// Whether it is known or in the base build too, so that its verdict can wait.
    pub fn is_old(&self) -> bool {
        self.is_known || self.is_new() == Some(false)
    }

    pub fn add_files(&mut self, files: &[String]) {
        for file in files {
            if !self.files.contains(file) {
                self.files.push(file.clone());
            }
        }
    }

    /// Tells whether a case has reached the bug in a new way: by other callers, or by another last
    /// action. If no other case is in triage, any case is a new try for an unconfirmed bug.
    pub fn add_way(&mut self, bug: &Bug, case: &TestCase, is_idle: bool) -> bool {
        // Many pixels are the same button, and the stack tells buttons apart better.
        let is_pixel = |action: &Action| matches!(action.place(), Some(Place::Point(..)));
        let last = case.actions.last().filter(|last| !is_pixel(last));
        let is_retry =
            self.status == Status::Unconfirmed && is_idle && self.ways.len() < MOST_TRIES;
        let way = digest((&bug.stack, last, is_retry.then_some(self.sightings)));
        self.ways.len() < MOST_WAYS && self.ways.insert(way)
    }
}

/// The buckets of a campaign. None is ever removed, so an index stays valid.
#[derive(Default)]
pub struct Buckets(Vec<Bucket>);

impl Deref for Buckets {
    type Target = [Bucket];

    fn deref(&self) -> &[Bucket] {
        &self.0
    }
}

impl DerefMut for Buckets {
    fn deref_mut(&mut self) -> &mut [Bucket] {
        &mut self.0
    }
}

impl Buckets {
    pub fn position(&self, bug: &Bug) -> Option<usize> {
        self.iter().position(|bucket| bucket.bug.is_same(bug))
    }

    /// The bucket whose finding stands for this one, which is another if it has been merged.
    pub fn representative(&self, index: usize) -> usize {
        let into = self[index].merged_into.as_ref();
        let other = into.and_then(|id| self.iter().position(|one| one.bug.id() == *id));
        other.unwrap_or(index)
    }

    pub fn find_or_add(&mut self, bug: &Bug, case: &TestCase, output: &str, seconds: u64) -> usize {
        if let Some(index) = self.position(bug) {
            return index;
        }
        self.0.push(Bucket {
            bug: bug.clone(),
            merged: Vec::new(),
            merged_into: None,
            is_known: false,
            comparison: None,
            status: match bug.outcome() {
                Some(Outcome::Slow) => Status::Slow,
                _ => Status::Pending,
            },
            case: case.clone(),
            is_minimal: false,
            output: output.into(),
            replays: Replays::default(),
            flakiness: None,
            other_display: None,
            is_toolkits: false,
            triage_time: Duration::ZERO,
            steps: Vec::new(),
            sightings: 0,
            first_seen_seconds: seconds,
            files: Vec::new(),
            ways: HashSet::new(),
        });
        self.len() - 1
    }

    /// Another confirmed crash or hang whose script is exactly `case`. That is the only evidence on
    /// which two bugs are merged, since a wrong merge hides a bug for good.
    pub fn with_same_script(&self, index: usize, case: &TestCase) -> Option<usize> {
        let bug = &self[index].bug;
        self.iter().enumerate().position(|(other, bucket)| {
            other != index
                && bucket.status == Status::Confirmed
                && bug.is_crash_or_hang()
                && bug.class.name() == bucket.bug.class.name()
                && bucket.case == *case
        })
    }

    /// Makes one bucket a symptom of another. It stays, since a later case may show it to be a bug of its own.
    pub fn merge(&mut self, from: usize, into: usize) {
        let (from_id, id) = (self[from].bug.id(), self[into].bug.id());
        let was_apart = self[from].merged_into.is_none();
        self.unmerge(from);
        for bucket in self.iter_mut() {
            if bucket.merged_into.as_ref() == Some(&from_id) {
                bucket.merged_into = Some(id.clone());
            }
        }
        let symptom = &mut self[from];
        (symptom.status, symptom.merged_into) = (Status::Merged, Some(id.clone()));
        let mut merged = std::mem::take(&mut symptom.merged);
        merged.push(symptom.bug.to_symptom());
        merged.retain(|one| one.id != id);
        let (sightings, seconds) = (symptom.sightings, symptom.first_seen_seconds);
        let files = symptom.files.clone();
        let bucket = &mut self[into];
        bucket.merged.append(&mut merged);
        bucket.sightings += if was_apart { sightings } else { 0 };
        bucket.first_seen_seconds = bucket.first_seen_seconds.min(seconds);
        bucket.add_files(&files);
    }

    /// Makes a bucket a bug of its own again.
    pub fn unmerge(&mut self, index: usize) {
        let id = self[index].bug.id();
        self[index].merged_into = None;
        for bucket in self.iter_mut() {
            bucket.merged.retain(|one| one.id != id);
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::parsers::native::tests::bug;

    /// A case that presses one key for each character.
    pub fn keys(names: &str) -> TestCase {
        let key = |name| format!("key {name}").parse().unwrap();
        TestCase::of_actions(names.chars().map(key).collect())
    }

    #[test]
    fn only_the_same_script_makes_two_crashes_one_and_neither_is_lost() {
        let mut buckets = Buckets::default();
        let bugs = ["libc.so.6:malloc:1 app:a:2", "libc.so.6:free:1 app:b:3"]
            .map(|calls| bug(Outcome::Crash(11), calls));
        for bug in &bugs {
            buckets.find_or_add(bug, &keys("xa"), "", 0);
        }
        buckets[1].status = Status::Confirmed;
        assert_eq!(buckets.with_same_script(0, &keys("xb")), None);
        assert_eq!(buckets.with_same_script(0, &keys("xa")), Some(1));
        buckets.merge(0, 1);
        assert_eq!(buckets.position(&bugs[0]), Some(0));
        assert_eq!(buckets.representative(0), 1);
        assert_eq!(buckets[1].merged[0].signature, "SIGSEGV in a");
    }
}
