//! Making new test cases from old ones.

mod append;
mod bytes;
mod change_text;
mod delete;
mod dice;
mod fresh;
mod insert;
mod nudge;
mod repeat;
mod splice;
mod swap;

use std::borrow::Cow;

use clap::ValueEnum;
use libafl::corpus::{Corpus, CorpusId};
use libafl::mutators::{MutationResult, Mutator};
use libafl::state::HasCorpus;
use libafl_bolts::Named;
use pixelfuzz_harness::case::{Action, TestCase};

use crate::campaign::{Input, State};
use dice::Dice;

/// How new test cases are made.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    /// Change the actions of test cases that found new coverage
    Actions,
    /// Change their bytes, and hash the bytes to actions
    Bytes,
    /// Make 20 blind actions each time, whatever the coverage
    Random,
}

/// Longer cases cost more than they find: what they reach, a shorter relative reaches too.
const MOST_ACTIONS: usize = 64;
const BLIND_ACTIONS: usize = 20;

/// Changes a list of actions, and may borrow from a second one. Returns whether it could.
type Mutation = fn(&mut Vec<Action>, &[Action], &mut Dice) -> bool;

/// Each with its name and weight. What a kept case has reached is at its end, so most go there.
const MUTATIONS: [((&str, Mutation), usize); 8] = [
    (("append", append::mutate), 10),
    (("insert", insert::mutate), 3),
    (("delete", delete::mutate), 3),
    (("repeat", repeat::mutate), 2),
    (("swap", |actions, _, dice| swap::mutate(actions, dice)), 1),
    (
        ("nudge", |actions, _, dice| nudge::mutate(actions, dice)),
        3,
    ),
    (
        ("text", |actions, _, dice| {
            change_text::mutate(actions, dice)
        }),
        2,
    ),
    (("splice", splice::mutate), 3),
];

/// The campaign's mutator. Its name is that of its last mutation, for the `op:` of a file name.
pub struct CaseMutator {
    strategy: Strategy,
    /// Apart from the scheduler's, so that one seed gives the same random cases on any coverage.
    dice: Dice,
    name: Cow<'static, str>,
}

impl CaseMutator {
    pub fn new(strategy: Strategy, seed: u64) -> Self {
        Self {
            strategy,
            dice: Dice::new(seed),
            name: "none".into(),
        }
    }
}

/// Applies a few mutations, and returns the name of the first.
fn mutate_actions(actions: &mut Vec<Action>, other: &[Action], dice: &mut Dice) -> &'static str {
    let mut first = None;
    let mut wanted = dice.weighted(&[(1, 4), (2, 2), (4, 1)]);
    while wanted > 0 {
        let (name, mutation) = dice.weighted(&MUTATIONS);
        if mutation(actions, other, dice) {
            first = first.or(Some(name));
            wanted -= 1;
        }
    }
    while actions.len() > MOST_ACTIONS {
        delete::mutate(actions, other, dice);
    }
    first.unwrap_or_default()
}

impl Mutator<Input, State> for CaseMutator {
    fn mutate(
        &mut self,
        state: &mut State,
        input: &mut Input,
    ) -> Result<MutationResult, libafl::Error> {
        let dice = &mut self.dice;
        let (case, name) = match self.strategy {
            Strategy::Actions => {
                let other = state.corpus().nth(dice.below(state.corpus().count()));
                let other = state.corpus().cloned_input_for_id(other)?.case.actions;
                let mut actions = input.case.actions.clone();
                let name = mutate_actions(&mut actions, &other, dice);
                (
                    TestCase {
                        actions,
                        raw: None,
                        document: input.case.document.take(),
                    },
                    name,
                )
            }
            Strategy::Bytes => (
                TestCase::of_raw(bytes::havoc(state, input.case.to_bytes())?),
                "havoc",
            ),
            Strategy::Random => {
                let actions = (0..BLIND_ACTIONS).map(|_| fresh::action(dice)).collect();
                (TestCase::of_actions(actions), "random")
            }
        };
        *input = Input::mutant(case);
        self.name = name.into();
        Ok(MutationResult::Mutated)
    }

    fn post_exec(&mut self, _: &mut State, _: Option<CorpusId>) -> Result<(), libafl::Error> {
        Ok(())
    }
}

impl Named for CaseMutator {
    fn name(&self) -> &Cow<'static, str> {
        &self.name
    }
}

#[cfg(test)]
mod tests;
