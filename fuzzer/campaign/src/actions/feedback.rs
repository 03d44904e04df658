//! Which runs are kept, beside those that `LibAFL`'s map feedback chooses.

use std::borrow::Cow;

use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};

use libafl_bolts::Named;

use super::input::Role;
use super::queue::Observers;
use super::{Input, State};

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
without_state!(FitForQueue, IsSeed);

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
