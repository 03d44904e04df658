//! The numeric parameters by which the solver changes an input: its own value, or the length, value or a character of a text.

use std::ops::RangeInclusive;

use crate::ir::facts::Facts;
use crate::ir::{Datum, Inputs, Node, Operator, Term, leading_number};

/// No text is made longer than this.
pub const LONGEST: usize = 10_000;

#[derive(Clone, PartialEq, Eq)]
pub struct Parameter {
    input: String,
    /// The input, or an operator on it.
    term: Term,
}

pub fn with(inputs: &Inputs, name: &str, datum: Datum) -> Inputs {
    let mut changed = inputs.clone();
    changed.insert(name.into(), datum);
    changed
}

/// The name of a term that is an input and a text.
pub fn text_input<'a>(term: &'a Term, inputs: &Inputs) -> Option<&'a str> {
    match term.node() {
        Node::Input(name) => inputs.get(name)?.text().map(|_| name.as_str()),
        _ => None,
    }
}

impl Parameter {
    /// The parameters that a condition depends on, each once.
    pub fn all_in(condition: &Term, inputs: &Inputs) -> Vec<Self> {
        use Operator::{CharAt, Hex, Number};
        let mut all = Vec::new();
        for term in condition.descendants() {
            let mut add = |input: &str, term: Option<Term>| {
                let input = input.into();
                let parameter = term.map(|term| Self { input, term });
                all.extend(parameter.filter(|new| !all.contains(new)));
            };
            match term.node() {
                Node::Input(name) if text_input(term, inputs).is_some() => {
                    add(name, Term::call(Operator::Length, vec![term.clone()]));
                }
                Node::Input(name) => add(name, Some(term.clone())),
                Node::Call(operator @ (Number | Hex | CharAt), parts) => {
                    for part in parts[0].descendants() {
                        if let Some(name) = text_input(part, inputs) {
                            let arguments = [std::slice::from_ref(part), &parts[1..]].concat();
                            add(name, Term::call(*operator, arguments));
                        }
                    }
                }
                _ => {}
            }
        }
        all
    }

    pub fn get(&self, inputs: &Inputs) -> i64 {
        let datum = self.term.evaluate(inputs);
        datum.and_then(|datum| datum.int()).unwrap_or_default()
    }

    pub fn range(&self, facts: &Facts) -> RangeInclusive<i64> {
        let known = facts.interval(&self.term);
        let highest = match self.term.node() {
            Node::Call(Operator::Length, _) => LONGEST as i128,
            _ => i128::MAX,
        };
        known.nearest(i128::MIN)..=known.nearest(highest)
    }

    /// Keeps as much of a text as it can.
    pub fn set(&self, inputs: &Inputs, value: i64) -> Option<Inputs> {
        let size = |number: i64| usize::try_from(number).ok().filter(|size| *size <= LONGEST);
        let padded = |text: &str, length| {
            let padding = std::iter::repeat(text.chars().last().unwrap_or('a'));
            text.chars().chain(padding).take(length).collect::<Vec<_>>()
        };
        let datum = match (self.term.node(), inputs.get(&self.input)?) {
            (Node::Call(operator, parts), Datum::Text(text)) => Datum::Text(match operator {
                Operator::Length => padded(text, size(value)?).into_iter().collect(),
                Operator::Number => format!("{value}{}", leading_number(text, 10).1),
                Operator::Hex => {
                    let sign = if value < 0 { "-" } else { "" };
                    let (_, rest) = leading_number(text, 16);
                    format!("{sign}{:x}{rest}", value.unsigned_abs())
                }
                _ => {
                    let index = size(parts.last()?.evaluate(inputs)?.int()?)?;
                    let mut characters = padded(text, text.chars().count().max(index + 1));
                    match u32::try_from(value) {
                        Ok(code) => characters[index] = char::from_u32(code)?,
                        Err(_) => characters.truncate(index),
                    }
                    characters.into_iter().collect()
                }
            }),
            (_, Datum::Bool(_)) => Datum::Bool(value & 1 == 1),
            _ => Datum::Int(value),
        };
        Some(with(inputs, &self.input, datum))
    }
}
