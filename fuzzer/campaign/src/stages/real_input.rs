//! The stage that gives a campaign with direct input its share of real runs.
//!
//! Each replays a queue entry with real input and all frames, and then walks on a little. That finds
//! the bugs of hovering, focus and drawing, and measures how well the two kinds of input agree.

use std::collections::HashSet;
use std::time::Instant;

use libafl::corpus::CorpusId;
use pixelfuzz_explore::rng::Rng;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::state::EntryMetadata;

pub struct RealInputStage {
    rng: Rng,
    /// The entries with new code that have not had a real run yet.
    waiting: Vec<CorpusId>,
    cursor: usize,
}

impl RealInputStage {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::new(seed),
            waiting: Vec::new(),
            cursor: 0,
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        while self.run_one(evaluator)? {}
        Ok(())
    }

    /// Returns whether there was time for a run.
    fn run_one(&mut self, evaluator: &mut Evaluator) -> Result<bool> {
        if !evaluator.campaign.plan.is_direct {
            return Ok(false);
        }
        for id in evaluator.new_entries(&mut self.cursor) {
            let has_new_code = EntryMetadata::of(evaluator.state, id)?.has_new_code;
            self.waiting.extend(has_new_code.then_some(id));
        }
        if evaluator.is_over() || !evaluator.budgets()?.allows(Account::RealInput) {
            return Ok(false);
        }
        let is_first_time = !self.waiting.is_empty();
        let id = if is_first_time {
            self.waiting.swap_remove(self.rng.below(self.waiting.len()))
        } else {
            evaluator.current_id()?
        };
        let (began, mut input) = (Instant::now(), evaluator.entry(id, "real")?);
        // No checkpoint may stand in for an action.
        input.known.clear();
        (input.is_real, input.walk) = (true, self.rng.within(2..=16_u8).into());
        let Some(evaluation) = evaluator.evaluate(&input)? else {
            return Ok(false);
        };
        evaluator.spend(Account::RealInput, evaluation.trace.cost(), began)?;

        let mut new_code = evaluator.novelties(id)?;
        new_code.retain(|feature| evaluator.explorer().is_code(*feature));
        if is_first_time && !new_code.is_empty() && !input.case.actions.is_empty() {
            let own = (evaluation.trace.steps.iter()).filter(|step| step.choice.is_none());
            let reached: HashSet<_> = own
                .flat_map(|step| &step.features.0)
                .map(|(index, _)| *index as usize)
                .collect();
            let (all, agreeing) = &mut evaluator.campaign.stats().real_replays;
            *all += 1;
            *agreeing += u32::from(new_code.iter().all(|feature| reached.contains(feature)));
        }
        Ok(true)
    }
}
