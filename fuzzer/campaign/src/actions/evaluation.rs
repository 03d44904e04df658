//! Running one input, and learning from each moment of its run.

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Coverage, Frames, Outcome, Result};

use super::search::Search;
use super::trace::{self, Trace};
use super::{Input, Note, Role};
use crate::clerk::is_restless;
use crate::keeper::Origin;
use crate::mutators::Strategy;
use pixelfuzz_explore::Effect;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_triage::SHORT_HANG_TIMEOUT;

/// One run in this many is repeated from its start, to measure stability. Runs are repeatable
/// enough for `LibAFL`'s calibration, at four to eight runs for each entry, to be a waste.
const RUNS_PER_RERUN: u64 = 200;

/// With merged frames, one run in this many may be repeated with all of them. A short-lived state
/// is drawn only then. The first runs are repeated on credit.
const RUNS_PER_REPAINT: u64 = 16;
const FIRST_REPAINTS: u64 = 8;

/// A run, and what its finds are worth: one number for each of its moments, and one for its end.
pub struct Judged {
    pub trace: Trace,
    pub worths: Vec<f64>,
}

impl Search<'_, '_> {
    /// Runs an input. Once there is a hang, each run gets a second to show that it is no other.
    fn execute(&mut self, input: &Input) -> Result<Option<Trace>> {
        let plan = self.campaign.plan;
        let is_hasty = plan.heuristics.has(Heuristic::Known)
            && plan.settings.timeout.is_none()
            && input.role != Role::Seed
            && self.worker.clerk.knows_of_restlessness();
        self.executor
            .device
            .set_hang_timeout(is_hasty.then(|| SHORT_HANG_TIMEOUT * plan.settings.slowdown()));
        let trace = self.queue.execute(&mut self.executor, input);
        self.executor.device.set_hang_timeout(None);
        let Some(first) = trace? else { return Ok(None) };
        if !(is_hasty
            && is_restless(first.report.outcome)
            && self.worker.clerk.is_news(&first.report))
        {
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
    fn note_bugs(&mut self, case: &TestCase, trace: &Trace, origin: &Origin) -> Result<()> {
        let settling = self.campaign.plan.settling();
        let script = case.with_actions(trace.actions());
        let looked = (trace.report.may_have_quit)
            .then(|| self.executor.run(&script))
            .transpose()?;
        let report = looked.flatten();
        let report = report.as_ref().unwrap_or(&trace.report);
        self.worker.clerk.note(report, case, origin, |bug| {
            let broken = trace
                .broken
                .clone()
                .filter(|_| bug.outcome == Outcome::Unmet);
            let check = broken
                .into_iter()
                .flat_map(|broken| [settling.clone(), Action::Expect(broken)]);
            case.with_actions(trace.actions().into_iter().chain(check).collect())
        })?;
        self.worker.clerk.read_inbox(Some(self.executor.device))
    }

    /// Runs a seed or a find again with all frames, for its bugs alone.
    fn repaint(&mut self, case: &TestCase, origin: &Origin) -> Result<()> {
        let merges = self.campaign.record.frames == Frames::Merged;
        let is_due = self.repaints < FIRST_REPAINTS + self.runs / RUNS_PER_REPAINT;
        if !merges || !is_due || case.actions.is_empty() {
            return Ok(());
        }
        self.repaints += 1;
        self.executor.device.set_frames(Frames::All);
        let report = self.executor.run(case);
        self.executor.device.set_frames(Frames::Merged);
        let Some(report) = report? else { return Ok(()) };
        self.worker.clerk.note(&report, case, origin, |_| {
            case.with_actions(case.actions.clone())
        })?;
        self.worker.clerk.read_inbox(Some(self.executor.device))
    }

    /// Runs an input, and keeps what is new in its run. Returns nothing if the device failed.
    pub fn evaluate(&mut self, input: &Input, origin: &Origin) -> Result<Option<Judged>> {
        let Some(trace) = self.execute(input)? else {
            return Ok(None);
        };
        self.campaign.progress().count(&trace.report, trace.skipped);
        let by_moments =
            self.campaign.plan.strategy == Strategy::Actions && input.role != Role::Seed;
        let (mut case, mut worths) = (trace.start.clone(), Vec::new());
        if case.notes.is_empty() {
            self.trimmer.offer(&case, trace.first_screen);
        }
        let has_opened = !(trace.was_cut_short && trace.moments.is_empty());
        let opening = match &trace.opening {
            Some(features) if by_moments && has_opened => {
                self.judge(&case, features.clone(), None, origin)?
            }
            _ => 0.0,
        };
        for (index, moment) in trace.moments.iter().enumerate() {
            let before = case.screen();
            case.push(moment.action.clone(), moment.note);
            self.trimmer.offer(&case, moment.note.screen);
            let is_end = trace.was_cut_short && index + 1 == trace.moments.len();
            let is_doomed = trace.culprit.is_some_and(|culprit| index >= culprit);
            let worth = if by_moments && !is_end && !is_doomed {
                self.judge(&case, moment.features.clone(), None, origin)?
            } else {
                0.0
            };
            if let Some(cause) = &moment.cause {
                let opened = moment.note.screen.filter(|screen| Some(*screen) != before);
                let performer = &mut self.executor.performer;
                let ran_code = moment.ran_code(performer.first_screen_feature);
                performer.walker.learn(
                    cause,
                    &Effect {
                        cost: moment.note.cost,
                        worth,
                        ran_code,
                        opened,
                    },
                );
            }
            worths.push(worth);
        }
        if input.case.raw.is_some() {
            case.case = input.case.clone();
        }
        let whole = case.case.clone();
        self.note_bugs(&whole, &trace, origin)?;
        worths.push(
            opening
                + self.judge_end(
                    Input {
                        role: input.role,
                        ..case
                    },
                    &trace,
                    by_moments,
                    origin,
                )?,
        );

        self.share()?;
        let is_new = input.role == Role::Seed || worths.iter().any(|worth| *worth > 0.0);
        if is_new && input.role != Role::Guess && trace.report.outcome == Outcome::Ok {
            self.repaint(&whole, origin)?;
        }

        if input.role != Role::Guess {
            self.queue.count(&trace);
            if self.campaign.plan.heuristics.has(Heuristic::Operands) {
                let parent = match origin {
                    Origin::Mutant { parent, .. } | Origin::Kept(parent) => *parent,
                    _ => 0,
                };
                let vocabulary = &mut self.executor.performer.walker.vocabulary;
                self.hints.read(&trace, parent, vocabulary);
            }
            self.rerun_now_and_then(&whole, &trace)?;
        }
        self.queue.cover(&trace.report.coverage);
        let (progress, performer) = (&mut *self.campaign.progress(), &self.executor.performer);
        progress.screens = progress.screens.max(performer.atlas.count());
        if self.worker.is_lead() {
            progress.checkpoints = performer.checkpoints.count();
            self.queue.survey(&mut progress.queue);
        }
        Ok(Some(Judged { trace, worths }))
    }

    /// Judges a whole case, by what has not been judged with its moments.
    fn judge_end(
        &mut self,
        mut case: Input,
        trace: &Trace,
        by_moments: bool,
        origin: &Origin,
    ) -> Result<f64> {
        let outcome = trace
            .broken
            .as_ref()
            .map_or(trace.report.outcome, |_| Outcome::Ok);
        let last = trace
            .moments
            .last()
            .map(|moment| moment.features.clone())
            .or_else(|| trace.opening.clone())
            .unwrap_or_default();
        let mut features = trace.settling.clone().unwrap_or_default();
        if outcome.is_crash_or_hang() || (by_moments && trace.was_cut_short) {
            features.add(&last);
        } else if !by_moments {
            // The screens on the way are left for a case that ends on them.
            let first_of_screens = self.executor.performer.first_screen_feature;
            features = trace.report.coverage.clone();
            features.0.extend(
                last.0
                    .iter()
                    .filter(|(index, _)| *index >= first_of_screens),
            );
        } else if outcome == Outcome::Ok {
            // What painting or a timer has found, a longer case reaches only after a pause.
            let note = Note {
                screen: case.screen(),
                begins_move: case.notes.is_empty(),
                had_effect: true,
                cost: trace::SETTLING_COST,
            };
            case.push(self.campaign.plan.settling(), note);
        }
        self.judge(&case, features, Some(outcome), origin)
    }

    /// Returns what the case's find is worth, if it has made one.
    pub fn judge(
        &mut self,
        case: &Input,
        features: Coverage,
        outcome: Option<Outcome>,
        origin: &Origin,
    ) -> Result<f64> {
        let Some(find) = self.queue.judge(case, features, outcome, origin)? else {
            return Ok(0.0);
        };
        if case.role != Role::Seed && self.campaign.plan.heuristics.has(Heuristic::Trimming) {
            self.trimmer.add(find.id.0, find.features);
        }
        self.solver.offer(find.id, find.worth);
        self.unshared
            .push((case.case.clone(), self.queue.file(find.id).clone()));
        Ok(find.worth)
    }

    /// The entries of one run each begin with those before, so others need to run only the last.
    pub fn share(&mut self) -> Result<()> {
        let last = self
            .unshared
            .iter()
            .rposition(|(_, filed)| filed.name.is_some());
        for (index, (case, mut filed)) in self.unshared.drain(..).enumerate() {
            filed.name.take_if(|_| Some(index) != last);
            self.worker.share(&case, &filed)?;
        }
        Ok(())
    }

    fn rerun_now_and_then(&mut self, case: &TestCase, first: &Trace) -> Result<()> {
        self.runs += 1;
        if self.runs % RUNS_PER_RERUN == RUNS_PER_RERUN / 10
            && first.report.outcome == Outcome::Ok
            && !self.campaign.is_over()
            && let Some(second) = self.executor.run(case)?
        {
            self.queue.cover(&second.coverage);
            let progress = &mut self.campaign.progress();
            progress.count(&second, 0);
            progress.compare(&first.report.coverage, &second.coverage);
        }
        Ok(())
    }
}
