//! The stages that run a case of a graphical application a second time.

use std::time::Duration;

use libafl::HasMetadata;
use libafl::state::HasExecutions;
use pixelfuzz_harness::{InputMode, Outcome};

use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::state::Repaints;
use crate::trace::Trace;

/// Repeats a run from its start now and then, to measure stability. Runs are repeatable enough for
/// `LibAFL`'s own calibration, at four to eight runs for each entry, to be a waste.
#[derive(Default)]
pub struct CalibrationStage {
    reruns: u64,
}

impl CalibrationStage {
    const FIRST_RERUN: u64 = 20;
    const RUNS_PER_RERUN: u64 = 200;
    /// A run is repeated only if it costs no more than this much for each run since one was due.
    const COST_PER_RUN: u64 = 50;

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let due = Self::FIRST_RERUN + self.reruns * Self::RUNS_PER_RERUN;
        if *evaluator.state.executions() >= due
            && !evaluator.is_over()
            && let Some(first) = evaluator.last_trace()
            && u64::from(first.performed.cost())
                <= Self::COST_PER_RUN * (*evaluator.state.executions() + 1 - due)
            && first.result.outcome == Outcome::Ok
            && !(first.is_real && evaluator.campaign.plan.is_direct)
            && let Some(second) =
                (evaluator.executor).with_device(|device| device.run(&first.performed.case))?
        {
            self.reruns += 1;
            evaluator.cover(&second.coverage)?;
            let stats = &mut *evaluator.campaign.stats();
            stats.count(&second, 0);
            stats.compare(&first.result.coverage, &second.coverage);
        }
        Ok(())
    }
}

/// Repeats seeds and finds with all frames, for their bugs alone. With merged frames, a short-lived
/// state is never drawn.
pub struct RepaintStage;

impl RepaintStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let campaign = evaluator.campaign;
        let repaints = evaluator.state.metadata_mut::<Repaints>()?;
        let waiting = std::mem::take(&mut repaints.waiting);
        for input in waiting.iter().take_while(|_| !campaign.is_stopped()) {
            let result = evaluator.executor.with_device(|device| {
                device.set_input(InputMode::PLAIN);
                let result = device.run(&input.case);
                device.set_input(campaign.manifest.input_mode());
                result
            })?;
            if let Some(result) = result {
                evaluator.report_bugs(&Trace::of_whole_run(input, result, Duration::ZERO))?;
            }
        }
        Ok(())
    }
}
