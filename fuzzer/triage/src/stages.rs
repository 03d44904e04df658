//! The stages of a lead: it is shortened, replayed until there is a verdict, and published.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Device, Error, Frames, Outcome, Result, retry_on_disconnect};

use super::chance::Needs;
use super::confirm::Tally;
use super::docket::{Lead, Patience};
use super::masking::reveals;
use super::minimizer::{Watcher, shows};
use super::tour::tour_with_pictures;
use super::{Bug, Classifier, Minimizer, Triage};
use crate::findings::Status;

/// However slow the target, a slice has this many candidates, or it might never get past its tour.
const LEAST_RUNS: usize = 3;
/// A script that is still long has pictures of its last steps only.
const MOST_PICTURES: usize = 20;

impl Triage<'_> {
    /// Shortens a lead until the watcher ends that. Tells whether it shows its bug at all.
    fn minimise(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        lead: &mut Lead,
        watcher: Watcher,
    ) -> Result<bool> {
        let bug = &self.docket.groups[index].bug;
        if !(lead.has_begun && lead.is_dear(bug)) {
            let report = device.run(&lead.best)?;
            if self.classifier.find_alike(bug, &report).is_none() {
                return Ok(false);
            }
            if !lead.is_unsteady && self.classifier.find(bug, &report).is_none() {
                lead.is_unsteady = true;
                lead.failed.clear();
            }
        }
        lead.has_begun = true;
        let find = if lead.is_unsteady {
            Classifier::find_alike
        } else {
            Classifier::find
        };
        let redactor = self.cabinet.secrets.redactor(&[]);
        let mut test = |device: &mut dyn Device, case: &TestCase| {
            let is_discreet = !case.actions.iter().any(|action| reveals(action, &redactor));
            Ok(is_discreet && find(&mut self.classifier, bug, &device.run(case)?).is_some())
        };
        let mut minimizer = Minimizer::new(device, &mut test, &lead.best, watcher);
        minimizer.failed = std::mem::take(&mut lead.failed);
        let result = minimizer.run();
        (lead.best, lead.failed) = (minimizer.best, minimizer.failed);
        result.map(|()| true)
    }

    pub(super) fn shorten(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        mut lead: Lead,
        slice: Duration,
        is_last: bool,
    ) -> Result<()> {
        if !lead.has_begun && lead.best != self.docket.groups[index].case {
            lead.best = self.conceal(Some(device), &lead.best)?;
            lead.original.clone_from(&lead.best);
        }
        let (began, mut is_late) = (Instant::now(), false);
        let is_dear = lead.is_dear(&self.docket.groups[index].bug);
        let mut watcher = |_: &TestCase, runs: usize| {
            is_late = began.elapsed() >= slice && (is_last || is_dear || runs >= LEAST_RUNS);
            if is_late {
                Err(Error::new("the time is up"))
            } else {
                Ok(())
            }
        };
        let result = self.minimise(device, index, &mut lead, &mut watcher);
        // It has come back, as the earlier cases of this slow work did.
        if lead.patience == Patience::Whole && result == Ok(false) {
            return Ok(());
        }
        // A crash in drawing needs many more actions with merged frames, if it shows there at all.
        let may_be_drawing = self.cabinet.record.frames == Frames::Merged
            && !lead.paints_all
            && !self.docket.groups[index].bug.outcome.is_hang()
            && (result == Ok(false) || (result == Ok(true) && lead.best.actions.len() > 1));
        let group = &mut self.docket.groups[index];
        if group.status == Status::Pending && lead.best.size() < group.case.size() {
            group.case.clone_from(&lead.best);
            self.cabinet.file(group, None)?;
        }
        if may_be_drawing {
            (lead.paints_all, lead.is_unsteady) = (true, false);
            lead.failed.clear();
            group.leads.push_front(lead);
            return Ok(());
        }
        let was_hasty = group.bug.outcome == Outcome::Busy
            && result == Ok(false)
            && std::mem::replace(&mut lead.patience, Patience::Usual) == Patience::Hasty;
        lead.is_minimal = !is_late && self.excuse(result, "minimise a finding")? == Some(true);
        lead.tally = (!was_hasty && (is_last || !is_late)).then(|| Tally {
            is_frozen: is_dear,
            ..Tally::default()
        });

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
            return self.merge(index, cause);
        }
        let bug = &self.docket.groups[index].bug;
        // On the virtual clock it costs nothing to wait for a main loop that sleeps.
        if let Some(tally) = &mut lead.tally
            && bug.outcome == Outcome::Deadlock
            && device.description().clock == Clock::Virtual
        {
            device.set_hang_timeout(Some(self.witness.patience(bug, tally)));
            let lasts = shows(device, &mut self.classifier, bug, &lead.best);
            tally.is_frozen = self.excuse(lasts, "replay a finding")? == Some(true);
        }
        self.docket.groups[index].leads.push_front(lead);
        Ok(())
    }

    fn merge(&mut self, from: usize, into: usize) -> Result<()> {
        self.docket.merge(from, into);
        self.cabinet
            .set_aside(&self.cabinet.describe(&self.docket.groups[from]))?;
        self.cabinet.update(&self.docket.groups[into])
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
            .replay(&mut self.classifier, &bug, &lead.best, &mut tally);
        self.excuse(replayed, "replay a finding on the real clock")?;
        let group = &mut self.docket.groups[index];
        match (tally.verdict(&bug), tally.seen.take()) {
            (None, seen) => lead.tally = Some(Tally { seen, ..tally }),
            (Some(true), Some((seen, output))) => {
                return self.confirm(device, index, lead, &tally, seen, output);
            }
            _ if group.status == Status::Confirmed => return self.keep_script(index, &lead),
            _ if group.status == Status::Merged => return Ok(()),
            _ if tally.has_recovered => return self.note_slow_work(index, &lead),
            _ if group.status == Status::Slow => return Ok(()),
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

    /// Actions that each take a while are slow work, however many a longer case piles up. But one that
    /// never comes back may have been shortened into one that does.
    fn note_slow_work(&mut self, index: usize, lead: &Lead) -> Result<()> {
        let group = &mut self.docket.groups[index];
        group.status = Status::Slow;
        let is_one_action =
            group.bug.outcome == Outcome::Busy && self.cabinet.settings.timeout.is_none();
        if is_one_action {
            let is_shortened = lead.best.to_bytes().len() < lead.original.to_bytes().len()
                && lead.patience != Patience::Whole;
            let others = group.leads.iter().map(|other| &other.original);
            let cases = is_shortened
                .then_some(&lead.original)
                .into_iter()
                .chain(others);
            group.leads = cases.map(|case| Lead::new(case, Patience::Whole)).collect();
        }
        self.cabinet.remove(&group.bug.id())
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
        let group = &self.docket.groups[index];
        if !group.bug.is(&seen) {
            let seconds = group.first_seen;
            if group.status == Status::Confirmed {
                if self.docket.position(&seen).is_none() {
                    self.sight(Some(device), &seen, &lead.best, (&output, seconds))?;
                }
                return self.keep_script(index, &lead);
            }
            let other = self.docket.open(&seen, &lead.best, &output, seconds);
            if let Some(cause) = self.docket.cause_of(other, &lead.best) {
                return self.merge(index, cause);
            }
            self.docket.separate(other);
            self.merge(std::mem::replace(&mut index, other), other)?;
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
        let principal = self.docket.principal(index);
        self.docket.separate(index);
        self.cabinet.update(&self.docket.groups[principal])?;
        self.publish(device, index, &hurried)
    }

    pub(super) fn publish(
        &mut self,
        device: &mut dyn Device,
        index: usize,
        hurried: &[bool],
    ) -> Result<()> {
        let case = self.docket.groups[index].case.clone();
        let redactor = self.cabinet.secrets.redactor(&case.actions);
        let mut stops = self.look_at_setup(&case).and_then(|()| {
            retry_on_disconnect(device, |device| {
                tour_with_pictures(device, &case, MOST_PICTURES, &redactor)
            })
        });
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
