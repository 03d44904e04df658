//! Taking each bug from its first sighting to a finding, a step at a time, between a campaign's runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Frames, Outcome, Reset, Result};

use super::confirm::Witness;
use super::docket::{Docket, Patience};
use super::{Budget, Bug, Classifier};
use crate::findings::{Finding, FindingWriter, Status};
use pixelfuzz_console as console;

/// A run that is busy for this long where a known hang is, is taken for that hang.
pub const SHORT_HANG_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Triage<'a> {
    pub classifier: Classifier,
    pub docket: Docket,
    pub cabinet: FindingWriter<'a>,
    pub(super) witness: Witness<'a>,
    /// Findings from before the campaign was resumed, whose bugs have not shown since.
    pub shelf: Vec<(Finding, TestCase)>,
    stop: &'a AtomicBool,
    /// Set when a device fails, which loses its checkpoints.
    pub has_failed: bool,
    /// The user's seeds, until they have been searched for secrets. So has the set-up once this is none.
    pub unsearched: Option<Vec<TestCase>>,
}

impl<'a> Triage<'a> {
    pub fn new(
        device: &dyn Device,
        cabinet: FindingWriter<'a>,
        open: super::Opener<'a>,
        stop: &'a AtomicBool,
    ) -> Self {
        let mut classifier = Classifier::new(device.description());
        classifier.has_invariants = true;
        Self {
            classifier,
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
            unsearched: Some(Vec::new()),
        }
    }

    /// The most severe first.
    pub fn findings(&self) -> Vec<Finding> {
        let groups = (self.docket.groups.iter()).filter(|group| group.status != Status::Merged);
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

    /// Counts a sighting after so many seconds. Returns its group, and whether it has come about in a
    /// new way. Without a device, all that the case types is taken for a secret.
    pub fn sight(
        &mut self,
        device: Option<&mut dyn Device>,
        bug: &Bug,
        case: &TestCase,
        (output, seconds): (&str, u64),
    ) -> Result<(usize, bool)> {
        if let Some(index) = self.docket.position(bug) {
            let principal = self.docket.principal(index);
            self.docket.groups[principal].sightings += u64::from(principal != index);
            return Ok((index, self.docket.groups[index].sight(bug, case)));
        }
        let case = self.conceal(device, case)?;
        let index = self.docket.open(bug, &case, output, seconds);
        let old = self.take_from_shelf(bug);
        let group = &mut self.docket.groups[index];
        if let Some((finding, case)) = &old {
            group.inherit(finding, case.clone());
        }
        group.sight(bug, &case);
        self.mark_known()?;
        let group = &mut self.docket.groups[index];
        if group.status == Status::Pending {
            self.cabinet.file(group, None)?;
        }
        old.iter()
            .try_for_each(|(finding, _)| self.remove_old(&finding.id))?;
        Ok((index, true))
    }

    /// Whether a line from an earlier version names one finding or several depends on all of them.
    pub(super) fn mark_known(&mut self) -> Result<()> {
        let marks = self
            .cabinet
            .known
            .among(&self.docket.groups, &self.cabinet.secrets);
        for (group, is_known) in self.docket.groups.iter_mut().zip(marks) {
            if std::mem::replace(&mut group.is_known, is_known) != is_known {
                self.cabinet.update(group)?;
            }
        }
        Ok(())
    }

    /// Takes one step, and tells whether there was one to take.
    pub fn work(&mut self, device: &mut dyn Device, budget: Budget) -> Result<bool> {
        let Some((index, slice)) = self.choose(budget) else {
            return Ok(false);
        };
        let group = &mut self.docket.groups[index];
        let (outcome, Some(lead)) = (group.bug.outcome, group.leads.pop_front()) else {
            return Ok(false);
        };
        let settings = &self.cabinet.settings;
        let hasty = (SHORT_HANG_TIMEOUT * settings.slowdown())
            .min(settings.timeout.unwrap_or(Duration::MAX));
        let patience = match (outcome, lead.patience) {
            (Outcome::Busy | Outcome::Deadlock, Patience::Whole) if lead.tally.is_none() => {
                Some(self.witness.frozen_after())
            }
            (Outcome::Busy, Patience::Hasty) => Some(hasty),
            _ => None,
        };
        self.with_plain_runs(device, patience, |triage, device| match lead.tally {
            None => {
                if !lead.paints_all {
                    device.set_frames(triage.cabinet.record.frames);
                }
                triage.shorten(device, index, lead, slice, budget.is_last)
            }
            Some(_) => triage.replay(device, index, lead),
        })?;
        self.mark_known().map(|()| true)
    }

    /// Does some work without those shortcuts of the search that a script must not depend on: merged
    /// frames, and what earlier runs have left in the process.
    pub(super) fn with_plain_runs<T>(
        &mut self,
        device: &mut dyn Device,
        patience: Option<Duration>,
        work: impl FnOnce(&mut Self, &mut dyn Device) -> Result<T>,
    ) -> Result<T> {
        let record = self.cabinet.record;
        let keeps_process = record.reset == Reset::Back;
        device.set_hang_timeout(patience);
        device.set_frames(Frames::All);
        if keeps_process {
            device.set_reset(Reset::Restart)?;
        }
        let done = work(self, device);
        device.set_hang_timeout(None);
        device.set_frames(record.frames);
        if keeps_process {
            device.set_reset(Reset::Back)?;
        }
        done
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
