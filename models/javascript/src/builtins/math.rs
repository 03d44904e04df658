//! `Math`, and the functions of numbers and booleans.

use pixelfuzz_models::ir::{Operator, Type};

use crate::machine::{Machine, Result, power};
use crate::number;
use crate::syntax::tree::{BinaryOperator, UnaryOperator};
use crate::value::{Class, Value, nth};

fn of_one(name: &str, x: f64) -> f64 {
    match name {
        "abs" => x.abs(),
        "acos" => x.acos(),
        "acosh" => x.acosh(),
        "asin" => x.asin(),
        "asinh" => x.asinh(),
        "atan" => x.atan(),
        "atanh" => x.atanh(),
        "cbrt" => x.cbrt(),
        "ceil" => x.ceil(),
        "clz32" => number::to_int32(x).leading_zeros().into(),
        "cos" => x.cos(),
        "cosh" => x.cosh(),
        "exp" => x.exp(),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log10" => x.log10(),
        "log1p" => x.ln_1p(),
        "log2" => x.log2(),
        "round" if x - x.floor() >= 0.5 => x.ceil(),
        "round" | "floor" => x.floor(),
        "sign" if x == 0.0 => x,
        "sign" => x.signum(),
        "sin" => x.sin(),
        "sinh" => x.sinh(),
        "sqrt" => x.sqrt(),
        "tan" => x.tan(),
        "tanh" => x.tanh(),
        _ => x.trunc(),
    }
}

impl Machine<'_> {
    pub fn math_function(&mut self, name: &str, arguments: &[Value]) -> Result {
        let numbers: Vec<_> = arguments
            .iter()
            .map(|one| self.number_of(one))
            .collect::<Result<_>>()?;
        let [x, y] = [0, 1].map(|index| {
            numbers
                .get(index)
                .cloned()
                .unwrap_or(Value::Number(f64::NAN))
        });
        match (name, &x, &y) {
            ("random", ..) => Ok(self.random()),
            ("min" | "max", ..) => self.extreme(name == "max", numbers),
            ("pow", Value::Number(x), Value::Number(y)) => Ok(Value::Number(power(*x, *y))),
            ("pow", ..) => self.binary(BinaryOperator::Exponential, &x, &y),
            ("atan2", Value::Number(x), Value::Number(y)) => Ok(Value::Number(x.atan2(*y))),
            (_, Value::Number(x), _) if name != "atan2" => Ok(Value::Number(of_one(name, *x))),
            ("floor" | "ceil" | "round" | "trunc", Value::Symbolic(_, Type::Int), _) => Ok(x),
            ("floor", ..) => Ok(self.apply(Operator::Floor, &[&x])),
            ("trunc", ..) => self.whole(&x),
            ("round", ..) => {
                let raised = self.binary(BinaryOperator::Addition, &x, &Value::Number(0.5))?;
                self.math_function("floor", &[raised])
            }
            ("ceil", ..) => {
                let negated = self.unary(UnaryOperator::UnaryNegation, &x)?;
                let floor = self.math_function("floor", &[negated])?;
                self.unary(UnaryOperator::UnaryNegation, &floor)
            }
            ("abs", ..) if self.is_less(&x, &0.into())? => {
                self.unary(UnaryOperator::UnaryNegation, &x)
            }
            ("abs", ..) => Ok(x),
            _ => Ok(self.derived(&format!("Math.{name}"), Type::Float, &numbers)),
        }
    }

    fn extreme(&mut self, is_largest: bool, numbers: Vec<Value>) -> Result {
        let mut best = Value::Number(if is_largest {
            f64::NEG_INFINITY
        } else {
            f64::INFINITY
        });
        for one in numbers {
            let (low, high) = if is_largest {
                (&best, &one)
            } else {
                (&one, &best)
            };
            let is_better = match (low, high) {
                _ if one.number().is_some_and(f64::is_nan) => return Ok(one),
                (Value::Number(low), Value::Number(high)) => low.total_cmp(high).is_lt(),
                _ => self.is_less(low, high)?,
            };
            if is_better {
                best = one;
            }
        }
        Ok(best)
    }

    /// The primitive in an object that `new String` or its like has made. Any other value stays as it is.
    pub fn unboxed(&self, value: &Value) -> Value {
        match self.class(value) {
            Some(Class::Boxed(primitive)) => primitive.clone(),
            _ => value.clone(),
        }
    }

    pub fn number_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let (first, this) = (
            nth(arguments, 0),
            self.settled(&self.unboxed(this), Type::Float),
        );
        match (name, &this) {
            ("Number", _) => arguments
                .first()
                .map_or(Ok(0.into()), |first| self.number_of(first)),
            ("Boolean", _) => self.is_truthy(first).map(Value::Bool),
            ("parseInt" | "parseFloat", _) => self.parse_number(name, first, nth(arguments, 1)),
            (_, Value::Object(_)) => {
                Err(self.error("TypeError", "this is neither a number nor a boolean"))
            }
            ("valueOf", _) => Ok(this),
            ("toString", _)
                if *first == Value::Undefined
                    || *first == 10.into()
                    || this.kind() == Some(Type::Bool) =>
            {
                self.text_of(&this)
            }
            (_, Value::Number(number)) => {
                let (count, range) = (
                    self.concrete_number(first)?,
                    if name == "toFixed" { 0..=100 } else { 2..=36 },
                );
                match u32::try_from(number::to_integer(count)) {
                    Ok(count) if range.contains(&count) && name == "toFixed" => {
                        Ok(number::to_fixed(*number, count as usize).as_str().into())
                    }
                    Ok(radix) if range.contains(&radix) => {
                        Ok(number::in_radix(*number, radix).as_str().into())
                    }
                    _ => {
                        Err(self.error("RangeError", &format!("{name}() argument is out of range")))
                    }
                }
            }
            _ => Ok(self.derived(name, Type::Text, [&this])),
        }
    }

    fn parse_number(&mut self, name: &str, text: &Value, radix: &Value) -> Result {
        let text = match self.known(text) {
            number @ Value::Symbolic(_, Type::Float | Type::Int)
                if *radix == Value::Undefined || *radix == 10.into() =>
            {
                return if name == "parseInt" {
                    self.whole(&number)
                } else {
                    Ok(number)
                };
            }
            _ => self.text_of(text)?,
        };
        let radix = if name == "parseInt" {
            number::to_int32(self.concrete_number(radix)?)
        } else {
            -1
        };
        match (&text, name, radix) {
            (Value::Text(text), "parseInt", _) => {
                Ok(Value::Number(number::parse_int(&text.to_string(), radix)))
            }
            (Value::Text(text), ..) => Ok(Value::Number(number::parse_float(&text.to_string()))),
            (_, "parseFloat", _) => self.parsed(&text, r"^\s*[+-]?\.?[0-9]", Operator::ParseFloat),
            (_, _, 0 | 10) => self.parsed(&text, r"^\s*[+-]?[0-9]", Operator::Number),
            (_, _, 16) => self.parsed(&text, r"^\s*[+-]?[0-9a-fA-F]", Operator::Hex),
            _ => Ok(self.derived(name, Type::Int, [&text])),
        }
    }
}
