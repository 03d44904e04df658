//! A machine with any kind of output.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::Input;

/// It starts in state 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Machine<O> {
    /// For each state and input, the output and the next state, if there is such a transition.
    pub rows: Vec<Vec<Option<(O, usize)>>>,
}

/// Numbers things in the order in which they first come.
pub(crate) fn numbered<T: Eq + Hash>(things: impl Iterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |thing| {
        let next = numbers.len();
        *numbers.entry(thing).or_insert(next)
    };
    things.map(number).collect()
}

impl<O> Machine<O> {
    /// The output and the next state.
    pub fn step(&self, state: usize, input: Input) -> Option<(&O, usize)> {
        let (output, next) = self.rows[state].get(input)?.as_ref()?;
        Some((output, *next))
    }

    /// The transitions of one state.
    pub fn leaving(&self, state: usize) -> impl Iterator<Item = (Input, &O, usize)> {
        let row = self.rows[state].iter().enumerate();
        row.filter_map(|(input, cell)| cell.as_ref().map(|(output, next)| (input, output, *next)))
    }

    /// Each, with the state that it leaves.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, Input, &O, usize)> {
        (0..self.rows.len()).flat_map(|from| {
            self.leaving(from)
                .map(move |(input, output, to)| (from, input, output, to))
        })
    }

    /// What it answers to a word from the start, and the states, as far as it has transitions.
    pub fn run(&self, word: &[Input]) -> impl Iterator<Item = (&O, usize)> {
        word.iter().scan(0, |state, input| {
            self.step(*state, *input)
                .inspect(|(_, next)| *state = *next)
        })
    }

    /// Where a word leads from the start, as far as it has transitions.
    pub fn after(&self, word: &[Input]) -> usize {
        self.run(word).last().map_or(0, |(_, state)| state)
    }

    /// Each state that can be reached from one, with a shortest word to it, the nearest first.
    pub fn words_from(&self, start: usize) -> Vec<(usize, Vec<Input>)> {
        let (mut words, mut seen) = (vec![(start, Vec::new())], HashSet::from([start]));
        let mut done = 0;
        while let Some((state, way)) = words.get(done).cloned() {
            let new = self.leaving(state).filter(|(.., next)| seen.insert(*next));
            words.extend(new.map(|(input, _, next)| (next, [&way[..], &[input]].concat())));
            done += 1;
        }
        words
    }

    /// A shortest word on whose last input the outputs do not `agree`. Its letters are indices into
    /// `inputs`, which has each as this machine and as the other know it.
    pub fn difference<P>(
        &self,
        other: &Machine<P>,
        inputs: &[[Input; 2]],
        agree: impl Fn(&O, &P) -> bool,
    ) -> Option<Vec<usize>> {
        let mut waiting = VecDeque::from([((0, 0), Vec::new())]);
        let mut seen = HashSet::from([(0, 0)]);
        while let Some((pair, way)) = waiting.pop_front() {
            for (letter, [own, others]) in inputs.iter().enumerate() {
                let Some((one, two)) = self.step(pair.0, *own).zip(other.step(pair.1, *others))
                else {
                    continue;
                };
                let longer = || [&way[..], &[letter]].concat();
                if !agree(one.0, two.0) {
                    return Some(longer());
                }
                if seen.insert((one.1, two.1)) {
                    waiting.push_back(((one.1, two.1), longer()));
                }
            }
        }
        None
    }
}

impl<O: Clone + Eq + Hash> Machine<O> {
    /// The smallest that answers alike, with its states in the order of their distance from the start.
    #[must_use]
    pub fn minimized(&self) -> Self {
        let mut classes = vec![0; self.rows.len()];
        loop {
            let behaviour = |state| {
                let steps = self.leaving(state);
                let steps = steps.map(|(input, output, next)| (input, output, classes[next]));
                steps.collect::<Vec<_>>()
            };
            let finer = numbered((0..self.rows.len()).map(behaviour));
            if finer == classes {
                break;
            }
            classes = finer;
        }
        let (mut numbers, mut kept) = (HashMap::new(), Vec::new());
        for (state, _) in self.words_from(0) {
            numbers.entry(classes[state]).or_insert_with(|| {
                kept.push(state);
                kept.len() - 1
            });
        }
        let cell = |cell: &Option<(O, usize)>| {
            cell.clone()
                .map(|(output, next)| (output, numbers[&classes[next]]))
        };
        let row = |state: usize| self.rows[state].iter().map(cell).collect();
        let rows = kept.into_iter().map(row).collect();
        Self { rows }
    }
}
