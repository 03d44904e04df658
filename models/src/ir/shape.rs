//! What is known of a value without knowing it: an interval, and for a text the characters that it may have.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::Datum;

/// From one number to another. It is empty if they are the wrong way round. Its ends are wider than a
/// value, so that arithmetic on them shows where values would wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval(pub i128, pub i128);

impl Interval {
    pub const ALL: Self = Self(i64::MIN as i128, i64::MAX as i128);
    pub const TRUTHS: Self = Self(0, 1);
    pub const LENGTHS: Self = Self(0, Self::ALL.1);

    pub fn only(number: impl Into<i128>) -> Self {
        let number = number.into();
        Self(number, number)
    }

    /// The least that has all of these.
    pub fn around(numbers: [i128; 4]) -> Self {
        numbers.iter().fold(Self::only(numbers[0]), |all, one| {
            Self(all.0.min(*one), all.1.max(*one))
        })
    }

    pub fn single(self) -> Option<i128> {
        (self.0 == self.1).then_some(self.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 > self.1
    }

    pub fn has(self, number: i128) -> bool {
        (self.0..=self.1).contains(&number)
    }

    pub fn meet(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    pub fn is_within(self, other: Self) -> bool {
        self.meet(other) == self
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0 - other.1, self.1 - other.0)
    }

    /// Without a number, as far as an interval can be.
    pub fn without(self, number: i128) -> Self {
        let (at_start, at_end) = (self.0 == number, self.1 == number);
        Self(self.0 + i128::from(at_start), self.1 - i128::from(at_end))
    }

    /// Its value that is nearest to a number.
    pub fn nearest(self, number: i128) -> i64 {
        let nearest = number.min(self.1).max(self.0);
        nearest.try_into().unwrap_or_default()
    }
}

/// A bit for each character of ASCII but the last, which stands for that and for all others.
pub type Characters = u128;

fn bit(character: u32) -> u32 {
    character.min(127)
}

pub fn characters_of(text: &str) -> Characters {
    text.chars().fold(0, |all, one| all | 1 << bit(one.into()))
}

fn characters_in(tree: &Hir) -> Characters {
    let span = |from: u32, to: u32| (bit(from)..=bit(to)).fold(0, |all, one| all | 1 << one);
    let parts = tree.kind().subs().iter();
    match tree.kind() {
        HirKind::Literal(literal) => characters_of(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => class.iter().fold(0, |all, range| {
            all | span(range.start().into(), range.end().into())
        }),
        HirKind::Class(Class::Bytes(_)) => Characters::MAX,
        _ => parts.fold(0, |all, part| all | characters_in(part)),
    }
}

/// Of a number, a truth as 0 or 1, or a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Of a text, that of its length, and of a floating-point number, that of its rank.
    pub interval: Interval,
    /// Those that a text may have.
    pub may: Characters,
    /// Those that it has for sure.
    pub must: Characters,
}

impl From<Interval> for Shape {
    fn from(interval: Interval) -> Self {
        Self {
            interval,
            may: Characters::MAX,
            must: 0,
        }
    }
}

impl Shape {
    pub fn of(datum: &Datum) -> Self {
        match datum.text() {
            Some(text) => Self {
                interval: Interval::only(text.chars().count() as u64),
                may: characters_of(text),
                must: characters_of(text),
            },
            None => match datum {
                Datum::Float(number) => Interval::only(number.rank()).into(),
                _ => Interval::only(datum.int().unwrap_or_default()).into(),
            },
        }
    }

    /// That of the texts in which a pattern matches.
    pub fn of_matches(tree: &Hir) -> Self {
        let properties = tree.properties();
        let characters = characters_in(tree);
        // Its lengths are in bytes, of which a character has up to four.
        let width = if characters >> 127 == 0 { 1 } else { 4 };
        let shortest = properties.minimum_len().unwrap_or(0).div_ceil(width) as i128;
        let is_anchored = properties.look_set_prefix().contains(Look::Start)
            && properties.look_set_suffix().contains(Look::End);
        if !is_anchored {
            return Interval(shortest, Interval::ALL.1).into();
        }
        let longest = properties.maximum_len();
        let longest = longest.map_or(Interval::ALL.1, |length| length as i128);
        Self {
            interval: Interval(shortest, longest),
            may: characters,
            must: 0,
        }
    }

    /// That of the texts that have one of this shape in them.
    pub fn extended(self) -> Self {
        Self {
            must: self.must,
            ..Interval(self.interval.0, Interval::ALL.1).into()
        }
    }

    /// That of the parts of a text of this shape.
    pub fn shortened(self) -> Self {
        Self {
            may: self.may,
            ..Interval(0, self.interval.1).into()
        }
    }

    /// Returns nothing if no value has both.
    pub fn meet(self, other: Self) -> Option<Self> {
        let both = Self {
            interval: self.interval.meet(other.interval),
            may: self.may & other.may,
            must: self.must | other.must,
        };
        let has_room = both.must == 0 || i128::from(both.must.count_ones()) <= both.interval.1;
        (!both.interval.is_empty() && both.must & !both.may == 0 && has_room).then_some(both)
    }
}
