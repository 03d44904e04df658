//! How a value follows from literals and inputs.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::{Datum, Inputs, Operator, digest};

/// The top of a [`Term`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A constant.
    Literal(Datum),
    /// An input, by its name.
    Input(String),
    /// An operator, and as many arguments as it takes.
    Call(Operator, Vec<Term>),
}

#[derive(Debug, PartialEq, Eq)]
struct Measured {
    /// It comes first, to end a comparison early.
    digest: u64,
    size: usize,
    depth: usize,
    node: Node,
}

/// A tree of operators, which is cheap to copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term(Rc<Measured>);

impl Hash for Term {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.digest);
    }
}

impl Term {
    /// A loop can double a tree in each round, and all that walks one recurses.
    const LARGEST: usize = 2000;
    const DEEPEST: usize = 150;

    fn new(node: Node) -> Self {
        let (size, depth) = match &node {
            Node::Call(_, parts) => parts.iter().fold((0, 0), |(size, depth), part| {
                (size + part.0.size, part.0.depth.max(depth))
            }),
            _ => (0, 0),
        };
        Self(Rc::new(Measured {
            digest: digest(&node),
            size: size + 1,
            depth: depth + 1,
            node,
        }))
    }

    /// A constant.
    pub fn literal(datum: Datum) -> Self {
        Self::new(Node::Literal(datum))
    }

    /// An input.
    pub fn input(name: &str) -> Self {
        Self::new(Node::Input(name.into()))
    }

    /// Returns nothing if the tree would be too large, or the operator takes more or fewer.
    pub fn call(operator: Operator, arguments: Vec<Self>) -> Option<Self> {
        let fits = operator.takes().len() == arguments.len();
        Some(Self::new(Node::Call(operator, arguments)))
            .filter(|term| fits && term.0.size <= Self::LARGEST && term.0.depth <= Self::DEEPEST)
    }

    /// The opposite of a condition.
    #[must_use]
    pub fn negated(&self) -> Self {
        match self.node() {
            Node::Call(Operator::Not, parts) => parts[0].clone(),
            _ => Self::new(Node::Call(Operator::Not, vec![self.clone()])),
        }
    }

    /// Its top.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// The arguments of its top.
    pub fn parts(&self) -> &[Self] {
        match self.node() {
            Node::Call(_, parts) => parts,
            _ => &[],
        }
    }

    /// Its value, if it is a constant.
    pub fn datum(&self) -> Option<&Datum> {
        match self.node() {
            Node::Literal(datum) => Some(datum),
            _ => None,
        }
    }

    /// The names of the inputs in it, as often as they occur.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.descendants().filter_map(|term| match term.node() {
            Node::Input(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The texts that it concatenates, from the left. Any other term is its own only piece.
    pub fn pieces(&self) -> Vec<&Self> {
        match self.node() {
            Node::Call(Operator::Concat, parts) => parts.iter().flat_map(Self::pieces).collect(),
            _ => vec![self],
        }
    }

    /// Itself and all the terms in it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.parts().iter().rev());
            Some(term)
        })
    }

    /// Returns nothing if an input is missing or has the wrong type.
    pub fn evaluate(&self, inputs: &Inputs) -> Option<Datum> {
        match self.node() {
            Node::Literal(datum) => Some(datum.clone()),
            Node::Input(name) => inputs.get(name).cloned(),
            Node::Call(operator, parts) => {
                let data = parts.iter().map(|part| part.evaluate(inputs));
                operator.apply(&data.collect::<Option<Vec<_>>>()?)
            }
        }
    }

    /// Whether a condition is true.
    pub fn holds(&self, inputs: &Inputs) -> bool {
        self.evaluate(inputs) == Some(Datum::Bool(true))
    }
}
