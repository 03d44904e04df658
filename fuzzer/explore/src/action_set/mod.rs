//! Action sets in the XML format of bunq's fuzzer: trees of actions with orders and chances, from
//! which test cases are sampled. `source` loads the files, and `reader` builds the `tree`.

mod reader;
mod source;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::Screen;

use self::tree::{Node, Step};
use crate::rng::Rng;

/// An empty sample is repeated, up to this many times.
const MAX_SAMPLES: usize = 100;

/// An action set with all the files that it includes.
pub struct ActionSet(Node);

impl ActionSet {
    /// Reads and checks an action set.
    pub fn load(path: &Path) -> Result<Self> {
        reader::read(path).map(Self)
    }

    /// Returns a random sample of the set's actions.
    pub fn generate(&self, rng: &mut Rng) -> Vec<Action> {
        let mut actions = Vec::new();
        for _ in 0..MAX_SAMPLES {
            if actions.is_empty() {
                self.0.sample(rng, &mut actions);
            }
        }
        actions
    }

    /// Lists every text that the set may type.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        let steps = self.0.steps().into_iter();
        steps.flat_map(|step| &step.values.texts)
    }

    /// Whether the screen has a widget that the set clicks, or the set clicks none by name.
    pub(crate) fn fits(&self, screen: &Screen) -> bool {
        let steps = self.0.steps().into_iter();
        let mut names = steps.filter_map(Step::widget).peekable();
        names.peek().is_none() || names.any(|name| screen.find(name).is_some())
    }
}
