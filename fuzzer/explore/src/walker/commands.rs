//! The commands that menus have listed, and which of them are still to be run.

use std::collections::HashMap;

use pixelfuzz_harness::screen::Command;

/// Only menus that keep inventing names have more.
const MOST_COMMANDS: usize = 100_000;

pub struct CommandList {
    /// Whether each has been run, by its key.
    has_run: HashMap<u64, bool>,
    /// Whether any of those that were enabled in the last list had never been run.
    has_untried: bool,
}

impl Default for CommandList {
    fn default() -> Self {
        Self {
            has_run: HashMap::new(),
            has_untried: true,
        }
    }
}

impl CommandList {
    /// Returns how many there are, and how many of those have been run.
    pub fn counts(&self) -> (usize, usize) {
        let run = self.has_run.values().filter(|has_run| **has_run);
        (self.has_run.len(), run.count())
    }

    pub fn is_empty(&self) -> bool {
        self.has_run.is_empty()
    }

    /// Whether the last list had an enabled command that has never run.
    pub fn has_untried(&self) -> bool {
        self.has_untried
    }

    /// Scales the chance that the next move is a command. The more commands there are, the more of
    /// the application they are.
    pub fn urgency(&self) -> f64 {
        let count = u8::try_from(self.has_run.len()).unwrap_or(u8::MAX);
        f64::from(count.clamp(20, 180)) / 60.0
    }

    /// Scales the chance of one command. One that is disabled may be enabled as its menu opens.
    pub fn factor(&self, key: u64, command: &Command) -> f64 {
        match (command.is_enabled, self.has_run.get(&key)) {
            (false, _) => 0.02,
            (true, Some(true)) => 1.0,
            (true, _) => 30.0,
        }
    }

    /// Takes in a list of commands with their keys, of which the one at `chosen` is about to run.
    pub fn record(&mut self, keys: &[u64], commands: &[Command], chosen: usize) {
        self.has_untried = false;
        for (index, (key, command)) in keys.iter().zip(commands).enumerate() {
            if self.has_run.len() < MOST_COMMANDS {
                let has_run = self.has_run.entry(*key).or_default();
                *has_run |= index == chosen && command.is_enabled;
                self.has_untried |= command.is_enabled && !*has_run;
            }
        }
    }
}
