//! Concrete values and their types.

use std::collections::BTreeMap;

/// A value for each input, by its name.
pub type Inputs = BTreeMap<String, Datum>;

/// What kind of thing a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Of 64 bits with a sign. It wraps around.
    Int,
    /// True or false.
    Bool,
    /// Unicode characters.
    Text,
}

impl Type {
    pub(super) const NAMES: [(Self, &str); 3] = [
        (Self::Int, "int"),
        (Self::Bool, "bool"),
        (Self::Text, "string"),
    ];

    /// Its plainest value.
    pub fn zero(self) -> Datum {
        match self {
            Self::Int => Datum::Int(0),
            Self::Bool => Datum::Bool(false),
            Self::Text => Datum::Text(String::new()),
        }
    }
}

/// A concrete value of each [`Type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Datum {
    Int(i64),
    Bool(bool),
    Text(String),
}

impl Datum {
    /// Its type.
    pub fn kind(&self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::Bool(_) => Type::Bool,
            Self::Text(_) => Type::Text,
        }
    }

    pub(crate) fn int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(truth) => Some((*truth).into()),
            Self::Text(_) => None,
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}
