//! The search in a graphical application: a few mutants of the picked entry.

use std::time::Instant;

use libafl::corpus::{Corpus, CorpusId};
use libafl::state::HasCorpus;
use pixelfuzz_explore::mutators::blind_actions;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_harness::case::TestCase;

use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::havoc::{self, Havoc};
use crate::input::Input;
use crate::plan::Strategy;
use crate::scheduler::MUTANTS_PER_PICK;

/// With documents: how many mutants keep the document of a pick, which makes a snapshot of it worth
/// its price, and how many change it. The two take about as long.
const MUTANTS_ON_ONE_DOCUMENT: usize = 16;
const DOCUMENTS_PER_PICK: usize = 6;

/// An entry with more actions after its last file was most likely not kept for that.
const ACTIONS_AFTER_FILE: usize = 3;

/// A mutant, and the name of its mutation.
type Mutant = (Input, &'static str);

pub struct MutationalStage {
    rng: Rng,
    havoc: Havoc,
}

impl MutationalStage {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::new(seed),
            havoc: Havoc::for_documents(),
        }
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let id = evaluator.current_id()?;
        let (entry, parent) = (evaluator.entry(id, "")?, evaluator.metadata(id)?.file.id);
        let changes_document = entry.case.document.is_some() && self.rng.one_in(2);
        let mutants = match entry.case.document {
            Some(_) if changes_document => DOCUMENTS_PER_PICK,
            Some(_) => MUTANTS_ON_ONE_DOCUMENT,
            None => MUTANTS_PER_PICK,
        };
        for _ in 0..mutants {
            if evaluator.is_over() {
                break;
            }
            let began = Instant::now();
            let (input, operation) = if changes_document {
                self.mutate_document(evaluator, &entry)?
            } else {
                self.mutate_actions(evaluator, id, &entry)?
            };
            let Some(evaluation) = evaluator.evaluate(&input.derived_from(parent, operation))?
            else {
                continue;
            };
            let (cost, reward) = (evaluation.trace.cost(), evaluation.reward());
            let has_new_code = evaluation.has_new_code();
            (evaluator.explorer().mutator).record(operation, cost, reward, has_new_code);
            if let Some(rarity) = evaluator.rarity() {
                rarity.record(id, cost, reward);
            }
            let budgets = evaluator.budgets()?;
            budgets.record_finds(evaluation.finds());
            budgets.earn(cost, began.elapsed(), reward);
        }
        Ok(())
    }

    fn mutate_document(&mut self, evaluator: &mut Evaluator, entry: &Input) -> Result<Mutant> {
        // On another document, the same actions may do anything.
        let mut input = Input::new(entry.case.clone(), entry.origin.clone());
        let operation = self.havoc.mutate(evaluator.state, &mut input)?;
        if evaluator.campaign.plan.options.strategy == Strategy::Actions {
            input.walk = self.rng.within(0..=8_u8).into();
        }
        Ok((input, operation))
    }

    fn mutate_actions(
        &mut self,
        evaluator: &mut Evaluator,
        id: CorpusId,
        entry: &Input,
    ) -> Result<Mutant> {
        let options = &evaluator.campaign.plan.options;
        let unknown = |case| Input::new(case, entry.origin.clone());
        let is_for_steps = evaluator.rarity().is_some_and(|one| one.is_for_steps());
        let file = (entry.case.actions.iter()).rposition(|action| action.contents().is_some());
        let file = file.filter(|index| index + ACTIONS_AFTER_FILE >= entry.case.actions.len());
        let mutant = match options.strategy {
            Strategy::Actions if file.is_some() && self.rng.one_in(3) => {
                let mut actions = entry.case.actions.clone();
                if let Some(bytes) = file.and_then(|index| actions[index].contents_mut()) {
                    havoc::mutate_contents(evaluator.state, bytes)?;
                }
                let walk = self.rng.within(1..=8_u8).into();
                return Ok((
                    Input {
                        walk,
                        ..entry.with_actions(actions)
                    },
                    "file",
                ));
            }
            Strategy::Bytes => {
                let bytes = havoc::mutate_raw(evaluator.state, entry.case.to_bytes())?;
                return Ok((unknown(TestCase::of_raw(bytes)), "havoc"));
            }
            Strategy::Random => {
                let actions = match &options.action_set {
                    Some(set) => set.generate(&mut self.rng),
                    None => blind_actions(&mut self.rng),
                };
                return Ok((unknown(entry.case.with_actions(actions)), "random"));
            }
            Strategy::Actions if is_for_steps => {
                evaluator.explorer().mutator.step(&entry.case.actions)
            }
            Strategy::Actions => {
                let other = CorpusId(self.rng.below(evaluator.state.corpus().count()));
                let other = evaluator.entry(other, "")?.case.actions;
                let is_dead_end = evaluator.metadata(id)?.is_dead_end;
                let explorer = &mut *evaluator.explorer();
                let vocabulary = &mut explorer.walker.vocabulary;
                (explorer.mutator).mutate(&entry.case.actions, is_dead_end, &other, vocabulary)
            }
        };
        let mut input = entry.with_actions(mutant.actions);
        input.walk = mutant.walk;
        Ok((input, mutant.operation))
    }
}
