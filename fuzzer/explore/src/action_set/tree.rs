//! The tree of an action set, and how actions are sampled from it.

use pixelfuzz_harness::case::{Action, Name, Place};

use crate::rng::Rng;

pub struct Node {
    pub times: usize,
    pub content: Content,
}

pub enum Content {
    Set(Order, Vec<Node>),
    Step(Step),
}

#[derive(Clone, Copy)]
pub enum Order {
    AsWritten,
    Shuffled,
    One,
}

/// An `<action>` element.
#[derive(Default)]
pub struct Step {
    pub chance: f64,
    pub before: Vec<Action>,
    /// One of these is typed between `before` and `after`, if there are any.
    pub values: Values,
    pub after: Option<Action>,
}

#[derive(Default)]
pub struct Values {
    pub texts: Vec<String>,
    pub chances: Vec<f64>,
}

impl Step {
    /// Returns the name of the widget that the step clicks.
    pub fn widget(&self) -> Option<&Name> {
        match self.before.first()? {
            Action::Click(_, Place::Widget(name)) | Action::TryClick(name) => Some(name),
            _ => None,
        }
    }
}

impl Node {
    pub fn steps(&self) -> Vec<&Step> {
        match &self.content {
            Content::Set(_, nodes) => nodes.iter().flat_map(Self::steps).collect(),
            Content::Step(step) => vec![step],
        }
    }

    /// Appends a random sample of the node to `actions`.
    pub fn sample(&self, rng: &mut Rng, actions: &mut Vec<Action>) {
        for _ in 0..self.times {
            match &self.content {
                Content::Set(order, nodes) => {
                    let mut chosen: Vec<_> = match order {
                        Order::One => rng.any(nodes).into_iter().collect(),
                        _ => nodes.iter().collect(),
                    };
                    if matches!(order, Order::Shuffled) {
                        for last in (1..chosen.len()).rev() {
                            chosen.swap(last, rng.below(last + 1));
                        }
                    }
                    for node in chosen {
                        node.sample(rng, actions);
                    }
                }
                Content::Step(step) if rng.with_chance(step.chance) => {
                    let Values { texts, chances } = &step.values;
                    let text = texts.get(rng.weighted_index(chances)).cloned();
                    actions.extend_from_slice(&step.before);
                    actions.extend(text.filter(|text| !text.is_empty()).map(Action::Type));
                    actions.extend(step.after.clone());
                }
                Content::Step(_) => {}
            }
        }
    }

    /// Returns the most actions and the most bytes of text that a sample can have. A node without
    /// actions counts as one action, because sampling it takes time too.
    pub fn max_size(&self) -> (usize, usize) {
        let (actions, bytes) = match &self.content {
            Content::Set(order, nodes) => {
                let combine: fn(usize, usize) -> usize = match order {
                    Order::One => usize::max,
                    _ => usize::saturating_add,
                };
                let sizes = nodes.iter().map(Self::max_size);
                sizes.fold((0, 0), |all, one| {
                    (combine(all.0, one.0), combine(all.1, one.1))
                })
            }
            Content::Step(step) => {
                let longest = step.values.texts.iter().map(String::len).max();
                let actions = step.before.len() + longest.iter().len() + step.after.iter().len();
                (actions, longest.unwrap_or(0))
            }
        };
        let actions = actions.max(1).saturating_mul(self.times).max(1);
        (actions, bytes.saturating_mul(self.times))
    }

    /// Whether any sample has an action.
    pub fn can_act(&self) -> bool {
        self.times > 0
            && match &self.content {
                Content::Set(_, nodes) => nodes.iter().any(Self::can_act),
                Content::Step(step) => step.chance > 0.0 && !step.before.is_empty(),
            }
    }
}
