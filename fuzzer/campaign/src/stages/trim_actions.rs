//! The stage that takes needless actions out of queue entries.
//!
//! A walk finds something after dozens of moves that had nothing to do with it. Deleting them one by
//! one would take dozens of runs, so this stage guesses first. A trial that reaches what the entry
//! was kept for replaces it.

use std::collections::BTreeMap;
use std::time::Instant;

use libafl::corpus::{Corpus, CorpusId};
use libafl::state::HasCorpus;
use pixelfuzz_explore::heuristics::Heuristic;

use crate::budgets::Account;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::routes::Routes;
use crate::trace::Trace;

/// Entries that have not been picked get this much of the search's cost.
const SHARE: f64 = 1.0 / 6.0;
const LONGEST_ENDING: usize = 16;
/// An entry of more moves than this is worth deleting from by trial, an eighth at a time.
const FEW_MOVES: usize = 4;
const PARTS: usize = 8;

/// The guesses, in the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Guess {
    /// The cheapest known way to a screen, and then only this many last moves.
    Ending(usize),
    /// Without the moves that changed nothing.
    Effective,
    /// Without the part that begins at this move.
    Part(usize),
}

struct Goal {
    /// What the entry was kept for: new code if it has any, or else a new screen.
    features: Vec<usize>,
    next: Guess,
}

impl Goal {
    /// Whether the entry has not had its quick guesses yet.
    fn is_fresh(&self) -> bool {
        self.next <= Guess::Effective
    }

    fn is_reached_by(&self, trace: &Trace) -> bool {
        let reached = || trace.steps.iter().flat_map(|step| &step.features.0);
        let is_reached = |feature: &usize| reached().any(|(index, _)| *index as usize == *feature);
        !trace.has_failed() && self.features.iter().all(is_reached)
    }
}

#[derive(Default)]
pub struct TrimActionsStage {
    /// For the entries that may still be shortened.
    goals: BTreeMap<CorpusId, Goal>,
    credit: f64,
    cursor: usize,
}

impl TrimActionsStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let heuristics = evaluator.campaign.plan.options.heuristics;
        if !heuristics.has(Heuristic::Trimming) {
            return Ok(());
        }
        self.add_goals(evaluator)?;
        let earnings = evaluator.budgets()?.take_earnings(Account::Trimming);
        if !self.goals.is_empty() {
            self.credit += SHARE * earnings.cost;
        }
        while !evaluator.is_over()
            && evaluator.budgets()?.allows(Account::Trimming)
            && let Some(id) = self.due(evaluator.current_id()?)
        {
            let began = Instant::now();
            let cost = self.trim(evaluator, id)?;
            self.credit -= evaluator.spend(Account::Trimming, cost, began)?;
        }
        Ok(())
    }

    fn add_goals(&mut self, evaluator: &Evaluator) -> Result<()> {
        for id in evaluator.new_entries(&mut self.cursor) {
            let testcase = evaluator.state.corpus().get(id)?.borrow();
            let mut features = evaluator.novelties(id)?;
            let explorer = evaluator.explorer();
            if features.iter().any(|feature| explorer.is_code(*feature)) {
                features.retain(|feature| explorer.is_code(*feature));
            }
            if !testcase.input().iter().any(|input| input.origin.is_seed()) {
                let next = Guess::Ending(1);
                self.goals.insert(id, Goal { features, next });
            }
        }
        Ok(())
    }

    /// The entry that is about to be mutated comes first. Then the oldest does, as it may be the way
    /// to later ones.
    fn due(&self, picked: CorpusId) -> Option<CorpusId> {
        if self.goals.get(&picked).is_some_and(Goal::is_fresh) {
            return Some(picked);
        }
        let goals = || self.goals.iter().take_while(|_| self.credit > 0.0);
        let fresh = goals().find(|(_, goal)| goal.is_fresh());
        fresh.or(goals().next()).map(|(id, _)| *id)
    }

    /// Tries the next guess for an entry, and returns what that has cost.
    fn trim(&mut self, evaluator: &mut Evaluator, id: CorpusId) -> Result<u32> {
        let entry = evaluator.entry(id, "trim")?;
        let Some(mut goal) = self.goals.remove(&id) else {
            return Ok(0);
        };
        let Some((trial, after_failure, after_success)) =
            guess(goal.next, &entry, &evaluator.explorer().routes)
        else {
            return Ok(0);
        };
        let mut cost = 0;
        goal.next = after_failure;
        if let Some(mut trial) = trial.filter(|trial| trial.case.actions.len() < entry.known.len())
        {
            trial.is_trial = true;
            if let Some(evaluation) = evaluator.evaluate(&trial)? {
                cost = evaluation.trace.cost();
                if goal.is_reached_by(&evaluation.trace) {
                    evaluator.replace_entry(id, evaluation.trace.performed.clone())?;
                    goal.next = after_success;
                }
            }
        }
        self.goals.insert(id, goal);
        Ok(cost)
    }
}

/// The input that a guess gives, if any, and the guesses that follow its failure and its success.
/// Returns nothing when the entry has had all its guesses.
fn guess(guess: Guess, entry: &Input, routes: &Routes) -> Option<(Option<Input>, Guess, Guess)> {
    let (known, length) = (&entry.known, entry.known.len());
    let starts: Vec<_> = (0..length).filter(|at| known[*at].begins_move).collect();
    // The last move is what found something, whether or not that showed.
    let last = starts.len().checked_sub(1)?;
    let actions_of =
        |number: usize| starts[number]..starts.get(number + 1).map_or(length, |next| *next);
    let only = |is_kept: &dyn Fn(usize) -> bool| {
        let moves = (0..=last).filter(|number| *number == last || is_kept(*number));
        let actions = moves.flat_map(|number| entry.case.actions[actions_of(number)].to_vec());
        Some(entry.with_actions(actions.collect()))
    };
    Some(match guess {
        Guess::Ending(moves) => {
            let first = starts.len().checked_sub(moves);
            let trial = first.and_then(|first| routes.shortcut(entry, starts[first]));
            let longer = (moves < LONGEST_ENDING).then_some(Guess::Ending(2 * moves));
            (trial, longer.unwrap_or(Guess::Effective), Guess::Effective)
        }
        Guess::Effective => {
            let had_effect = |number| known[actions_of(number)].iter().any(|info| info.had_effect);
            (only(&had_effect), Guess::Part(0), Guess::Part(0))
        }
        Guess::Part(first) if first < last && starts.len() > FEW_MOVES => {
            let part = first..first + last.div_ceil(PARTS);
            let trial = only(&|number| !part.contains(&number));
            (trial, Guess::Part(part.end), guess)
        }
        Guess::Part(_) => return None,
    })
}
