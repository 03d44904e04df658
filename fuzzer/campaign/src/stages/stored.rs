//! The stage that runs the entries of earlier campaigns, the best first, in turns with the search.

use std::time::Instant;

use pixelfuzz_harness::case::Action;
use pixelfuzz_store::corpus::Origin;

use super::sync::import;
use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;

/// With a change to aim at, an entry that has never come near it is charged this many times its cost.
const FAR_FROM_CHANGE: u32 = 6;

#[derive(Default)]
pub struct StoredStage {
    next: usize,
}

impl StoredStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let (campaign, plan) = (evaluator.campaign, evaluator.campaign.plan);
        while let Some(entry) = plan.stored.entries.get(self.next)
            && !evaluator.is_over()
            && evaluator.budgets()?.allows(Account::Stored)
        {
            let id = self.next;
            self.next += 1;
            // Workers pass on what they save, which the entries of their own queue are already.
            let origin = match plan.stored.ids.get(&entry.name) {
                Some(id) => Origin::Saved(*id),
                None if id % plan.options.workers != evaluator.executor.worker.index => continue,
                None => Origin::Sync {
                    peer: "corpus".into(),
                    id,
                },
            };
            if entry
                .case
                .actions
                .iter()
                .try_for_each(Action::require_secrets)
                .is_err()
            {
                continue;
            }
            let input = Input {
                is_stored: true,
                ..import(entry.case.clone(), origin, campaign)
            };
            let began = Instant::now();
            let Some(evaluation) = evaluator.evaluate(&input)? else {
                continue;
            };
            campaign.contributions().have_run.insert(entry.name.clone());
            let is_far =
                plan.change.has_code() && plan.change.closeness_of_stored(&entry.blocks) == 0.0;
            let times = if is_far { FAR_FROM_CHANGE } else { 1 };
            let cost = evaluation.trace.cost().saturating_mul(times);
            (evaluator.budgets()?).spend(Account::Stored, cost, began.elapsed() * times);
        }
        Ok(())
    }
}
