//! The observation tree, which holds all that a system has answered.

use std::collections::VecDeque;

use super::{Answer, Input, Machine, ViewId};

struct Node {
    parent: usize,
    input: Input,
    answer: Answer,
    /// By ascending input.
    children: Vec<(Input, usize)>,
}

/// A node stands for the word that leads to it from node 0.
pub struct Tree(Vec<Node>);

impl Tree {
    /// That of a system which shows this at its start.
    pub fn new(view: ViewId) -> Self {
        Self(vec![Node {
            parent: 0,
            input: 0,
            answer: Answer { output: 0, view },
            children: Vec::new(),
        }])
    }

    /// The parent, input and answer of each node from 1 on. Adding these in turn gives the tree again.
    pub fn edges(&self) -> impl Iterator<Item = (usize, Input, Answer)> {
        let nodes = self.0[1..].iter();
        nodes.map(|node| (node.parent, node.input, node.answer))
    }

    /// Returns the child, which keeps its answer if it was there.
    pub fn add(&mut self, parent: usize, input: Input, answer: Answer) -> usize {
        let (child, children) = (self.0.len(), &mut self.0[parent].children);
        match children.binary_search_by_key(&input, |(input, _)| *input) {
            Ok(place) => return children[place].1,
            Err(place) => children.insert(place, (input, child)),
        }
        self.0.push(Node {
            parent,
            input,
            answer,
            children: Vec::new(),
        });
        child
    }

    /// What has led to a node.
    pub fn answer(&self, node: usize) -> Answer {
        self.0[node].answer
    }

    /// The word that it stands for.
    pub fn word_to(&self, node: usize) -> Vec<Input> {
        let path = self.path_to(node).into_iter();
        path.map(|node| self.0[node].input).collect()
    }

    /// The answers to that word.
    pub(super) fn answers_to(&self, node: usize) -> Vec<Answer> {
        let path = self.path_to(node).into_iter();
        path.map(|node| self.answer(node)).collect()
    }

    /// The nodes after the root, up to this one.
    pub(super) fn path_to(&self, node: usize) -> Vec<usize> {
        let upwards = std::iter::successors(Some(node), |node| Some(self.0[*node].parent));
        let mut path: Vec<_> = upwards.take_while(|node| *node != 0).collect();
        path.reverse();
        path
    }

    pub(super) fn view(&self, node: usize) -> ViewId {
        self.answer(node).view
    }

    pub(super) fn children(&self, node: usize) -> &[(Input, usize)] {
        &self.0[node].children
    }

    pub(super) fn child(&self, node: usize, input: Input) -> Option<usize> {
        let children = self.children(node);
        let place = children.binary_search_by_key(&input, |(input, _)| *input);
        place.ok().map(|place| children[place].1)
    }

    /// A shortest word that two nodes have answered differently. It is empty if their views differ.
    pub(super) fn witness(&self, one: usize, other: usize) -> Option<Vec<Input>> {
        if self.view(one) != self.view(other) {
            return Some(Vec::new());
        }
        let mut waiting = VecDeque::from([(one, other)]);
        while let Some((left, right)) = waiting.pop_front() {
            for &(input, left) in self.children(left) {
                match self.child(right, input) {
                    Some(right) if self.answer(left) == self.answer(right) => {
                        waiting.push_back((left, right));
                    }
                    Some(_) => return Some(self.word_to(left).split_off(self.path_to(one).len())),
                    None => {}
                }
            }
        }
        None
    }

    /// How many nodes a machine gets right, and the word of the nearest that it gets wrong.
    pub(super) fn compare(&self, machine: &Machine<Answer>) -> (usize, Option<Vec<Input>>) {
        let (mut waiting, mut right, mut wrong) = (VecDeque::from([(0, 0)]), 0, None);
        while let Some((node, state)) = waiting.pop_front() {
            right += 1;
            for &(input, child) in self.children(node) {
                match machine.step(state, input) {
                    Some((answer, next)) if *answer == self.answer(child) => {
                        waiting.push_back((child, next));
                    }
                    Some(_) => wrong = wrong.or(Some(child)),
                    None => {}
                }
            }
        }
        (right, wrong.map(|node| self.word_to(node)))
    }
}
