//! Test cases that type what the application was seen comparing typed text with.

use std::collections::{HashMap, VecDeque};

use pixelfuzz_harness::case::Action;

use super::Input;
use super::trace::Trace;
use pixelfuzz_explore::select_all;
use pixelfuzz_explore::words::operands::{self, Fit, Substitute};
use pixelfuzz_explore::words::{Source, Vocabulary};

const MOST_WAITING: usize = 256;
/// One place in the code may look a word up in a table of hundreds. This many are taken from it, and
/// as many again for each that finds something.
const WORDS_PER_SITE: u32 = 3;
/// A hint misses if the text was edited after it was typed, so it gets further tries in other runs.
const TRIES_PER_WORD: u8 = 3;
/// In turns.
const LONGEST_PAUSE: u32 = 16;

pub struct Hint {
    pub input: Input,
    /// The id of the file that it comes from.
    pub parent: usize,
    site: u32,
    word: String,
}

#[derive(Default)]
pub struct Hints {
    waiting: VecDeque<Hint>,
    tries_left: HashMap<String, u8>,
    words_left: HashMap<u32, u32>,
    /// How many hints in a row have found nothing, and how many turns have passed since the last.
    misses: u32,
    turns: u32,
}

impl Hints {
    /// They get every other turn, and fewer while they find nothing.
    pub fn next(&mut self) -> Option<Hint> {
        self.turns += 1;
        let hint = self
            .waiting
            .pop_front_if(|_| self.turns > 1 + self.misses.min(LONGEST_PAUSE))?;
        self.turns = 0;
        Some(hint)
    }

    /// Notes whether a hint has found new code.
    pub fn record(&mut self, hint: Hint, is_hit: bool) {
        self.misses = if is_hit { 0 } else { self.misses + 1 };
        if is_hit {
            *self.words_left.entry(hint.site).or_default() += WORDS_PER_SITE;
            self.tries_left.insert(hint.word, 0);
        }
    }

    /// Learns from the comparisons of a run.
    pub fn read(&mut self, trace: &Trace, parent: usize, vocabulary: &mut Vocabulary) {
        let mut case = trace.start.clone();
        for moment in &trace.moments {
            case.push(moment.action.clone(), moment.note);
            let mut actions = case.case.actions.iter().enumerate().rev();
            let typing = actions.find_map(|(index, action)| match action {
                Action::Type(text) => Some((index, text)),
                _ => None,
            });
            for comparison in &moment.comparisons {
                let (site, pair) = (comparison.site, &comparison.operands);
                match typing
                    .and_then(|(index, typed)| Some((index, operands::substitute(typed, pair)?)))
                {
                    Some((index, Substitute { text, word, fit }))
                        if self.admits(site, word, fit) =>
                    {
                        vocabulary.learn(Source::Operands, word);
                        let (input, word) = (retyped(&case, index, text, fit), word.to_owned());
                        self.waiting.push_back(Hint {
                            input,
                            parent,
                            site,
                            word,
                        });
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
        let left = self
            .tries_left
            .get_mut(word)
            .filter(|left| **left > u8::from(fit != Fit::Whole));
        let left = left.filter(|_| self.waiting.iter().all(|hint| hint.word != word));
        left.map(|left| *left -= 1).is_some()
    }
}

/// The case with another text in its action at `index`.
fn retyped(case: &Input, index: usize, text: String, fit: Fit) -> Input {
    let mut actions = case.case.actions.clone();
    actions[index] = Action::Type(text);
    if fit == Fit::Tail {
        actions.insert(index, select_all());
    }
    case.with_actions(actions)
}
