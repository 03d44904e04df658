//! The functions that are built in.

use super::pattern::Pattern;
use super::{Datum, Type};

/// In bytes. A loop can double a text in each round.
const LONGEST_TEXT: usize = 1 << 20;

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
        let name = if name == "==" { "=" } else { name };
        Self::ALL.iter().copied().find(|one| one.name() == name)
    }

    /// Whether a call may have more than two arguments, which are taken from the left.
    pub fn chains(self) -> bool {
        use Operator::{Add, And, Concat, Multiply, Or};
        matches!(self, Add | Multiply | And | Or | Concat)
    }

    /// Returns nothing for a wrong type, a division by zero, a bad pattern or a text that is too long.
    pub fn apply(self, arguments: &[Datum]) -> Option<Datum> {
        use Datum::{Bool, Int, Text};
        Some(match (self, arguments) {
            (Self::Equal | Self::Unequal, [one, other]) if one.kind() == other.kind() => {
                Bool((one == other) == (self == Self::Equal))
            }
            (_, &[Int(one), Int(other)]) => self.of_numbers(one, other)?,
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
            _ => return None,
        })
    }

    fn of_numbers(self, one: i64, other: i64) -> Option<Datum> {
        use Datum::{Bool, Int};
        Some(match self {
            Self::Add => Int(one.wrapping_add(other)),
            Self::Subtract => Int(one.wrapping_sub(other)),
            Self::Multiply => Int(one.wrapping_mul(other)),
            Self::Divide if other != 0 => Int(one.wrapping_div(other)),
            Self::Remainder if other != 0 => Int(one.wrapping_rem(other)),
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
