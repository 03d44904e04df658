//! The stage in which the main worker minimises and verifies the bugs that all workers have seen.

use crate::error::Result;
use crate::evaluator::Evaluator;

pub struct TriageStage;

impl TriageStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        while !evaluator.is_over() && evaluator.executor.triage_step()? {}
        Ok(())
    }
}
