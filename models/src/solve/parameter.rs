//! The numeric parameters by which the solver changes an input: its own value, or the length, value or a character of a text.

use std::ops::RangeInclusive;

use crate::ir::facts::Facts;
use crate::ir::shape::Interval;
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
        let mut all = Vec::new();
        for term in condition.descendants() {
            let parameters: Vec<_> = match term.node() {
                Node::Input(name) => match inputs.get(name) {
                    Some(Datum::Text(_)) => Term::call(Operator::Length, vec![term.clone()])
                        .map(|term| (name.as_str(), term))
                        .into_iter()
                        .collect(),
                    _ => vec![(name, term.clone())],
                },
                Node::Call(
                    operator @ (Operator::Number | Operator::Hex | Operator::CharAt),
                    parts,
                ) => {
                    let texts = parts[0]
                        .descendants()
                        .filter_map(|part| Some((text_input(part, inputs)?, part)));
                    let on = |part: &Term| {
                        Term::call(
                            *operator,
                            [std::slice::from_ref(part), &parts[1..]].concat(),
                        )
                    };
                    texts
                        .filter_map(|(name, part)| Some((name, on(part)?)))
                        .collect()
                }
                _ => Vec::new(),
            };
            for (input, term) in parameters {
                let parameter = Self {
                    input: input.into(),
                    term,
                };
                all.extend((!all.contains(&parameter)).then_some(parameter));
            }
        }
        all
    }

    pub fn get(&self, inputs: &Inputs) -> i64 {
        self.term
            .evaluate(inputs)
            .and_then(|datum| datum.int())
            .unwrap_or_default()
    }

    pub fn range(&self, facts: &Facts) -> RangeInclusive<i64> {
        let known = facts
            .shape(&self.term)
            .map_or(Interval::ALL, |shape| shape.interval);
        let is_length = matches!(self.term.node(), Node::Call(Operator::Length, _));
        known.nearest(i128::MIN)..=known.nearest(if is_length {
            LONGEST as i128
        } else {
            i128::MAX
        })
    }

    /// Keeps as much of a text as it can.
    pub fn set(&self, inputs: &Inputs, value: i64) -> Option<Inputs> {
        let size = |number: i64| usize::try_from(number).ok().filter(|size| *size <= LONGEST);
        let padded = |text: &str, length| {
            text.chars()
                .chain(std::iter::repeat(text.chars().last().unwrap_or('a')))
                .take(length)
                .collect::<Vec<_>>()
        };
        let datum = match (self.term.node(), inputs.get(&self.input)?) {
            (Node::Call(operator, parts), Datum::Text(text)) => Datum::Text(match operator {
                Operator::Length => padded(text, size(value)?).into_iter().collect(),
                Operator::Number => format!("{value}{}", leading_number(text, 10).1),
                Operator::Hex => format!(
                    "{}{:x}{}",
                    if value < 0 { "-" } else { "" },
                    value.unsigned_abs(),
                    leading_number(text, 16).1
                ),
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
