//! The search in file mode and with a driver: many mutants of the picked entry, run in batches.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::evaluator::{Evaluation, Evaluator};
use crate::havoc::Havoc;
use crate::input::Input;

/// A pick gets the time of this many usual runs, so slow entries get fewer mutants.
const USUAL_MUTANTS: u32 = 512;
const LONGEST_PICK: Duration = Duration::from_millis(250);
/// These come first, and show how slow the entry is.
const FEWEST_MUTANTS: usize = 16;
const MOST_BATCH_BYTES: usize = 1 << 20;

pub struct HavocStage {
    havoc: Havoc,
    /// Near the median of what a run has taken in each pick.
    usual_run: Duration,
}

impl HavocStage {
    pub fn new() -> Self {
        Self {
            havoc: Havoc::for_files(),
            usual_run: Duration::ZERO,
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let began = Instant::now();
        let time = LONGEST_PICK.min(USUAL_MUTANTS * self.usual_run);
        let (mut done, mut wanted, mut run, mut reward) = (0, FEWEST_MUTANTS, self.usual_run, 0.0);
        while done < wanted && !evaluator.is_over() {
            let size = evaluator.executor.batch_size().min(wanted - done);
            let mutants = self.mutants(evaluator, size)?;
            let (runs, evaluations) = evaluator.evaluate_batch(&mutants)?;
            done += runs;
            reward += evaluations.iter().map(Evaluation::reward).sum::<f64>();
            run = began.elapsed() / done.try_into().unwrap_or(u32::MAX);
            let fitting = time.as_nanos() / run.as_nanos().max(1);
            wanted = FEWEST_MUTANTS.max(fitting.try_into().unwrap_or(0));
            // A last batch of a few would cost more than it brings.
            wanted -= wanted % FEWEST_MUTANTS;
        }
        self.usual_run = match self.usual_run {
            Duration::ZERO => run,
            usual if run > usual => usual + usual / 16,
            usual => usual.saturating_sub(usual / 16),
        };
        evaluator.budgets()?.earn(0, began.elapsed(), reward);
        Ok(())
    }

    fn mutants(&mut self, evaluator: &mut Evaluator, most: usize) -> Result<Vec<Input>> {
        let id = evaluator.current_id()?;
        let (entry, parent) = (evaluator.entry(id, "")?, evaluator.metadata(id)?.file.id);
        let (mut mutants, mut bytes) = (Vec::new(), 0);
        while mutants.len() < most && bytes < MOST_BATCH_BYTES {
            let mut mutant = entry.clone();
            let operation = self.havoc.mutate(evaluator.state, &mut mutant)?;
            bytes += mutant.bytes_mut().len();
            mutants.push(mutant.derived_from(parent, operation));
        }
        Ok(mutants)
    }
}
