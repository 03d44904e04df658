//! Characters that are taken to be treated alike, and the transducer that they make of a Mealy machine.

use std::collections::BTreeMap;

use super::{Chars, Edge, Output, State, Term, Transducer};
use crate::mealy::{Hypothesis, Input, ViewId};

pub const REJECTED: ViewId = 0;
pub const ACCEPTED: ViewId = 1;
/// The subject has taken back some of its output, which no transducer can.
pub const LOST: ViewId = 2;

pub struct Classes {
    alphabet: Chars,
    /// The character that stands for each class.
    pub representatives: Vec<char>,
    /// Each begins a range of one class, which lasts to the next.
    starts: BTreeMap<char, Input>,
}

/// What has been learned so far: a Mealy machine over the classes, which predicts outputs for texts.
pub struct Predictor<'a> {
    pub classes: &'a Classes,
    pub hypothesis: &'a Hypothesis,
    /// By the number of an output.
    pub terms: &'a [Vec<Term>],
}

impl Classes {
    pub fn new(alphabet: &Chars) -> Self {
        let letter = alphabet.examples().first().copied().unwrap_or_default();
        Self {
            alphabet: alphabet.clone(),
            representatives: vec![letter],
            starts: BTreeMap::from([(char::MIN, 0), (letter, 0)]),
        }
    }

    pub fn of(&self, one: char) -> Input {
        let nearest = self.starts.range(..=one).next_back();
        nearest.map_or(0, |(_, class)| *class)
    }

    pub fn representative_of(&self, one: char) -> char {
        self.representatives[self.of(one)]
    }

    /// Without a class, it gets a new one. Unless it goes `alone`, the rest of its range comes along.
    pub fn assign(&mut self, one: char, class: Option<Input>, alone: bool) {
        if let Some(next) = (one..=char::MAX).nth(1).filter(|_| alone) {
            self.starts.insert(next, self.of(next));
        }
        self.starts
            .insert(one, class.unwrap_or(self.representatives.len()));
        self.representatives.extend(class.is_none().then_some(one));
    }

    fn members(&self) -> Vec<Chars> {
        let (mut ranges, mut end) = (vec![Vec::new(); self.representatives.len()], char::MAX);
        for (start, class) in self.starts.iter().rev() {
            ranges[*class].push(*start..=end);
            end = (char::MIN..*start).next_back().unwrap_or_default();
        }
        let class = |ranges: Vec<_>| Chars::from_iter(ranges).and(&self.alphabet);
        ranges.into_iter().map(class).collect()
    }
}

impl Predictor<'_> {
    /// Where nothing can be said, a character is copied.
    fn step(&self, state: usize, class: Input) -> (&[Term], usize) {
        match self.hypothesis.machine.step(state, class) {
            Some((answer, next)) if answer.view != LOST => (&self.terms[answer.output], next),
            _ => (&[Term::Copy], state),
        }
    }

    /// With one character taken to be in another class.
    pub fn predict_with(&self, text: &str, exception: Option<(char, Input)>) -> Output {
        let (mut state, mut output) = (0, String::new());
        for one in text.chars() {
            let class = exception
                .filter(|(which, _)| *which == one)
                .map_or_else(|| self.classes.of(one), |(_, class)| class);
            let (terms, next) = self.step(state, class);
            output.extend(terms.iter().map(|term| term.of(one)));
            state = next;
        }
        (self.hypothesis.views[state] == ACCEPTED).then_some(output)
    }

    /// It has an edge for each character of the alphabet.
    pub fn transducer(&self) -> Transducer {
        let members = self.classes.members();
        let describe = |state: &usize| {
            let edge = |(class, guard): (usize, &Chars)| {
                let (terms, to) = self.step(*state, class);
                let (guard, terms) = (guard.clone(), terms.to_vec());
                Edge { guard, terms, to }
            };
            let edges = members.iter().enumerate().map(edge).collect();
            (self.hypothesis.views[*state] == ACCEPTED, edges)
        };
        // Learning stops long before it could be too large.
        Transducer::explore(0, describe).unwrap_or_else(|_| Transducer {
            states: vec![State::default()],
        })
    }
}
