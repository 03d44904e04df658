//! The methods of strings, on concrete values.

use pixelfuzz_models::ir::{Operator, Type};

use crate::machine::{Machine, Result};
use crate::text::{Text, is_space};
use crate::value::{Value, nth};
use crate::{meter, number};

pub const METHODS: &str = "toString valueOf charAt charCodeAt indexOf lastIndexOf includes startsWith endsWith slice substring \
    substr toLowerCase toUpperCase trim trimStart trimEnd repeat split replace replaceAll match matchAll search";

/// The first of some positions at which a text has a part.
pub fn find(
    text: &Text,
    part: &[u16],
    mut positions: impl Iterator<Item = usize>,
) -> Option<usize> {
    let mut work = 0;
    let found = positions.find(|position| {
        let is_candidate = part
            .first()
            .is_none_or(|first| text.get(*position) == Some(first));
        work += 4 + if is_candidate { part.len() } else { 0 };
        is_candidate && text.has_at(part, *position)
    });
    meter::scan(work);
    found
}

fn with_case(text: &[u16], is_upper: bool) -> Value {
    // Halves of surrogate pairs are kept apart, since a Rust string cannot hold them.
    let (mut result, mut run) = (Vec::new(), String::new());
    let flush = |run: &mut String, result: &mut Vec<u16>| {
        result.extend(
            if is_upper {
                run.to_uppercase()
            } else {
                run.to_lowercase()
            }
            .encode_utf16(),
        );
        run.clear();
    };
    meter::work(text.len() / 2);
    for one in char::decode_utf16(text.iter().copied()) {
        match one {
            Ok(one) => run.push(one),
            Err(half) => {
                flush(&mut run, &mut result);
                result.push(half.unpaired_surrogate());
            }
        }
    }
    flush(&mut run, &mut result);
    Value::Text(result.into())
}

/// A method that takes positions. `None` stands for `undefined`.
fn by_position(name: &str, text: &Text, first: Option<f64>, second: Option<f64>) -> Value {
    let (length, start) = (text.len(), first.unwrap_or(0.0));
    let unit = || {
        usize::try_from(number::to_integer(start))
            .ok()
            .and_then(|index| text.get(index..=index))
    };
    let clamped = |position: f64| number::to_size(position).min(length);
    let (start, end) = match name {
        "charAt" => return unit().unwrap_or_default().into(),
        "charCodeAt" => return Value::Number(unit().map_or(f64::NAN, |unit| unit[0].into())),
        "slice" => (
            number::relative(start, length),
            second.map_or(length, |end| number::relative(end, length)),
        ),
        "substring" => {
            let (one, other) = (clamped(start), second.map_or(length, clamped));
            (one.min(other), one.max(other))
        }
        _ => {
            let start = number::relative(start, length);
            (start, length.min(start + second.map_or(length, clamped)))
        }
    };
    text[start..end.max(start)].into()
}

fn by_part(name: &str, text: &Text, part: &Text, position: Option<f64>) -> Value {
    let clamped = position.map(|position| number::to_size(position).min(text.len()));
    let (start, end) = (clamped.unwrap_or(0), clamped.unwrap_or(text.len()));
    let index = |found: Option<usize>| found.map_or(Value::Number(-1.0), Value::from);
    match name {
        "indexOf" => index(find(text, part, start..=text.len())),
        "lastIndexOf" if position.is_some_and(f64::is_nan) => {
            index(find(text, part, (0..=text.len()).rev()))
        }
        "lastIndexOf" => index(find(text, part, (0..=end).rev())),
        "includes" => Value::Bool(find(text, part, start..=text.len()).is_some()),
        "startsWith" => Value::Bool(text.has_at(part, start)),
        _ => Value::Bool(text[..end].ends_with(part)),
    }
}

impl Machine<'_> {
    /// A number, unless the argument is missing.
    fn optional_number(&mut self, argument: &Value) -> Result {
        if *argument == Value::Undefined {
            Ok(Value::Undefined)
        } else {
            self.number_of(argument)
        }
    }

    pub fn string_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let (first, second) = (nth(arguments, 0), nth(arguments, 1));
        let this = match (name, self.unboxed(this)) {
            ("String", _) => {
                return arguments
                    .first()
                    .map_or(Ok("".into()), |first| self.text_of(first));
            }
            ("fromCharCode", _) => return self.text_of_codes(arguments),
            ("toString" | "valueOf", Value::Object(_)) => return Ok("".into()),
            (_, this) if this.is_nullish() => {
                return Err(self.error(
                    "TypeError",
                    &format!("{name} is called on null or undefined"),
                ));
            }
            (_, this) => self.text_of(&this)?,
        };
        match name {
            "toString" | "valueOf" => Ok(this),
            "split" => self.split(&this, first, second),
            "replace" | "replaceAll" => self.replace(&this, first, second, name == "replaceAll"),
            "match" | "matchAll" | "search" => self.match_text(name, &this, first),
            "repeat" => self.repeat_text(&this, first),
            "charAt" | "charCodeAt" | "slice" | "substring" | "substr" => {
                let (first, second) = (self.optional_number(first)?, self.optional_number(second)?);
                match &this {
                    Value::Text(text) if !first.is_symbolic() && !second.is_symbolic() => {
                        Ok(by_position(name, text, first.number(), second.number()))
                    }
                    _ => self.symbolic_part(name, &this, &first, &second),
                }
            }
            "indexOf" | "lastIndexOf" | "includes" | "startsWith" | "endsWith" => {
                match (&this, self.text_of(first)?, self.optional_number(second)?) {
                    (Value::Text(text), Value::Text(part), position) if !position.is_symbolic() => {
                        self.reserve_search(text, &part)?;
                        Ok(by_part(name, text, &part, position.number()))
                    }
                    (_, part, position) => self.symbolic_search(name, &this, &part, &position),
                }
            }
            _ => Ok(self.recased_or_trimmed(name, &this)),
        }
    }

    /// Refuses a search whose worst case would take minutes, since it cannot be interrupted.
    pub fn reserve_search(&mut self, text: &Text, part: &Text) -> Result<()> {
        if text
            .len()
            .saturating_sub(part.len())
            .saturating_mul(part.len())
            > 1 << 37
        {
            return Err(self.give_up("a search for a very long string in another"));
        }
        Ok(())
    }

    fn recased_or_trimmed(&mut self, name: &str, this: &Value) -> Value {
        let Value::Text(text) = this else {
            return match name {
                "toLowerCase" => self.apply(Operator::Lower, &[this]),
                "toUpperCase" => self.apply(Operator::Upper, &[this]),
                "trim" => self.apply(Operator::Trim, &[this]),
                "trimStart" => {
                    self.apply(Operator::ReplaceMatch, &[this, &r"^\s+".into(), &"".into()])
                }
                _ => self.apply(Operator::ReplaceMatch, &[this, &r"\s+$".into(), &"".into()]),
            };
        };
        if name.ends_with("Case") {
            return with_case(text, name == "toUpperCase");
        }
        meter::scan(text.len());
        let spaces = |units: &mut dyn Iterator<Item = &u16>| {
            units.take_while(|unit| is_space(**unit)).count()
        };
        let rest = &text[if name == "trimEnd" {
            0
        } else {
            spaces(&mut text.iter())
        }..];
        rest[..rest.len()
            - if name == "trimStart" {
                0
            } else {
                spaces(&mut rest.iter().rev())
            }]
            .into()
    }

    fn text_of_codes(&mut self, codes: &[Value]) -> Result {
        let codes: Vec<_> = codes
            .iter()
            .map(|code| self.number_of(code))
            .collect::<Result<_>>()?;
        if let Some(units) = codes
            .iter()
            .map(|code| code.number().map(number::to_unit))
            .collect::<Option<Vec<_>>>()
        {
            return Ok(Value::Text(units.into()));
        }
        codes.iter().try_fold("".into(), |all, code| {
            let code = self.whole(code)?;
            let unit = self.apply(Operator::BitAnd, &[&code, &0xffff.into()]);
            let one = self.apply(Operator::FromCode, &[&unit]);
            self.concat(&all, &one)
        })
    }

    fn repeat_text(&mut self, this: &Value, count: &Value) -> Result {
        let count = self.concrete_number(count)?;
        if count <= -1.0 || count.is_infinite() {
            return Err(self.error("RangeError", "Invalid count value"));
        }
        match (this, number::to_size(count)) {
            (Value::Text(text), count) => {
                self.reserve_text(text.len().saturating_mul(count))?;
                Ok(Value::Text(text.repeat(count).into()))
            }
            (_, count @ ..=64) => (0..count).try_fold("".into(), |all, _| self.concat(&all, this)),
            _ => Ok(self.derived("repeat", Type::Text, [this])),
        }
    }
}
