//! Folding the tree into a machine.
//!
//! The *basis* is nodes that are known to be different states. Each other child of theirs is in the
//! *frontier*, and has as *candidates* those of the basis that it is not known to differ from.

use std::collections::{HashMap, HashSet};

use super::separation::Plan;
use super::{Answer, Halt, Input, Machine, Oracle, Progress, Tree, ViewId};

/// A machine that may be the system's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hypothesis {
    /// It lacks the transitions that are not taken, and those not yet tried.
    pub machine: Machine<Answer>,
    /// One for each state.
    pub views: Vec<ViewId>,
}

#[derive(Default)]
struct Candidates {
    states: Vec<usize>,
    /// Later states have not been considered.
    considered: usize,
}

/// The L# learner. It can go on after any [`Halt`].
pub struct Learner {
    pub(super) tree: Tree,
    pub(super) progress: Progress,
    /// The node of each state.
    pub(super) basis: Vec<usize>,
    states: HashMap<usize, usize>,
    frontier: HashMap<usize, Candidates>,
    /// The nodes that a run has contradicted.
    pub(super) contradicted: HashSet<usize>,
    /// The latest that fitted the tree and lacked no transition.
    pub(super) tested: Hypothesis,
}

impl Learner {
    /// One that knows this much.
    pub fn new(tree: Tree) -> Self {
        Self {
            tree,
            progress: Progress {
                states: 1,
                ..Progress::default()
            },
            basis: vec![0],
            states: HashMap::from([(0, 0)]),
            frontier: HashMap::new(),
            contradicted: HashSet::new(),
            tested: Hypothesis::default(),
        }
    }

    /// All that it knows.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// The states that a child of the basis may be. One that is none of them becomes a new one.
    fn candidates(&mut self, node: usize) -> Vec<usize> {
        if let Some(state) = self.states.get(&node) {
            return vec![*state];
        }
        let Candidates { states, considered } = self.frontier.entry(node).or_default();
        states.extend(std::mem::replace(considered, self.basis.len())..self.basis.len());
        states.retain(|state| self.tree.witness(node, self.basis[*state]).is_none());
        if !states.is_empty() {
            return states.clone();
        }
        self.frontier.remove(&node);
        self.states.insert(node, self.basis.len());
        self.basis.push(node);
        self.progress.states += 1;
        vec![self.basis.len() - 1]
    }

    /// Tries a transition, and in the same query tells where it leads.
    fn extend<O: Oracle>(
        &mut self,
        oracle: &mut O,
        from: usize,
        input: Input,
    ) -> Result<(), Halt<O::Error>> {
        let (basis, mut plan) = (self.basis.clone(), None::<Plan>);
        self.explore(oracle, from, |tree, node| {
            if node == from {
                return Some(input);
            }
            let rest = if let Some(plan) = plan.take() {
                plan.after(tree.answer(node))
            } else {
                let mut alike = basis.clone();
                alike.retain(|other| tree.view(*other) == tree.view(node));
                Plan::separating(tree, &alike)
            };
            plan.insert(rest).input
        })
        .map(drop)
    }

    fn identify<O: Oracle>(&mut self, oracle: &mut O, start: usize) -> Result<(), Halt<O::Error>> {
        while let states @ [_, _, ..] = &self.candidates(start)[..] {
            let nodes: Vec<_> = states.iter().map(|state| self.basis[*state]).collect();
            let mut plan = Plan::separating(&self.tree, &nodes);
            self.explore(oracle, start, |tree, node| {
                if node != start {
                    plan = std::mem::take(&mut plan).after(tree.answer(node));
                }
                plan.input
            })?;
        }
        Ok(())
    }

    /// Gives each state all its transitions, and each of those one candidate.
    fn close<O: Oracle>(&mut self, oracle: &mut O) -> Result<(), Halt<O::Error>> {
        loop {
            let (before, mut state) = (self.progress, 0);
            while let Some(&node) = self.basis.get(state) {
                for input in 0..oracle.inputs() {
                    if self.tree.child(node, input).is_none()
                        && oracle.takes(self.tree.view(node), input)
                    {
                        self.extend(oracle, node, input)?;
                    }
                    if let Some(child) = self.tree.child(node, input) {
                        self.identify(oracle, child)?;
                    }
                }
                state += 1;
            }
            if self.progress == before {
                return Ok(());
            }
        }
    }

    /// What the tree suggests, without any query.
    fn fold(&mut self) -> Hypothesis {
        let mut rows = Vec::new();
        while let Some(&node) = self.basis.get(rows.len()) {
            let mut row = Vec::new();
            for (input, child) in self.tree.children(node).to_vec() {
                row.resize(input, None);
                row.push(Some((self.tree.answer(child), self.candidates(child)[0])));
            }
            rows.push(row);
        }
        let views = self.basis.iter().map(|node| self.tree.view(*node));
        Hypothesis {
            machine: Machine { rows },
            views: views.collect(),
        }
    }

    /// The best that it has. A new state whose transitions are still unknown can make a model worse,
    /// so that may be an earlier one.
    pub fn best(&mut self) -> (Hypothesis, Progress) {
        let latest = self.fold();
        let score = |one: &Hypothesis| self.tree.compare(&one.machine).0;
        if self.tested.views.is_empty() || score(&latest) > score(&self.tested) {
            let mut progress = self.progress;
            (progress.walks, progress.extra_states) = (0, None);
            return (latest, progress);
        }
        (self.tested.clone(), self.progress)
    }

    /// Bisects a counterexample: a word after which the system is not in the machine's state. It stops
    /// once the word ends in the frontier. `suffix` shows the difference.
    fn process_counterexample<O: Oracle>(
        &mut self,
        oracle: &mut O,
        machine: &Machine<Answer>,
        mut word: Vec<Input>,
        mut suffix: Vec<Input>,
    ) -> Result<(), Halt<O::Error>> {
        loop {
            let end = self.follow(oracle, &word)?;
            let path = self.tree.path_to(end);
            let is_state = |node: &&usize| self.states.contains_key(*node);
            let to_frontier = path.iter().take_while(is_state).count() + 1;
            if path.len() <= to_frontier {
                return Ok(());
            }
            let middle = path.len().midpoint(to_frontier);
            let state = self.basis[machine.after(&word[..middle])];
            let shortcut = [&self.tree.word_to(state), &word[middle..]].concat();
            self.follow(oracle, &[&shortcut[..], &suffix].concat())?;
            match self.tree.witness(state, path[middle - 1]) {
                Some(witness) => (word, suffix) = (word[..middle].to_vec(), witness),
                None => word = shortcut,
            }
        }
    }

    /// Asks until a hypothesis lacks no transition and fits the whole tree. Tells whether it is a new one.
    pub(super) fn refine<O: Oracle>(&mut self, oracle: &mut O) -> Result<bool, Halt<O::Error>> {
        loop {
            self.close(oracle)?;
            let hypothesis = self.fold();
            if let Some(mut word) = self.tree.compare(&hypothesis.machine).1 {
                let last = word.split_off(word.len() - 1);
                self.process_counterexample(oracle, &hypothesis.machine, word, last)?;
            } else if hypothesis == self.tested {
                return Ok(false);
            } else {
                (self.tested, self.progress.walks, self.progress.extra_states) =
                    (hypothesis, 0, None);
                return Ok(true);
            }
        }
    }
}
