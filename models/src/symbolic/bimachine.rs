//! The hypothesis of the learner, over classes of characters.
//!
//! A bimachine has two automata. The *left* one reads a text from its start, and the *right* one from its
//! end. What a character becomes depends on the states in which the two arrive at it. A Mealy machine
//! is a bimachine whose right automaton has one state.

use super::classes::Classes;
use super::{Edge, Output, Term, TooLarge, Transducer};
use crate::mealy::{Hypothesis, Input, ViewId};

/// The number of a list of terms.
pub type Label = usize;

/// The labels that are always there.
pub const NOTHING: Label = 0;
pub const COPY: Label = 1;

/// The views of a Mealy machine.
pub const REJECTED: ViewId = 0;
pub const ACCEPTED: ViewId = 1;

/// Both automata start in state 0. A class that it does not know yet is copied, and changes no state.
#[derive(Clone)]
pub struct Bimachine {
    /// By state and class.
    pub left: Vec<Vec<usize>>,
    pub right: Vec<Vec<usize>>,
    /// By the left state, the class and the right state.
    pub labels: Vec<Vec<Vec<Label>>>,
    /// What is written at the end, by the left state. Where there is nothing, the text is rejected.
    pub endings: Vec<Option<Label>>,
}

/// A bimachine with the meaning of its classes and labels.
pub struct Predictor<'a> {
    pub classes: &'a Classes,
    pub bimachine: &'a Bimachine,
    pub terms: &'a [Vec<Term>],
}

fn step(automaton: &[Vec<usize>], state: usize, class: Input) -> usize {
    automaton[state].get(class).copied().unwrap_or(state)
}

/// The state of an automaton before a word, and after each of its classes.
pub fn states_along<'a>(
    automaton: &[Vec<usize>],
    word: impl Iterator<Item = &'a Input>,
) -> Vec<usize> {
    let mut state = 0;
    let later = word.map(|class| {
        state = step(automaton, state, *class);
        state
    });
    [0].into_iter().chain(later).collect()
}

impl Default for Bimachine {
    /// It accepts and copies each text.
    fn default() -> Self {
        Self {
            left: vec![Vec::new()],
            right: vec![Vec::new()],
            labels: vec![Vec::new()],
            endings: vec![Some(NOTHING)],
        }
    }
}

impl Bimachine {
    pub fn of_mealy(hypothesis: &Hypothesis) -> Self {
        let (mut left, mut labels) = (Vec::new(), Vec::new());
        for (state, row) in hypothesis.machine.rows.iter().enumerate() {
            let steps = row
                .iter()
                .map(|step| step.map_or((COPY, state), |(answer, to)| (answer.output, to)));
            left.push(steps.clone().map(|(_, to)| to).collect());
            labels.push(steps.map(|(label, _)| vec![label]).collect());
        }
        let ending = |view: &ViewId| (*view == ACCEPTED).then_some(NOTHING);
        Self {
            left,
            right: vec![Vec::new()],
            labels,
            endings: hypothesis.views.iter().map(ending).collect(),
        }
    }

    fn label(&self, left: usize, class: Input, right: usize) -> Label {
        self.labels[left].get(class).map_or(COPY, |row| row[right])
    }

    /// The label of each class of a word, and then that of its end.
    pub fn run(&self, word: &[Input]) -> (Vec<Label>, Option<Label>) {
        let (mut labels, mut state) = (vec![0; word.len()], 0);
        // Each place first holds the state in which the right automaton arrives there.
        for (place, class) in labels.iter_mut().zip(word).rev() {
            (*place, state) = (state, step(&self.right, state, *class));
        }
        state = 0;
        for (place, class) in labels.iter_mut().zip(word) {
            (*place, state) = (
                self.label(state, *class, *place),
                step(&self.left, state, *class),
            );
        }
        (labels, self.endings[state])
    }
}

impl Predictor<'_> {
    /// An ending has only constants.
    fn ending(&self, label: Label) -> impl Iterator<Item = char> {
        self.terms[label].iter().map(|term| term.of(char::MIN))
    }

    /// With one character taken to be in another class.
    pub fn predict_with(&self, text: &str, exception: Option<(char, Input)>) -> Output {
        let class = |one| match exception {
            Some((which, class)) if which == one => class,
            _ => self.classes.of(one),
        };
        let (labels, ending) = self
            .bimachine
            .run(&text.chars().map(class).collect::<Vec<_>>());
        let mut output = String::with_capacity(text.len());
        for (one, label) in text.chars().zip(labels) {
            output.extend(self.terms[label].iter().map(|term| term.of(one)));
        }
        output.extend(self.ending(ending?));
        Some(output)
    }

    /// A state of the transducer is a left state, with the right states in which the rest of the text may end
    /// for the output so far to be true. So each text has one path at most.
    pub fn transducer(&self) -> Result<Transducer, TooLarge> {
        let (
            members,
            Bimachine {
                left,
                right,
                endings,
                ..
            },
        ) = (self.classes.members(), self.bimachine);
        let describe = |(state, allowed): &(usize, Vec<bool>)| {
            let mut edges = Vec::new();
            for (class, guard) in members.iter().enumerate() {
                let mut guesses = Vec::<(Label, Vec<bool>)>::new();
                for rest in (0..right.len()).filter(|rest| allowed[step(right, *rest, class)]) {
                    let label = self.bimachine.label(*state, class, rest);
                    let known = guesses.iter().position(|guess| guess.0 == label);
                    let place = known.unwrap_or_else(|| {
                        guesses.push((label, vec![false; right.len()]));
                        guesses.len() - 1
                    });
                    guesses[place].1[rest] = true;
                }
                edges.extend(guesses.into_iter().map(|(label, allowed)| Edge {
                    guard: guard.clone(),
                    terms: self.terms[label].clone(),
                    to: (step(left, *state, class), allowed),
                }));
            }
            let ending = endings[*state].filter(|_| allowed[0]);
            (ending.map(|label| self.ending(label).collect()), edges)
        };
        Transducer::explore((0, vec![true; right.len()]), describe)
    }
}
