//! Learning a transducer, and repairing it where it is wrong.
//!
//! A text that the model gets wrong has its characters replaced, one by one, with the representatives of
//! their classes. If that puts it right at some point, the character there is in the wrong class. If not, the
//! machine lacks a state. L# gets the text then, which needs the fewest queries. Once the subject is seen to
//! look ahead, the learner of bimachines takes over, with the classes that are known by then.

use std::collections::HashMap;

use super::alignment::Aligner;
use super::bimachine::{Bimachine, Predictor};
use super::bimachine_learner::BimachineLearner;
use super::classes::Classes;
use super::keywords::Nesting;
use super::mealy_adapter::{Interruption, MealyAdapter};
use super::subject::{End, Step, Subject, SubjectOracle};
use super::{Automaton, Chars, Model, Output, Strategy, Testing, TooLarge, Transducer, misfit};
use crate::mealy::{Effort, Halt, Learner, Oracle, Tree};
use crate::reduce;

/// A character that has changed its class so often gets one of its own.
const MOST_MOVES: usize = 3;
/// Each is tested within each other one.
const MOST_KEYWORDS: usize = 48;
/// If no model fits, the last with up to so many pairs of states is kept. A larger one would be no less wrong.
const MOST_PAIRS_OF_MISFIT: usize = 600;

/// How to learn.
#[derive(Clone, Debug)]
pub struct Options {
    /// It must not be empty.
    pub alphabet: Chars,
    /// Whether the subject only accepts and rejects.
    pub is_validator: bool,
    /// Texts to try first.
    pub examples: Vec<String>,
    /// Texts that may have a keyword, the likeliest first. One is tried for every two tests.
    pub words: Vec<String>,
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
    /// Its output for the text that `end` names as a sign that no model fits.
    pub misfit_output: Output,
    /// The keywords that it was found to look ahead for, with their outputs.
    pub keywords: Vec<(String, Output)>,
}

/// The text before and after a character, in which each character of the alphabet is tried.
#[derive(Default)]
pub struct Context {
    before: String,
    after: String,
    /// How many characters have been tried in it.
    pub done: usize,
}

impl Context {
    pub fn around(&self, one: char) -> String {
        format!("{}{one}{}", self.before, self.after)
    }
}

enum Algorithm {
    /// Before the first query.
    Undecided,
    Mealy(Box<Learner>),
    Bimachine(Box<BimachineLearner>),
}

pub(super) struct TransducerLearner<'a, S> {
    pub oracle: SubjectOracle<'a, S>,
    pub options: &'a Options,
    algorithm: Algorithm,
    hypothesis: Bimachine,
    small_hypothesis: Bimachine,
    pub contexts: Vec<Context>,
    moves: HashMap<char, usize>,
    /// The reduced texts that a model which looks ahead was wrong on, but for those that have an earlier one in them.
    pub keywords: Vec<String>,
}

/// Tells whether a text is new: there is room for it, and no earlier keyword is in it. One character is not kept.
fn add_keyword(keywords: &mut Vec<String>, text: &str) -> bool {
    let is_new =
        keywords.len() < MOST_KEYWORDS && !keywords.iter().any(|known| text.contains(known));
    keywords.extend((is_new && text.chars().count() > 1).then(|| text.into()));
    is_new
}

impl<'a, S: Subject> TransducerLearner<'a, S> {
    pub fn new(subject: &'a mut S, options: &'a Options) -> Self {
        Self {
            oracle: SubjectOracle::new(subject, Classes::new(&options.alphabet)),
            options,
            algorithm: Algorithm::Undecided,
            hypothesis: Bimachine::default(),
            small_hypothesis: Bimachine::default(),
            contexts: vec![Context::default()],
            moves: HashMap::new(),
            keywords: Vec::new(),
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

    /// The texts before and after each state that waits for the rest of a keyword. The model may have found a
    /// keyword without ever being wrong on it, so these add to `keywords`.
    pub fn places_in_keywords(&mut self) -> Step<Vec<(String, String)>, S> {
        if self.hypothesis.right.len() == 1 {
            return Ok(Vec::new());
        }
        let transducer = self.transducer()?;
        let with_ending = |(state, way)| Some((way, transducer.ending_from(state)?));
        let mut places: Vec<_> = transducer
            .words_from(0)
            .into_iter()
            .filter_map(with_ending)
            .collect();
        places.retain(|(_, ending)| !ending.is_empty());
        places.sort_by_key(|(way, ending)| way.len() + ending.len());
        for (way, ending) in &places {
            add_keyword(&mut self.keywords, &format!("{way}{ending}"));
        }
        Ok(places)
    }

    pub fn predictor(&self) -> Predictor<'_> {
        Predictor {
            classes: &self.oracle.classes,
            bimachine: &self.hypothesis,
            terms: &self.oracle.terms,
        }
    }

    pub fn transducer(&self) -> Step<Transducer, S> {
        (self.predictor().transducer()).map_err(|TooLarge| End::TooManyStates)
    }

    pub fn predict(&self, text: &str) -> Output {
        self.predictor().predict_with(text, None)
    }

    pub fn is_wrong(&mut self, text: &str) -> Step<bool, S> {
        Ok(self.oracle.ask(text)? != self.predict(text))
    }

    /// Has the learner of bimachines take over, if that is why L# has halted.
    fn take_over(&mut self, halt: Halt<Interruption<S::Error>>) -> Step<(), S> {
        match halt {
            Halt::Oracle(Interruption::End(end)) => Err(end),
            // Each text is answered from one place, so there can be no disagreement.
            Halt::Oracle(Interruption::LooksAhead) | Halt::Disagreement(_) => {
                let aligner = Aligner::new(&mut self.oracle, &self.options.alphabet)?;
                self.algorithm = Algorithm::Bimachine(BimachineLearner::new(aligner).into());
                misfit::check_counting(&mut self.oracle)
            }
        }
    }

    /// Brings the hypothesis up to date.
    pub fn close(&mut self) -> Step<(), S> {
        self.oracle.progress.tests = 0;
        self.hypothesis = loop {
            let adapter = &mut MealyAdapter::new(&mut self.oracle);
            match &mut self.algorithm {
                Algorithm::Undecided => match adapter.reset(&[]) {
                    Ok((_, view)) => {
                        self.algorithm = Algorithm::Mealy(Learner::new(Tree::new(view)).into());
                    }
                    Err(interruption) => self.take_over(interruption.into())?,
                },
                Algorithm::Mealy(learner) => {
                    match learner.learn(adapter, Effort::default(), |_, _| None) {
                        Ok(hypothesis) => break Bimachine::of_mealy(&hypothesis),
                        Err(halt) => self.take_over(halt)?,
                    }
                }
                Algorithm::Bimachine(learner) => break learner.close(&mut self.oracle)?,
            }
        };
        let Bimachine { left, right, .. } = &self.hypothesis;
        self.oracle.progress.states = left.len().max(right.len());
        if matches!(self.algorithm, Algorithm::Bimachine(_))
            && left.len() * right.len() <= MOST_PAIRS_OF_MISFIT
        {
            self.small_hypothesis = self.hypothesis.clone();
        }
        Ok(())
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
        let fitting = (0..self.oracle.classes.representatives.len()).find(fits);
        let class = fitting.filter(|_| moves < MOST_MOVES);
        self.oracle.classes.assign(one, class, alone);
        self.oracle.progress.tests = 0;
        if class.is_none() {
            self.close()?;
        }
        Ok(())
    }

    /// Gives the machine a state for a text of representatives that it gets wrong.
    fn refine(&mut self, text: &str) -> Step<(), S> {
        misfit::check_nesting(&mut self.oracle, &Nesting::of_doubled(text))?;
        let word: Vec<_> = text
            .chars()
            .map(|one| self.oracle.classes.of(one))
            .collect();
        match &mut self.algorithm {
            Algorithm::Undecided => {}
            Algorithm::Mealy(learner) => {
                if let Err(halt) = learner.ask(&mut MealyAdapter::new(&mut self.oracle), &word) {
                    self.take_over(halt)?;
                }
            }
            Algorithm::Bimachine(learner) => {
                if add_keyword(&mut self.keywords, text) {
                    misfit::check_rewriting(&mut self.oracle, &learner.aligner, text)?;
                }
                learner.refine(&mut self.oracle, &self.hypothesis, word)?;
            }
        }
        self.close()
    }

    /// Takes one step towards getting a text right.
    fn improve(&mut self, text: &[char]) -> Step<(), S> {
        let mut mixed = text.to_vec();
        for (index, one) in text.iter().enumerate() {
            mixed[index] = self.oracle.classes.representative_of(*one);
            if !self.is_wrong(&String::from_iter(&mixed))? {
                let (before, after) = (&mixed[..index], &mixed[index + 1..]);
                self.add_context(String::from_iter(before), String::from_iter(after));
                return self.reclassify(*one, true);
            }
        }
        self.refine(&String::from_iter(&mixed))
    }

    /// Takes in a text whose output the model has not predicted, and improves the model until it does.
    pub fn repair(&mut self, text: &str, output: Output) -> Step<(), S> {
        self.oracle.known.insert(text.into(), output);
        self.oracle.try_some(&[text.into()])?;
        while self.is_wrong(text)? {
            let shorter = reduce::list(text.chars().collect(), |part| {
                self.is_wrong(&String::from_iter(part))
            })?;
            self.improve(&shorter)?;
        }
        Ok(())
    }

    /// Makes the best hypothesis that there is the current one, and returns it as a transducer.
    pub fn best(&mut self, end: &End<S::Error>) -> Transducer {
        match &mut self.algorithm {
            Algorithm::Mealy(learner) if !matches!(end, End::Done) => {
                self.hypothesis = Bimachine::of_mealy(&learner.best().0);
            }
            Algorithm::Bimachine(_) if end.is_misfit() => {
                (self.hypothesis, self.oracle.progress.tests) = (self.small_hypothesis.clone(), 0);
            }
            _ => {}
        }
        let transducer = self.transducer().unwrap_or_else(|_| {
            (self.hypothesis, self.oracle.progress.tests) = (Bimachine::default(), 0);
            Automaton::over(&self.options.alphabet).identity().clone()
        });
        if self.options.is_validator {
            transducer.copying().tidied()
        } else {
            transducer.tidied().merged()
        }
    }

    /// The shortest text asked so far that the hypothesis is wrong on, with its true output.
    pub fn shortest_mistake(&self) -> Option<(&String, &Output)> {
        let (mut shortest, mut least) = (None, (usize::MAX, ""));
        for (text, output) in &self.oracle.known {
            let order = (text.chars().count(), text.as_str());
            if order < least && self.predict(text) != *output {
                (shortest, least) = (Some((text, output)), order);
            }
        }
        shortest
    }

    pub fn conclude(self, transducer: Transducer, end: End<S::Error>) -> Learned<S::Error> {
        let (wrong_on, true_output) = self.shortest_mistake().unzip();
        let testing = Testing {
            tests: self.oracle.progress.tests,
            singles: self.contexts[0].done,
            wrong_on: wrong_on.cloned(),
        };
        let misfit_output = match &end {
            End::Rewrites(text) | End::Nests(text) => self.oracle.known.get(text),
            _ => None,
        };
        let with_output =
            |word: &String| Some((word.clone(), self.oracle.known.get(word)?.clone()));
        Learned {
            keywords: self.keywords.iter().filter_map(with_output).collect(),
            model: Model {
                transducer,
                is_validator: self.options.is_validator,
                alphabet: self.options.alphabet.clone(),
                testing: Some(testing),
            },
            queries: self.oracle.progress.queries,
            true_output: true_output.cloned().flatten(),
            misfit_output: misfit_output.cloned().flatten(),
            end,
        }
    }
}
