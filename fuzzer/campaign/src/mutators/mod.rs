//! Making new test cases from old ones.

mod change_text;
mod delete;
pub mod havoc;
mod insert;
mod nudge;
mod repeat;
mod splice;
mod swap;

use std::sync::Arc;

use clap::ValueEnum;
use libafl::corpus::CorpusId;
use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, TestCase};

use crate::actions::{Input, Queue, Role};
use crate::internal;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::bandit::Bandit;
pub use pixelfuzz_explore::fresh;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::words::Vocabulary;

/// How new test cases are made.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    /// Change the actions of test cases that found something, and go on from their end
    Actions,
    /// Change their bytes, and hash the bytes to actions
    Bytes,
    /// Make 20 blind actions each time, or those of --action-set, whatever the coverage
    Random,
}

/// Longer cases cost more than they find: what they reach, a shorter relative reaches too.
const MOST_ACTIONS: usize = 128;
const BLIND_ACTIONS: usize = 20;

/// What a mutation may use.
pub struct Means<'a> {
    /// The actions of another queue entry.
    other: &'a [Action],
    rng: &'a mut Rng,
    vocabulary: &'a mut Vocabulary,
}

/// Changes a list of actions. Returns whether it could.
type Mutation = fn(&mut Vec<Action>, &mut Means) -> bool;

/// These two leave the actions as they are, and go on from their end: for many moves, or for few.
const WALK: &str = "walk";
const STEP: &str = "step";

/// Each with its name, for the `op:` of a file name, and its usual share. A step is a sixth as
/// dear as the others, and it is what finds the one right button in a state that does not show.
const MUTATIONS: [(&str, Mutation, u8); 9] = [
    (WALK, |_, _| true, 24),
    (STEP, |_, _| true, 240),
    (
        "insert",
        |actions, with| insert::mutate(actions, with.other, with.rng),
        2,
    ),
    (
        "delete",
        |actions, with| delete::mutate(actions, with.rng),
        2,
    ),
    (
        "repeat",
        |actions, with| repeat::mutate(actions, with.rng),
        3,
    ),
    ("swap", |actions, with| swap::mutate(actions, with.rng), 1),
    ("nudge", |actions, with| nudge::mutate(actions, with.rng), 2),
    (
        "text",
        |actions, with| change_text::mutate(actions, with),
        6,
    ),
    (
        "splice",
        |actions, with| splice::mutate(actions, with.other, with.rng),
        3,
    ),
];

pub struct CaseMutator {
    strategy: Strategy,
    /// Apart from the scheduler's, so that one seed gives the same random cases on any coverage.
    rng: Rng,
    /// Of the indices of [`MUTATIONS`].
    odds: Bandit<usize>,
    action_set: Option<Arc<ActionSet>>,
}

impl CaseMutator {
    pub fn new(
        strategy: Strategy,
        heuristics: Heuristics,
        action_set: Option<Arc<ActionSet>>,
        seed: u64,
    ) -> Self {
        let shares = MUTATIONS.iter().map(|(.., share)| *share).enumerate();
        Self {
            strategy,
            action_set,
            rng: Rng::new(seed),
            odds: Bandit::new(shares, heuristics.has(Heuristic::Adaptation)),
        }
    }

    /// Getting anywhere costs as much as several moves, so every mutant makes some once it is there.
    pub fn walk_length(&mut self) -> usize {
        self.rng.within(2..=48_u8).into()
    }

    /// Whether the next mutants should be steps, if an entry is left that needs some.
    pub fn wants_steps(&mut self) -> bool {
        self.strategy == Strategy::Actions
            && MUTATIONS[self.odds.choose(&mut self.rng, |_| 1.0)].0 == STEP
    }

    /// Returns an entry with a move or two to follow it, and the name of that mutation.
    pub fn step(&mut self, entry: &Input) -> (Input, &'static str) {
        let walk = self.rng.within(1..=2_u8).into();
        (
            Input {
                walk,
                ..entry.with_actions(entry.case.actions.clone())
            },
            STEP,
        )
    }

    pub fn wants_another_document(&mut self, entry: &Input) -> bool {
        entry.case.document.is_some() && self.rng.one_in(2)
    }

    /// Returns an entry's actions on a mutant of its document, and the name of that mutation.
    pub fn change_document(
        &mut self,
        queue: &mut Queue,
        entry: &Input,
    ) -> Result<(Input, &'static str)> {
        let other = queue.any(&mut self.rng)?.case.document.unwrap_or_default();
        let mut case = entry.case.clone();
        let name;
        let document = case.document.get_or_insert_default();
        (document.bytes, name) = havoc::document(
            &mut queue.state,
            &document.bytes,
            &other.bytes,
            &mut self.rng,
        )
        .map_err(internal)?;
        let walk = if self.strategy == Strategy::Actions {
            self.rng.within(0..=8_u8).into()
        } else {
            0
        };
        Ok((
            Input {
                walk,
                ..Input::new(case, Role::Mutant)
            },
            name,
        ))
    }

    /// Returns a mutant of a queue entry, and the name of its mutation.
    pub fn mutate(
        &mut self,
        queue: &mut Queue,
        id: CorpusId,
        entry: &Input,
        vocabulary: &mut Vocabulary,
    ) -> Result<(Input, &'static str)> {
        let rng = &mut self.rng;
        let (case, name) = match self.strategy {
            Strategy::Actions => {
                let other = queue.any(rng)?.case.actions;
                return Ok(self.mutate_actions(entry, queue.is_dead_end(id), &other, vocabulary));
            }
            Strategy::Bytes => (
                TestCase::of_raw(
                    havoc::raw(&mut queue.state, entry.case.to_bytes()).map_err(internal)?,
                ),
                "havoc",
            ),
            Strategy::Random => {
                let actions = match &self.action_set {
                    Some(set) => set.generate(rng),
                    None => (0..BLIND_ACTIONS).map(|_| fresh::action(rng)).collect(),
                };
                (entry.case.with_actions(actions), "random")
            }
        };
        Ok((Input::new(case, Role::Mutant), name))
    }

    fn mutate_actions(
        &mut self,
        entry: &Input,
        is_dead_end: bool,
        other: &[Action],
        vocabulary: &mut Vocabulary,
    ) -> (Input, &'static str) {
        let mut actions = entry.case.actions.clone();
        let rng = &mut self.rng;
        let mut means = Means {
            other,
            rng,
            vocabulary,
        };
        let name = loop {
            let (name, mutation, _) = MUTATIONS[self
                .odds
                .choose(means.rng, |index| (MUTATIONS[index].0 != STEP).into())];
            if mutation(&mut actions, &mut means) {
                break name;
            }
        };
        // The walk then goes another way from just before the end.
        if is_dead_end && name == WALK {
            actions.pop();
        }
        while actions.len() > MOST_ACTIONS {
            delete::mutate(&mut actions, &mut self.rng);
        }
        let walk = match name {
            WALK => self.rng.within(8..=96_u8).into(),
            _ => self.walk_length(),
        };
        (
            Input {
                walk,
                ..entry.with_actions(actions)
            },
            name,
        )
    }

    /// Notes what a mutant has cost and found.
    pub fn record(&mut self, name: &str, cost: u32, finds: f64) {
        if let Some(index) = MUTATIONS.iter().position(|(known, ..)| *known == name) {
            self.odds.record(index, cost, finds);
        }
    }
}

#[cfg(test)]
mod tests;
