//! Symbolic transducers that give each text at most one output.
//!
//! A state may have several edges for one character. That is how a transducer looks ahead: it follows
//! all of them, and the rest of the text leaves only paths with one output.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use super::{Chars, Output, TooLarge};

/// A character that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// The one that has just been read.
    Copy,
    /// This one.
    Constant(char),
}

impl Term {
    /// The one for a character of the output, which is a copy if it can be.
    pub(super) fn for_output(written: char, read: Option<char>) -> Self {
        if read == Some(written) {
            Self::Copy
        } else {
            Self::Constant(written)
        }
    }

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

/// A path ends here if the next character is in none of the guards.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// What is written last if the text ends here. A state that is not final has nothing.
    pub final_output: Output,
    /// Their guards overlap only where the transducer looks ahead.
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
    /// Whether a text may end here.
    pub fn is_final(&self) -> bool {
        self.final_output.is_some()
    }

    pub(super) fn edges_for(&self, one: char) -> impl Iterator<Item = &Edge> {
        (self.edges.iter()).filter(move |edge| edge.guard.contains(one))
    }

    fn is_deterministic(&self) -> bool {
        let sizes = self.edges.iter().map(|edge| edge.guard.len());
        sizes.sum::<usize>() == self.taken().len()
    }

    /// The characters that it has an edge for.
    pub fn taken(&self) -> Chars {
        let guards = self.edges.iter().map(|edge| &edge.guard);
        guards.flat_map(Chars::ranges).collect()
    }
}

impl Transducer {
    /// Has a state for each key that can be reached. `describe` gives its final output and its edges.
    pub(super) fn explore<K: Clone + Eq + Hash>(
        start: K,
        mut describe: impl FnMut(&K) -> (Output, Vec<Edge<K>>),
    ) -> Result<Self, TooLarge> {
        let (mut keys, mut numbers, mut states) =
            (vec![start.clone()], HashMap::from([(start, 0)]), Vec::new());
        while let Some(key) = keys.get(states.len()) {
            let ((final_output, found), mut edges) = (describe(key), Vec::<Edge>::new());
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
            states.push(State {
                final_output,
                edges,
            });
            if keys.len() > TooLarge::STATES {
                return Err(TooLarge);
            }
        }
        Ok(Self { states })
    }

    /// Whether no state has two edges for one character.
    pub fn is_deterministic(&self) -> bool {
        self.states.iter().all(State::is_deterministic)
    }

    /// Whether it writes anything at the end of a text.
    pub fn has_final_outputs(&self) -> bool {
        let outputs = self.states.iter().flat_map(|state| &state.final_output);
        outputs.into_iter().any(|output| !output.is_empty())
    }

    /// What it makes of a text.
    pub fn run(&self, text: &str) -> Output {
        self.run_from(0, text)
    }

    fn run_from(&self, start: usize, text: &str) -> Output {
        /// The last step of a path. `previous` is the place of the step before it.
        struct Step<'a> {
            state: usize,
            previous: usize,
            terms: &'a [Term],
        }
        let mut steps = vec![Step {
            state: start,
            previous: 0,
            terms: &[],
        }];
        let mut latest = 0..1;
        for one in text.chars() {
            let first = steps.len();
            for previous in latest {
                for edge in self.states[steps[previous].state].edges_for(one) {
                    if steps[first..].iter().all(|step| step.state != edge.to) {
                        let (state, terms) = (edge.to, &edge.terms[..]);
                        steps.push(Step {
                            state,
                            previous,
                            terms,
                        });
                    }
                }
            }
            latest = first..steps.len();
        }
        let final_output = |place: usize| self.states[steps[place].state].final_output.as_ref();
        let (mut place, ending) = latest.find_map(|place| Some((place, final_output(place)?)))?;
        let mut backwards = Vec::new();
        for one in text.chars().rev() {
            backwards.extend(steps[place].terms.iter().rev().map(|term| term.of(one)));
            place = steps[place].previous;
        }
        Some(backwards.into_iter().rev().chain(ending.chars()).collect())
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
            let State {
                final_output,
                edges,
            } = &self.states[own];
            let last = (final_output.as_ref()).and_then(|ending| second.run_from(other, ending));
            (last, edges.iter().flat_map(through).collect())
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
        let (last, way) = self.words_until(state, State::is_final).pop()?;
        self.states[last].is_final().then_some(way)
    }

    /// For each state, whether a final one can be reached from it.
    fn live_states(&self) -> Vec<bool> {
        let mut sources = vec![Vec::new(); self.states.len()];
        for (from, state) in self.states.iter().enumerate() {
            for edge in &state.edges {
                sources[edge.to].push(from);
            }
        }
        let mut lives: Vec<_> = self.states.iter().map(State::is_final).collect();
        let mut waiting: Vec<_> = (0..lives.len()).filter(|state| lives[*state]).collect();
        while let Some(state) = waiting.pop() {
            let sources = sources[state].iter();
            waiting.extend(sources.filter(|from| !std::mem::replace(&mut lives[**from], true)));
        }
        lives
    }

    /// The same with each edge changed or left out.
    fn rebuilt(&self, change: impl Fn(&Edge) -> Option<Edge>) -> Self {
        let describe = |state: &usize| {
            let State {
                final_output,
                edges,
            } = &self.states[*state];
            (
                final_output.clone(),
                edges.iter().filter_map(&change).collect(),
            )
        };
        Self::explore(0, describe).unwrap_or_else(|_| self.clone())
    }

    /// The same without the states that accept nothing, and with a constant where only one character is copied among others.
    #[must_use]
    pub fn tidied(&self) -> Self {
        let lives = self.live_states();
        let plain = |edge: &Edge| match edge.guard.examples()[..] {
            [only] if edge.terms.len() > 1 => Edge {
                terms: edge.constants_for(only),
                ..edge.clone()
            },
            _ => edge.clone(),
        };
        self.rebuilt(|edge| lives[edge.to].then(|| plain(edge)))
    }

    /// The same with one state for all that have the same edges, by Moore's partition refinement.
    #[must_use]
    pub fn merged(&self) -> Self {
        // Each state has the number of the first that it is not known to differ from.
        let mut blocks = vec![0; self.states.len()];
        loop {
            let mut firsts = HashMap::new();
            let block = |(number, state): (usize, &State)| {
                let mut guards = BTreeMap::<_, Chars>::new();
                for edge in &state.edges {
                    let guard = guards
                        .entry((edge.terms.clone(), blocks[edge.to]))
                        .or_default();
                    *guard = guard.or(&edge.guard);
                }
                let edges = guards.into_iter();
                let edges: Vec<(_, Vec<_>)> = edges
                    .map(|(key, guard)| (key, guard.ranges().collect()))
                    .collect();
                *firsts
                    .entry((state.final_output.clone(), edges))
                    .or_insert(number)
            };
            let finer: Vec<_> = self.states.iter().enumerate().map(block).collect();
            if finer == blocks {
                return self.rebuilt(|edge| {
                    Some(Edge {
                        to: blocks[edge.to],
                        ..edge.clone()
                    })
                });
            }
            blocks = finer;
        }
    }
}
