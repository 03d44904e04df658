//! Action sets, as bunq's fuzzer has them: trees of actions with orders and chances, from which test cases are drawn.
//!
//! This file has the tree and the drawing. The `reader` makes the tree of XML, which `source` loads.

mod reader;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Name, Place};
use pixelfuzz_harness::screen::Screen;

use crate::rng::Rng;

/// A draw that comes out empty is repeated, but not more often than this.
const DRAWS: usize = 100;

pub struct ActionSet(Node);

struct Node {
    times: usize,
    content: Content,
}

enum Content {
    Set(Order, Vec<Node>),
    Step(Step),
}

#[derive(Clone, Copy)]
enum Order {
    AsWritten,
    Shuffled,
    One,
}

/// What an `<action>` does, if its chance comes up.
struct Step {
    chance: f64,
    before: Vec<Action>,
    /// One of these is typed, if there are any.
    values: Values,
    after: Option<Action>,
}

#[derive(Default)]
struct Values {
    texts: Vec<String>,
    chances: Vec<f64>,
}

impl ActionSet {
    pub fn load(path: &Path) -> Result<Self> {
        reader::read(path).map(Self)
    }

    pub fn generate(&self, rng: &mut Rng) -> Vec<Action> {
        let mut actions = Vec::new();
        for _ in 0..DRAWS {
            if actions.is_empty() {
                self.0.draw(rng, &mut actions);
            }
        }
        actions
    }

    /// All that it may type.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.0
            .steps()
            .into_iter()
            .flat_map(|step| &step.values.texts)
    }

    /// Whether a widget that it clicks is on a screen, or it clicks none by name.
    pub fn fits(&self, screen: &Screen) -> bool {
        let mut names = self
            .0
            .steps()
            .into_iter()
            .filter_map(Step::widget)
            .peekable();
        names.peek().is_none() || names.any(|name| screen.find(name).is_some())
    }
}

impl Step {
    fn widget(&self) -> Option<&Name> {
        match self.before.first()? {
            Action::Click(_, Place::Widget(name)) | Action::TryClick(name) => Some(name),
            _ => None,
        }
    }
}

impl Node {
    fn steps(&self) -> Vec<&Step> {
        match &self.content {
            Content::Set(_, nodes) => nodes.iter().flat_map(Self::steps).collect(),
            Content::Step(step) => vec![step],
        }
    }

    fn draw(&self, rng: &mut Rng, actions: &mut Vec<Action>) {
        for _ in 0..self.times {
            match &self.content {
                Content::Set(Order::One, nodes) => rng
                    .any(nodes)
                    .into_iter()
                    .for_each(|node| node.draw(rng, actions)),
                Content::Set(order, nodes) => {
                    let mut nodes: Vec<_> = nodes.iter().collect();
                    for last in (1..nodes.len())
                        .rev()
                        .filter(|_| matches!(order, Order::Shuffled))
                    {
                        nodes.swap(last, rng.below(last + 1));
                    }
                    for node in nodes {
                        node.draw(rng, actions);
                    }
                }
                Content::Step(step) if rng.has_luck(step.chance) => {
                    let text = step
                        .values
                        .texts
                        .get(rng.weighted_index(&step.values.chances))
                        .filter(|text| !text.is_empty());
                    actions.extend(
                        step.before
                            .iter()
                            .cloned()
                            .chain(text.cloned().map(Action::Type))
                            .chain(step.after.clone()),
                    );
                }
                Content::Step(_) => {}
            }
        }
    }
}
