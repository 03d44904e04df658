//! Taking each bug from its first sighting to a finding, a step at a time, between a campaign's runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Device, Error, Outcome, Result};

use super::confirm::{Tally, Witness};
use super::docket::{Docket, Group, Lead};
use super::minimizer::shows;
use super::tour::{Stop, tour};
use super::{Bug, Examiner, Minimizer, timing};
use crate::console;
use crate::findings::{Cabinet, Finding, Severity, Status};

/// A run that is busy for this long where a known hang is, is taken for that hang.
pub const HASTY: Duration = Duration::from_secs(1);
/// Minimising goes on later where it stopped, but needs this long to get anywhere.
const LEAST_SLICE: Duration = Duration::from_secs(2);
/// A script that is still long has pictures of its last steps only.
const MOST_PICTURES: usize = 20;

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

pub struct Triage<'a> {
    pub examiner: Examiner,
    pub docket: Docket,
    pub cabinet: Cabinet<'a>,
    witness: Witness<'a>,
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

    /// Goes on with a finding that a campaign has left pending.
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
                || (bug.outcome.is_crash_or_hang() && bug.outcome.name() == finding.outcome)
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
            return self.cabinet.give_up(finding);
        };
        let group = &mut self.docket.groups[index];
        group.sight(&bug, &case.actions);
        group.sightings += finding.sightings.saturating_sub(1);
        group.files.extend(finding.files.iter().cloned());
        if group.status == Status::Pending {
            self.cabinet.file(group, None)?;
        }
        if group.status != Status::Pending || group.bug.id() != finding.id {
            self.cabinet.remove(&finding.id)?;
        }
        Ok(())
    }

    /// The first group in line whose next step fits, and how long that step may take.
    fn choose(&self, budget: Budget) -> Option<(usize, Duration)> {
        let groups = &self.docket.groups;
        let waiting = groups
            .iter()
            .filter(|group| group.status == Status::Pending);
        // Half of each one's share is left for its replays.
        let shares = u32::try_from(2 * waiting.count())
            .unwrap_or(u32::MAX)
            .max(1);
        let steps = groups.iter().enumerate().filter_map(|(index, group)| {
            let (lead, is_known) = (group.leads.front()?, self.cabinet.known.has(group));
            let (is_judged, severity) = (
                group.status != Status::Pending,
                Severity::of(group.bug.outcome),
            );
            let can_wait =
                is_judged || (!budget.is_last && (is_known || severity == Severity::Low));
            let time = if can_wait {
                budget.spare
            } else {
                budget.urgent
            };
            let estimate = |tally| self.witness.estimate(&group.bug, &lead.best, tally);
            let slice = if budget.is_last { time / shares } else { time };
            (lead.tally.as_ref().map_or(LEAST_SLICE, estimate) <= time).then_some((
                (is_judged, is_known, severity, group.bug.outcome.is_hang()),
                (index, slice.max(LEAST_SLICE)),
            ))
        });
        steps.min_by_key(|(rank, _)| *rank).map(|(_, step)| step)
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
        device.use_patience((group.bug.outcome == Outcome::Busy).then_some(hasty));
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
    fn excuse<T>(&mut self, result: Result<T>, work: &str) -> Result<Option<T>> {
        match result {
            Err(error) if !self.stop.load(Ordering::Relaxed) => {
                console::warning(format_args!("cannot {work}: {}", error.cause));
                self.has_failed = true;
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn shorten(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        mut lead: Lead,
        slice: Duration,
        is_last: bool,
    ) -> Result<()> {
        let (began, mut is_late, bug) = (Instant::now(), false, &self.docket.groups[index].bug);
        let mut watcher = |_: &[Action], _| {
            is_late = began.elapsed() >= slice;
            if is_late {
                Err(Error::new("the time is up"))
            } else {
                Ok(())
            }
        };
        let result = shows(device, &mut self.examiner, bug, &lead.best).and_then(|shows| {
            let mut minimizer =
                Minimizer::new(device, &mut self.examiner, bug, &lead.best, &mut watcher);
            minimizer.failed = std::mem::take(&mut lead.failed);
            let result = if shows { minimizer.run() } else { Ok(()) };
            (lead.best, lead.failed) = (minimizer.best, minimizer.failed);
            result.map(|()| shows)
        });
        let group = &mut self.docket.groups[index];
        if group.status == Status::Pending && lead.best.len() < group.actions.len() {
            group.actions.clone_from(&lead.best);
            self.cabinet.file(group, None)?;
        }
        lead.is_minimal = !is_late && self.excuse(result, "minimise a finding")? == Some(true);
        lead.tally = (is_last || !is_late).then(Tally::default);

        let group = &self.docket.groups[index];
        if group.status == Status::Confirmed {
            if lead.tally.is_some() && lead.best.len() >= group.actions.len() {
                return Ok(());
            }
        } else if let Some(cause) = self
            .docket
            .cause_of(index, &lead.best)
            .filter(|_| lead.is_minimal)
        {
            return self.merge(index, cause).map(drop);
        }
        self.docket.groups[index].leads.push_front(lead);
        Ok(())
    }

    fn merge(&mut self, from: usize, into: usize) -> Result<usize> {
        self.cabinet.remove(&self.docket.groups[from].bug.id())?;
        let into = self.docket.merge(from, into);
        self.cabinet
            .update(&self.docket.groups[into])
            .map(|()| into)
    }

    fn replay(&mut self, device: &mut dyn Device, index: usize, mut lead: Lead) -> Result<()> {
        let (bug, mut tally) = (
            self.docket.groups[index].bug.clone(),
            lead.tally.take().unwrap_or_default(),
        );
        let replayed = self
            .witness
            .replay(&mut self.examiner, &bug, &lead.best, &mut tally);
        self.excuse(replayed, "replay a finding on the real clock")?;
        let group = &mut self.docket.groups[index];
        match (tally.verdict(&bug), tally.seen.take()) {
            (None, seen) => lead.tally = Some(Tally { seen, ..tally }),
            (Some(true), Some((seen, output))) => {
                return self.confirm(device, index, lead, &tally, seen, output);
            }
            _ if group.status == Status::Confirmed => return Ok(()),
            // The shorter case may rest on the virtual clock's exact timing.
            _ if lead.best != lead.original => {
                lead.best.clone_from(&lead.original);
                (lead.is_minimal, lead.tally) = (false, Some(Tally::default()));
            }
            _ if tally.has_recovered || group.status == Status::Slow => {
                group.status = Status::Slow;
                return self.cabinet.remove(&group.bug.id());
            }
            _ => {
                (group.status, group.replays) = (Status::Unconfirmed, tally.replays);
                return self.publish(device, index);
            }
        }
        group.leads.push_front(lead);
        Ok(())
    }

    /// What a script shows in a new process decides which group it belongs to.
    fn confirm(
        &mut self,
        device: &mut dyn Device,
        mut index: usize,
        lead: Lead,
        tally: &Tally,
        seen: Bug,
        output: String,
    ) -> Result<()> {
        let other = self.docket.position(&seen);
        let group = &mut self.docket.groups[index];
        match other {
            _ if group.bug.is(&seen) => {}
            _ if group.status == Status::Confirmed => return Ok(()),
            Some(other) if other != index => index = self.merge(index, other)?,
            _ => {
                self.cabinet.remove(&group.bug.id())?;
                group
                    .aliases
                    .push(std::mem::replace(&mut group.bug, seen.clone()));
            }
        }
        let group = &mut self.docket.groups[index];
        if group.status == Status::Confirmed && group.actions.len() <= lead.best.len() {
            return Ok(());
        }
        if group.bug.id() == seen.id() {
            group.bug = seen;
        }
        (group.status, group.replays, group.output) = (Status::Confirmed, tally.replays, output);
        (group.actions, group.is_minimal) = (lead.best, lead.is_minimal);
        if group.actions.len() < 2 {
            group.leads.clear();
        }
        self.publish(device, index)
    }

    fn publish(&mut self, device: &mut dyn Device, index: usize) -> Result<()> {
        let group = &self.docket.groups[index];
        let setup = self.witness.look_at_setup();
        let stops = setup.and_then(|()| illustrate(device, &mut self.examiner, group));
        // The verdict is saved even if the campaign ends just now.
        let story = stops
            .as_ref()
            .ok()
            .map(|stops| (&self.witness.setup[..], &stops[..]));
        self.cabinet.file(&mut self.docket.groups[index], story)?;
        self.excuse(stops, "take pictures of a finding").map(drop)
    }
}

fn illustrate(
    device: &mut dyn Device,
    examiner: &mut Examiner,
    group: &Group,
) -> Result<Vec<Stop>> {
    let hurried = timing::hurried(&group.actions, |actions| {
        shows(device, examiner, &group.bug, actions)
    })?;
    let mut stops = tour(device, &group.actions, MOST_PICTURES)?;
    for (stop, is_hurried) in stops.iter_mut().zip(hurried) {
        stop.is_hurried = is_hurried;
    }
    Ok(stops)
}
