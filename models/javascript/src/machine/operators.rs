//! JavaScript's operators.

use std::cmp::Ordering;

use pixelfuzz_models::ir::{Operator, Type};

use super::state::{Machine, Result};
use crate::number::to_int32;
use crate::syntax::tree::{BinaryOperator as Binary, UnaryOperator as Unary};
use crate::value::Value;

pub fn power(base: f64, exponent: f64) -> f64 {
    if base.abs() == 1.0 && !exponent.is_finite() {
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

fn is_ordered(operator: Binary, order: Option<Ordering>) -> bool {
    order.is_some_and(|order| match operator {
        Binary::LessThan => order.is_lt(),
        Binary::LessEqualThan => order.is_le(),
        Binary::GreaterThan => order.is_gt(),
        _ => order.is_ge(),
    })
}

pub(super) fn of_numbers(operator: Binary, left: f64, right: f64) -> Option<Value> {
    let count = || to_int32(right).cast_unsigned();
    Some(Value::Number(match operator {
        Binary::Addition => left + right,
        Binary::Subtraction => left - right,
        Binary::Multiplication => left * right,
        Binary::Division => left / right,
        Binary::Remainder => left % right,
        Binary::Exponential => power(left, right),
        Binary::BitwiseAnd => (to_int32(left) & to_int32(right)).into(),
        Binary::BitwiseOR => (to_int32(left) | to_int32(right)).into(),
        Binary::BitwiseXOR => (to_int32(left) ^ to_int32(right)).into(),
        Binary::ShiftLeft => to_int32(left).wrapping_shl(count()).into(),
        Binary::ShiftRight => to_int32(left).wrapping_shr(count()).into(),
        Binary::ShiftRightZeroFill => to_int32(left).cast_unsigned().wrapping_shr(count()).into(),
        Binary::Equality | Binary::StrictEquality => return Some(Value::Bool(left == right)),
        Binary::Inequality | Binary::StrictInequality => return Some(Value::Bool(left != right)),
        Binary::In | Binary::Instanceof => return None,
        _ => return Some(Value::Bool(is_ordered(operator, left.partial_cmp(&right)))),
    }))
}

impl Machine<'_> {
    pub fn binary(&mut self, operator: Binary, left: &Value, right: &Value) -> Result {
        if let (Value::Number(left), Value::Number(right)) = (left, right)
            && let Some(result) = of_numbers(operator, *left, *right)
        {
            return Ok(result);
        }
        match operator {
            Binary::Equality | Binary::StrictEquality => {
                self.equals(left, right, operator == Binary::StrictEquality)
            }
            Binary::Inequality | Binary::StrictInequality => {
                let equal = self.equals(left, right, operator == Binary::StrictInequality)?;
                self.unary(Unary::LogicalNot, &equal)
            }
            Binary::In => self.contains_key(right, left, false).map(Value::Bool),
            Binary::Instanceof => self.is_instance(left, right).map(Value::Bool),
            _ if operator == Binary::Addition || operator.is_compare() => {
                let (left, right) = (self.operand(left, right)?, self.operand(right, left)?);
                match (operator, left.is_text(), right.is_text()) {
                    (Binary::Addition, true, _) | (Binary::Addition, _, true) => {
                        let (left, right) = (self.text_of(&left)?, self.text_of(&right)?);
                        self.concat(&left, &right)
                    }
                    (_, true, true) => self.compare_texts(operator, &left, &right),
                    _ => self.numeric(operator, &left, &right),
                }
            }
            _ => self.numeric(operator, left, right),
        }
    }

    /// The primitive of an operand that may be a text or a number. An unknown takes after the other operand.
    fn operand(&mut self, own: &Value, other: &Value) -> Result {
        let is_number = |machine: &Self, value: &Value| {
            matches!(machine.known(value).kind(), Some(Type::Int | Type::Float))
        };
        let is_text = matches!(own, Value::Unknown(_)) && !is_number(self, other);
        self.primitive_of(own, if is_text { Type::Text } else { Type::Float })
    }

    fn numeric(&mut self, operator: Binary, left: &Value, right: &Value) -> Result {
        match (self.number_of(left)?, self.number_of(right)?) {
            (Value::Number(left), Value::Number(right)) => {
                Ok(of_numbers(operator, left, right).unwrap_or_default())
            }
            (left, right) => self.arithmetic(operator, &left, &right),
        }
    }

    fn compare_texts(&mut self, operator: Binary, left: &Value, right: &Value) -> Result {
        if let (Value::Text(left), Value::Text(right)) = (left, right) {
            crate::meter::scan(left.len().min(right.len()));
            return Ok(Value::Bool(is_ordered(operator, Some(left[..].cmp(right)))));
        }
        let is_swapped = matches!(operator, Binary::GreaterThan | Binary::LessEqualThan);
        let before = self.apply(
            Operator::SortsBefore,
            &if is_swapped {
                [right, left]
            } else {
                [left, right]
            },
        );
        match operator {
            Binary::LessThan | Binary::GreaterThan => Ok(before),
            _ => self.unary(Unary::LogicalNot, &before),
        }
    }

    pub fn is_less(&mut self, left: &Value, right: &Value) -> Result<bool> {
        self.binary(Binary::LessThan, left, right)
            .and_then(|less| self.is_truthy(&less))
    }

    pub fn is_equal(&mut self, left: &Value, right: &Value) -> Result<bool> {
        self.equals(left, right, true)
            .and_then(|equal| self.is_truthy(&equal))
    }

    /// Gives a concrete or a symbolic boolean.
    pub fn equals(&mut self, left: &Value, right: &Value, is_strict: bool) -> Result {
        let (left, right) = (&self.known(left), &self.known(right));
        let family = |value: &Value| {
            value
                .kind()
                .map(|kind| if kind == Type::Int { Type::Float } else { kind })
        };
        Ok(match (left, right) {
            (Value::Unknown(index), other) | (other, Value::Unknown(index)) => {
                self.equals_unknown(*index, other, is_strict)?
            }
            _ if family(left) == family(right) && (left.is_symbolic() || right.is_symbolic()) => {
                match family(left) {
                    Some(Type::Float) => self.arithmetic(Binary::Equality, left, right)?,
                    _ => self.apply(Operator::Equal, &[left, right]),
                }
            }
            _ if !is_strict && (left.is_nullish() || right.is_nullish()) => {
                Value::Bool(left.is_nullish() && right.is_nullish())
            }
            _ if is_strict || family(left) == family(right) => Value::Bool(left == right),
            (object @ Value::Object(_), other) | (other, object @ Value::Object(_)) => {
                let primitive = self.primitive_of(object, Type::Float)?;
                self.equals(&primitive, other, false)?
            }
            _ => self.numeric(Binary::Equality, left, right)?,
        })
    }

    pub fn contains_key(&mut self, object: &Value, key: &Value, is_own: bool) -> Result<bool> {
        if !is_own && !matches!(object, Value::Object(_) | Value::Unknown(_)) {
            return Err(self.error("TypeError", "Cannot use 'in' operator on a primitive"));
        }
        Ok(match (self.key_of(key)?, object) {
            (Ok(key), _) if *object == self.global || matches!(object, Value::Unknown(_)) => {
                let value = self.get(object, &key)?;
                !self.is_undefined(&value)?
            }
            (Err(_), Value::Unknown(index)) => {
                self.decide(format!("{} has the key", self.unknowns[*index].label))?
            }
            (Ok(key), _)
                if self.own(object, &key)?.is_some() || (!is_own && self.has(object, &key)?) =>
            {
                true
            }
            (Err(name), _) if self.matching_key(object, &name)?.is_some() => true,
            _ => self.symbolic_entry(object, key)?.is_some(),
        })
    }

    fn is_instance(&mut self, value: &Value, class: &Value) -> Result<bool> {
        match (self.known(value), class) {
            (Value::Unknown(index), _) => {
                let name = self.describe(class);
                self.decide(format!("{} instanceof {name}", self.unknowns[index].label))
            }
            (value, Value::Object(_) | Value::Unknown(_)) => {
                let prototype = self.get(class, &"prototype".into())?;
                Ok(matches!(value, Value::Object(_)) && self.inherits(&value, &prototype))
            }
            _ => Err(self.error(
                "TypeError",
                "Right-hand side of 'instanceof' is not callable",
            )),
        }
    }

    pub fn unary(&mut self, operator: Unary, value: &Value) -> Result {
        match (operator, value) {
            (Unary::LogicalNot, Value::Symbolic(term, Type::Bool)) => {
                Ok(Value::Symbolic(term.negated(), Type::Bool))
            }
            (Unary::LogicalNot, _) => self.is_truthy(value).map(|truth| Value::Bool(!truth)),
            (Unary::UnaryPlus, _) => self.number_of(value),
            (Unary::UnaryNegation, _) => {
                self.binary(Binary::Multiplication, value, &Value::Number(-1.0))
            }
            (Unary::BitwiseNot, _) => self.binary(Binary::BitwiseXOR, value, &Value::Number(-1.0)),
            (Unary::Typeof, _) => Ok(self.type_of(value)),
            (Unary::Void, _) => Ok(Value::Undefined),
            (Unary::Delete, _) => Ok(Value::Bool(true)),
        }
    }

    /// What a typed array keeps of a number.
    pub fn narrowed(&mut self, value: &Value, bits: u8, is_signed: bool) -> Result {
        let spare = Value::Number((32 - bits).into());
        let raised = self.binary(Binary::ShiftLeft, value, &spare)?;
        self.binary(
            if is_signed {
                Binary::ShiftRight
            } else {
                Binary::ShiftRightZeroFill
            },
            &raised,
            &spare,
        )
    }
}
