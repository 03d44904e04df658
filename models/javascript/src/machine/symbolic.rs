//! Lowering operations on symbolic values to terms of the constraint language.

use pixelfuzz_models::ir::{Datum, Float, Node, Operator, Term, Type};

use super::operators::of_numbers;
use super::state::{Machine, Result};
use crate::syntax::tree::BinaryOperator as Binary;
use crate::value::{Class, Value};
use crate::{meter, number};

/// In characters. The solver copies a constant each time that it evaluates a term.
const LONGEST_CONSTANT: usize = 1 << 18;
/// A term costs about as much as this many concrete steps, and this much memory.
const STEPS_PER_TERM: usize = 20;
const BYTES_PER_TERM: usize = 256;

fn is_whole(number: &Value) -> bool {
    matches!(number, Value::Symbolic(_, Type::Int))
        || number.number().and_then(number::exact_integer).is_some()
}

impl Machine<'_> {
    /// Applies an operator to primitives of the types that it takes.
    pub fn apply(&mut self, operator: Operator, arguments: &[&Value]) -> Value {
        let term = |value: &&Value| match value {
            Value::Text(text) if text.len() > LONGEST_CONSTANT => None,
            _ => value.term(),
        };
        let terms: Option<Vec<_>> = arguments.iter().map(term).collect();
        self.apply_to_terms(operator, terms, arguments)
    }

    fn apply_to_terms(
        &mut self,
        operator: Operator,
        terms: Option<Vec<Term>>,
        from: &[&Value],
    ) -> Value {
        meter::work(STEPS_PER_TERM);
        let length = |value: &&Value| {
            if let Value::Text(text) = value {
                text.len()
            } else {
                0
            }
        };
        self.memory
            .grow(BYTES_PER_TERM + from.iter().map(length).sum::<usize>());
        let data: Option<Vec<_>> = terms
            .iter()
            .flatten()
            .map(|term| term.datum().cloned())
            .collect();
        if let Some(result) = data.and_then(|data| operator.apply(&data)) {
            return (&result).into();
        }
        match terms.and_then(|terms| Term::call(operator, terms)) {
            Some(term) => Value::Symbolic(term, operator.gives()),
            None => self.derived(operator.name(), operator.gives(), from.iter().copied()),
        }
    }

    /// Keeps neighbouring constants in one literal, so that a loop that appends to a text leaves a small term.
    pub fn concat_symbolic(&mut self, left: &Value, right: &Value) -> Value {
        match (left, right) {
            (Value::Text(empty), other) | (other, Value::Text(empty)) if empty.is_empty() => {
                other.clone()
            }
            (Value::Symbolic(term, _), Value::Text(end)) => {
                if let Node::Call(Operator::Concat, parts) = term.node()
                    && let Some(Datum::Text(last)) = parts[1].datum()
                {
                    let (start, end) = (
                        Value::Symbolic(parts[0].clone(), Type::Text),
                        format!("{last}{end}"),
                    );
                    return self.apply(Operator::Concat, &[&start, &end.as_str().into()]);
                }
                self.apply(Operator::Concat, &[left, right])
            }
            _ => self.apply(Operator::Concat, &[left, right]),
        }
    }

    pub fn length_of(&mut self, text: &Value) -> Value {
        match text {
            Value::Text(text) => text.len().into(),
            _ => self.apply(Operator::Length, &[text]),
        }
    }

    /// A number without its fraction, and 0 for NaN.
    pub fn whole(&mut self, value: &Value) -> Result {
        Ok(match self.number_of(value)? {
            Value::Number(number) if number.is_nan() => 0.into(),
            Value::Number(number) => Value::Number(
                number
                    .trunc()
                    .clamp(-number::MOST_EXACT, number::MOST_EXACT),
            ),
            float @ Value::Symbolic(_, Type::Float) => self.apply(Operator::Truncate, &[&float]),
            whole => whole,
        })
    }

    fn is_index(&mut self, index: &Value, length: &Value) -> Result<bool> {
        Ok(!self.is_less(index, &0.into())? && self.is_less(index, length)?)
    }

    /// The character at a whole index, on the path where there is one.
    pub fn character(&mut self, text: &Value, index: &Value) -> Result<Option<Value>> {
        let (length, end) = (
            self.length_of(text),
            self.apply(Operator::Add, &[index, &1.into()]),
        );
        Ok(self
            .is_index(index, &length)?
            .then(|| self.apply(Operator::Substring, &[text, index, &end])))
    }

    /// The code at a whole index, or NaN.
    pub fn character_code(&mut self, text: &Value, index: &Value) -> Result {
        let length = self.length_of(text);
        let is_inside = self.is_index(index, &length)?;
        Ok(if is_inside {
            self.apply(Operator::CharAt, &[text, index])
        } else {
            Value::Number(f64::NAN)
        })
    }

    pub fn split_symbolic(&mut self, text: &Value, separator: &Value) -> Result {
        let Some((text, separator)) = text.term().zip(separator.term()) else {
            return self.new_array([text.clone()]);
        };
        Ok(self.create(
            Class::Fields(text, separator),
            self.prototypes.array.clone(),
        ))
    }

    /// The text and the separator of an array that `split` has made.
    pub fn split_parts(&self, array: &Value) -> Option<[Value; 2]> {
        let Some(Class::Fields(text, separator)) = self.class(array) else {
            return None;
        };
        let value = |term: &Term| {
            term.datum()
                .map_or_else(|| Value::Symbolic(term.clone(), Type::Text), Value::from)
        };
        Some([text, separator].map(value))
    }

    /// The element of such an array at a whole index, on the path where there is one.
    pub fn field(&mut self, array: &Value, index: &Value) -> Result<Option<Value>> {
        let Some([text, separator]) = self.split_parts(array) else {
            return Ok(None);
        };
        let count = self.apply(Operator::Fields, &[&text, &separator]);
        Ok(self
            .is_index(index, &count)?
            .then(|| self.apply(Operator::Field, &[&text, &separator, index])))
    }

    /// The element of a text or an array at a symbolic index.
    pub fn element_at(&mut self, sequence: &Value, index: &Value) -> Result<Option<Value>> {
        let whole = self.whole(index)?;
        match self.class(sequence) {
            None => self.character(sequence, &whole),
            Some(Class::Fields(..)) => self.field(sequence, &whole),
            _ => {
                if let Some(value) = self.symbolic_entry(sequence, index)? {
                    return Ok(Some(value));
                }
                for position in 0..self.elements(sequence)?.len() {
                    if self.is_equal(index, &position.into())? {
                        return Ok(self.elements(sequence)?[position].clone());
                    }
                }
                Ok(None)
            }
        }
    }

    fn int32(&mut self, number: &Value) -> Result {
        if let Value::Number(number) = number {
            return Ok(Value::Number(number::to_int32(*number).into()));
        }
        let whole = self.whole(number)?;
        let is_narrow = matches!(&whole, Value::Symbolic(term, _) if matches!(
            term.node(),
            Node::Call(Operator::Int32 | Operator::CharAt | Operator::Length | Operator::BitXor | Operator::BitOr | Operator::IndexOf, _)
        ));
        Ok(if is_narrow {
            whole
        } else {
            self.apply(Operator::Int32, &[&whole])
        })
    }

    fn bitwise(&mut self, operator: Binary, left: &Value, right: &Value) -> Result {
        let (left, right) = (self.int32(left)?, self.int32(right)?);
        let count = self.apply(Operator::BitAnd, &[&right, &31.into()]);
        Ok(match operator {
            Binary::BitwiseAnd => self.apply(Operator::BitAnd, &[&left, &right]),
            Binary::BitwiseOR if right == 0.into() => left,
            Binary::BitwiseOR => self.apply(Operator::BitOr, &[&left, &right]),
            Binary::BitwiseXOR => self.apply(Operator::BitXor, &[&left, &right]),
            Binary::ShiftRight => self.apply(Operator::ShiftRight, &[&left, &count]),
            Binary::ShiftLeft => {
                let shifted = self.apply(Operator::ShiftLeft, &[&left, &count]);
                self.int32(&shifted)?
            }
            _ => {
                let unsigned =
                    self.apply(Operator::BitAnd, &[&left, &Value::Number(u32::MAX.into())]);
                self.apply(Operator::ShiftRight, &[&unsigned, &count])
            }
        })
    }

    /// An operator on two numbers, of which one is symbolic. A symbolic number is always finite.
    pub fn arithmetic(&mut self, operator: Binary, left: &Value, right: &Value) -> Result {
        let lowered = match operator {
            Binary::Addition => Operator::Add,
            Binary::Subtraction => Operator::Subtract,
            Binary::Multiplication => Operator::Multiply,
            Binary::Division => Operator::Divide,
            Binary::Remainder => Operator::Remainder,
            Binary::Equality => Operator::Equal,
            Binary::LessThan => Operator::Less,
            Binary::LessEqualThan => Operator::AtMost,
            Binary::GreaterThan => Operator::Greater,
            Binary::GreaterEqualThan => Operator::AtLeast,
            Binary::Exponential if *right == 2.into() => {
                return self.arithmetic(Binary::Multiplication, left, left);
            }
            Binary::Exponential => return Ok(self.derived("Math.pow", Type::Float, [left, right])),
            _ => return self.bitwise(operator, left, right),
        };
        let right = if lowered.divides() && self.is_equal(right, &0.into())? {
            &0.into()
        } else {
            right
        };
        let is_extreme = |value: &Value| value.number().is_some_and(|number| !number.is_finite());
        if is_extreme(left) || is_extreme(right) || (lowered.divides() && *right == 0.into()) {
            // Only the sign of the symbolic number matters, and only to a product or a quotient.
            let mut sign = |value: &Value| match value {
                Value::Number(number) => Ok(*number),
                _ if !matches!(lowered, Operator::Multiply | Operator::Divide) => Ok(1.0),
                _ if self.is_less(value, &0.into())? => Ok(-1.0),
                _ => self.is_less(&0.into(), value).map(f64::from),
            };
            return Ok(of_numbers(operator, sign(left)?, sign(right)?).unwrap_or_default());
        }
        if is_whole(left) && is_whole(right) && lowered != Operator::Divide {
            return Ok(self.apply(lowered, &[left, right]));
        }
        let float = |value: &Value| match value {
            Value::Symbolic(term, Type::Int) => Term::call(Operator::ToFloat, vec![term.clone()]),
            Value::Number(number) => Some(Term::literal(Datum::Float(Float::new(*number)?))),
            _ => value.term(),
        };
        let terms = [left, right].into_iter().map(float).collect();
        Ok(self.apply_to_terms(
            lowered.for_floats().unwrap_or(lowered),
            terms,
            &[left, right],
        ))
    }
}
