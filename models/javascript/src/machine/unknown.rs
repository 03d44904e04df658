//! Values from outside the script, whose types are narrowed only as far as the script asks about them.
//!
//! An unknown can be read from, called and compared, and each of those gives another. Once it is used as a
//! primitive, it becomes an input of the type that the use suggests.

use pixelfuzz_models::ir::{Datum, Operator, Type};

use super::state::{Machine, Origin, Result, Unknown};
use crate::report::Reason;
use crate::value::{Key, Map, Value};
use crate::{meter, number};

pub const UNDEFINED: u8 = 1;
pub const NULL: u8 = 2;
pub const BOOLEAN: u8 = 4;
pub const NUMBER: u8 = 8;
pub const STRING: u8 = 16;
pub const OBJECT: u8 = 32;
pub const FUNCTION: u8 = 64;
pub const ANY: u8 = 127;
const NULLISH: u8 = UNDEFINED | NULL;
const TYPE_NAMES: [(&str, u8); 6] = [
    ("undefined", UNDEFINED),
    ("boolean", BOOLEAN),
    ("number", NUMBER),
    ("string", STRING),
    ("object", OBJECT | NULL),
    ("function", FUNCTION),
];

/// In characters.
const LONGEST_LABEL: usize = 200;
const LONGEST_QUOTE: usize = 60;
const BYTES_PER_UNKNOWN: usize = 1024;

fn bit_of(kind: Type) -> u8 {
    match kind {
        Type::Bool => BOOLEAN,
        Type::Int | Type::Float => NUMBER,
        Type::Text => STRING,
    }
}

impl Unknown {
    pub fn is_function(&self) -> bool {
        self.types & !UNDEFINED == FUNCTION
    }
}

impl Machine<'_> {
    /// Makes one that is unlike all others. Someone who attacks the script may choose its value.
    pub fn new_unknown(&mut self, label: &str, name: &str, origin: Origin, types: u8) -> usize {
        meter::work(50);
        self.memory.grow(BYTES_PER_UNKNOWN);
        let start = label
            .char_indices()
            .rev()
            .nth(LONGEST_LABEL)
            .map(|(start, _)| start);
        let label =
            self.unique(&start.map_or(label.into(), |start| format!("…{}", &label[start..])));
        self.unknowns.push(Unknown {
            label,
            name: name.chars().take(LONGEST_LABEL).collect(),
            owner: String::new(),
            origin,
            is_controlled: origin == Origin::Free,
            types,
            is_truthy: None,
            unequal: Vec::new(),
            primitive: None,
            properties: Map::default(),
        });
        self.unknowns.len() - 1
    }

    /// Notes a construct that the run cannot follow, and gives an unknown in its place.
    pub fn unsupported(&mut self, what: &str) -> Value {
        self.gap(Reason::Unsupported, format!("{what} is not supported"));
        let index = self.new_unknown(&format!("the result of {what}"), "", Origin::Free, ANY);
        self.unknowns[index].is_controlled = false;
        Value::Unknown(index)
    }

    /// A value as a label or a question shows it.
    pub fn describe(&self, value: &Value) -> String {
        match value {
            Value::Undefined => "undefined".into(),
            Value::Null => "null".into(),
            Value::Bool(truth) => truth.to_string(),
            Value::Number(number) => number::to_text(*number),
            Value::Text(text) => {
                let start = String::from_utf16_lossy(&text[..text.len().min(LONGEST_QUOTE)]);
                Datum::Text(if text.len() > LONGEST_QUOTE {
                    start + "…"
                } else {
                    start
                })
                .to_string()
            }
            Value::Unknown(index) => self.unknowns[*index].label.clone(),
            Value::Symbolic(term, _) => format!("…{}…", term.inputs().next().unwrap_or_default()),
            Value::Object(_) if self.is_function(value) => "function".into(),
            Value::Object(_) => "{…}".into(),
        }
    }

    /// The primitive that an unknown has turned out to be. Any other value stays as it is.
    pub fn known(&self, value: &Value) -> Value {
        let Value::Unknown(index) = value else {
            return value.clone();
        };
        match &self.unknowns[*index] {
            Unknown {
                primitive: Some(primitive),
                types,
                ..
            } if types & (OBJECT | FUNCTION) == 0 => primitive.clone(),
            Unknown {
                types: UNDEFINED | NULLISH,
                ..
            } => Value::Undefined,
            Unknown { types: NULL, .. } => Value::Null,
            _ => value.clone(),
        }
    }

    /// The primitive of an unknown. Any other value stays as it is.
    pub fn settled(&mut self, value: &Value, hint: Type) -> Value {
        match value {
            Value::Unknown(index) => self.primitive_of_unknown(*index, hint),
            _ => value.clone(),
        }
    }

    pub fn primitive_of_unknown(&mut self, index: usize, hint: Type) -> Value {
        let unknown = &self.unknowns[index];
        match (&unknown.primitive, self.known(&Value::Unknown(index))) {
            (Some(primitive), _) => return primitive.clone(),
            (_, known) if known.is_nullish() => return known,
            _ => {}
        }
        let possible = [hint, Type::Text, Type::Float, Type::Bool]
            .into_iter()
            .find(|kind| unknown.types & bit_of(*kind) != 0);
        // An object stays one, and the input stands for what it converts to.
        let types = possible.map_or(unknown.types, bit_of);
        let primitive = self.host_input(index, possible.unwrap_or(hint));
        let unknown = &mut self.unknowns[index];
        (unknown.types, unknown.primitive) = (types, Some(primitive.clone()));
        let (mut unequal, is_truthy) = (std::mem::take(&mut unknown.unequal), unknown.is_truthy);
        let length = unknown.properties.get(&Key::from("length")).cloned();
        if let (Some(kind), true) = (primitive.kind(), primitive.is_symbolic()) {
            let zero = Value::from(&kind.zero());
            unequal.retain(|value| value.kind().map(bit_of) == Some(bit_of(kind)));
            let pairs = unequal
                .into_iter()
                .map(|value| (value, false))
                .chain(is_truthy.map(|truth| (zero, !truth)));
            for (value, is_equal) in pairs {
                if let Ok(condition) = self.equals(&primitive, &value, true) {
                    self.assume(&condition, is_equal);
                }
            }
            if let (Some(asked), Type::Text) = (length, kind) {
                let (asked, length) = (self.settled(&asked, Type::Int), self.length_of(&primitive));
                let condition = self.apply(Operator::Equal, &[&asked, &length]);
                self.assume(&condition, true);
            }
        }
        primitive
    }

    /// Whether an unknown has one of some types.
    fn narrow(
        &mut self,
        index: usize,
        types: u8,
        question: impl FnOnce(&str) -> String,
    ) -> Result<bool> {
        let unknown = &self.unknowns[index];
        let has = match (unknown.types & types, unknown.types & !types) {
            (0, _) => false,
            (_, 0) => true,
            _ => self.decide(question(&unknown.label))?,
        };
        self.unknowns[index].types &= if has { types } else { !types };
        Ok(has)
    }

    pub fn is_undefined(&mut self, value: &Value) -> Result<bool> {
        match value {
            Value::Unknown(index) => {
                self.narrow(*index, UNDEFINED, |label| format!("{label} is undefined"))
            }
            _ => Ok(*value == Value::Undefined),
        }
    }

    pub fn is_nullish(&mut self, value: &Value) -> Result<bool> {
        match value {
            Value::Unknown(index) => self.narrow(*index, NULLISH, |label| {
                format!("{label} is null or undefined")
            }),
            _ => Ok(value.is_nullish()),
        }
    }

    pub fn is_unknown_truthy(&mut self, index: usize) -> Result<bool> {
        let unknown = &self.unknowns[index];
        if unknown.types & !(OBJECT | FUNCTION) == 0 || unknown.types & !NULLISH == 0 {
            return Ok(unknown.types & NULLISH == 0);
        }
        if unknown.types.is_power_of_two() {
            let primitive = self.primitive_of_unknown(index, Type::Text);
            return self.is_truthy(&primitive);
        }
        let truth = self.decide(format!("{} is truthy", unknown.label))?;
        self.unknowns[index].is_truthy = Some(truth);
        self.unknowns[index].types &= if truth {
            !NULLISH
        } else {
            !(OBJECT | FUNCTION)
        };
        Ok(truth)
    }

    /// The name of its type, or an unknown that forks only when it is compared.
    pub fn type_of_unknown(&mut self, index: usize) -> Value {
        let unknown = &self.unknowns[index];
        match TYPE_NAMES
            .iter()
            .find(|(_, types)| unknown.types & !types == 0)
        {
            Some((name, _)) => (*name).into(),
            None => Value::Unknown(self.new_unknown(
                &format!("typeof {}", unknown.label),
                "",
                Origin::TypeOf(index),
                STRING,
            )),
        }
    }

    pub fn equals_unknown(&mut self, index: usize, other: &Value, is_strict: bool) -> Result {
        let (own, unknown) = (Value::Unknown(index), &self.unknowns[index]);
        let bit = other.kind().map_or(0, bit_of);
        let is_equal = match (unknown.origin, other) {
            _ if *other == own => true,
            (Origin::TypeOf(subject), Value::Text(name)) => {
                let types = TYPE_NAMES
                    .iter()
                    .find(|(known, _)| name.is(known))
                    .map_or(0, |(_, types)| *types);
                self.narrow(subject, types, |label| {
                    format!("typeof {label} is \"{name}\"")
                })?
            }
            (_, Value::Undefined | Value::Null) if !is_strict => self.is_nullish(&own)?,
            (_, Value::Undefined) => self.is_undefined(&own)?,
            (_, Value::Null) => self.narrow(index, NULL, |label| format!("{label} is null"))?,
            (_, Value::Object(_)) if *other != self.global => false,
            (_, Value::Unknown(second))
                if (unknown.types & self.unknowns[*second].types) & STRING != 0 =>
            {
                let (own, other) = (
                    self.settled(&own, Type::Text),
                    self.settled(other, Type::Text),
                );
                return self.equals(&own, &other, is_strict);
            }
            (_, Value::Object(_) | Value::Unknown(_)) => {
                self.decide(format!("{} is {}", unknown.label, self.describe(other)))?
            }
            _ if (is_strict && unknown.types & bit == 0) || unknown.unequal.contains(other) => {
                false
            }
            // Where it differs from a constant, it may still have any type.
            _ if !other.is_symbolic() && unknown.types & bit != 0 && unknown.types != bit => {
                if !self.decide(format!("{} is {}", unknown.label, self.describe(other)))? {
                    self.unknowns[index].unequal.push(other.clone());
                    return Ok(Value::Bool(false));
                }
                let primitive = self.settled(&own, other.kind().unwrap_or(Type::Text));
                let condition = self.equals(&primitive, other, true)?;
                self.assume(&condition, true);
                condition != Value::Bool(false)
            }
            _ => {
                let primitive = self.settled(&own, other.kind().unwrap_or(Type::Text));
                return self.equals(&primitive, other, is_strict);
            }
        };
        Ok(Value::Bool(is_equal))
    }

    /// The label of a call, and whether it has symbolic arguments. A replay keeps to what the first run has seen.
    pub fn call_label(&mut self, callee: &str, arguments: &[Value]) -> (String, bool) {
        let count = self.counts.calls.entry(self.site).or_default();
        *count += 1;
        let key = (self.site, *count);
        if let Some(label) = self.path.labels.get(&key) {
            return (label.clone(), true);
        }
        let listed: Vec<_> = arguments
            .iter()
            .take(4)
            .map(|one| self.describe(one))
            .collect();
        let (label, is_symbolic) = (
            format!("{callee}({})", listed.join(", ")),
            arguments.iter().any(Value::is_symbolic),
        );
        if is_symbolic {
            self.path.labels.insert(key, label.clone());
        }
        (label, is_symbolic)
    }

    /// The unknown that a function such as `eval` gives, if its argument is symbolic.
    pub fn opaque_result(&mut self, callee: &str, argument: &Value) -> Option<Value> {
        let (label, is_symbolic) = self.call_label(callee, std::slice::from_ref(argument));
        is_symbolic.then(|| Value::Unknown(self.new_unknown(&label, "", Origin::Free, ANY)))
    }
}
