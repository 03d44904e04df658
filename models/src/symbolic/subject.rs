//! The subject that is being learned, and its adapter for L#. As a Mealy machine, its inputs are the
//! representatives of the character classes, and its outputs are what each adds to the text so far.

use std::collections::HashMap;

use super::classes::{ACCEPTED, Classes, LOST, REJECTED};
use super::{Output, Term};
use crate::mealy::{self, Answer, Input, Oracle, ViewId};

/// Beyond these, a subject most likely counts, or computes with its characters.
const MOST_STATES: usize = 400;
const MOST_CLASSES: usize = 1500;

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

/// Why learning has ended.
#[derive(Debug, PartialEq, Eq)]
pub enum End<E> {
    /// All tests have been run.
    Done,
    /// The subject has said so.
    Stopped(E),
    /// It has answered this text in two words.
    Inconsistent(String, [Output; 2]),
    /// It seems to need ever more states.
    TooManyStates,
    /// It seems to treat each character in a way of its own.
    TooManyClasses,
}

pub struct SubjectOracle<'a, S> {
    subject: &'a mut S,
    pub classes: Classes,
    /// What has been asked for learning. Tests are only compared with it.
    pub known: HashMap<String, Output>,
    /// Each output of the machine.
    pub terms: Vec<Vec<Term>>,
    numbers: HashMap<Vec<Term>, usize>,
    pub progress: Progress,
    /// The text of this query, and the output for the longest start of it that is accepted.
    text: String,
    written: String,
}

impl<'a, S: Subject> SubjectOracle<'a, S> {
    pub fn new(subject: &'a mut S, classes: Classes) -> Self {
        Self {
            subject,
            classes,
            known: HashMap::new(),
            terms: vec![Vec::new()],
            numbers: HashMap::from([(Vec::new(), 0)]),
            progress: Progress::default(),
            text: String::new(),
            written: String::new(),
        }
    }

    /// Asks the subject itself about the first of some texts, and as many more as it likes.
    pub fn try_some(&mut self, texts: &[String]) -> Result<Vec<Output>, End<S::Error>> {
        if self.progress.states > MOST_STATES {
            return Err(End::TooManyStates);
        } else if self.classes.representatives.len() > MOST_CLASSES {
            return Err(End::TooManyClasses);
        }
        let answered = self.subject.answer(texts, &self.progress);
        let outputs = answered.map_err(End::Stopped)?;
        self.progress.queries += outputs.len();
        for (text, later) in texts.iter().zip(&outputs) {
            if let Some(earlier) = self.known.get(text).filter(|earlier| *earlier != later) {
                let both = [earlier.clone(), later.clone()];
                return Err(End::Inconsistent(text.clone(), both));
            }
        }
        Ok(outputs)
    }

    pub fn ask(&mut self, text: &str) -> Result<Output, End<S::Error>> {
        if let Some(output) = self.known.get(text) {
            return Ok(output.clone());
        }
        let output = self.try_some(&[text.into()])?.pop().flatten();
        self.known.insert(text.into(), output.clone());
        Ok(output)
    }
}

impl<S: Subject> Oracle for SubjectOracle<'_, S> {
    type Error = End<S::Error>;

    fn inputs(&self) -> usize {
        self.classes.representatives.len()
    }

    fn takes(&self, view: ViewId, _: Input) -> bool {
        view != LOST
    }

    fn proceed(&mut self, progress: &mealy::Progress) -> Result<(), Self::Error> {
        self.progress.states = progress.states;
        Ok(())
    }

    fn reset(&mut self, _: &[Input]) -> Result<(usize, ViewId), Self::Error> {
        let output = self.ask("")?;
        let view = if output.is_some() { ACCEPTED } else { REJECTED };
        (self.text, self.written) = (String::new(), output.unwrap_or_default());
        Ok((0, view))
    }

    fn step(&mut self, input: Input) -> Result<Answer, Self::Error> {
        let letter = self.classes.representatives[input];
        self.text.push(letter);
        let silent = |view| Ok(Answer { output: 0, view });
        let Some(output) = self.ask(&self.text.clone())? else {
            return silent(REJECTED);
        };
        let Some(added) = output.strip_prefix(&self.written) else {
            return silent(LOST);
        };
        let term = |one| {
            if one == letter {
                Term::Copy
            } else {
                Term::Constant(one)
            }
        };
        let terms: Vec<_> = added.chars().map(term).collect();
        self.written = output;
        let number = self.numbers.entry(terms).or_insert_with_key(|terms| {
            self.terms.push(terms.clone());
            self.terms.len() - 1
        });
        Ok(Answer {
            output: *number,
            view: ACCEPTED,
        })
    }
}
