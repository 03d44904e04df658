//! Learning a transducer, and repairing it where it is wrong.
//!
//! A text that the model gets wrong has its characters replaced, one by one, with the representatives of
//! their classes. If that puts it right at some point, the character there is in the wrong class. If not, the
//! machine lacks a state, and L# gets the text.

use std::collections::HashMap;

use super::classes::{Classes, Predictor};
use super::subject::{End, Subject, SubjectOracle};
use super::{Automaton, Chars, Model, Output, Strategy, Testing};
use crate::mealy::{Effort, Halt, Hypothesis, Learner, Machine, Oracle, Tree};
use crate::reduce;

/// A character that has changed its class so often gets one of its own.
const MOST_MOVES: usize = 3;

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
    /// The seed for those tests.
    pub seed: u64,
}

/// The result of learning.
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

/// The text before and after a character, in which each character of the alphabet is tried.
#[derive(Default)]
pub struct Context {
    before: String,
    after: String,
    /// How many characters have been tried in it.
    pub done: usize,
    pub is_given_up: bool,
}

impl Context {
    pub fn around(&self, one: char) -> String {
        format!("{}{one}{}", self.before, self.after)
    }
}

pub(super) struct TransducerLearner<'a, S> {
    pub oracle: SubjectOracle<'a, S>,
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

impl<'a, S: Subject> TransducerLearner<'a, S> {
    pub fn new(subject: &'a mut S, options: &'a Options) -> Self {
        Self {
            oracle: SubjectOracle::new(subject, Classes::new(&options.alphabet)),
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
        }
    }

    pub fn add_context(&mut self, before: String, after: String) {
        let is_same = |known: &Context| known.before == before && known.after == after;
        if !self.contexts.iter().any(is_same) {
            self.contexts.push(Context {
                before,
                after,
                ..Context::default()
            });
        }
    }

    pub fn predictor(&self) -> Predictor<'_> {
        Predictor {
            classes: &self.oracle.classes,
            hypothesis: &self.hypothesis,
            terms: &self.oracle.terms,
        }
    }

    pub fn predict(&self, text: &str) -> Output {
        self.predictor().predict_with(text, None)
    }

    pub fn is_wrong(&mut self, text: &str) -> Step<bool, S> {
        Ok(self.oracle.ask(text)? != self.predict(text))
    }

    /// Brings the hypothesis up to date.
    pub fn close(&mut self) -> Step<(), S> {
        self.oracle.progress.tests = 0;
        let (learner, effort) = (&mut self.learner, Effort::default());
        let result = learner.learn(&mut self.oracle, effort, |_, _| None);
        self.hypothesis = result.map_err(end_of)?;
        self.oracle.progress.states = self.hypothesis.views.len();
        Ok(())
    }

    /// Whether the output only grows as a text is read.
    fn only_grows(&mut self, text: &str) -> Step<bool, S> {
        let mut before = (String::new(), String::new());
        for end in text.char_indices().map(|(at, _)| at).chain([text.len()]) {
            let Some(output) = self.oracle.ask(&text[..end])? else {
                continue;
            };
            let now = (text[..end].to_owned(), output);
            if !now.1.starts_with(&before.1) || (end == 0 && !now.1.is_empty()) {
                let shortest = self.retraction.as_ref();
                if shortest.is_none_or(|[_, (known, _)]| known.len() > end) {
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
        let texts: Vec<_> = self.contexts.iter().map(|it| it.around(one)).collect();
        let outputs = texts.iter().map(|text| self.oracle.ask(text));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let entry = self.moves.entry(one);
        let moves = *entry.and_modify(|moves| *moves += 1).or_default();
        let fits = |class: &usize| {
            *class != self.oracle.classes.of(one)
                && texts.iter().zip(&outputs).all(|(text, output)| {
                    self.predictor().predict_with(text, Some((one, *class))) == *output
                })
        };
        let fitting = (0..self.oracle.inputs()).find(fits);
        let class = fitting.filter(|_| moves < MOST_MOVES);
        self.oracle.classes.assign(one, class, alone);
        self.oracle.progress.tests = 0;
        if class.is_none() {
            self.close()?;
        }
        Ok(())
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
            mixed[index] = self.oracle.classes.representative_of(one);
            if !self.is_wrong(&String::from_iter(&mixed))? {
                let (before, after) = (&mixed[..index], &mixed[index + 1..]);
                self.add_context(String::from_iter(before), String::from_iter(after));
                return self.reclassify(one, true).map(|()| true);
            }
        }
        if !self.only_grows(&String::from_iter(&mixed))? {
            return Ok(false);
        }
        let classes = &self.oracle.classes;
        let word: Vec<_> = mixed.iter().map(|one| classes.of(*one)).collect();
        self.learner.ask(&mut self.oracle, &word).map_err(end_of)?;
        self.close().map(|()| true)
    }

    /// Takes in a text whose output the model has not predicted. Tells whether it now does.
    pub fn repair(&mut self, text: &str, output: Output) -> Step<bool, S> {
        self.oracle.known.insert(text.into(), output);
        self.oracle.try_some(&[text.into()])?;
        while self.is_wrong(text)? {
            if !self.improve(text)? {
                self.failures += 1;
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn begin(&mut self) -> Step<(), S> {
        self.learner = Learner::new(Tree::new(self.oracle.reset(&[])?.1));
        self.close()
    }

    pub fn conclude(mut self, end: End<S::Error>) -> Learned<S::Error> {
        if !matches!(end, End::Done) {
            self.hypothesis = self.learner.best().0;
        }
        let mut transducer = self.predictor().transducer().tidied();
        let known = self.oracle.known.iter();
        let wrong = known.filter(|(text, output)| self.predict(text) != **output);
        let (wrong_on, true_output) = wrong
            .min_by_key(|(text, _)| (text.chars().count(), *text))
            .map(|(text, output)| (text.clone(), output.clone()))
            .unzip();
        if self.options.is_validator {
            transducer = Automaton::of(transducer).identity().tidied();
        }
        let testing = Testing {
            tests: self.oracle.progress.tests,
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
            queries: self.oracle.progress.queries,
            true_output: true_output.flatten(),
            retraction: self.retraction,
        }
    }
}
