//! Taking each bug from its first sighting to a finding, a step at a time, between a campaign's runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Outcome, Result};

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
            witness: Witness::new(open, cabinet.settings.clone()),
            cabinet,
            stop,
            has_failed: false,
        }
    }

    /// The most severe first.
    pub fn findings(&self) -> Vec<Finding> {
        let groups = self.docket.groups.iter();
        let mut all: Vec<_> = groups.map(|group| self.cabinet.describe(group)).collect();
        all.sort_by_key(Finding::rank);
        all
    }

    /// Goes on with a finding that a campaign has left pending, or confirmed but not minimal.
    pub fn take_up(
        &mut self,
        device: &mut dyn Device,
        finding: &Finding,
        case: &TestCase,
    ) -> Result<()> {
        let report = device.run(case)?;
        let mut bugs = self.examiner.all(&report).into_iter();
        // In another build it has another ID.
        let is_it = |bug: &Bug| {
            bug.id() == finding.id
                || (!finding.confirmed
                    && bug.outcome.is_crash_or_hang()
                    && bug.outcome.name() == finding.outcome)
        };
        let opened = bugs.find(is_it).and_then(|bug| {
            let open = |docket: &mut Docket| {
                docket.open(
                    &bug,
                    &case.actions,
                    &report.output,
                    finding.first_seen_seconds,
                )
            };
            Some((
                self.docket
                    .position(&bug)
                    .or_else(|| open(&mut self.docket))?,
                bug,
            ))
        });
        let Some((index, bug)) = opened else {
            return if finding.confirmed {
                Ok(())
            } else {
                self.cabinet.give_up(finding)
            };
        };
        let group = &mut self.docket.groups[index];
        group.sight(&bug, &case.actions);
        group.sightings += finding.sightings.saturating_sub(1);
        group.files.extend(finding.files.iter().cloned());
        if finding.confirmed {
            (group.status, group.replays) = (finding.status, finding.replays);
            group.steps.clone_from(&finding.steps);
            return Ok(());
        }
        if group.status == Status::Pending {
            self.cabinet.file(group, None)?;
        }
        if group.status != Status::Pending || group.bug.id() != finding.id {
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
            .map_or(HASTY, |limit| limit.min(HASTY));
        let is_hasty = group.bug.outcome == Outcome::Busy
            && !group.leads.iter().any(|lead| lead.needs_patience);
        device.use_patience(is_hasty.then_some(hasty));
        let done = match group.leads.pop_front() {
            Some(lead) if lead.tally.is_none() => {
                self.shorten(device, index, lead, slice, budget.is_last)
            }
            Some(lead) => self.replay(device, index, lead),
            None => Ok(()),
        };
        device.use_patience(None);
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
