//! JavaScript's conversions between types.

use pixelfuzz_models::ir::{Operator, Type};

use super::state::{Flow, Machine, Result};
use crate::number;
use crate::text::{LONGEST, Text};
use crate::value::Value;

/// The texts that are numbers in decimal notation, and those that are blank.
const NUMERAL: &str = r"^\s*([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?\s*$";

impl Machine<'_> {
    pub fn is_truthy(&mut self, value: &Value) -> Result<bool> {
        Ok(match value {
            Value::Undefined | Value::Null => false,
            Value::Bool(truth) => *truth,
            Value::Number(number) => *number != 0.0 && !number.is_nan(),
            Value::Text(text) => !text.is_empty(),
            Value::Object(_) => true,
            Value::Symbolic(term, Type::Bool) => self.branch(term)?,
            Value::Symbolic(_, kind) => !self.is_equal(value, &(&kind.zero()).into())?,
            Value::Unknown(index) => self.is_unknown_truthy(*index)?,
        })
    }

    /// `hint` is the type that is preferred, and that an unknown gets if it has none yet.
    pub fn primitive_of(&mut self, value: &Value, hint: Type) -> Result {
        let order = if hint == Type::Text {
            ["toString", "valueOf"]
        } else {
            ["valueOf", "toString"]
        };
        match value {
            Value::Unknown(index) => Ok(self.primitive_of_unknown(*index, hint)),
            Value::Object(_) => {
                for name in order {
                    let method = self.get(value, &name.into())?;
                    if !self.is_function(&method) {
                        continue;
                    }
                    let result = self.call(&method, value, &[])?;
                    if !matches!(result, Value::Object(_)) {
                        return self.primitive_of(&result, hint);
                    }
                }
                Err(self.error("TypeError", "Cannot convert object to primitive value"))
            }
            _ => Ok(value.clone()),
        }
    }

    /// Gives a concrete or a symbolic text.
    pub fn text_of(&mut self, value: &Value) -> Result {
        Ok(match self.primitive_of(value, Type::Text)? {
            Value::Undefined => "undefined".into(),
            Value::Null => "null".into(),
            Value::Number(number) => number::to_text(number).as_str().into(),
            truth @ (Value::Bool(_) | Value::Symbolic(_, Type::Bool)) => {
                if self.is_truthy(&truth)? {
                    "true"
                } else {
                    "false"
                }
                .into()
            }
            number @ Value::Symbolic(_, Type::Int | Type::Float) => {
                self.apply(Operator::Decimal, &[&number])
            }
            text => text,
        })
    }

    /// Gives a concrete or a symbolic number.
    pub fn number_of(&mut self, value: &Value) -> Result {
        Ok(Value::Number(
            match self.primitive_of(value, Type::Float)? {
                Value::Null => 0.0,
                Value::Undefined => f64::NAN,
                Value::Text(text) => number::of_text(&text.to_string()),
                truth @ (Value::Bool(_) | Value::Symbolic(_, Type::Bool)) => {
                    self.is_truthy(&truth)?.into()
                }
                text @ Value::Symbolic(_, Type::Text) => {
                    return self.parsed(&text, NUMERAL, Operator::ParseFloat);
                }
                number => return Ok(number),
            },
        ))
    }

    /// The number that an operator reads from a symbolic text, or NaN on the path where a pattern does not match.
    pub fn parsed(&mut self, text: &Value, pattern: &str, operator: Operator) -> Result {
        let is_numeral = self.apply(Operator::Matches, &[text, &pattern.into()]);
        Ok(if self.is_truthy(&is_numeral)? {
            self.apply(operator, &[text])
        } else {
            Value::Number(f64::NAN)
        })
    }

    fn too_symbolic(&mut self) -> Flow {
        self.unsupported("a size, a count or a name that depends on an input");
        Flow::End
    }

    /// For where no term would do. Any other value ends the path.
    pub fn concrete_text(&mut self, value: &Value) -> Result<Text> {
        match self.text_of(value)? {
            Value::Text(text) => Ok(text),
            _ => Err(self.too_symbolic()),
        }
    }

    /// For where no term would do. A symbolic number forks the path for each of a few small values.
    pub fn concrete_number(&mut self, value: &Value) -> Result<f64> {
        let number = self.number_of(value)?;
        if let Value::Number(number) = number {
            return Ok(number);
        }
        for small in (0..=16).chain([-1]).map(f64::from) {
            if self.is_equal(&number, &Value::Number(small))? {
                return Ok(small);
            }
        }
        Err(self.too_symbolic())
    }

    /// Makes sure that a text of this length can be made.
    pub fn reserve_text(&mut self, length: usize) -> Result<()> {
        if length > LONGEST {
            return Err(self.give_up(&format!("a string of {LONGEST} characters")));
        }
        if length > 1 << 16 {
            self.reserve(2 * length)
        } else {
            Ok(())
        }
    }

    /// Joins two texts.
    pub fn concat(&mut self, left: &Value, right: &Value) -> Result {
        let (Value::Text(left), Value::Text(right)) = (left, right) else {
            return Ok(self.concat_symbolic(left, right));
        };
        match left.concat(right) {
            Some(both) => Ok(Value::Text(both)),
            None => self.reserve_text(usize::MAX).map(|()| Value::Undefined),
        }
    }

    pub fn type_of(&mut self, value: &Value) -> Value {
        match (value, value.kind()) {
            (Value::Unknown(index), _) => return self.type_of_unknown(*index),
            (Value::Undefined, _) => "undefined",
            (_, Some(Type::Bool)) => "boolean",
            (_, Some(Type::Text)) => "string",
            (_, Some(Type::Int | Type::Float)) => "number",
            _ if self.is_function(value) => "function",
            _ => "object",
        }
        .into()
    }
}
