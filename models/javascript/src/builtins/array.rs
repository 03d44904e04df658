//! The methods of arrays that take no function.

use std::ops::Range;

use pixelfuzz_models::ir::Operator;

use crate::machine::{Machine, Result};
use crate::value::{Class, Key, Value, nth};
use crate::{meter, number};

impl Machine<'_> {
    /// The elements of an array, or of anything with a length.
    pub fn list_of(&mut self, value: &Value) -> Result<Vec<Option<Value>>> {
        if value.is_nullish() {
            return Ok(Vec::new());
        }
        if self.is_array(value) || matches!(value, Value::Unknown(_)) {
            return match self.class(value) {
                Some(Class::Array(elements)) => {
                    meter::scan(elements.len());
                    Ok(elements.iter().cloned().collect())
                }
                _ => Ok(self.iterate(value)?.into_iter().map(Some).collect()),
            };
        }
        let length = self.get(value, &"length".into())?;
        let length = number::to_size(self.concrete_number(&length)?);
        self.reserve(length.saturating_mul(128))?;
        meter::work(length);
        (0..length)
            .map(|index| self.lookup(value, &Key::Index(index)))
            .collect()
    }

    fn position(&mut self, argument: &Value, length: usize, default: usize) -> Result<usize> {
        Ok(match argument {
            Value::Undefined => default,
            _ => number::relative(self.concrete_number(argument)?, length),
        })
    }

    fn range(&mut self, arguments: &[Value], length: usize) -> Result<Range<usize>> {
        let start = self.position(nth(arguments, 0), length, 0)?;
        Ok(start..self.position(nth(arguments, 1), length, length)?.max(start))
    }

    pub fn array_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let first = nth(arguments, 0);
        match (name, arguments) {
            ("Array", [length])
                if length.kind().is_some()
                    && !length.is_text()
                    && !matches!(length, Value::Bool(_)) =>
            {
                let length = self.concrete_number(length)?;
                if number::of_size(number::to_size(length)) != length || length > u32::MAX.into() {
                    return Err(self.error("RangeError", "Invalid array length"));
                }
                let array = self.new_array([None; 0])?;
                self.set(&array, "length".into(), Value::Number(length))
                    .map(|()| array)
            }
            ("Array", _) => self.new_array(arguments.iter().cloned()),
            ("isArray", [Value::Unknown(index), ..]) => self
                .decide(format!("{} is an array", self.unknowns[*index].label))
                .map(Value::Bool),
            ("isArray", _) => Ok(Value::Bool(
                self.is_array(first) && self.prototype_of(first) != self.prototypes.object,
            )),
            ("join", _) => {
                let separator = if *first == Value::Undefined {
                    ",".into()
                } else {
                    self.text_of(first)?
                };
                self.join(this, &separator)
            }
            ("slice", _) if self.is_array(this) => {
                let length = self.elements(this)?.len();
                let range = self.range(arguments, length)?;
                let part: Vec<_> = self
                    .elements(this)?
                    .iter()
                    .skip(range.start)
                    .take(range.len())
                    .cloned()
                    .collect();
                self.new_array(part)
            }
            ("slice", _) => {
                let all = self.list_of(this)?;
                let range = self.range(arguments, all.len())?;
                self.new_array(all[range].to_vec())
            }
            ("concat", _) => {
                let mut all = Vec::new();
                for part in [this].into_iter().chain(arguments) {
                    all.extend(if self.is_array(part) {
                        self.list_of(part)?
                    } else {
                        vec![Some(part.clone())]
                    });
                    self.reserve(size_of_val(&all[..]))?;
                }
                self.new_array(all)
            }
            _ if self.is_array(this) => self.change_array(name, this, arguments),
            _ => {
                // Anything else with a length is changed by way of a copy.
                let copy = self.list_of(this).and_then(|all| self.new_array(all))?;
                let result = self.change_array(name, &copy, arguments)?;
                self.copy_properties(this, &copy)?;
                let length = self.elements(&copy)?.len();
                self.set(this, "length".into(), length.into())
                    .map(|()| result)
            }
        }
    }

    fn change_array(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        if matches!(this, Value::Object(index) if self.objects[*index].is_frozen) {
            return Err(self.error("TypeError", "Cannot change a frozen array"));
        }
        self.grow(arguments.len())?;
        let (elements, added) = (self.elements(this)?, arguments.iter().cloned().map(Some));
        match name {
            "push" => elements.extend(added),
            "unshift" => added.rev().for_each(|one| elements.push_front(one)),
            "pop" | "shift" => {
                let taken = if name == "pop" {
                    elements.pop_back()
                } else {
                    elements.pop_front()
                };
                return Ok(taken.flatten().unwrap_or_default());
            }
            "reverse" => {
                meter::scan(elements.len());
                elements.make_contiguous().reverse();
                return Ok(this.clone());
            }
            _ => {
                let length = elements.len();
                let start = self.position(nth(arguments, 0), length, 0)?;
                let count = match arguments {
                    [] => 0,
                    [_] => length,
                    [_, count, ..] => number::to_size(self.concrete_number(count)?),
                };
                meter::scan(length);
                let elements = self.elements(this)?;
                let mut removed = elements.split_off(start.min(elements.len()));
                elements.extend(
                    added
                        .skip(2)
                        .chain(removed.split_off(count.min(removed.len()))),
                );
                return self.new_array(removed);
            }
        }
        Ok(elements.len().into())
    }

    pub fn join(&mut self, array: &Value, separator: &Value) -> Result {
        if let Some([text, old]) = self
            .split_parts(array)
            .filter(|[_, old]| *old != "".into() || *separator == "".into())
        {
            return Ok(if old == *separator {
                text
            } else {
                self.apply(Operator::ReplaceAll, &[&text, &old, separator])
            });
        }
        // Concrete texts gather in a buffer, and the result grows only where one is symbolic.
        let (mut result, mut units) = (Value::from(""), Vec::new());
        for (index, element) in self.list_of(array)?.into_iter().enumerate() {
            self.tick()?;
            let element = element.filter(|element| !element.is_nullish() && element != array);
            let text = element.map(|element| self.text_of(&element)).transpose()?;
            for part in (index > 0).then_some(separator).into_iter().chain(&text) {
                if let Value::Text(text) = part {
                    self.reserve_text(units.len() + text.len())?;
                    units.extend_from_slice(text);
                } else {
                    result =
                        self.concat(&result, &Value::Text(std::mem::take(&mut units).into()))?;
                    result = self.concat(&result, part)?;
                }
            }
        }
        self.concat(&result, &Value::Text(units.into()))
    }
}
