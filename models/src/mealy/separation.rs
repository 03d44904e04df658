//! Choosing inputs, each by the answers so far, that tell which of some states a system is in.

use super::{Answer, Input, Tree};

/// An adaptive distinguishing sequence.
#[derive(Default)]
pub struct Plan {
    /// There is none once nothing more can be told.
    pub input: Option<Input>,
    branches: Vec<(Answer, Plan)>,
    /// How many of the states it is expected to rule out.
    gain: f64,
}

fn real(count: usize) -> f64 {
    u32::try_from(count).map_or(f64::MAX, f64::from)
}

impl Plan {
    /// The best that the tree knows of for these nodes.
    pub fn separating(tree: &Tree, nodes: &[usize]) -> Self {
        let mut best = Self::default();
        if nodes.len() < 2 {
            return best;
        }
        let children = nodes.iter().flat_map(|node| tree.children(*node));
        let edges = children.map(|&(input, child)| (input, tree.answer(child), child));
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable();
        for known in edges.chunk_by(|one, other| one.0 == other.0) {
            let mut plan = Self {
                input: Some(known[0].0),
                ..Self::default()
            };
            for alike in known.chunk_by(|one, other| one.1 == other.1) {
                let rest =
                    Self::separating(tree, &alike.iter().map(|edge| edge.2).collect::<Vec<_>>());
                plan.gain += real(alike.len()) * (real(known.len() - alike.len()) + rest.gain)
                    / real(nodes.len());
                plan.branches.push((alike[0].1, rest));
            }
            if plan.gain > best.gain {
                best = plan;
            }
        }
        best
    }

    /// What is left of it after its input has got this answer.
    pub fn after(self, answer: Answer) -> Self {
        let mut branches = self.branches.into_iter();
        let branch = branches.find(|branch| branch.0 == answer);
        branch.unwrap_or_default().1
    }
}
