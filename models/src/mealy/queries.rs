//! Asking a system what the tree does not know, and noticing when it contradicts itself.

use super::{Answer, Disagreement, Halt, Input, Learner, Oracle, Tree};

/// A run that contradicts the tree is ignored as noise if this many repeats agree with the tree.
const REPEATS: usize = 3;
/// One query in this many is run in full from the start, since a shortcut cannot contradict anything.
const WHOLE_EVERY: usize = 8;

impl Learner {
    /// Goes on from a node with the inputs that `next` chooses, as far as they are taken. Returns the last node.
    pub(super) fn explore<O: Oracle>(
        &mut self,
        oracle: &mut O,
        mut node: usize,
        mut next: impl FnMut(&Tree, usize) -> Option<Input>,
    ) -> Result<usize, Halt<O::Error>> {
        let mut is_there = false;
        while let Some(input) =
            next(&self.tree, node).filter(|input| oracle.takes(self.tree.view(node), *input))
        {
            if let Some(child) = self.tree.child(node, input) {
                node = child;
                continue;
            }
            if !std::mem::replace(&mut is_there, true) {
                self.reach(oracle, node)?;
            }
            node = self.tree.add(node, input, oracle.step(input)?);
        }
        Ok(node)
    }

    pub(super) fn follow<O: Oracle>(
        &mut self,
        oracle: &mut O,
        word: &[Input],
    ) -> Result<usize, Halt<O::Error>> {
        let mut inputs = word.iter().copied();
        self.explore(oracle, 0, |_, _| inputs.next())
    }

    /// The answers to a word, as far as its inputs are taken.
    pub fn ask<O: Oracle>(
        &mut self,
        oracle: &mut O,
        word: &[Input],
    ) -> Result<Vec<Answer>, Halt<O::Error>> {
        let last = self.follow(oracle, word)?;
        Ok(self.tree.answers_to(last))
    }

    fn reach<O: Oracle>(&mut self, oracle: &mut O, node: usize) -> Result<(), Halt<O::Error>> {
        oracle.proceed(&self.progress)?;
        self.progress.queries += 1;
        let is_whole = self.progress.queries.is_multiple_of(WHOLE_EVERY);
        let Some(mut contradiction) = self.replay(oracle, node, is_whole)? else {
            return Ok(());
        };
        let mut persists = !self.contradicted.insert(contradiction.0);
        for _ in 0..REPEATS {
            if let Some(again) = self.replay(oracle, node, true)? {
                (contradiction, persists) = (again, true);
                break;
            }
        }
        if !persists {
            return Ok(());
        }
        let (place, later) = contradiction;
        let mut common = self.tree.answers_to(place);
        common.pop();
        Err(Halt::Disagreement(Disagreement {
            word: self.tree.word_to(place),
            common,
            last: [self.tree.answer(place), later],
        }))
    }

    /// Takes the system to a node. Returns the first node on the way that it answers otherwise, with that answer.
    fn replay<O: Oracle>(
        &self,
        oracle: &mut O,
        node: usize,
        is_whole: bool,
    ) -> Result<Option<(usize, Answer)>, O::Error> {
        let (way, path) = (self.tree.word_to(node), self.tree.path_to(node));
        let (skipped, view) = oracle.reset(if is_whole { &[] } else { &way })?;
        let start = path[..skipped].last().copied().unwrap_or(0);
        if view != self.tree.view(start) {
            let output = self.tree.answer(start).output;
            return Ok(Some((start, Answer { output, view })));
        }
        for (input, node) in way.into_iter().zip(path).skip(skipped) {
            let answer = oracle.step(input)?;
            if answer != self.tree.answer(node) {
                return Ok(Some((node, answer)));
            }
        }
        Ok(None)
    }
}
