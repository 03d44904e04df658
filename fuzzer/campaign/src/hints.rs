//! Inputs that type what the application was seen comparing typed text with.

use std::collections::{HashMap, VecDeque};

use pixelfuzz_explore::select_all;
use pixelfuzz_explore::words::operands::{self, Fit, Substitute};
use pixelfuzz_explore::words::{Source, Vocabulary};
use pixelfuzz_harness::Comparison;
use pixelfuzz_harness::case::Action;
use pixelfuzz_store::corpus::Origin;

use crate::input::Input;

const MOST_WAITING: usize = 256;
/// One place in the code may look a word up in a table of hundreds. This many are taken from it, and
/// as many again for each that finds something.
const WORDS_PER_SITE: u32 = 3;
/// A hint misses if the text was edited after it was typed, so it gets further tries in other runs.
const TRIES_PER_WORD: u8 = 3;
/// In rounds of the stages.
const LONGEST_PAUSE: u32 = 16;

pub struct Hint {
    pub input: Input,
    site: u32,
    word: String,
}

#[derive(Default)]
pub struct Hints {
    is_on: bool,
    waiting: VecDeque<Hint>,
    tries_left: HashMap<String, u8>,
    words_left: HashMap<u32, u32>,
    /// How many hints in a row have found nothing, and how many rounds have passed since the last.
    misses: u32,
    rounds: u32,
}

impl Hints {
    pub fn new(is_on: bool) -> Self {
        Self {
            is_on,
            ..Self::default()
        }
    }

    /// Returns one hint in each round, and fewer while they find nothing.
    pub fn next(&mut self) -> Option<Hint> {
        self.rounds = self.rounds.saturating_add(1);
        let is_due = self.rounds > self.misses.min(LONGEST_PAUSE);
        let hint = self.waiting.pop_front_if(|_| is_due)?;
        self.rounds = 0;
        Some(hint)
    }

    /// Records whether a hint has found new code.
    pub fn record(&mut self, hint: Hint, is_hit: bool) {
        self.misses = if is_hit { 0 } else { self.misses + 1 };
        if is_hit {
            *self.words_left.entry(hint.site).or_default() += WORDS_PER_SITE;
            self.tries_left.insert(hint.word, 0);
        }
    }

    /// Learns from the comparisons that the last action of an input has caused.
    pub fn read(&mut self, input: &Input, comparisons: &[Comparison], vocabulary: &mut Vocabulary) {
        if !self.is_on || comparisons.is_empty() {
            return;
        }
        let mut actions = input.case.actions.iter().enumerate().rev();
        let typing = actions.find_map(|(index, action)| match action.typing() {
            Action::Type(text) => Some((index, text)),
            _ => None,
        });
        for comparison in comparisons {
            let (site, pair) = (comparison.site, &comparison.operands);
            match typing
                .and_then(|(index, typed)| Some((index, operands::substitute(typed, pair)?)))
            {
                Some((index, Substitute { text, word, fit })) if self.admits(site, word, fit) => {
                    vocabulary.learn(Source::Operands, word);
                    let (input, word) = (retyped(input, index, text, fit), word.to_owned());
                    self.waiting.push_back(Hint { input, site, word });
                }
                // The program may have changed the text beyond recognition.
                None if self.words_left.get(&site) != Some(&0) => {
                    for word in pair {
                        vocabulary.learn(Source::Compared, word);
                    }
                }
                _ => {}
            }
        }
    }

    /// Counts a try of a word, if it is to have one. The last is kept for the surest fit.
    fn admits(&mut self, site: u32, word: &str, fit: Fit) -> bool {
        if self.waiting.len() == MOST_WAITING {
            return false;
        }
        let words_left = self.words_left.entry(site).or_insert(WORDS_PER_SITE);
        if *words_left > 0 && !self.tries_left.contains_key(word) {
            *words_left -= 1;
            self.tries_left.insert(word.to_owned(), TRIES_PER_WORD);
        }
        let Some(left) = self.tries_left.get_mut(word) else {
            return false;
        };
        let is_waiting = || self.waiting.iter().any(|hint| hint.word == word);
        let admits = *left > u8::from(fit != Fit::Whole) && !is_waiting();
        *left -= u8::from(admits);
        admits
    }
}

/// The input with another text in its action at `index`.
fn retyped(input: &Input, index: usize, text: String, fit: Fit) -> Input {
    let mut actions = input.case.actions.clone();
    *actions[index].typing_mut() = Action::Type(text);
    if fit == Fit::Tail && !actions[index].is_intent() {
        actions.insert(index, select_all());
    }
    let parent = match input.origin {
        Origin::Mutant { parent, .. } | Origin::Saved(parent) => parent,
        Origin::Seed(_) | Origin::Sync { .. } => 0,
    };
    input.with_actions(actions).derived_from(parent, "operand")
}
