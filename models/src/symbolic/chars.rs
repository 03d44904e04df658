//! Sets of characters.

use std::fmt::{self, Display, Write};
use std::ops::RangeInclusive;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

/// The nicest to read come first.
const READABLE: [RangeInclusive<char>; 5] = [
    'a'..='z',
    '0'..='9',
    '!'..='~',
    ' '..=' ',
    '\u{a1}'..=char::MAX,
];
/// Each character that has a letter after a backslash.
const ESCAPES: [(char, char); 5] = [
    ('\t', 't'),
    ('\u{8}', 'b'),
    ('\n', 'n'),
    ('\r', 'r'),
    ('\u{c}', 'f'),
];

/// It prints as a guard, such as `[a-z\-]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chars(pub(super) ClassUnicode);

impl Default for Chars {
    fn default() -> Self {
        Self(ClassUnicode::empty())
    }
}

impl FromIterator<RangeInclusive<char>> for Chars {
    fn from_iter<T: IntoIterator<Item = RangeInclusive<char>>>(ranges: T) -> Self {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        let ranges = ranges.map(|range| ClassUnicodeRange::new(*range.start(), *range.end()));
        Self(ClassUnicode::new(ranges))
    }
}

impl Chars {
    /// Those of one range.
    pub fn of(range: RangeInclusive<char>) -> Self {
        Self::from_iter([range])
    }

    /// All of Unicode.
    pub fn all() -> Self {
        Self::of(char::MIN..=char::MAX)
    }

    /// In ascending order.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<char>> {
        self.0.iter().map(|range| range.start()..=range.end())
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = char> {
        self.ranges().flatten()
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ranges().map(|range| range.size_hint().0).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.ranges().is_empty()
    }

    /// Whether it is among them.
    pub fn contains(&self, one: char) -> bool {
        let ranges = self.0.ranges();
        let index = ranges.partition_point(|range| range.end() < one);
        ranges.get(index).is_some_and(|range| range.start() <= one)
    }

    /// Whether it has each character of a text.
    pub fn covers(&self, text: &str) -> bool {
        text.chars().all(|one| self.contains(one))
    }

    fn combined(&self, other: &Self, how: fn(&mut ClassUnicode, &ClassUnicode)) -> Self {
        let mut result = self.clone();
        how(&mut result.0, &other.0);
        result
    }

    /// Those in both.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        self.combined(other, ClassUnicode::intersect)
    }

    /// Those in either.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        self.combined(other, ClassUnicode::union)
    }

    /// Those that the other lacks.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self.combined(other, ClassUnicode::difference)
    }

    /// Two of them if there are two, as readable as can be.
    pub fn examples(&self) -> Vec<char> {
        let mut found = Vec::new();
        for wanted in READABLE.into_iter().chain([char::MIN..=char::MAX]) {
            let common = self.ranges().flat_map(|range| {
                *range.start().max(wanted.start())..=*range.end().min(wanted.end())
            });
            for one in common {
                found.extend((!found.contains(&one)).then_some(one));
                if found.len() == 2 {
                    return found;
                }
            }
        }
        found
    }

    pub(super) fn pick(&self, random: &mut fastrand::Rng) -> char {
        let mut index = random.usize(..self.len().max(1));
        let within = |mut range: RangeInclusive<char>| {
            let size = range.size_hint().0;
            range.nth(index).or_else(|| {
                index -= size;
                None
            })
        };
        self.ranges().find_map(within).unwrap_or_default()
    }

    /// Reads what stands between the brackets of a guard.
    pub fn parse(written: &str) -> Result<Self, String> {
        let (mut codes, mut ranges) = (&unescape(written)?[..], Vec::new());
        while let Some(((first, _), rest)) = codes.split_first() {
            let last;
            (last, codes) = match rest {
                [(0x2d, false), (last, _), rest @ ..] => (last, rest),
                _ => (first, rest),
            };
            if last < first {
                return Err("a range ends before it begins".into());
            }
            // Java's ranges have surrogates in them, which are no characters.
            let start = char::from_u32(*first).unwrap_or('\u{e000}');
            ranges.push(start..=char::from_u32(*last).unwrap_or('\u{d7ff}'));
        }
        Ok(ranges.into_iter().collect())
    }
}

/// The code of each character, and whether it was escaped.
pub fn unescape(written: &str) -> Result<Vec<(u32, bool)>, String> {
    let (mut rest, mut codes) = (written.chars(), Vec::new());
    while let Some(one) = rest.next() {
        codes.push(match (one == '\\').then(|| rest.next()) {
            None => (one.into(), false),
            Some(None) => return Err(r"a backslash must be written as \\".into()),
            Some(Some('u')) => {
                let text = rest.as_str();
                let split = text
                    .strip_prefix('{')
                    .map_or(text.split_at_checked(4), |braced| braced.split_once('}'));
                let read = split.and_then(|(digits, after)| {
                    let code = u32::from_str_radix(digits, 16).ok()?;
                    (code <= u32::from(char::MAX)).then_some((code, after))
                });
                let (code, after) =
                    read.ok_or(r"\u needs four hexadecimal digits, or braces as in \u{1f600}")?;
                rest = after.chars();
                (code, true)
            }
            Some(Some(letter)) if letter.is_ascii_alphanumeric() => {
                let Some((meant, _)) = ESCAPES.iter().find(|(_, known)| *known == letter) else {
                    return Err(format!(
                        r"\{letter} is no escape; there are \t \b \n \r \f and \uXXXX"
                    ));
                };
                (u32::from(*meant), true)
            }
            Some(Some(sign)) => (sign.into(), true),
        });
    }
    Ok(codes)
}

/// One character, with a backslash if it is one of `signs`.
pub fn escape(out: &mut impl Write, one: char, signs: &str) -> fmt::Result {
    let named = ESCAPES.iter().find(|(known, _)| *known == one);
    match (named, u32::from(one)) {
        (Some((_, letter)), _) => write!(out, "\\{letter}"),
        _ if signs.contains(one) => write!(out, "\\{one}"),
        (_, 0x20..0x7f) => out.write_char(one),
        (_, code @ ..0x10000) => write!(out, "\\u{code:04x}"),
        (_, code) => write!(out, "\\u{{{code:x}}}"),
    }
}

impl Display for Chars {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const SIGNS: &str = r#"-()[]'"\"#;
        out.write_char('[')?;
        for range in self.ranges() {
            escape(out, *range.start(), SIGNS)?;
            let size = range.size_hint().0;
            out.write_str(if size > 2 { "-" } else { "" })?;
            if size > 1 {
                escape(out, *range.end(), SIGNS)?;
            }
        }
        out.write_char(']')
    }
}
