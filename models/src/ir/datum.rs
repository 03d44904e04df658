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
    /// A finite number of double precision.
    Float,
}

impl Type {
    pub(super) const NAMES: [(Self, &str); 4] = [
        (Self::Int, "int"),
        (Self::Bool, "bool"),
        (Self::Text, "string"),
        (Self::Float, "float"),
    ];

    /// Its plainest value.
    pub fn zero(self) -> Datum {
        match self {
            Self::Int => Datum::Int(0),
            Self::Bool => Datum::Bool(false),
            Self::Text => Datum::Text(String::new()),
            Self::Float => Datum::Float(Float(0)),
        }
    }
}

/// A finite floating-point number. It is kept as its rank among all such, so that it compares, and
/// fits into an interval, like an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float(i64);

impl Float {
    /// Returns nothing for an infinity or a NaN.
    pub fn new(number: f64) -> Option<Self> {
        let size = number.abs().to_bits().cast_signed();
        let rank = if number < 0.0 { -size } else { size };
        number.is_finite().then_some(Self(rank))
    }

    /// Its value.
    pub fn get(self) -> f64 {
        let size = f64::from_bits(self.0.unsigned_abs());
        if self.0 < 0 { -size } else { size }
    }

    /// The one with a rank, or the nearest to it.
    pub(crate) fn ranked(rank: i128) -> Self {
        let highest = i128::from(f64::MAX.to_bits());
        Self(
            rank.min(highest)
                .max(-highest)
                .try_into()
                .unwrap_or_default(),
        )
    }

    pub(crate) fn rank(self) -> i64 {
        self.0
    }

    /// Without its fraction, or the nearest integer of 64 bits.
    #[expect(clippy::cast_possible_truncation)]
    pub(crate) fn whole(number: f64) -> i64 {
        number as i64
    }

    /// The nearest to an integer.
    #[expect(clippy::cast_precision_loss)]
    pub(crate) fn near(number: i64) -> f64 {
        number as f64
    }
}

/// A concrete value of each [`Type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Datum {
    Int(i64),
    Bool(bool),
    Text(String),
    Float(Float),
}

impl Datum {
    /// Its type.
    pub fn kind(&self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::Bool(_) => Type::Bool,
            Self::Text(_) => Type::Text,
            Self::Float(_) => Type::Float,
        }
    }

    pub(crate) fn int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(truth) => Some((*truth).into()),
            Self::Text(_) | Self::Float(_) => None,
        }
    }

    pub(crate) fn float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(number.get()),
            _ => None,
        }
    }

    /// Reads a number or a boolean.
    pub(super) fn parse(word: &str) -> Option<Self> {
        for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
            if let Some(digits) = word.strip_prefix(prefix) {
                let number = u64::from_str_radix(digits, radix).ok()?;
                return Some(Self::Int(number.cast_signed()));
            }
        }
        match word {
            "True" | "true" => Some(Self::Bool(true)),
            "False" | "false" => Some(Self::Bool(false)),
            _ if word.contains(['.', 'e']) => Float::new(word.parse().ok()?).map(Self::Float),
            _ => word.parse().ok().map(Self::Int),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}
