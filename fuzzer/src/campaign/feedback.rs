//! Which runs are kept, beside those that `LibAFL`'s map feedback chooses.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use libafl::corpus::Testcase;
use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};
use libafl_bolts::Named;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Outcome, Report};

use super::executor::{Observers, report};
use super::input::Role;
use super::{Input, State};

/// Without coverage, crashes are told apart by their last action alone, and nearly all differ.
const MOST_BLIND_FINDINGS: usize = 100;

type Answer<T> = Result<T, libafl::Error>;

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
without_state!(FitForQueue, IsSeed, NewFinding);

/// Keeps crashes and hangs out of the queue, whose mutants would mostly end the same way.
pub struct FitForQueue;

impl<EM> Feedback<EM, Input, Observers, State> for FitForQueue {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        input: &Input,
        observers: &Observers,
        _: &ExitKind,
    ) -> Answer<bool> {
        Ok(input.role == Role::Root
            || report(observers).is_some_and(|report| !report.outcome.is_finding()))
    }

    fn append_metadata(
        &mut self,
        _: &mut State,
        _: &mut EM,
        observers: &Observers,
        entry: &mut Testcase<Input>,
    ) -> Answer<()> {
        if let (Some(input), Some(report)) = (entry.input_mut(), report(observers)) {
            input.keep_first(report.actions);
        }
        let cost = entry.input().as_ref().map(Input::cost);
        entry.set_exec_time(cost.unwrap_or_default());
        Ok(())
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
        Ok(input.role != Role::Mutant)
    }
}

/// Keeps a crash or hang that ran something which none of its kind has run before, as AFL++ does.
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
    fn is_new(&mut self, input: &Input, report: &Report) -> bool {
        let seen = self.seen.entry(report.outcome).or_default();
        if report.coverage.0.is_empty() {
            let last = report
                .actions
                .checked_sub(1)
                .and_then(|index| input.case.actions.get(index));
            return seen.last_actions.len() < MOST_BLIND_FINDINGS
                && seen.last_actions.insert(last.cloned());
        }
        let before = seen.entries.len();
        seen.entries
            .extend(report.coverage.0.iter().map(|(index, _)| index));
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
        let finding = report(observers)
            .filter(|report| report.outcome.is_finding() && input.role != Role::Root);
        Ok(finding.is_some_and(|report| self.is_new(input, report) || input.role == Role::Seed))
    }
}
