//! Deterministic symbolic transducers.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::{Chars, Output, TooLarge};

/// A character that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The one that has just been read.
    Copy,
    /// This one.
    Constant(char),
}

impl Term {
    /// What it is when this character is read.
    pub fn of(self, read: char) -> char {
        match self {
            Self::Copy => read,
            Self::Constant(constant) => constant,
        }
    }
}

/// A transition to a state, or to a key for one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Edge<K = usize> {
    pub guard: Chars,
    pub terms: Vec<Term>,
    pub to: K,
}

/// An edge that writes the character that it reads.
pub fn copying<K>(guard: Chars, to: K) -> Edge<K> {
    let terms = vec![Term::Copy];
    Edge { guard, terms, to }
}

/// No two of its guards overlap. A character that is in none has the text rejected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct State {
    pub is_final: bool,
    pub edges: Vec<Edge>,
}

/// It starts in state 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Transducer {
    pub states: Vec<State>,
}

impl Edge {
    /// What it writes when it reads this character.
    pub(super) fn constants_for(&self, read: char) -> Vec<Term> {
        let written = self.terms.iter().map(|term| term.of(read));
        written.map(Term::Constant).collect()
    }
}

impl State {
    pub(super) fn edge_for(&self, one: char) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.guard.contains(one))
    }

    /// The characters that it has an edge for.
    pub fn taken(&self) -> Chars {
        let guards = self.edges.iter().map(|edge| &edge.guard);
        guards.flat_map(Chars::ranges).collect()
    }
}

impl Transducer {
    /// Has a state for each key that can be reached. `describe` tells whether one is final, and its edges.
    pub(super) fn explore<K: Clone + Eq + Hash>(
        start: K,
        mut describe: impl FnMut(&K) -> (bool, Vec<Edge<K>>),
    ) -> Result<Self, TooLarge> {
        let (mut keys, mut numbers, mut states) =
            (vec![start.clone()], HashMap::from([(start, 0)]), Vec::new());
        while let Some(key) = keys.get(states.len()) {
            let ((is_final, found), mut edges) = (describe(key), Vec::<Edge>::new());
            let mut places = HashMap::new();
            for Edge { guard, terms, to } in found.into_iter().filter(|edge| !edge.guard.is_empty())
            {
                let to = *numbers.entry(to).or_insert_with_key(|key| {
                    keys.push(key.clone());
                    keys.len() - 1
                });
                let place = *places.entry((terms.clone(), to)).or_insert(edges.len());
                match edges.get_mut(place) {
                    Some(alike) => alike.guard = alike.guard.or(&guard),
                    None => edges.push(Edge { guard, terms, to }),
                }
            }
            states.push(State { is_final, edges });
            if keys.len() > TooLarge::STATES {
                return Err(TooLarge);
            }
        }
        Ok(Self { states })
    }

    /// What it makes of a text.
    pub fn run(&self, text: &str) -> Output {
        let (mut state, mut output) = (&self.states[0], String::new());
        for one in text.chars() {
            let edge = state.edge_for(one)?;
            output.extend(edge.terms.iter().map(|term| term.of(one)));
            state = &self.states[edge.to];
        }
        state.is_final.then_some(output)
    }

    /// What `second` makes of its output.
    pub fn then(&self, second: &Self) -> Result<Self, TooLarge> {
        // Extends an edge of the composition by feeding one more term to `second`.
        let feed = |so_far: Edge<(usize, usize)>, term: Term| {
            let longer = |next: &Edge| {
                let (guard, written) = match term {
                    Term::Copy => (so_far.guard.and(&next.guard), next.terms.clone()),
                    Term::Constant(one) if next.guard.contains(one) => {
                        (so_far.guard.clone(), next.constants_for(one))
                    }
                    Term::Constant(_) => return None,
                };
                (!guard.is_empty()).then(|| Edge {
                    guard,
                    terms: [&so_far.terms[..], &written].concat(),
                    to: (so_far.to.0, next.to),
                })
            };
            let edges = second.states[so_far.to.1].edges.iter();
            edges.filter_map(longer).collect::<Vec<_>>()
        };
        Self::explore((0, 0), |&(own, other)| {
            let through = |edge: &Edge| {
                let start = vec![Edge {
                    guard: edge.guard.clone(),
                    terms: Vec::new(),
                    to: (edge.to, other),
                }];
                edge.terms.iter().fold(start, |all, term| {
                    all.into_iter().flat_map(|one| feed(one, *term)).collect()
                })
            };
            let State { is_final, edges } = &self.states[own];
            let is_final = *is_final && second.states[other].is_final;
            (is_final, edges.iter().flat_map(through).collect())
        })
    }

    /// Each state that can be reached from one, with a shortest text to it, the nearest first.
    pub fn words_from(&self, start: usize) -> Vec<(usize, String)> {
        self.words_until(start, |_| false)
    }

    fn words_until(&self, start: usize, is_last: impl Fn(&State) -> bool) -> Vec<(usize, String)> {
        let (mut words, mut seen, mut done) =
            (vec![(start, String::new())], HashSet::from([start]), 0);
        while let Some((state, way)) = words.get(done).cloned() {
            done += 1;
            if is_last(&self.states[state]) {
                break;
            }
            for edge in &self.states[state].edges {
                if let Some(one) = edge.guard.examples().first()
                    && seen.insert(edge.to)
                {
                    words.push((edge.to, format!("{way}{one}")));
                }
            }
        }
        words.truncate(done);
        words
    }

    /// A shortest text from a state to a final one.
    pub fn ending_from(&self, state: usize) -> Option<String> {
        let (last, way) = self.words_until(state, |state| state.is_final).pop()?;
        self.states[last].is_final.then_some(way)
    }

    /// The same without the states that accept nothing, and with a constant where only one character is copied among others.
    #[must_use]
    pub fn tidied(&self) -> Self {
        let is_live = |state| self.ending_from(state).is_some();
        let lives: Vec<_> = (0..self.states.len()).map(is_live).collect();
        let plain = |edge: &Edge| match edge.guard.examples()[..] {
            [only] if edge.terms.len() > 1 => Edge {
                terms: edge.constants_for(only),
                ..edge.clone()
            },
            _ => edge.clone(),
        };
        let describe = |state: &usize| {
            let State { is_final, edges } = &self.states[*state];
            let live = edges.iter().filter(|edge| lives[edge.to]);
            (*is_final, live.map(plain).collect())
        };
        Self::explore(0, describe).unwrap_or_else(|_| self.clone())
    }
}
