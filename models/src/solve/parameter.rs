//! The numeric parameters by which the solver changes an input: its own value, or a number that a text gives,
//! such as its length, a character, or the position of a part.

use std::ops::RangeInclusive;

use super::inverse::{Inverse, LONGEST};
use crate::ir::facts::Facts;
use crate::ir::{Datum, Float, Inputs, Node, Operator, Term, Type};

/// A floating-point number is changed in whole steps, and then in ever smaller decimal ones.
const STEPS_PER_UNIT: [u32; 3] = [1, 100, 1_000_000];

#[derive(Clone, PartialEq, Eq)]
pub struct Parameter {
    /// An input, or an operator on a text.
    term: Term,
    /// Only a floating-point number has this.
    steps_per_unit: Option<u32>,
}

fn kind_of(term: &Term, inputs: &Inputs) -> Option<Type> {
    match term.node() {
        Node::Literal(_) => None,
        Node::Input(name) => inputs.get(name).map(Datum::kind),
        Node::Call(operator, _) => Some(operator.gives()),
    }
}

/// The texts in a term that depend on inputs, each once. The inputs come first.
pub fn subjects<'a>(term: &'a Term, inputs: &Inputs) -> Vec<&'a Term> {
    let mut all = Vec::new();
    for part in term.descendants() {
        if kind_of(part, inputs) == Some(Type::Text)
            && part.pieces().len() == 1
            && !all.contains(&part)
        {
            all.push(part);
        }
    }
    all.sort_by_key(|subject| !subject.parts().is_empty());
    all
}

impl Parameter {
    /// The parameters that a condition depends on, each once.
    pub fn all_in(condition: &Term, inputs: &Inputs) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |term: Option<Term>| {
            let Some(term) = term else { return };
            let steps = match kind_of(&term, inputs) {
                Some(Type::Float) => &STEPS_PER_UNIT.map(Some)[..],
                _ => &[None],
            };
            for &steps_per_unit in steps {
                let new = Self {
                    term: term.clone(),
                    steps_per_unit,
                };
                all.extend(Some(new).filter(|new| !all.contains(new)));
            }
        };
        for term in condition.descendants() {
            match (term.node(), kind_of(term, inputs)) {
                (Node::Input(_), Some(Type::Text)) => {
                    add(Term::call(Operator::Length, vec![term.clone()]));
                }
                (Node::Input(_), _) => add(Some(term.clone())),
                (Node::Call(operator, parts), Some(Type::Int | Type::Float))
                    if operator.takes()[0] == Some(Type::Text) =>
                {
                    for piece in parts[0]
                        .pieces()
                        .into_iter()
                        .filter(|piece| piece.datum().is_none())
                    {
                        add(Term::call(
                            *operator,
                            [std::slice::from_ref(piece), &parts[1..]].concat(),
                        ));
                    }
                    add(Some(term.clone()).filter(|_| parts[0].datum().is_none()));
                }
                _ => {}
            }
        }
        all
    }

    pub fn get(&self, inputs: &Inputs) -> i64 {
        let value = self
            .term
            .evaluate(inputs)
            .and_then(|datum| match self.steps_per_unit {
                Some(steps) => Some(Float::whole((datum.float()? * f64::from(steps)).round())),
                None => datum.int(),
            });
        value.unwrap_or_default()
    }

    pub fn range(&self, facts: &Facts) -> RangeInclusive<i64> {
        use Operator::{Fields, IndexOf, LastIndexOf, Length, Search};
        if self.steps_per_unit.is_some() {
            return -(1 << f64::MANTISSA_DIGITS)..=1 << f64::MANTISSA_DIGITS;
        }
        let known = facts.interval(&self.term);
        let highest = match self.term.node() {
            Node::Call(Length | Fields | IndexOf | LastIndexOf | Search, _) => LONGEST as i128,
            _ => i128::MAX,
        };
        known.nearest(i128::MIN)..=known.nearest(highest)
    }

    /// Keeps as much of a text as it can.
    pub fn set(&self, inputs: &Inputs, value: i64, inverse: &Inverse) -> Option<Inputs> {
        let datum = match (self.steps_per_unit, kind_of(&self.term, inputs)?) {
            (Some(steps), _) => Datum::Float(Float::new(Float::near(value) / f64::from(steps))?),
            (None, Type::Bool) => Datum::Bool(value & 1 == 1),
            _ => Datum::Int(value),
        };
        inverse.first(&self.term, &datum, inputs)
    }
}
