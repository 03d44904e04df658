//! The stage that checks the laws which need no set-up, from the states that queue entries lead to.

use std::time::Instant;

use libafl::corpus::CorpusId;
use pixelfuzz_explore::laws::Laws;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_harness::Outcome;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::plan::Strategy;

/// A check after a longer entry would mostly repeat that.
const LONGEST_ENTRY: usize = 30;

pub struct LawStage {
    laws: Option<Laws>,
    rng: Rng,
    /// The entries that have probably left something in the document.
    with_content: Vec<CorpusId>,
    cursor: usize,
}

impl LawStage {
    pub fn new(evaluator: &Evaluator, seed: u64) -> Self {
        let (options, description) = (
            &evaluator.campaign.plan.options,
            &evaluator.campaign.description,
        );
        let applies = options.strategy == Strategy::Actions
            && description.capabilities.reads_widgets_in_process;
        Self {
            laws: Laws::new(&options.laws, seed).filter(|_| applies),
            rng: Rng::new(!seed),
            with_content: Vec::new(),
            cursor: 0,
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        while let Some(laws) = &mut self.laws
            && !evaluator.is_over()
            && evaluator.budgets()?.allows(Account::Laws)
        {
            let began = Instant::now();
            for id in evaluator.new_entries(&mut self.cursor) {
                self.with_content
                    .extend(evaluator.entry(id, "")?.holds_content().then_some(id));
            }
            let with_content = self
                .rng
                .any(&self.with_content)
                .copied()
                .filter(|_| self.rng.one_in(2));
            let id = with_content.map_or_else(|| evaluator.current_id(), Ok)?;
            let mut state = evaluator.entry(id, "law")?;
            let is_fit =
                !evaluator.metadata(id)?.is_dead_end && state.case.actions.len() <= LONGEST_ENTRY;
            if !is_fit || (with_content.is_none() && self.rng.one_in(2)) {
                state = state.with_actions(Vec::new());
            }
            let cost = check(laws, evaluator, &state)?;
            evaluator.campaign.stats().law_time += began.elapsed();
            evaluator.spend(Account::Laws, cost.max(1), began)?;
        }
        Ok(())
    }
}

/// Returns the estimated cost.
fn check(laws: &mut Laws, evaluator: &mut Evaluator, state: &Input) -> Result<u32> {
    let (mut script, mut checked) = (None, Vec::new());
    let tried = evaluator.continue_from(state, |run| {
        let proposal = laws.propose(run)?;
        (script, checked) = (proposal.script, proposal.checked);
        Ok(proposal.performed)
    })?;
    for law in checked {
        *evaluator
            .campaign
            .stats()
            .law_checks
            .entry(law)
            .or_default() += 1;
    }
    let mut cost = tried.map_or(0, |(_, cost)| cost);
    if let Some(script) = script
        && let Some((result, own_cost)) = evaluator.check(state, &script)?
    {
        if let Some(check) = result.check.filter(|_| result.outcome == Outcome::Unmet) {
            laws.record_broken(check.law, &check.name);
        }
        cost += own_cost;
    }
    Ok(cost)
}
