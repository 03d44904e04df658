//! The functions that are built in.

use super::pattern::Pattern;
use super::strings::{self, LONGEST_TEXT};
use super::{Datum, Float, Type};

macro_rules! operators {
    ($($operator:ident $name:literal ($($argument:expr),*) $result:ident;)*) => {
        /// Each is described under its name in `docs/reference/constraint-language.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operator {
            $(#[doc = concat!("`", $name, "`")] $operator,)*
        }

        impl Operator {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$operator),*];

            /// As a program writes it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$operator => $name,)* }
            }

            /// The types of its arguments. Those that have none must have the same.
            pub fn takes(self) -> &'static [Option<Type>] {
                match self { $(Self::$operator => &[$($argument),*],)* }
            }

            /// The type of its result.
            pub fn gives(self) -> Type {
                match self { $(Self::$operator => Type::$result,)* }
            }
        }
    };
}

const INT: Option<Type> = Some(Type::Int);
const FLOAT: Option<Type> = Some(Type::Float);
const BOOL: Option<Type> = Some(Type::Bool);
const TEXT: Option<Type> = Some(Type::Text);

operators! {
    Add "+" (INT, INT) Int;
    Subtract "-" (INT, INT) Int;
    Multiply "*" (INT, INT) Int;
    Divide "/" (INT, INT) Int;
    Remainder "%" (INT, INT) Int;
    BitAnd "bit-and" (INT, INT) Int;
    BitOr "bit-or" (INT, INT) Int;
    BitXor "bit-xor" (INT, INT) Int;
    Int32 "int32" (INT) Int;
    FloorDivide "//" (INT, INT) Int;
    ShiftLeft "<<" (INT, INT) Int;
    ShiftRight ">>" (INT, INT) Int;
    Min "min" (INT, INT) Int;
    Max "max" (INT, INT) Int;
    FloatAdd "+." (FLOAT, FLOAT) Float;
    FloatSubtract "-." (FLOAT, FLOAT) Float;
    FloatMultiply "*." (FLOAT, FLOAT) Float;
    FloatDivide "/." (FLOAT, FLOAT) Float;
    FloatRemainder "%." (FLOAT, FLOAT) Float;
    ToFloat "float" (INT) Float;
    Floor "floor" (FLOAT) Int;
    Truncate "truncate" (FLOAT) Int;
    Equal "=" (None, None) Bool;
    Unequal "!=" (None, None) Bool;
    Less "<" (INT, INT) Bool;
    AtMost "<=" (INT, INT) Bool;
    Greater ">" (INT, INT) Bool;
    AtLeast ">=" (INT, INT) Bool;
    Not "not" (BOOL) Bool;
    And "and" (BOOL, BOOL) Bool;
    Or "or" (BOOL, BOOL) Bool;
    Length "length" (TEXT) Int;
    Concat "concat" (TEXT, TEXT) Text;
    CharAt "char-at" (TEXT, INT) Int;
    Number "number" (TEXT) Int;
    Hex "hex" (TEXT) Int;
    StartsWith "starts-with" (TEXT, TEXT) Bool;
    EndsWith "ends-with" (TEXT, TEXT) Bool;
    Contains "contains" (TEXT, TEXT) Bool;
    Matches "matches" (TEXT, TEXT) Bool;
    SortsBefore "sorts-before" (TEXT, TEXT) Bool;
    Substring "substring" (TEXT, INT, INT) Text;
    IndexOf "index-of" (TEXT, TEXT) Int;
    LastIndexOf "last-index-of" (TEXT, TEXT) Int;
    Search "search" (TEXT, TEXT) Int;
    Capture "capture" (TEXT, TEXT, INT) Text;
    Fields "fields" (TEXT, TEXT) Int;
    Field "field" (TEXT, TEXT, INT) Text;
    Replace "replace" (TEXT, TEXT, TEXT) Text;
    ReplaceAll "replace-all" (TEXT, TEXT, TEXT) Text;
    ReplaceMatch "replace-match" (TEXT, TEXT, TEXT) Text;
    ReplaceMatches "replace-matches" (TEXT, TEXT, TEXT) Text;
    Lower "lower" (TEXT) Text;
    Upper "upper" (TEXT) Text;
    Trim "trim" (TEXT) Text;
    FromCode "from-code" (INT) Text;
    Decimal "decimal" (INT) Text;
    ParseFloat "parse-float" (TEXT) Float;
    UrlEncode "url-encode" (TEXT, TEXT) Text;
    UrlDecode "url-decode" (TEXT) Text;
    Base64Encode "base64-encode" (TEXT) Text;
    Base64Decode "base64-decode" (TEXT) Text;
}

/// What C's `strtoll` makes of a text, and the rest of that.
pub(crate) fn leading_number(text: &str, radix: u32) -> (i64, &str) {
    let signed = text.trim_ascii_start();
    let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let is_digit = |one: char| one.is_digit(radix);
    let prefixed = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let bare = prefixed.filter(|rest| radix == 16 && rest.starts_with(is_digit));
    let digits = bare.unwrap_or(unsigned);
    if !digits.starts_with(is_digit) {
        return (0, text);
    }
    let sign = if signed.starts_with('-') { -1 } else { 1 };
    let mut number = 0_i64;
    for digit in digits.chars().map_while(|one| one.to_digit(radix)) {
        number = number.saturating_mul(radix.into());
        number = number.saturating_add(sign * i64::from(digit));
    }
    (number, digits.trim_start_matches(is_digit))
}

impl Operator {
    /// The one with this name.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "==" => "=",
            "&" => "bit-and",
            "|" => "bit-or",
            "^" => "bit-xor",
            _ => name,
        };
        Self::ALL.iter().copied().find(|one| one.name() == name)
    }

    /// Whether a call may have more than two arguments, which are taken from the left.
    pub fn chains(self) -> bool {
        use Operator::{Add, And, Concat, Multiply, Or};
        matches!(self, Add | Multiply | And | Or | Concat)
    }

    /// Whether its second argument is a regular expression.
    pub fn takes_pattern(self) -> bool {
        use Operator::{Capture, Matches, ReplaceMatch, ReplaceMatches, Search};
        matches!(
            self,
            Matches | Search | Capture | ReplaceMatch | ReplaceMatches
        )
    }

    /// Whether it fails if its second argument is zero.
    pub fn divides(self) -> bool {
        use Operator::{Divide, FloatDivide, FloatRemainder, FloorDivide, Remainder};
        matches!(
            self,
            Divide | Remainder | FloorDivide | FloatDivide | FloatRemainder
        )
    }

    /// What does the same to floating-point numbers, if anything does.
    pub fn for_floats(self) -> Option<Self> {
        Some(match self {
            Self::Add => Self::FloatAdd,
            Self::Subtract => Self::FloatSubtract,
            Self::Multiply => Self::FloatMultiply,
            Self::Divide => Self::FloatDivide,
            Self::Remainder => Self::FloatRemainder,
            Self::Equal
            | Self::Unequal
            | Self::Decimal
            | Self::Less
            | Self::AtMost
            | Self::Greater
            | Self::AtLeast => self,
            _ => return None,
        })
    }

    /// Returns nothing for a wrong type, a division by zero, a bad pattern or a result that is too large.
    pub fn apply(self, arguments: &[Datum]) -> Option<Datum> {
        use Datum::{Bool, Int, Text};
        Some(match (self, arguments) {
            (Self::Equal | Self::Unequal, [one, other]) if one.kind() == other.kind() => {
                Bool((one == other) == (self == Self::Equal))
            }
            (_, &[Int(one), Int(other)]) => self.of_numbers(one, other)?,
            (_, &[Datum::Float(one), Datum::Float(other)]) => self.of_floats(one, other)?,
            (Self::ToFloat, &[Int(number)]) => Datum::Float(Float::new(Float::near(number))?),
            (Self::Floor, [Datum::Float(number)]) => Int(Float::whole(number.get().floor())),
            (Self::Truncate, [Datum::Float(number)]) => Int(Float::whole(number.get())),
            (Self::Decimal, [Int(number)]) => Text(number.to_string()),
            (Self::Decimal, [Datum::Float(number)]) => Text(number.get().to_string()),
            (Self::FromCode, &[Int(code)]) => {
                let known = u32::try_from(code).ok().and_then(char::from_u32);
                Text(known.unwrap_or(char::REPLACEMENT_CHARACTER).into())
            }
            #[expect(clippy::cast_possible_truncation)]
            (Self::Int32, &[Int(number)]) => Int((number as i32).into()),
            (Self::Not, [Bool(truth)]) => Bool(!truth),
            (Self::And, [Bool(one), Bool(other)]) => Bool(one & other),
            (Self::Or, [Bool(one), Bool(other)]) => Bool(one | other),
            (Self::Length, [Text(text)]) => Int(text.chars().count().try_into().ok()?),
            (Self::Number, [Text(text)]) => Int(leading_number(text, 10).0),
            (Self::Hex, [Text(text)]) => Int(leading_number(text, 16).0),
            (Self::CharAt, [Text(text), Int(index)]) => {
                let index = usize::try_from(*index).ok();
                let found = index.and_then(|index| text.chars().nth(index));
                Int(found.map_or(-1, |one| u32::from(one).into()))
            }
            (Self::Concat, [Text(one), Text(other)]) if one.len() + other.len() <= LONGEST_TEXT => {
                Text(format!("{one}{other}"))
            }
            (Self::StartsWith, [Text(text), Text(part)]) => Bool(text.starts_with(part)),
            (Self::EndsWith, [Text(text), Text(part)]) => Bool(text.ends_with(part)),
            (Self::Contains, [Text(text), Text(part)]) => Bool(text.contains(part)),
            (Self::Matches, [Text(text), Text(pattern)]) => {
                Bool(Pattern::of(pattern).ok()?.is_in(text))
            }
            (_, [Text(text), rest @ ..]) if self.gives() == Type::Text => Text(
                self.edit(text, rest)
                    .filter(|text| text.len() <= LONGEST_TEXT)?,
            ),
            (_, [Text(text), rest @ ..]) => self.inspect(text, rest)?,
            _ => return None,
        })
    }

    fn inspect(self, text: &str, rest: &[Datum]) -> Option<Datum> {
        use Datum::{Bool, Int, Text};
        let position = |offset| Int(strings::position(text, offset));
        Some(match (self, rest) {
            (Self::SortsBefore, [Text(other)]) => Bool(text < other.as_str()),
            (Self::IndexOf, [Text(part)]) => position(text.find(part)),
            (Self::LastIndexOf, [Text(part)]) => position(text.rfind(part)),
            (Self::Search, [Text(pattern)]) => position(
                Pattern::of(pattern)
                    .ok()?
                    .group(text, 0)
                    .map(|all| all.start),
            ),
            (Self::Fields, [Text(separator)]) => {
                Int(strings::fields(text, separator).len().try_into().ok()?)
            }
            (Self::ParseFloat, []) => {
                let pattern = Pattern::of(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?");
                let start = pattern.ok()?.group(text.trim(), 0).unwrap_or_default();
                Datum::Float(Float::new(text.trim()[start].parse().unwrap_or(0.0))?)
            }
            _ => return None,
        })
    }

    fn edit(self, text: &str, rest: &[Datum]) -> Option<String> {
        use Datum::{Int, Text};
        let is_once = matches!(self, Self::Replace | Self::ReplaceMatch);
        let most = if is_once { 1 } else { usize::MAX };
        Some(match (self, rest) {
            (Self::Substring, &[Int(start), Int(end)]) => {
                strings::substring(text, start, end).into()
            }
            (Self::Capture, [Text(pattern), Int(group)]) => text[Pattern::of(pattern)
                .ok()?
                .group(text, *group)
                .unwrap_or_default()]
            .into(),
            (Self::Field, [Text(separator), Int(index)]) => {
                let index = usize::try_from(*index).unwrap_or(usize::MAX);
                strings::fields(text, separator)
                    .get(index)
                    .copied()
                    .unwrap_or_default()
                    .into()
            }
            (Self::Replace | Self::ReplaceAll, [Text(old), Text(new)]) => {
                strings::replace(text, old, new, most)?
            }
            (Self::ReplaceMatch | Self::ReplaceMatches, [Text(pattern), Text(new)]) => {
                strings::replace_matches(text, &*Pattern::of(pattern).ok()?, new, most)?
            }
            (Self::Lower, []) => text.to_lowercase(),
            (Self::Upper, []) => text.to_uppercase(),
            (Self::Trim, []) => text.trim().into(),
            (Self::UrlEncode, [Text(kept)]) => strings::url_encode(text, kept),
            (Self::UrlDecode, []) => strings::url_decode(text),
            (Self::Base64Encode, []) => strings::base64_encode(text).unwrap_or_default(),
            (Self::Base64Decode, []) => strings::base64_decode(text).unwrap_or_default(),
            _ => return None,
        })
    }

    fn of_floats(self, one: Float, other: Float) -> Option<Datum> {
        let result = match self {
            Self::FloatAdd => one.get() + other.get(),
            Self::FloatSubtract => one.get() - other.get(),
            Self::FloatMultiply => one.get() * other.get(),
            Self::FloatDivide => one.get() / other.get(),
            Self::FloatRemainder => one.get() % other.get(),
            _ if self.gives() == Type::Bool => return self.of_numbers(one.rank(), other.rank()),
            _ => return None,
        };
        Float::new(result).map(Datum::Float)
    }

    fn of_numbers(self, one: i64, other: i64) -> Option<Datum> {
        use Datum::{Bool, Int};
        Some(match self {
            Self::Add => Int(one.wrapping_add(other)),
            Self::Subtract => Int(one.wrapping_sub(other)),
            Self::Multiply => Int(one.wrapping_mul(other)),
            Self::Divide if other != 0 => Int(one.wrapping_div(other)),
            Self::Remainder if other != 0 => Int(one.wrapping_rem(other)),
            Self::FloorDivide if other != 0 => {
                let is_rounded_up = one.wrapping_rem(other) != 0 && (one < 0) != (other < 0);
                Int(one.wrapping_div(other) - i64::from(is_rounded_up))
            }
            Self::ShiftLeft => Int(one.unbounded_shl(other.try_into().unwrap_or(u32::MAX))),
            Self::ShiftRight => Int(one.unbounded_shr(other.try_into().unwrap_or(u32::MAX))),
            Self::Min => Int(one.min(other)),
            Self::Max => Int(one.max(other)),
            Self::BitAnd => Int(one & other),
            Self::BitOr => Int(one | other),
            Self::BitXor => Int(one ^ other),
            Self::Less => Bool(one < other),
            Self::AtMost => Bool(one <= other),
            Self::Greater => Bool(one > other),
            Self::AtLeast => Bool(one >= other),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_read_as_c_reads_them() {
        for (text, radix, expected) in [
            (" -12px", 10, (-12, "px")),
            ("0x1F.", 16, (31, ".")),
            ("0x", 16, (0, "x")),
            ("-x", 10, (0, "-x")),
            ("-99999999999999999999", 10, (i64::MIN, "")),
        ] {
            assert_eq!(super::leading_number(text, radix), expected);
        }
    }
}
