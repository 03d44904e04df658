//! Taking each bug from its first sighting to a finding, a step at a time, between a campaign's runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Outcome, Report, Reset, Result};

use super::confirm::Witness;
use super::docket::Docket;
use super::{Budget, Bug, Examiner};
use crate::console;
use crate::findings::{Cabinet, Finding, Status};

/// A run that is busy for this long where a known hang is, is taken for that hang.
pub const HASTY: Duration = Duration::from_secs(1);

pub struct Triage<'a> {
    pub examiner: Examiner,
    pub docket: Docket,
    pub cabinet: Cabinet<'a>,
    pub(super) witness: Witness<'a>,
    /// Findings from before the campaign was resumed, whose bugs have not shown since.
    pub shelf: Vec<(Finding, TestCase)>,
    stop: &'a AtomicBool,
    /// Set when a device fails, which loses its checkpoints.
    pub has_failed: bool,
}

impl<'a> Triage<'a> {
    pub fn new(
        device: &dyn Device,
        cabinet: Cabinet<'a>,
        open: super::Opener<'a>,
        stop: &'a AtomicBool,
    ) -> Self {
        let mut examiner = Examiner::new(device.description());
        examiner.has_invariants = true;
        Self {
            examiner,
            docket: Docket::default(),
            witness: Witness::new(
                open,
                cabinet.settings.clone(),
                !cabinet.description.emulator.is_empty(),
            ),
            shelf: Vec::new(),
            cabinet,
            stop,
            has_failed: false,
        }
    }

    /// The most severe first.
    pub fn findings(&self) -> Vec<Finding> {
        let groups = self.docket.groups.iter();
        let mut all: Vec<_> = groups.map(|group| self.cabinet.describe(group)).collect();
        let is_replaced = |old: &Finding| all.iter().any(|one| one.id == old.id);
        let shelved = self
            .shelf
            .iter()
            .map(|(finding, _)| finding)
            .filter(|old| !is_replaced(old));
        all.extend(shelved.cloned().collect::<Vec<_>>());
        all.sort_by_key(Finding::rank);
        all
    }

    /// Counts a sighting after so many seconds. Returns its group, and whether it has come about in a new way.
    pub fn sight(
        &mut self,
        bug: &Bug,
        case: &TestCase,
        output: &str,
        seconds: u64,
    ) -> Result<Option<(usize, bool)>> {
        let Some(index) = self.docket.open(bug, case, output, seconds) else {
            return Ok(None);
        };
        let group = &mut self.docket.groups[index];
        let is_first = group.sightings == 0;
        if let Some(place) = self
            .shelf
            .iter()
            .position(|(old, _)| is_first && old.id == bug.id())
        {
            let (finding, case) = self.shelf.remove(place);
            group.inherit(&finding, case);
        }
        let is_new_way = group.sight(bug, case);
        if is_first && group.status == Status::Pending {
            self.cabinet.file(group, None)?;
        }
        Ok(Some((index, is_new_way)))
    }

    /// Goes on with a finding from an earlier campaign in the same folder, given a new run of its case.
    pub fn take_up(&mut self, finding: &Finding, case: &TestCase, report: &Report) -> Result<()> {
        let mut bugs = self.examiner.all(report).into_iter();
        // In another build it has another ID.
        let is_it = |bug: &Bug| {
            bug.id() == finding.id
                || (!finding.confirmed
                    && bug.outcome.is_crash_or_hang()
                    && bug.outcome.name() == finding.outcome)
        };
        let seconds = finding.first_seen_seconds;
        let opened = bugs
            .find(is_it)
            .and_then(|bug| Some((self.docket.open(&bug, case, &report.output, seconds)?, bug)));
        let Some((index, bug)) = opened else {
            if !finding.confirmed {
                for (shelved, _) in self
                    .shelf
                    .iter_mut()
                    .filter(|(one, _)| one.id == finding.id)
                {
                    (shelved.status, shelved.rests_on) = (Status::Unconfirmed, None);
                }
                self.cabinet.give_up(finding)?;
            }
            return Ok(());
        };
        let group = &mut self.docket.groups[index];
        if finding.confirmed && group.bug.id() != finding.id {
            return Ok(());
        }
        self.shelf.retain(|(one, _)| one.id != finding.id);
        if finding.is_unfinished() {
            group.sight(&bug, case);
            group.sightings -= 1;
        }
        group.inherit(finding, case.clone());
        if finding.confirmed {
            return Ok(());
        }
        if group.status == Status::Pending {
            self.cabinet.file(group, None)?;
        }
        if group.status == Status::Slow || group.bug.id() != finding.id {
            self.cabinet.remove(&finding.id)?;
        }
        Ok(())
    }

    /// Takes one step, and tells whether there was one to take.
    pub fn work(&mut self, device: &mut dyn Device, budget: Budget) -> Result<bool> {
        let Some((index, slice)) = self.choose(budget) else {
            return Ok(false);
        };
        let group = &mut self.docket.groups[index];
        let hasty = self
            .cabinet
            .settings
            .timeout
            .map_or(HASTY * self.cabinet.settings.slowdown(), |limit| {
                limit.min(HASTY * self.cabinet.settings.slowdown())
            });
        let is_hasty = group.bug.outcome == Outcome::Busy
            && !group.leads.iter().any(|lead| lead.needs_patience);
        device.use_patience(is_hasty.then_some(hasty));
        // A script must not depend on what earlier runs have left in the process.
        let keeps_process = self.cabinet.record.reset == Reset::Back;
        if keeps_process {
            device.use_reset(Reset::Restart)?;
        }
        let done = match group.leads.pop_front() {
            Some(lead) if lead.tally.is_none() => {
                self.shorten(device, index, lead, slice, budget.is_last)
            }
            Some(lead) => self.replay(device, index, lead),
            None => Ok(()),
        };
        device.use_patience(None);
        if keeps_process {
            device.use_reset(Reset::Back)?;
        }
        done.map(|()| true)
    }

    /// A device's failure ends only the step, unless the user has caused it.
    pub(super) fn excuse<T>(&mut self, result: Result<T>, work: &str) -> Result<Option<T>> {
        match result {
            Err(error) if !self.stop.load(Ordering::Relaxed) => {
                console::warning(format_args!("cannot {work}: {}", error.cause));
                self.has_failed = true;
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
