//! Mutates the actions of a queue entry. Each mutation has its own file, and [`ActionMutator`]
//! chooses among them. A mutant also says how many moves the walker should append to it.

mod change_text;
mod context;
mod delete;
mod insert;
mod nudge;
mod repeat;
mod splice;
mod swap;

use pixelfuzz_harness::case::Action;

use self::context::Context;
use crate::bandit::Bandit;
use crate::heuristics::{Heuristic, Heuristics};
use crate::random_action;
use crate::rng::Rng;
use crate::words::Vocabulary;

/// Longer test cases are not worth their cost, because shorter ones reach the same code.
const MAX_ACTIONS: usize = 128;
const BLIND_ACTIONS: usize = 20;
/// After this many walks without new code, what is left needs the right move in the right state.
const FRUITLESS_WALKS: u32 = 6;

/// A slow start and the settling time cost about as much as twenty actions.
const SLOW_START_COST: u32 = 100;

/// Changes a list of actions. Returns whether it could.
type Mutation = fn(&mut Vec<Action>, &mut Context) -> bool;

/// These two mutations keep the actions and only append moves: many for a walk, few for a step.
const WALK: &str = "walk";
const STEP: &str = "step";

/// Each mutation with its name, for the `op:` of a file name, and its base share. Steps are the
/// most frequent: they cost a sixth as much as the others, and they find the one right button in a
/// state that the screen does not show.
const MUTATIONS: [(&str, Mutation, u8); 9] = [
    (WALK, |_, _| true, 24),
    (STEP, |_, _| true, 240),
    ("insert", insert::mutate, 2),
    ("delete", |all, with| delete::mutate(all, with.rng), 2),
    ("repeat", |all, with| repeat::mutate(all, with.rng), 3),
    ("swap", |all, with| swap::mutate(all, with.rng), 1),
    ("nudge", |all, with| nudge::mutate(all, with.rng), 2),
    ("text", |all, with| change_text::mutate(all, with), 6),
    ("splice", splice::mutate, 3),
];

/// The result of a mutation.
pub struct Mutant {
    /// The actions to perform first.
    pub actions: Vec<Action>,
    /// How many moves the walker is to add after them.
    pub walk: usize,
    /// The name of the mutation.
    pub operation: &'static str,
}

/// Applies mutations, and prefers those that have lately found most for their cost.
pub struct ActionMutator {
    rng: Rng,
    /// Chooses among the indices of [`MUTATIONS`].
    bandit: Bandit<usize>,
    is_direct: bool,
    has_slow_starts: bool,
    walks_since_new_code: u32,
}

/// Makes a case without regard to the screen or to coverage, for `--mutate random`.
pub fn blind_actions(rng: &mut Rng) -> Vec<Action> {
    let actions = (0..BLIND_ACTIONS).map(|_| random_action::action(rng));
    actions.collect()
}

impl ActionMutator {
    /// Starts with the base share for each mutation.
    pub fn new(heuristics: Heuristics, is_direct: bool, seed: u64) -> Self {
        let shares = MUTATIONS.iter().map(|(.., share)| *share).enumerate();
        Self {
            rng: Rng::new(seed),
            bandit: Bandit::new(shares, heuristics.has(Heuristic::Adaptation)),
            is_direct,
            has_slow_starts: false,
            walks_since_new_code: 0,
        }
    }

    /// Says that each run costs as much as dozens of actions before it performs any, as on a phone with a
    /// server. A step is then hardly cheaper than a walk.
    #[must_use]
    pub fn with_slow_starts(mut self, has_slow_starts: bool) -> Self {
        self.has_slow_starts = has_slow_starts;
        self
    }

    /// Chooses how many moves to append. Replaying the actions is expensive, so it is never 0.
    pub fn walk_length(&mut self) -> usize {
        usize::from(self.rng.within(2..=48_u8)) * self.walk_factor()
    }

    /// A direct action is cheap beside the start of a run. So while walks find new code, they are
    /// longer, and take the place of most steps.
    fn prefers_long_walks(&self) -> bool {
        self.has_slow_starts || (self.is_direct && self.walks_since_new_code < FRUITLESS_WALKS)
    }

    fn walk_factor(&self) -> usize {
        match self.prefers_long_walks() {
            true if self.has_slow_starts => 5,
            true => 3,
            false => 1,
        }
    }

    /// Decides whether the next mutants should be single steps.
    pub fn wants_steps(&mut self) -> bool {
        let of_step = match self.prefers_long_walks() {
            true if self.has_slow_starts => 0.04,
            true => 0.15,
            false => 1.0,
        };
        let fitness = |index: usize| {
            if MUTATIONS[index].0 == STEP {
                of_step
            } else {
                1.0
            }
        };
        MUTATIONS[self.bandit.choose(&mut self.rng, fitness)].0 == STEP
    }

    /// Returns the same actions, with a move or two to follow them.
    pub fn step(&mut self, actions: &[Action]) -> Mutant {
        Mutant {
            actions: actions.to_vec(),
            walk: self.rng.within(1..=2_u8).into(),
            operation: STEP,
        }
    }

    /// Applies one mutation. `is_dead_end` says that the application has quit after these actions,
    /// and `other` are the actions of another queue entry.
    pub fn mutate(
        &mut self,
        actions: &[Action],
        is_dead_end: bool,
        other: &[Action],
        vocabulary: &mut Vocabulary,
    ) -> Mutant {
        // The other mutations must first repeat all the actions after their change.
        let of_walk = if self.prefers_long_walks() { 8.0 } else { 1.0 };
        let (mut actions, rng) = (actions.to_vec(), &mut self.rng);
        let mut context = Context {
            other,
            rng,
            vocabulary,
        };
        let fitness = |index: usize| match MUTATIONS[index].0 {
            STEP => 0.0,
            WALK => of_walk,
            _ => 1.0,
        };
        let operation = loop {
            let (name, mutation, _) = MUTATIONS[self.bandit.choose(context.rng, fitness)];
            if mutation(&mut actions, &mut context) {
                break name;
            }
        };
        // Dropping the action that quit lets the walk continue differently.
        if is_dead_end && operation == WALK {
            actions.pop();
        }
        while actions.len() > MAX_ACTIONS {
            delete::mutate(&mut actions, &mut self.rng);
        }
        let walk = match operation {
            WALK => usize::from(self.rng.within(8..=96_u8)) * self.walk_factor(),
            _ => self.walk_length(),
        };
        Mutant {
            actions,
            walk,
            operation,
        }
    }

    /// Records what a mutant has cost and found.
    pub fn record(&mut self, operation: &str, cost: u32, reward: f64, has_new_code: bool) {
        if operation != STEP {
            let walks = self.walks_since_new_code.saturating_add(1);
            self.walks_since_new_code = if has_new_code { 0 } else { walks };
        }
        if let Some(index) = MUTATIONS.iter().position(|(name, ..)| *name == operation) {
            let cost = cost.saturating_add(u32::from(self.has_slow_starts) * SLOW_START_COST);
            self.bandit.record(index, cost, reward);
        }
    }
}

#[cfg(test)]
mod tests;
