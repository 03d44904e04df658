//! A subject as a Mealy machine, whose inputs are the letters of the classes and whose outputs are
//! what each adds to the text so far.

use std::collections::HashMap;

use super::classes::Classes;
use super::{End, Output, Progress, Subject, Term};
use crate::mealy::{self, Answer, Input, Oracle, ViewId};

pub const REJECTED: ViewId = 0;
pub const ACCEPTED: ViewId = 1;
/// The subject has taken back some of its output, which no transducer can.
pub const LOST: ViewId = 2;

/// Beyond these, a subject most likely counts, or computes with its characters.
const MOST_STATES: usize = 400;
const MOST_CLASSES: usize = 1500;

pub struct Letters<'a, S> {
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

impl<'a, S: Subject> Letters<'a, S> {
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
        } else if self.classes.letters.len() > MOST_CLASSES {
            return Err(End::TooManyClasses);
        }
        let outputs = self
            .subject
            .answer(texts, &self.progress)
            .map_err(End::Stopped)?;
        self.progress.queries += outputs.len();
        for (text, later) in texts.iter().zip(&outputs) {
            if let Some(earlier) = self.known.get(text).filter(|earlier| *earlier != later) {
                return Err(End::Inconsistent(
                    text.clone(),
                    [earlier.clone(), later.clone()],
                ));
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

impl<S: Subject> Oracle for Letters<'_, S> {
    type Error = End<S::Error>;

    fn inputs(&self) -> usize {
        self.classes.letters.len()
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
        let letter = self.classes.letters[input];
        self.text.push(letter);
        let Some(output) = self.ask(&self.text.clone())? else {
            return Ok(Answer {
                output: 0,
                view: REJECTED,
            });
        };
        let Some(added) = output.strip_prefix(&self.written) else {
            return Ok(Answer {
                output: 0,
                view: LOST,
            });
        };
        let terms: Vec<_> = added
            .chars()
            .map(|one| {
                if one == letter {
                    Term::Copy
                } else {
                    Term::Constant(one)
                }
            })
            .collect();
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
