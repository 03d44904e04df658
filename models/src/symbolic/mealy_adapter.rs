//! The subject as a Mealy machine for L#. Its inputs are the representatives of the character classes, and
//! its outputs are what each adds to the text so far.

use super::Term;
use super::bimachine::{ACCEPTED, NOTHING, REJECTED};
use super::subject::{End, Step, Subject, SubjectOracle};
use crate::mealy::{Answer, Input, Oracle, Progress, ViewId};

/// A subject that holds back a text which is repeated so often is taken to hold back any length.
const REPETITIONS: usize = 32;
/// They stand for any character.
const SAMPLES: &str = "jzJZ7~";

/// Why L# cannot go on.
pub enum Interruption<E> {
    End(End<E>),
    /// The subject takes back some of its output, or holds back text of any length or of any characters.
    LooksAhead,
}

impl<E> From<End<E>> for Interruption<E> {
    fn from(end: End<E>) -> Self {
        Self::End(end)
    }
}

pub struct MealyAdapter<'a, 'b, S> {
    oracle: &'a mut SubjectOracle<'b, S>,
    /// The text of this query, and the output for the longest start of it that is accepted.
    text: String,
    written: String,
    /// The length of the shortest start that has this output.
    written_at: usize,
}

impl<'a, 'b, S: Subject> MealyAdapter<'a, 'b, S> {
    pub fn new(oracle: &'a mut SubjectOracle<'b, S>) -> Self {
        Self {
            oracle,
            text: String::new(),
            written: String::new(),
            written_at: 0,
        }
    }

    /// Whether the last character also writes the silent one before it if that is any of a few others. A Mealy
    /// machine would need a state for each character that can be held back.
    fn releases_any_character(&mut self, last: char, added: &str) -> Step<bool, S> {
        let mut before = self.text[..self.text.len() - last.len_utf8()].to_owned();
        if before.len() == self.written_at || !before.pop().is_some_and(|held| added.contains(held))
        {
            return Ok(false);
        }
        let alphabet = &self.oracle.classes.alphabet;
        let others = SAMPLES.chars().filter(|one| alphabet.contains(*one));
        let others: Vec<_> = others.collect();
        for other in &others {
            let is_held =
                self.oracle.ask(&format!("{before}{other}"))?.as_ref() == Some(&self.written);
            let mut output = || self.oracle.ask(&format!("{before}{other}{last}"));
            if !is_held || !output()?.is_some_and(|output| output.contains(*other)) {
                return Ok(false);
            }
        }
        Ok(others.len() > 2)
    }

    /// Whether the last character writes ever more as the silent ones before it are repeated.
    fn releases_any_length(&mut self, last: char) -> Step<bool, S> {
        let (start, silent) =
            self.text[..self.text.len() - last.len_utf8()].split_at(self.written_at);
        let Some(latest) = silent.chars().next_back() else {
            return Ok(false);
        };
        for more in [latest.to_string(), silent.to_owned()] {
            let held = [start, silent, &more.repeat(REPETITIONS)].concat();
            let before = self
                .oracle
                .ask(&held)?
                .map_or(self.written.len(), |output| output.len());
            let after = self.oracle.ask(&format!("{held}{last}"))?;
            let usual = self.oracle.ask(&self.text)?.unwrap_or_default().len() - self.written.len();
            if after.is_some_and(|after| after.len() >= before + usual + REPETITIONS) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<S: Subject> Oracle for MealyAdapter<'_, '_, S> {
    type Error = Interruption<S::Error>;

    fn inputs(&self) -> usize {
        self.oracle.classes.representatives.len()
    }

    fn proceed(&mut self, progress: &Progress) -> Result<(), Self::Error> {
        self.oracle.progress.states = progress.states;
        Ok(())
    }

    fn reset(&mut self, _: &[Input]) -> Result<(usize, ViewId), Self::Error> {
        (self.text, self.written, self.written_at) = Default::default();
        match self.oracle.ask("")?.as_deref() {
            None => Ok((0, REJECTED)),
            Some("") => Ok((0, ACCEPTED)),
            Some(_) => Err(Interruption::LooksAhead),
        }
    }

    fn step(&mut self, input: Input) -> Result<Answer, Self::Error> {
        let letter = self.oracle.classes.representatives[input];
        self.text.push(letter);
        let Some(output) = self.oracle.ask(&self.text)? else {
            return Ok(Answer {
                output: NOTHING,
                view: REJECTED,
            });
        };
        let added = (output.strip_prefix(&self.written)).ok_or(Interruption::LooksAhead)?;
        let terms: Vec<_> = added
            .chars()
            .map(|one| Term::for_output(one, Some(letter)))
            .collect();
        let known = self.oracle.terms.len();
        let label = self.oracle.label_of(&terms);
        if label == known
            && (self.releases_any_length(letter)? || self.releases_any_character(letter, added)?)
        {
            return Err(Interruption::LooksAhead);
        }
        if label != NOTHING {
            (self.written, self.written_at) = (output, self.text.len());
        }
        Ok(Answer {
            output: label,
            view: ACCEPTED,
        })
    }
}
