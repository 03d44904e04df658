//! The distinct bugs that have been seen, and the cases that wait to be looked into for each.

use std::collections::{HashSet, VecDeque};

use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::{Place, TestCase};

use super::Bug;
use super::confirm::Tally;
use crate::findings::{Chance, Finding, Replays, Status, Step, Symptom};
use pixelfuzz_store::digest;

/// So many ways to one bug are minimised, since one may be shorter than the others can become.
const MOST_WAYS: usize = 8;
/// A bug that did not reproduce gets this many cases to prove itself with.
const MOST_TRIES: usize = 3;

/// How long a busy run is given before it counts as the hang that is being minimised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// A second, which makes for quick progress.
    Hasty,
    /// The usual limit, since some step before the hang is slow too.
    Usual,
    /// As long as tells a freeze from slow work, which a shorter case has turned out to be.
    Whole,
}

/// A case that has shown a bug, on its way to becoming that bug's script.
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Lead {
    pub original: TestCase,
    pub best: TestCase,
    /// What the minimizer has tried in vain.
    pub failed: HashSet<u64>,
    pub is_minimal: bool,
    pub patience: Patience,
    /// Whether it is minimised with all frames. The search's own way to paint is quicker and comes first.
    pub paints_all: bool,
    /// Whether its secrets have been taken out, and it has been seen to show the bug.
    pub has_begun: bool,
    /// Whether the bug has been seen to move from run to run, so that any like it must do.
    pub is_unsteady: bool,
    /// Set once minimising is over.
    pub tally: Option<Tally>,
}

impl Lead {
    pub fn new(case: &TestCase, patience: Patience) -> Self {
        Self {
            original: case.clone(),
            best: case.clone(),
            failed: HashSet::new(),
            is_minimal: false,
            patience,
            paints_all: false,
            has_begun: false,
            is_unsteady: false,
            tally: None,
        }
    }

    /// Whether each run that shows its bug takes as long as a freeze needs.
    pub fn is_dear(&self, bug: &Bug) -> bool {
        self.patience == Patience::Whole && bug.outcome == Outcome::Busy
    }
}

pub struct Group {
    pub bug: Bug,
    /// Bugs that have turned out to be this one.
    pub merged: Vec<Symptom>,
    /// The ID of the group that this one has turned out to be.
    pub merged_into: Option<String>,
    /// Whether the user's list names it.
    pub is_known: bool,
    pub status: Status,
    pub case: TestCase,
    pub is_minimal: bool,
    pub output: String,
    pub replays: Replays,
    pub rests_on: Option<Chance>,
    pub steps: Vec<Step>,
    pub sightings: u64,
    /// In seconds of the campaign.
    pub first_seen: u64,
    /// Its cases in `crashes` and `hangs`.
    pub files: Vec<String>,
    pub leads: VecDeque<Lead>,
    ways: HashSet<u64>,
}

#[derive(Default)]
pub struct Docket {
    pub groups: Vec<Group>,
}

impl Group {
    /// Takes over what an earlier campaign has filed, so that a finding keeps its verdict.
    pub fn inherit(&mut self, finding: &Finding, case: TestCase) {
        self.sightings += finding.sightings.max(1);
        self.first_seen = self.first_seen.min(finding.first_seen_seconds);
        self.add_files(&finding.files);
        let is_follower = |one: &&Symptom| {
            self.bug
                .symptoms()
                .any(|bug| bug.signature() == one.signature)
        };
        let merged: Vec<_> = finding
            .merged
            .iter()
            .filter(|one| !is_follower(one))
            .cloned()
            .collect();
        self.merged.extend(merged);
        if finding.has_replayed() && self.status == Status::Pending {
            (self.status, self.replays, self.rests_on) =
                (finding.status, finding.replays, finding.rests_on);
            (self.case, self.is_minimal) = (case, finding.minimal);
            self.steps.clone_from(&finding.steps);
        }
    }

    pub fn add_files(&mut self, files: &[String]) {
        for file in files {
            if !self.files.contains(file) {
                self.files.push(file.clone());
            }
        }
    }

    /// Counts a sighting, and tells whether it came about in a new way.
    pub fn sight(&mut self, bug: &Bug, case: &TestCase) -> bool {
        self.sightings += 1;
        // Many pixels are one button, which the callers tell better.
        let last = case
            .actions
            .last()
            .filter(|last| !matches!(last.place(), Some(Place::Point(..))));
        let is_retry = self.status == Status::Unconfirmed
            && self.leads.is_empty()
            && self.ways.len() < MOST_TRIES;
        let way = digest((&bug.stack, last, is_retry.then_some(self.sightings)));
        let is_new = self.ways.len() < MOST_WAYS && self.ways.insert(way);
        let mut sizes = self
            .leads
            .iter()
            .map(|lead| lead.best.size())
            .chain([self.case.size()]);
        let is_shortest = sizes.all(|size| case.size() < size);
        let (is_lead, patience) = match (self.status, bug.outcome) {
            (Status::Slow, Outcome::Slow) => (false, Patience::Hasty),
            // Another way to the same function may never come back.
            (Status::Slow, _) => (is_new, Patience::Whole),
            (Status::Confirmed, _) if self.case.actions.len() < 2 => (false, Patience::Hasty),
            _ => (is_new || is_shortest, Patience::Hasty),
        };
        if is_lead {
            let place = if is_shortest { 0 } else { self.leads.len() };
            self.leads.insert(place, Lead::new(case, patience));
        }
        is_new
    }
}

impl Docket {
    pub fn position(&self, bug: &Bug) -> Option<usize> {
        self.groups.iter().position(|group| group.bug.is(bug))
    }

    /// The group that stands for one, which is another if it has been merged.
    pub fn principal(&self, index: usize) -> usize {
        let into = self.groups[index].merged_into.as_ref();
        let place = into.and_then(|id| self.groups.iter().position(|one| one.bug.id() == *id));
        place.unwrap_or(index)
    }

    /// Returns the group of a bug. One that has none gets one.
    pub fn open(&mut self, bug: &Bug, case: &TestCase, output: &str, seconds: u64) -> usize {
        if let Some(index) = self.position(bug) {
            return index;
        }
        self.groups.push(Group {
            bug: bug.clone(),
            merged: Vec::new(),
            merged_into: None,
            is_known: false,
            status: if bug.outcome == Outcome::Slow {
                Status::Slow
            } else {
                Status::Pending
            },
            case: case.clone(),
            is_minimal: false,
            output: output.into(),
            replays: Replays::default(),
            rests_on: None,
            steps: Vec::new(),
            sightings: 0,
            first_seen: seconds,
            files: Vec::new(),
            leads: VecDeque::new(),
            ways: HashSet::new(),
        });
        self.groups.len() - 1
    }

    /// A confirmed crash or hang with the very script of another, which makes them two symptoms of one bug.
    pub fn cause_of(&self, index: usize, case: &TestCase) -> Option<usize> {
        let outcome = self.groups[index].bug.outcome;
        let is_cause = |(other, group): &(usize, &Group)| {
            *other != index
                && group.status == Status::Confirmed
                && outcome.is_crash_or_hang()
                && outcome.name() == group.bug.outcome.name()
                && group.case == *case
        };
        Some(self.groups.iter().enumerate().find(is_cause)?.0)
    }

    /// Makes one group a symptom of another. It stays, since a later case may show it to be a bug of its own.
    pub fn merge(&mut self, from: usize, into: usize) {
        let (gone, id) = (self.groups[from].bug.id(), self.groups[into].bug.id());
        let was_apart = self.groups[from].merged_into.is_none();
        self.separate(from);
        for group in &mut self.groups {
            if group.merged_into.as_ref() == Some(&gone) {
                group.merged_into = Some(id.clone());
            }
        }
        let symptom = &mut self.groups[from];
        (symptom.status, symptom.merged_into) = (Status::Merged, Some(id.clone()));
        let mut merged = std::mem::take(&mut symptom.merged);
        merged.push(Symptom::of(&symptom.bug));
        merged.retain(|one| one.id != id);
        let (sightings, first_seen, files) =
            (symptom.sightings, symptom.first_seen, symptom.files.clone());
        let group = &mut self.groups[into];
        group.merged.append(&mut merged);
        group.sightings += if was_apart { sightings } else { 0 };
        group.first_seen = group.first_seen.min(first_seen);
        group.add_files(&files);
    }

    /// Makes a group nobody's symptom.
    pub fn separate(&mut self, index: usize) {
        let id = self.groups[index].bug.id();
        self.groups[index].merged_into = None;
        for group in &mut self.groups {
            group.merged.retain(|one| one.id != id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classifier::tests::bug;

    fn keys(names: &str) -> TestCase {
        TestCase::of_actions(
            names
                .chars()
                .map(|name| format!("key {name}").parse().unwrap())
                .collect(),
        )
    }

    #[test]
    fn only_a_new_way_or_a_shorter_case_is_a_lead() {
        let (mut docket, crash) = (Docket::default(), bug(Outcome::Crash(11), "app:save:1"));
        docket.open(&crash, &keys("abs"), "", 0);
        let group = &mut docket.groups[0];
        let news = ["abs", "cds", "abct", "as"].map(|case| group.sight(&crash, &keys(case)));
        assert_eq!(news, [true, false, true, false]);
        let leads: Vec<_> = group.leads.iter().map(|lead| lead.best.clone()).collect();
        assert_eq!(leads, ["as", "abs", "abct"].map(keys));
    }

    #[test]
    fn only_the_same_script_makes_two_crashes_one_and_neither_is_lost() {
        let mut docket = Docket::default();
        let bugs = ["libc.so.6:malloc:1 app:a:2", "libc.so.6:free:1 app:b:3"]
            .map(|calls| bug(Outcome::Crash(11), calls));
        for bug in &bugs {
            docket.open(bug, &keys("xa"), "", 0);
        }
        docket.groups[1].status = Status::Confirmed;
        assert_eq!(docket.cause_of(0, &keys("xb")), None);
        assert_eq!(docket.cause_of(0, &keys("xa")), Some(1));
        docket.merge(0, 1);
        assert_eq!(
            (docket.position(&bugs[0]), docket.principal(0)),
            (Some(0), 1)
        );
        assert_eq!(docket.groups[1].merged[0].signature, "SIGSEGV in a");
        assert!(docket.groups[0].sight(&bugs[0], &keys("y")) && docket.groups[0].leads.len() == 1);
    }
}
