//! The stages of a lead: it is shortened, replayed until there is a verdict, and published.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Device, Error, Outcome, Result, persist};

use super::chance::Needs;
use super::confirm::Tally;
use super::docket::Lead;
use super::minimizer::shows;
use super::tour::tour;
use super::{Bug, Examiner, Minimizer, Triage};
use crate::findings::Status;

/// However slow the target, a slice has this many candidates, or it might never get past its tour.
const LEAST_RUNS: usize = 3;
/// A script that is still long has pictures of its last steps only.
const MOST_PICTURES: usize = 20;

impl Triage<'_> {
    pub(super) fn shorten(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        mut lead: Lead,
        slice: Duration,
        is_last: bool,
    ) -> Result<()> {
        let (began, mut is_late, bug) = (Instant::now(), false, &self.docket.groups[index].bug);
        let mut watcher = |_: &TestCase, runs: usize| {
            is_late = began.elapsed() >= slice && (is_last || runs >= LEAST_RUNS);
            if is_late {
                Err(Error::new("the time is up"))
            } else {
                Ok(())
            }
        };
        let result = device.run(&lead.best).and_then(|report| {
            let shows = self.examiner.find_alike(bug, &report).is_some();
            if shows && !lead.is_unsteady && self.examiner.find(bug, &report).is_none() {
                lead.is_unsteady = true;
                lead.failed.clear();
            }
            let find = if lead.is_unsteady {
                Examiner::find_alike
            } else {
                Examiner::find
            };
            let mut test = |device: &mut dyn Device, case: &TestCase| {
                Ok(find(&mut self.examiner, bug, &device.run(case)?).is_some())
            };
            let mut minimizer = Minimizer::new(device, &mut test, &lead.best, &mut watcher);
            minimizer.failed = std::mem::take(&mut lead.failed);
            let result = if shows { minimizer.run() } else { Ok(()) };
            (lead.best, lead.failed) = (minimizer.best, minimizer.failed);
            result.map(|()| shows)
        });
        let group = &mut self.docket.groups[index];
        if group.status == Status::Pending && lead.best.size() < group.case.size() {
            group.case.clone_from(&lead.best);
            self.cabinet.file(group, None)?;
        }
        let was_hasty = group.bug.outcome == Outcome::Busy
            && result == Ok(false)
            && !std::mem::replace(&mut lead.needs_patience, true);
        lead.is_minimal = !is_late && self.excuse(result, "minimise a finding")? == Some(true);
        lead.tally = (!was_hasty && (is_last || !is_late)).then(Tally::default);

        let group = &self.docket.groups[index];
        if group.status == Status::Confirmed {
            if lead.tally.is_some() && lead.best.size() >= group.case.size() {
                let group = &mut self.docket.groups[index];
                group.is_minimal |= lead.is_minimal && lead.best == group.case;
                return self.cabinet.update(group);
            }
        } else if let Some(cause) = self
            .docket
            .cause_of(index, &lead.best)
            .filter(|_| lead.is_minimal)
        {
            return self.merge(index, cause).map(drop);
        }
        let bug = &self.docket.groups[index].bug;
        // On the virtual clock it costs nothing to wait for a main loop that sleeps.
        if let Some(tally) = &mut lead.tally
            && bug.outcome == Outcome::Deadlock
            && device.description().clock == Clock::Virtual
        {
            device.use_patience(Some(self.witness.patience(bug, tally)));
            let lasts = shows(device, &mut self.examiner, bug, &lead.best);
            tally.is_frozen = self.excuse(lasts, "replay a finding")? == Some(true);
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

    pub(super) fn replay(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        mut lead: Lead,
    ) -> Result<()> {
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
            _ if group.status == Status::Confirmed => return self.keep_script(index, &lead),
            // Work that has been seen to end is slow, however much of it a longer case piles up.
            _ if tally.has_recovered => {
                group.status = Status::Slow;
                group.leads.clear();
                return self.cabinet.remove(&group.bug.id());
            }
            // The shorter case may rest on the virtual clock's exact timing.
            _ if lead.best != lead.original => {
                lead.best.clone_from(&lead.original);
                lead.tally = Some(Tally::default());
            }
            _ if group.rests_on.is_some() => return Ok(()),
            _ => {
                (group.status, group.replays) = (Status::Unconfirmed, tally.replays);
                return self.publish(device, index, &[]);
            }
        }
        group.leads.push_front(lead);
        Ok(())
    }

    /// Drops a lead that has not held up. If it came from the finding's own script, that is as short as it gets.
    fn keep_script(&mut self, index: usize, lead: &Lead) -> Result<()> {
        let group = &mut self.docket.groups[index];
        group.is_minimal |= lead.is_minimal && lead.original == group.case;
        self.cabinet.update(group)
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
        // Ctrl-C may end these runs, so they come before any folder is removed.
        let needs = self.needs(device, &self.docket.groups[index].bug.clone(), &lead.best);
        let Needs { hurried, chance } = self
            .excuse(needs, "vary a finding's replays")?
            .unwrap_or_default();
        let other = self.docket.position(&seen);
        let group = &mut self.docket.groups[index];
        match other {
            _ if group.bug.is(&seen) => {}
            _ if group.status == Status::Confirmed => return self.keep_script(index, &lead),
            Some(other) if other != index => index = self.merge(index, other)?,
            _ => {
                self.cabinet.remove(&group.bug.id())?;
                group
                    .aliases
                    .push(std::mem::replace(&mut group.bug, seen.clone()));
            }
        }
        let group = &mut self.docket.groups[index];
        if group.status == Status::Confirmed
            && (chance.is_some() || group.case.size() <= lead.best.size())
        {
            return self.keep_script(index, &lead);
        }
        if group.bug.id() == seen.id() {
            group.bug = seen;
        }
        group.status = chance.map_or(Status::Confirmed, |_| Status::Unconfirmed);
        (group.replays, group.rests_on, group.output) = (tally.replays, chance, output);
        (group.case, group.is_minimal) = (lead.best, lead.is_minimal);
        if chance.is_none() && group.case.actions.len() < 2 {
            group.leads.clear();
        }
        self.publish(device, index, &hurried)
    }

    fn publish(&mut self, device: &mut dyn Device, index: usize, hurried: &[bool]) -> Result<()> {
        let group = &self.docket.groups[index];
        let setup = self.witness.look_at_setup(&group.case);
        let mut stops =
            setup.and_then(|()| persist(device, |device| tour(device, &group.case, MOST_PICTURES)));
        for (stop, is_hurried) in stops.iter_mut().flatten().zip(hurried) {
            stop.is_hurried = *is_hurried;
        }
        // The verdict is saved even if the campaign ends just now.
        let story = stops
            .as_ref()
            .ok()
            .map(|stops| (&self.witness.setup[..], &stops[..]));
        self.cabinet.file(&mut self.docket.groups[index], story)?;
        self.excuse(stops, "take pictures of a finding").map(drop)
    }
}
