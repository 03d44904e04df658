//! The stage that checks the user's properties, each in many states.
//!
//! Every queue entry is one such state. Where a property has applied, a short walk makes another.

use std::collections::VecDeque;
use std::time::Instant;

use libafl::corpus::CorpusId;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::{Action, Assertion};

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::properties::Property;

/// So many seeds are tried whatever the budget, since one may be there to lead to a precondition.
const FIRST_SEEDS: usize = 32;

#[derive(Default)]
struct States {
    untried: VecDeque<CorpusId>,
    tried: usize,
    /// The entries after which the property could be checked.
    fitting: Vec<CorpusId>,
}

impl States {
    /// Whether the property has yet to apply, and one of the queue's first entries is left to try.
    fn awaits(&self, seeds: usize) -> bool {
        self.fitting.is_empty() && self.untried.front().is_some_and(|id| id.0 < seeds)
    }

    /// The seeds come first in the queue, and what the steering has found comes last, so both ends take turns.
    fn next_untried(&mut self, seeds: usize) -> Option<CorpusId> {
        self.tried += 1;
        if self.tried % 2 == 1 || self.awaits(seeds) {
            self.untried.pop_front()
        } else {
            self.untried.pop_back()
        }
    }
}

pub struct PropertyStage {
    rng: Rng,
    /// For each property.
    states: Vec<States>,
    cursor: usize,
    turn: usize,
}

impl PropertyStage {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::new(seed),
            states: Vec::new(),
            cursor: 0,
            turn: 0,
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let properties = &evaluator.campaign.plan.options.properties;
        self.states.resize_with(properties.len(), States::default);
        for id in evaluator.new_entries(&mut self.cursor) {
            self.states
                .iter_mut()
                .for_each(|states| states.untried.push_back(id));
        }
        for (index, property) in properties.iter().enumerate() {
            while !evaluator.is_over() && self.states[index].awaits(first_seeds(evaluator)) {
                self.check(evaluator, index, property)?;
            }
        }
        while !properties.is_empty()
            && !evaluator.is_over()
            && evaluator.budgets()?.allows(Account::Properties)
        {
            self.turn = (self.turn + 1) % properties.len();
            self.check(evaluator, self.turn, &properties[self.turn])?;
        }
        Ok(())
    }

    fn check(
        &mut self,
        evaluator: &mut Evaluator,
        index: usize,
        property: &Property,
    ) -> Result<()> {
        let (began, states, mut cost) = (Instant::now(), &mut self.states[index], 1);
        let untried = (states.fitting.is_empty() || self.rng.one_in(2))
            .then(|| states.next_untried(first_seeds(evaluator)))
            .flatten();
        let id = untried.or_else(|| self.rng.any(&states.fitting).copied());
        let id = id.map_or_else(|| evaluator.current_id(), Ok)?;
        let mut state = evaluator.entry(id, "property")?;
        if untried.is_none() {
            state.walk = self.rng.within(1..=6_u8).into();
            if let Some(evaluation) = evaluator.evaluate(&state)? {
                (state, cost) = (evaluation.trace.performed.clone(), evaluation.trace.cost());
            }
        }
        if let Some((result, own_cost)) = evaluator.check(&state, &property.lines)? {
            let lines = result.check.iter().flat_map(|check| &check.lines);
            let expects = lines
                .filter(|line| {
                    matches!(
                        line,
                        Action::Expect(Assertion::Expect(_) | Assertion::No(_))
                    )
                })
                .count()
                > 0;
            if expects && matches!(result.outcome, Outcome::Ok | Outcome::Unmet) {
                property.count_check();
                states.fitting.extend(untried);
            }
            cost += own_cost;
        }
        evaluator.spend(Account::Properties, cost, began).map(drop)
    }
}

fn first_seeds(evaluator: &Evaluator) -> usize {
    evaluator.campaign.plan.seeds.len().min(FIRST_SEEDS)
}
