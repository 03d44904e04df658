//! What a run has done so far. A checkpoint keeps it beside the frozen processes.

use std::time::Duration;

use super::quit_requests::QuitRequest;
use super::tiles::Tiles;
use crate::case::Modifier;
use crate::instruments::Instruments;
use crate::target::Output;
use crate::{Assertions, Coverage, InputMode, Message, Stack};

#[derive(Clone, Default)]
pub struct Progress {
    pub input: InputMode,
    /// Whether a `press` has left the button down.
    pub is_button_held: bool,
    /// The keys that `hold` has put down for the next action.
    pub held_keys: Vec<Modifier>,
    /// The names with which a chooser has been told to save in the home.
    pub saved_names: Vec<String>,
    /// Whether the next gesture confirms a file chooser.
    pub confirms_chooser: bool,
    /// What is left of `-t`. It runs only during calls, since the caller may have been suspended.
    pub time_left: Option<Duration>,
    /// The memory that the application may have, which depends on what it had as the run began.
    pub most_memory: Option<u64>,
    pub actions: usize,
    /// How many `expect` lines were checked.
    pub checks: usize,
    pub assertions: Assertions,
    /// What had been printed at the last `check` line.
    pub output_at_check: String,
    /// Where the blocks that `expect no leak` has found were allocated.
    pub leak_stack: Option<Stack>,
    /// What the steps so far have reported, and what has run since the last of them.
    pub coverage: Coverage,
    pub unreported: Coverage,
    pub remarks: Vec<String>,
    pub messages: Vec<Message>,
    /// The signal and the stack of a helper process that has crashed.
    pub helper_crash: Option<(i32, Stack)>,
    pub quit: Option<QuitRequest>,
    /// What was typed last.
    pub typed: String,
    /// The topmost window when the screen was last read, if it has no tree of widgets.
    pub tiles: Option<Tiles>,
}

impl Progress {
    pub fn new(input: InputMode, time_left: Option<Duration>) -> Self {
        Self {
            input,
            time_left,
            ..Self::default()
        }
    }

    /// Adds the messages and the helper's crash that have come since the last call.
    pub fn collect_failures(&mut self, output: &mut Output, instruments: &mut Instruments) {
        let mut messages = output.take_messages();
        instruments.attach_stacks(&mut messages);
        if self.helper_crash.is_none() {
            self.helper_crash = instruments.helper_crash();
        }
        instruments.runtime().forget_events();
        for message in &mut messages {
            message.action = self.actions;
        }
        self.messages.append(&mut messages);
    }

    /// Drops the messages of the last action if an earlier one had the same, as each click of some programs has.
    pub fn drop_repeated_messages(&mut self) {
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
