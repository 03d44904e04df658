//! Looking for a word on which a system differs from the hypothesis: by random walks, and by the
//! Wp-method, which finds one if the system has at most so many more states.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Halt, Hypothesis, Input, Learner, Machine, Oracle, ViewId};

/// The Wp-method is slow to get to deep flaws, so a walk comes after so many of its queries.
const QUERIES_PER_WALK: usize = 8;
/// The mean length of a walk from the start, and of one from any state.
const LENGTHS: [usize; 2] = [16, 6];

/// What a hypothesis must pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// So many random walks at least.
    pub walks: usize,
    /// The Wp-method with this bound.
    pub extra_states: Option<usize>,
    /// For the walks.
    pub seed: u64,
}

impl<O> Machine<O> {
    /// A random word from a state, of transitions that `is_wanted`. It ends early where there are none.
    pub fn walk(
        &self,
        mut state: usize,
        length: usize,
        random: &mut Rng,
        is_wanted: impl Fn(&O, usize) -> bool,
    ) -> Vec<Input> {
        let step = |_| {
            let mut wanted: Vec<_> = self.leaving(state).collect();
            wanted.retain(|(_, output, next)| is_wanted(output, *next));
            let (input, _, next) = random.choice(wanted)?;
            state = next;
            Some(input)
        };
        (0..length).map_while(step).collect()
    }
}

struct Suite<'a, O> {
    learner: &'a mut Learner,
    oracle: &'a mut O,
    hypothesis: &'a Hypothesis,
    access_words: Vec<Vec<Input>>,
    /// For each state, words that tell it from all others with its view.
    identifiers: Vec<Vec<Vec<Input>>>,
    /// Those of all states with one view.
    characteristics: BTreeMap<ViewId, Vec<Vec<Input>>>,
    random: &'a mut Rng,
    next_walk: usize,
}

/// Leaves out each word that another begins with.
fn longest(words: BTreeSet<Vec<Input>>) -> Vec<Vec<Input>> {
    let mut all: Vec<_> = words.into_iter().rev().collect();
    all.dedup_by(|shorter, longer| longer.starts_with(shorter));
    all
}

impl<'a, O: Oracle> Suite<'a, O> {
    fn new(
        learner: &'a mut Learner,
        oracle: &'a mut O,
        hypothesis: &'a Hypothesis,
        random: &'a mut Rng,
    ) -> Self {
        let (tree, basis) = (&learner.tree, &learner.basis);
        let identify = |node: &usize| {
            let witness = |other| tree.witness(*node.min(other), *node.max(other));
            let witnesses = basis.iter().filter_map(witness);
            longest(witnesses.chain([Vec::new()]).collect())
        };
        let identifiers: Vec<_> = basis.iter().map(identify).collect();
        let mut all = BTreeMap::<_, BTreeSet<_>>::new();
        for (view, words) in hypothesis.views.iter().zip(&identifiers) {
            all.entry(*view).or_default().extend(words.iter().cloned());
        }
        let characteristics = all.into_iter().map(|(view, words)| (view, longest(words)));
        Self {
            access_words: basis.iter().map(|node| tree.word_to(*node)).collect(),
            characteristics: characteristics.collect(),
            identifiers,
            next_walk: 0,
            learner,
            oracle,
            hypothesis,
            random,
        }
    }

    /// Each of these methods tells whether the hypothesis has passed.
    fn try_word(&mut self, word: &[Input]) -> Result<bool, Halt<O::Error>> {
        let answers = self.learner.ask(self.oracle, word)?;
        let mut pairs = self.hypothesis.machine.run(word).zip(answers);
        Ok(pairs.all(|((expected, _), answer)| *expected == answer))
    }

    fn walk(&mut self) -> Result<bool, Halt<O::Error>> {
        let (machine, kind) = (&self.hypothesis.machine, self.learner.progress.walks % 2);
        let start = kind * self.random.usize(..self.access_words.len());
        let length = self.random.usize(1..2 * LENGTHS[kind]);
        let middle = machine.walk(start, length, self.random, |_, next| {
            machine.leaving(next).any(|(.., after)| after != next)
        });
        let mut word = [&self.access_words[start][..], &middle].concat();
        let identifier = self.random.choice(&self.identifiers[machine.after(&word)]);
        word.extend(identifier.into_iter().flatten());
        let has_passed = self.try_word(&word)?;
        self.learner.progress.walks += usize::from(has_passed);
        self.next_walk = self.learner.progress.queries + QUERIES_PER_WALK;
        Ok(has_passed)
    }

    /// Tries all extensions of a word: `depth` inputs and then all characteristics, or one more and the identifiers.
    fn branch(
        &mut self,
        word: &[Input],
        state: usize,
        depth: usize,
    ) -> Result<bool, Halt<O::Error>> {
        let hypothesis = self.hypothesis;
        let mut endings = Vec::new();
        for (input, _, next) in hypothesis.machine.leaving(state) {
            if depth == 0 {
                let identifiers = self.identifiers[next].iter();
                endings.extend(identifiers.map(|end| [&[input], &end[..]].concat()));
            } else if !self.branch(&[word, &[input]].concat(), next, depth - 1)? {
                return Ok(false);
            }
        }
        if depth == 0 {
            endings.extend_from_slice(&self.characteristics[&hypothesis.views[state]]);
        }
        for ending in endings {
            if !self.try_word(&[word, &ending].concat())?
                || (self.learner.progress.queries >= self.next_walk && !self.walk()?)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn run(&mut self, effort: Effort) -> Result<bool, Halt<O::Error>> {
        while self.learner.progress.walks < effort.walks {
            if !self.walk()? {
                return Ok(false);
            }
        }
        while self.learner.progress.extra_states < effort.extra_states {
            let passed = self.learner.progress.extra_states;
            let bound = passed.map_or(0, |bound| bound + 1);
            for (state, way) in self.access_words.clone().iter().enumerate() {
                if !self.branch(way, state, bound)? {
                    return Ok(false);
                }
            }
            self.learner.progress.extra_states = Some(bound);
        }
        Ok(true)
    }
}

impl Learner {
    /// Learns until a hypothesis passes its tests. `counterexample` may name a word to try on it first.
    pub fn learn<O: Oracle>(
        &mut self,
        oracle: &mut O,
        effort: Effort,
        mut counterexample: impl FnMut(&Hypothesis, &mut O) -> Option<Vec<Input>>,
    ) -> Result<Hypothesis, Halt<O::Error>> {
        let mut random = Rng::with_seed(effort.seed ^ self.tree.edges().count() as u64);
        let mut has_passed = false;
        // The alphabet may grow during the tests.
        while self.refine(oracle)? || !has_passed {
            let hypothesis = self.tested.clone();
            let word = counterexample(&hypothesis, oracle).unwrap_or_default();
            let mut suite = Suite::new(self, oracle, &hypothesis, &mut random);
            has_passed = suite.try_word(&word)? && suite.run(effort)?;
        }
        Ok(self.tested.clone())
    }
}
