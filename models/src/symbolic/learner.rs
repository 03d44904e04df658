//! Learning a transducer, and mending it where it is wrong.
//!
//! A text that the model gets wrong has its characters replaced, one by one, with the letters of their
//! classes. If that puts it right at some point, the character there is in the wrong class. If not, the
//! machine lacks a state, and L# gets the text.

use std::collections::HashMap;

use super::classes::{Classes, Guess};
use super::letters::Letters;
use super::sweeps::Context;
use super::{Automaton, Chars, Model, Output, Strategy, Testing};
use crate::mealy::{Effort, Halt, Hypothesis, Learner, Machine, Oracle, Tree};
use crate::reduce;

/// A character that has changed its class so often gets one of its own.
const MOST_MOVES: usize = 3;

/// What is to be learned.
pub trait Subject {
    /// Why it cannot go on.
    type Error;

    /// The outputs for the first of some texts, and for as many more as suit it. That of a validator is empty.
    fn answer(&mut self, texts: &[String], progress: &Progress)
    -> Result<Vec<Output>, Self::Error>;
}

/// How far learning has come.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs)]
pub struct Progress {
    pub states: usize,
    pub queries: usize,
    /// Those that the latest model has passed.
    pub tests: usize,
}

/// How to learn.
#[derive(Clone, Debug)]
pub struct Options {
    /// It must not be empty.
    pub alphabet: Chars,
    /// Whether the subject only accepts and rejects.
    pub is_validator: bool,
    /// Texts to try first.
    pub examples: Vec<String>,
    /// They take turns in making tests.
    pub strategies: Vec<Strategy>,
    /// How many the model must pass.
    pub tests: usize,
    /// For those.
    pub seed: u64,
}

/// Why learning has ended.
#[derive(Debug, PartialEq, Eq)]
pub enum End<E> {
    /// All tests have been run.
    Done,
    /// The subject has said so.
    Stopped(E),
    /// It has answered this text in two ways.
    Inconsistent(String, [Output; 2]),
    /// It seems to need ever more states.
    TooManyStates,
    /// It seems to treat each character in a way of its own.
    TooManyClasses,
}

/// The result.
pub struct Learned<E> {
    /// The best that there is.
    pub model: Model,
    /// Why there is no better one.
    pub end: End<E>,
    /// How many the subject has answered.
    pub queries: usize,
    /// The subject's output for the text that the model is wrong on.
    pub true_output: Output,
    /// Proof that no transducer fits: a text and a longer one, whose output does not begin with the
    /// first's. If both texts are empty, their output is not.
    pub retraction: Option<[(String, String); 2]>,
}

pub(super) struct Study<'a, S> {
    pub letters: Letters<'a, S>,
    pub options: &'a Options,
    learner: Learner,
    hypothesis: Hypothesis,
    pub contexts: Vec<Context>,
    moves: HashMap<char, usize>,
    retraction: Option<[(String, String); 2]>,
    /// How many texts could not be put right.
    pub failures: usize,
}

pub(super) type Step<T, S> = Result<T, End<<S as Subject>::Error>>;

fn end_of<E>(halt: Halt<End<E>>) -> End<E> {
    match halt {
        Halt::Oracle(end) => end,
        // Each text is answered from one place, so this cannot be.
        Halt::Disagreement(_) => End::Done,
    }
}

impl<S: Subject> Study<'_, S> {
    pub fn guess(&self) -> Guess<'_> {
        Guess {
            classes: &self.letters.classes,
            hypothesis: &self.hypothesis,
            terms: &self.letters.terms,
        }
    }

    pub fn predict(&self, text: &str) -> Output {
        self.guess().predict_with(text, None)
    }

    pub fn is_wrong(&mut self, text: &str) -> Step<bool, S> {
        Ok(self.letters.ask(text)? != self.predict(text))
    }

    /// Brings the hypothesis up to date.
    pub fn close(&mut self) -> Step<(), S> {
        self.letters.progress.tests = 0;
        self.hypothesis = self
            .learner
            .learn(&mut self.letters, Effort::default(), |_, _| None)
            .map_err(end_of)?;
        self.letters.progress.states = self.hypothesis.views.len();
        Ok(())
    }

    /// Whether the output only grows as a text is read.
    fn only_grows(&mut self, text: &str) -> Step<bool, S> {
        let mut before = (String::new(), String::new());
        for end in text.char_indices().map(|(at, _)| at).chain([text.len()]) {
            let Some(output) = self.letters.ask(&text[..end])? else {
                continue;
            };
            let now = (text[..end].to_owned(), output);
            if !now.1.starts_with(&before.1) || (end == 0 && !now.1.is_empty()) {
                if self
                    .retraction
                    .as_ref()
                    .is_none_or(|[_, (known, _)]| known.len() > end)
                {
                    self.retraction = Some([before, now]);
                }
                return Ok(false);
            }
            before = now;
        }
        Ok(true)
    }

    /// Moves a character to a class that predicts it in all contexts, or else to a new one.
    pub fn reclassify(&mut self, one: char, alone: bool) -> Step<(), S> {
        let texts: Vec<_> = self
            .contexts
            .iter()
            .map(|context| context.around(one))
            .collect();
        let outputs = texts
            .iter()
            .map(|text| self.letters.ask(text))
            .collect::<Result<Vec<_>, _>>()?;
        let moves = *self
            .moves
            .entry(one)
            .and_modify(|moves| *moves += 1)
            .or_default();
        let fits = |class: &usize| {
            *class != self.letters.classes.of(one)
                && texts.iter().zip(&outputs).all(|(text, output)| {
                    self.guess().predict_with(text, Some((one, *class))) == *output
                })
        };
        let class = (0..self.letters.inputs())
            .find(fits)
            .filter(|_| moves < MOST_MOVES);
        self.letters.classes.assign(one, class, alone);
        self.letters.progress.tests = 0;
        if class.is_none() {
            self.close()
        } else {
            Ok(())
        }
    }

    /// Takes one step towards getting a text right. Tells whether there is one.
    fn improve(&mut self, text: &str) -> Step<bool, S> {
        let shorter = reduce::list(text.chars().collect(), |part| {
            self.is_wrong(&String::from_iter(part))
        })?;
        let mut mixed = shorter.clone();
        if !self.only_grows(&String::from_iter(&mixed))? {
            return Ok(false);
        }
        for (index, one) in shorter.into_iter().enumerate() {
            mixed[index] = self.letters.classes.letter_for(one);
            if !self.is_wrong(&String::from_iter(&mixed))? {
                self.add_context(
                    String::from_iter(&mixed[..index]),
                    String::from_iter(&mixed[index + 1..]),
                );
                return self.reclassify(one, true).map(|()| true);
            }
        }
        if !self.only_grows(&String::from_iter(&mixed))? {
            return Ok(false);
        }
        let word: Vec<_> = mixed
            .iter()
            .map(|one| self.letters.classes.of(*one))
            .collect();
        self.learner.ask(&mut self.letters, &word).map_err(end_of)?;
        self.close().map(|()| true)
    }

    /// Takes in a text whose output the model has not predicted. Tells whether it now does.
    pub fn mend(&mut self, text: &str, output: Output) -> Step<bool, S> {
        self.letters.known.insert(text.into(), output);
        self.letters.try_some(&[text.into()])?;
        while self.is_wrong(text)? {
            if !self.improve(text)? {
                self.failures += 1;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn begin(&mut self) -> Step<(), S> {
        self.learner = Learner::new(Tree::new(self.letters.reset(&[])?.1));
        self.close()
    }

    fn conclude(mut self, end: End<S::Error>) -> Learned<S::Error> {
        if !matches!(end, End::Done) {
            self.hypothesis = self.learner.best().0;
        }
        let mut transducer = self.guess().transducer().tidied();
        let wrong = self
            .letters
            .known
            .iter()
            .filter(|(text, output)| self.predict(text) != **output);
        let (wrong_on, true_output) = wrong
            .min_by_key(|(text, _)| (text.chars().count(), *text))
            .map(|(text, output)| (text.clone(), output.clone()))
            .unzip();
        if self.options.is_validator {
            transducer = Automaton::of(transducer).identity().tidied();
        }
        let testing = Testing {
            tests: self.letters.progress.tests,
            singles: self.contexts[0].done,
            wrong_on,
        };
        Learned {
            model: Model {
                transducer,
                is_validator: self.options.is_validator,
                alphabet: self.options.alphabet.clone(),
                testing: Some(testing),
            },
            end,
            queries: self.letters.progress.queries,
            true_output: true_output.flatten(),
            retraction: self.retraction,
        }
    }
}

/// Learns until a model passes all tests, or the subject stops it.
pub fn learn<S: Subject>(subject: &mut S, options: &Options) -> Learned<S::Error> {
    let mut study = Study {
        letters: Letters::new(subject, Classes::new(&options.alphabet)),
        options,
        learner: Learner::new(Tree::new(0)),
        hypothesis: Hypothesis {
            machine: Machine {
                rows: vec![Vec::new()],
            },
            views: vec![0],
        },
        contexts: vec![Context::default()],
        moves: HashMap::new(),
        retraction: None,
        failures: 0,
    };
    let end = study.begin().and_then(|()| study.test()).err();
    study.conclude(end.unwrap_or(End::Done))
}
