//! Running one input, and learning from each moment of its run.

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Coverage, Outcome, Result};

use super::keeper::Origin;
use super::search::Search;
use super::trace::{self, Trace};
use super::{Input, Note, Role, progress};
use crate::explore::Effect;
use crate::heuristics::Heuristic;
use crate::mutators::Strategy;

/// One run in this many is repeated from its start, to measure stability. Runs are repeatable
/// enough for `LibAFL`'s calibration, at four to eight runs for each entry, to be a waste.
const RUNS_PER_RERUN: u64 = 200;

/// A run, and what its finds are worth: one number for each of its moments, and one for its end.
pub struct Judged {
    pub trace: Trace,
    pub worths: Vec<f64>,
}

impl Search<'_> {
    /// Runs an input, and keeps what is new in its run. Returns nothing if the device failed.
    pub fn evaluate(&mut self, input: &Input, origin: Origin) -> Result<Option<Judged>> {
        let Some(trace) = self.execute(input)? else {
            return Ok(None);
        };
        progress::lock(self.progress).count(&trace.report, trace.skipped);
        let by_moments = self.plan.strategy == Strategy::Actions && input.role != Role::Seed;
        let (mut case, mut worths) = (trace.start.clone(), Vec::new());
        if case.notes.is_empty() {
            self.trimmer.offer(&case, trace.first_screen);
        }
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
        self.note_bugs(&whole, input.role, &trace, origin)?;
        worths.push(self.judge_end(
            Input {
                role: input.role,
                ..case
            },
            &trace,
            by_moments,
            origin,
        )?);

        if input.role != Role::Guess {
            self.queue.count(&trace);
            if self.plan.heuristics.has(Heuristic::Operands) {
                let vocabulary = &mut self.executor.performer.walker.vocabulary;
                self.hints.read(&trace, origin.parent(), vocabulary);
            }
            self.rerun_now_and_then(&whole, &trace)?;
        }
        let progress = &mut *progress::lock(self.progress);
        progress.cover(&trace.report.coverage);
        progress.screens = self.executor.performer.atlas.count();
        progress.checkpoints = self.executor.performer.checkpoints.count();
        self.queue.survey(&mut progress.queue);
        Ok(Some(Judged { trace, worths }))
    }

    /// Judges a whole case, by what has not been judged with its moments.
    fn judge_end(
        &mut self,
        mut case: Input,
        trace: &Trace,
        by_moments: bool,
        origin: Origin,
    ) -> Result<f64> {
        let outcome = trace
            .broken
            .as_ref()
            .map_or(trace.report.outcome, |_| Outcome::Ok);
        let last = trace
            .moments
            .last()
            .map(|moment| moment.features.clone())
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
            case.push(self.plan.settling(), note);
        }
        self.judge(&case, features, Some(outcome), origin)
    }

    /// Returns what the case's find is worth, if it has made one.
    pub fn judge(
        &mut self,
        case: &Input,
        features: Coverage,
        outcome: Option<Outcome>,
        origin: Origin,
    ) -> Result<f64> {
        let Some(find) = self.queue.judge(case, features, outcome, origin)? else {
            return Ok(0.0);
        };
        if case.role != Role::Seed && self.plan.heuristics.has(Heuristic::Trimming) {
            self.trimmer.add(find.id.0, find.features);
        }
        Ok(find.worth)
    }

    fn rerun_now_and_then(&mut self, case: &TestCase, first: &Trace) -> Result<()> {
        let is_due = progress::lock(self.progress).runs % RUNS_PER_RERUN == RUNS_PER_RERUN / 10;
        if is_due
            && first.report.outcome == Outcome::Ok
            && !self.is_over()
            && let Some(second) = self.executor.run(case)?
        {
            let progress = &mut progress::lock(self.progress);
            progress.count(&second, 0);
            progress.cover(&second.coverage);
            progress.compare(&first.report.coverage, &second.coverage);
        }
        Ok(())
    }
}
