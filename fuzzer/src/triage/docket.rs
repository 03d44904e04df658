//! The distinct bugs that have been seen, and the cases that wait to be looked into for each.

use std::collections::{HashSet, VecDeque};

use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::{Action, Place, TestCase};

use super::Bug;
use super::confirm::Tally;
use crate::explore::digest;
use crate::findings::{Chance, Finding, Replays, Status, Step};

/// So many ways to one bug are minimised, since one may be shorter than the others can become.
const MOST_WAYS: usize = 8;
/// A bug that did not reproduce gets this many cases to prove itself with.
const MOST_TRIES: usize = 3;
/// Messages that quote what was typed could make new bugs without end.
const MOST_CRITICALS: usize = 30;

/// A case that has shown a bug, on its way to becoming that bug's script.
pub struct Lead {
    pub original: TestCase,
    pub best: TestCase,
    /// What the minimizer has tried in vain.
    pub failed: HashSet<u64>,
    pub is_minimal: bool,
    /// Whether some step is so slow that a hang needs the usual time to stand out.
    pub needs_patience: bool,
    /// Whether the bug has been seen to move from run to run, so that any like it must do.
    pub is_unsteady: bool,
    /// Set once minimising is over.
    pub tally: Option<Tally>,
}

pub struct Group {
    pub bug: Bug,
    /// Bugs that have turned out to be this one.
    pub aliases: Vec<Bug>,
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
    /// Takes over what an earlier campaign has filed, so that a confirmed finding stays one.
    pub fn inherit(&mut self, finding: &Finding, case: TestCase) {
        self.sightings += finding.sightings.max(1);
        self.first_seen = self.first_seen.min(finding.first_seen_seconds);
        self.files.extend(finding.files.iter().cloned());
        if finding.confirmed {
            (self.status, self.replays) = (finding.status, finding.replays);
            (self.case, self.is_minimal) = (case, finding.minimal);
            self.steps.clone_from(&finding.steps);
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
        let is_done = self.status == Status::Slow
            || (self.status == Status::Confirmed && self.case.actions.len() < 2);
        if (is_new || is_shortest) && !is_done {
            let lead = Lead {
                original: case.clone(),
                best: case.clone(),
                failed: HashSet::new(),
                is_minimal: false,
                needs_patience: false,
                is_unsteady: false,
                tally: None,
            };
            let place = if is_shortest { 0 } else { self.leads.len() };
            self.leads.insert(place, lead);
        }
        is_new
    }
}

impl Docket {
    pub fn position(&self, bug: &Bug) -> Option<usize> {
        let has =
            |group: &Group| group.bug.is(bug) || group.aliases.iter().any(|alias| alias.is(bug));
        self.groups.iter().position(has)
    }

    /// Returns the group of a bug. One that has none gets one, unless there are too many of its sort.
    pub fn open(
        &mut self,
        bug: &Bug,
        case: &TestCase,
        output: &str,
        seconds: u64,
    ) -> Option<usize> {
        if let Some(index) = self.position(bug) {
            return Some(index);
        }
        let is_critical = |bug: &Bug| bug.outcome == Outcome::Critical;
        let criticals = self.groups.iter().filter(|group| is_critical(&group.bug));
        if is_critical(bug) && criticals.count() >= MOST_CRITICALS {
            return None;
        }
        self.groups.push(Group {
            bug: bug.clone(),
            aliases: Vec::new(),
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
        Some(self.groups.len() - 1)
    }

    /// A confirmed bug of which another, with this minimal script, is only a second symptom.
    pub fn cause_of(&self, index: usize, case: &TestCase) -> Option<usize> {
        let (bug, actions) = (&self.groups[index].bug, &case.actions);
        // The last action only comes upon the damage that the others have done.
        let causes = |one: &[Action], other: &[Action]| {
            let mut rest = other.iter();
            let damaging = &one[..one.len().saturating_sub(1).max(1).min(one.len())];
            !one.is_empty()
                && damaging
                    .iter()
                    .all(|action| rest.any(|other| other == action))
        };
        let is_cause = |group: &Group| {
            let are_heap = bug.is_damaged_heap && group.bug.is_damaged_heap;
            let is_comparable =
                bug.outcome == Outcome::Critical || bug.outcome.name() == group.bug.outcome.name();
            (is_comparable && group.case == *case)
                || (are_heap
                    && group.case.document == case.document
                    && (causes(actions, &group.case.actions)
                        || causes(&group.case.actions, actions)))
        };
        let mut confirmed = (0..self.groups.len())
            .filter(|other| *other != index && self.groups[*other].status == Status::Confirmed);
        confirmed.find(|other| is_cause(&self.groups[*other]))
    }

    /// Makes one group part of another, and returns where that is now.
    pub fn merge(&mut self, from: usize, into: usize) -> usize {
        let gone = self.groups.remove(from);
        let into = into - usize::from(from < into);
        let group = &mut self.groups[into];
        group
            .aliases
            .extend(gone.aliases.into_iter().chain([gone.bug]));
        group.sightings += gone.sightings;
        group.first_seen = group.first_seen.min(gone.first_seen);
        group.files.extend(gone.files);
        into
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::examiner::tests::bug;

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
    fn damage_with_one_cause_is_one_bug_wherever_it_shows() {
        let mut docket = Docket::default();
        let bugs = ["libc.so.6:malloc:1 app:a:2", "libc.so.6:free:1 app:b:3"]
            .map(|calls| bug(Outcome::Crash(11), calls));
        for bug in &bugs {
            docket.open(bug, &keys("xa"), "", 0);
        }
        docket.groups[1].status = Status::Confirmed;
        assert_eq!(docket.cause_of(0, &keys("yb")), None);
        assert_eq!(docket.cause_of(0, &keys("xb")), Some(1));
        assert_eq!(docket.merge(0, 1), 0);
        assert_eq!(
            bugs.each_ref().map(|bug| docket.position(bug)),
            [Some(0); 2]
        );
    }
}
