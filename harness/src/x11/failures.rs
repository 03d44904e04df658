//! What has gone wrong in a run without ending the application: its messages, and a helper's crash.

use super::engine::Engine;
use crate::{Message, Stack};

#[derive(Clone, Default)]
pub struct Failures {
    pub messages: Vec<Message>,
    /// The signal and the stack.
    pub helper_crash: Option<(i32, Stack)>,
}

impl Failures {
    /// Adds what has happened since the last call, when so many actions have begun.
    pub fn collect(&mut self, engine: &mut Engine, actions: usize) {
        let (runtime, stacks) = (&engine.world.runtime, &mut engine.application.stacks);
        let mut messages = engine.world.output.take_messages();
        stacks.attach(&mut messages, runtime);
        if self.helper_crash.is_none() {
            self.helper_crash = stacks.of_helper(runtime);
        }
        runtime.forget_events();
        self.messages
            .extend(messages.into_iter().map(|message| Message {
                action: actions,
                ..message
            }));
    }

    /// Drops the messages of the last action if an earlier one had the same, as each click of some programs has.
    pub fn drop_repeats(&mut self) {
        let letters = |one: &Message| one.text.replace(|one: char| one.is_ascii_digit(), "");
        let mut rounds = self
            .messages
            .chunk_by(|one, other| one.action == other.action);
        let Some(last) = rounds.next_back() else {
            return;
        };
        let is_same = |(one, other): (&Message, &Message)| {
            one.stack == other.stack
                && (one.text == other.text
                    || (one.fingerprint.is_some()
                        && !one.stack.frames.is_empty()
                        && letters(one) == letters(other)))
        };
        if rounds.any(|round| round.len() == last.len() && round.iter().zip(last).all(is_same)) {
            self.messages.truncate(self.messages.len() - last.len());
        }
    }
}
