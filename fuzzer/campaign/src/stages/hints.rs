//! The stage that types what the application was seen comparing typed text with.

use std::time::Instant;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;

/// Up to this cost a hint repeats its whole run, in case an earlier field matters too.
const MOST_COST_OF_A_WHOLE_RUN: u32 = 100;

pub struct HintStage;

impl HintStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let has_budget = evaluator.campaign.plan.measures_costs();
        if has_budget && !evaluator.budgets()?.allows(Account::Hints) {
            return Ok(());
        }
        let (began, mut explorer) = (Instant::now(), evaluator.explorer());
        let Some(hint) = explorer.hints.next().filter(|_| !evaluator.is_over()) else {
            return Ok(());
        };
        let last_move = hint.input.known.iter().rposition(|info| info.begins_move);
        let mut input = last_move
            .filter(|_| hint.input.cost() > MOST_COST_OF_A_WHOLE_RUN)
            .and_then(|start| explorer.routes.shortcut(&hint.input, start))
            .unwrap_or_else(|| hint.input.clone());
        input.walk = explorer.mutator.walk_length();
        drop(explorer);

        if let Some(evaluation) = evaluator.evaluate(&input)? {
            // What the walk after the hint finds is no merit of the hint's.
            let mut steps = evaluation.trace.steps.iter().zip(&evaluation.rewards);
            let is_hit = steps.any(|(step, reward)| step.choice.is_none() && *reward >= 1.0);
            evaluator.explorer().hints.record(hint, is_hit);
            let (cost, reward) = (evaluation.trace.cost(), evaluation.reward());
            evaluator.budgets()?.earn(cost, began.elapsed(), reward);
            evaluator.spend(Account::Hints, cost, began)?;
        }
        Ok(())
    }
}
