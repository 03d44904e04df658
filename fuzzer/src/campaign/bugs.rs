//! What a campaign does about the bugs that its runs show, and how much time it gives them.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Outcome, Result};

use super::keeper::Origin;
use super::search::Search;
use super::trace::Trace;
use super::{Input, Role, progress};
use crate::findings::Status;
use crate::heuristics::Heuristic;
use crate::triage::{Budget, Bug, HASTY};

/// Of each bug, so many cases are kept in `crashes` or `hangs`. Seeds always are.
const MOST_FILES: usize = 3;

/// Triage may take 15% of a campaign. It plans for less, since its last step may run over.
const SHARE: f64 = 0.14;
const OVERRUN: Duration = Duration::from_secs(3);
/// What can wait leaves half of that to bugs that are still to be found.
const SPARE_SHARE: f64 = SHARE / 2.0;
/// A campaign without `-V` is taken to last this long at least, or its first finding would wait for minutes.
const SHORTEST_CAMPAIGN: Duration = Duration::from_mins(2);

/// After the search, triage ends within a minute. This leaves room for a last run that hangs.
const OVERTIME: Duration = Duration::from_secs(52);
const SPARE_OVERTIME: Duration = Duration::from_secs(12);

fn is_restless(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Busy | Outcome::Slow)
}

impl Search<'_> {
    /// Runs an input. Once there is a hang, each run gets a second to show that it is no other.
    pub fn execute(&mut self, input: &Input) -> Result<Option<Trace>> {
        let is_hasty = self.plan.heuristics.has(Heuristic::Known)
            && self.plan.settings.timeout.is_none()
            && input.role != Role::Seed
            && self
                .triage
                .docket
                .groups
                .iter()
                .any(|group| is_restless(group.bug.outcome));
        self.executor.device.use_patience(is_hasty.then_some(HASTY));
        let trace = self.queue.execute(&mut self.executor, input);
        self.executor.device.use_patience(None);
        let Some(first) = trace? else { return Ok(None) };
        let is_cut_off = is_hasty && is_restless(first.report.outcome);
        let bug = is_cut_off
            .then(|| self.triage.examiner.examine(&first.report))
            .flatten();
        if bug.is_none_or(|bug| self.triage.docket.position(&bug).is_some()) {
            return Ok(Some(first));
        }
        // The action that was cut off may have come to be shunned, but is never left out as the last.
        let again = Input {
            role: input.role,
            ..first.start.with_actions(first.actions())
        };
        let mut trace = self.queue.execute(&mut self.executor, &again)?;
        let moments = trace.iter_mut().flat_map(|trace| &mut trace.moments);
        moments
            .zip(first.moments)
            .for_each(|(moment, earlier)| moment.cause = earlier.cause);
        Ok(trace)
    }

    /// `case` is all that the run has performed.
    pub fn note_bugs(
        &mut self,
        case: &TestCase,
        role: Role,
        trace: &Trace,
        origin: Origin,
    ) -> Result<()> {
        let mut bugs = self.triage.examiner.all(&trace.report);
        bugs.retain(|bug| bug.outcome != Outcome::NoWidget);
        // Messages before a crash are mostly its forebodings.
        if trace.report.outcome.is_crash_or_hang() {
            bugs.truncate(1);
        }
        for bug in bugs {
            let mut actions = trace.actions();
            if let Some(broken) = trace
                .broken
                .clone()
                .filter(|_| bug.outcome == Outcome::Unmet)
            {
                actions.extend([self.plan.settling(), Action::Expect(broken)]);
            }
            let Some((index, is_new_way)) = self.sight(&bug, &actions, &trace.report.output)?
            else {
                continue;
            };
            let group = &mut self.triage.docket.groups[index];
            if bug.outcome.is_crash_or_hang()
                && (role == Role::Seed || (is_new_way && group.files.len() < MOST_FILES))
            {
                group.files.push(self.queue.keeper.keep_crash_or_hang(
                    case,
                    origin,
                    bug.outcome,
                )?);
                self.triage.cabinet.update(group)?;
            }
            if is_new_way {
                self.show_findings();
            }
        }
        Ok(())
    }

    /// Returns a bug's group, and whether it has come about in a new way.
    fn sight(
        &mut self,
        bug: &Bug,
        actions: &[Action],
        output: &str,
    ) -> Result<Option<(usize, bool)>> {
        let (docket, seconds) = (
            &mut self.triage.docket,
            progress::lock(self.progress).elapsed().as_secs(),
        );
        let Some(index) = docket
            .position(bug)
            .or_else(|| docket.open(bug, actions, output, seconds))
        else {
            return Ok(None);
        };
        let group = &mut docket.groups[index];
        let is_new_way = group.sight(bug, actions);
        if group.sightings == 1 && group.status == Status::Pending {
            self.triage.cabinet.file(group, None)?;
        }
        Ok(Some((index, is_new_way)))
    }

    fn show_findings(&self) {
        progress::lock(self.progress).findings = self.triage.findings().into();
    }

    fn work_on_findings(&mut self, budget: Budget) -> Result<bool> {
        let worked = self.triage.work(self.executor.device, budget);
        if std::mem::take(&mut self.triage.has_failed) {
            self.executor.performer.checkpoints.forget();
        }
        if worked != Ok(false) {
            self.show_findings();
        }
        worked
    }

    /// Takes a step of triage if its share of the time allows one, and tells whether it did.
    pub fn attend_to_findings(&mut self) -> Result<bool> {
        let (elapsed, spent) = {
            let progress = progress::lock(self.progress);
            (progress.elapsed(), progress.triage_time)
        };
        let length = self
            .plan
            .time_limit
            .unwrap_or(elapsed.max(SHORTEST_CAMPAIGN));
        let left = self
            .plan
            .time_limit
            .map_or(Duration::MAX, |limit| limit.saturating_sub(elapsed));
        let budget = Budget {
            urgent: length
                .mul_f64(SHARE)
                .saturating_sub(spent + OVERRUN)
                .min(left),
            spare: elapsed.mul_f64(SPARE_SHARE).saturating_sub(spent).min(left),
            is_last: false,
        };
        let began = Instant::now();
        let worked = self.work_on_findings(budget);
        progress::lock(self.progress).triage_time += began.elapsed();
        worked
    }

    /// Does what is pending when the search is over.
    pub fn finish(&mut self) -> Result<()> {
        let began = Instant::now();
        self.finish_gallery()?;
        while !self.stop.load(Ordering::Relaxed) {
            let budget = Budget {
                urgent: OVERTIME.saturating_sub(began.elapsed()),
                spare: SPARE_OVERTIME.saturating_sub(began.elapsed()),
                is_last: true,
            };
            if !self.work_on_findings(budget)? {
                break;
            }
        }
        Ok(())
    }

    /// Brings each finding's count of sightings up to date.
    pub fn file_counts(&self) -> Result<()> {
        self.show_findings();
        self.triage
            .docket
            .groups
            .iter()
            .try_for_each(|group| self.triage.cabinet.update(group))
    }
}
