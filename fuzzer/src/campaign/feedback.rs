//! Which runs are kept, beside those that `LibAFL`'s map feedback chooses.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};
use libafl::observers::Observer;
use libafl_bolts::Named;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Coverage, Outcome};
use serde::{Deserialize, Serialize};

use super::input::Role;
use super::queue::Observers;
use super::{Input, State};

/// Without coverage of their last action, crashes are told apart by that action alone, and nearly all differ.
const MOST_BLIND_FINDINGS: usize = 100;

type Answer<T> = Result<T, libafl::Error>;

/// The part of a run that is being judged.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PartObserver {
    /// What is in the map.
    pub features: Coverage,
    /// How the run ended, if it did so there.
    pub outcome: Option<Outcome>,
}

impl Observer<Input, State> for PartObserver {}

macro_rules! without_state {
    ($($type:ident),*) => {$(
        impl StateInitializer<State> for $type {}

        impl Named for $type {
            fn name(&self) -> &Cow<'static, str> {
                &Cow::Borrowed(stringify!($type))
            }
        }
    )*};
}
without_state!(PartObserver, FitForQueue, IsSeed, NewFinding);

/// Keeps crashes and hangs out of the queue, whose mutants would mostly end the same way.
pub struct FitForQueue;

impl<EM> Feedback<EM, Input, Observers, State> for FitForQueue {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &Input,
        _: &Observers,
        exit: &ExitKind,
    ) -> Answer<bool> {
        Ok(*exit == ExitKind::Ok)
    }
}

/// Keeps the user's seeds even when they cover nothing new.
pub struct IsSeed;

impl<EM> Feedback<EM, Input, Observers, State> for IsSeed {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        input: &Input,
        _: &Observers,
        _: &ExitKind,
    ) -> Answer<bool> {
        Ok(input.role == Role::Seed)
    }
}

/// Keeps a crash or hang whose last action ran something that none of its kind has run before.
#[derive(Default)]
pub struct NewFinding {
    seen: HashMap<Outcome, Seen>,
}

#[derive(Default)]
struct Seen {
    entries: HashSet<u32>,
    last_actions: HashSet<Option<Action>>,
}

impl NewFinding {
    fn is_new(&mut self, input: &Input, outcome: Outcome, features: &Coverage) -> bool {
        let seen = self.seen.entry(outcome).or_default();
        if features.0.is_empty() {
            let last = input.case.actions[..input.notes.len()].last();
            return seen.last_actions.len() < MOST_BLIND_FINDINGS
                && seen.last_actions.insert(last.cloned());
        }
        let before = seen.entries.len();
        seen.entries
            .extend(features.0.iter().map(|(index, _)| index));
        seen.entries.len() > before
    }
}

impl<EM> Feedback<EM, Input, Observers, State> for NewFinding {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        input: &Input,
        observers: &Observers,
        _: &ExitKind,
    ) -> Answer<bool> {
        let (_, (part, ())) = observers;
        let finding = part.outcome.filter(|outcome| outcome.is_finding());
        Ok(finding.is_some_and(|outcome| {
            self.is_new(input, outcome, &part.features) || input.role == Role::Seed
        }))
    }
}
