//! The subject that is being learned, and the record of its answers.

use fnv::FnvHashMap;

use super::bimachine::Label;
use super::classes::Classes;
use super::{Output, Term};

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
    /// It seems to have a new output for each text.
    TooManyOutputs,
    /// It rewrites a stretch of any length at once, as it does in this text.
    Rewrites(String),
    /// It matches parts that are nested to any depth, as in this text.
    Nests(String),
}

impl<E> End<E> {
    /// Whether it means that no model fits the subject.
    pub fn is_misfit(&self) -> bool {
        !matches!(self, Self::Done | Self::Stopped(_) | Self::Inconsistent(..))
    }
}

/// The result of a step of learning, or why learning ends with it.
pub type Step<T, S> = Result<T, End<<S as Subject>::Error>>;

pub struct SubjectOracle<'a, S> {
    subject: &'a mut S,
    pub classes: Classes,
    /// What has been asked for learning. Tests are only compared with it.
    pub known: FnvHashMap<String, Output>,
    /// By label.
    pub terms: Vec<Vec<Term>>,
    labels: FnvHashMap<Vec<Term>, Label>,
    pub progress: Progress,
}

impl<'a, S: Subject> SubjectOracle<'a, S> {
    pub fn new(subject: &'a mut S, classes: Classes) -> Self {
        let terms = vec![Vec::new(), vec![Term::Copy]];
        Self {
            subject,
            classes,
            known: FnvHashMap::default(),
            labels: terms.iter().cloned().zip(0..).collect(),
            terms,
            progress: Progress::default(),
        }
    }

    pub fn label_of(&mut self, terms: &[Term]) -> Label {
        self.labels.get(terms).copied().unwrap_or_else(|| {
            self.labels.insert(terms.to_vec(), self.terms.len());
            self.terms.push(terms.to_vec());
            self.terms.len() - 1
        })
    }

    /// Asks the subject itself about the first of some texts, and as many more as it likes.
    pub fn try_some(&mut self, texts: &[String]) -> Step<Vec<Output>, S> {
        if self.progress.states > MOST_STATES {
            return Err(End::TooManyStates);
        } else if self.classes.representatives.len() > MOST_CLASSES {
            return Err(End::TooManyClasses);
        }
        self.try_past_limits(texts)
    }

    pub fn try_past_limits(&mut self, texts: &[String]) -> Step<Vec<Output>, S> {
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

    pub fn ask(&mut self, text: &str) -> Step<Output, S> {
        if let Some(output) = self.known.get(text) {
            return Ok(output.clone());
        }
        let output = self.try_some(&[text.into()])?.pop().flatten();
        self.known.insert(text.into(), output.clone());
        Ok(output)
    }

    /// Has the outputs of all these texts known.
    pub fn ask_all(&mut self, mut texts: Vec<String>) -> Step<(), S> {
        let mut seen = fnv::FnvHashSet::default();
        texts.retain(|text| !self.known.contains_key(text) && seen.insert(text.clone()));
        let mut rest = &mut texts[..];
        while !rest.is_empty() {
            let outputs = self.try_some(rest)?;
            let (answered, later) = rest.split_at_mut(outputs.len());
            self.known
                .extend(answered.iter_mut().map(std::mem::take).zip(outputs));
            rest = later;
        }
        Ok(())
    }
}
