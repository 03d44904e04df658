//! The parts of some material that stand for a value.

use pixelfuzz_harness::Notation;
use pixelfuzz_models::ir::{Datum, Inputs, Term};

use super::symbolic_input::{Span, SymbolicInput};

/// No text is made longer for its length alone.
const LONGEST: usize = 4096;
/// More of a number's decimals would not fit beside its whole part.
const MOST_DECIMALS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// With this many decimals. Its value is counted in the last of those.
    Decimal(usize),
    Hexadecimal,
    /// A number without a sign, with its lowest byte first or last.
    LittleEndian,
    BigEndian,
    /// That of the whole piece.
    Length,
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub span: Span,
    pub kind: Kind,
    pub value: Datum,
    /// The index of the action that it comes from, unless that is a file.
    pub action: Option<usize>,
}

/// A file's bytes are each one character.
pub fn as_text(bytes: &[u8], is_typed: bool) -> String {
    if is_typed {
        String::from_utf8_lossy(bytes).into()
    } else {
        bytes.iter().copied().map(char::from).collect()
    }
}

impl Variable {
    /// Returns nothing if the span is no such thing. Bytes past the end are zeroes.
    pub fn new(material: &SymbolicInput, span: Span, kind: Kind) -> Option<Self> {
        let bytes = material.bytes(&span);
        let text = || str::from_utf8(bytes).ok();
        let shift_in = |sum: i64, byte: &u8| sum << 8 | i64::from(*byte);
        let value = match kind {
            Kind::Decimal(_) => Datum::Int(text()?.replace('.', "").parse().ok()?),
            Kind::Hexadecimal => Datum::Int(u64::from_str_radix(text()?, 16).ok()?.cast_signed()),
            Kind::LittleEndian => Datum::Int(bytes.iter().rev().fold(0, shift_in)),
            Kind::BigEndian => Datum::Int(bytes.iter().fold(0, shift_in)),
            Kind::Length => Datum::Int(bytes.len().try_into().ok()?),
            Kind::Text => Datum::Text(as_text(bytes, material.is_typed())),
        };
        Some(Self {
            action: material.pieces[span.piece].0,
            span,
            kind,
            value,
        })
    }

    /// The number that a span begins with.
    pub fn number_at(material: &SymbolicInput, span: &Span, notation: Notation) -> Option<Self> {
        let bytes = material.bytes(span);
        let run = |from: usize, is_digit: fn(&u8) -> bool| {
            bytes
                .iter()
                .skip(from)
                .take_while(|byte| is_digit(byte))
                .count()
        };
        let mut start = run(0, u8::is_ascii_whitespace);
        let has_prefix =
            bytes[start..].starts_with(b"0x") && run(start + 2, u8::is_ascii_hexdigit) > 0;
        let (kind, end) = if has_prefix || notation == Notation::Hexadecimal {
            start += if has_prefix { 2 } else { 0 };
            (Kind::Hexadecimal, start + run(start, u8::is_ascii_hexdigit))
        } else {
            let digits = start + usize::from(bytes.get(start) == Some(&b'-'));
            let point = digits + run(digits, u8::is_ascii_digit);
            let has_point = notation == Notation::Real && bytes.get(point) == Some(&b'.');
            let decimals =
                run(point + 1, u8::is_ascii_digit).min(MOST_DECIMALS) * usize::from(has_point);
            (Kind::Decimal(decimals), point + decimals + decimals.min(1))
        };
        Self::new(
            material,
            Span {
                piece: span.piece,
                range: span.range.start + start..span.range.start + end,
            },
            kind,
        )
    }

    /// Its value, if that is a number.
    pub fn number(&self) -> i64 {
        match self.value {
            Datum::Int(number) => number,
            _ => 0,
        }
    }

    /// As in `number_3_0`: its kind, its action counted from 1, and where in that it begins.
    pub fn name(&self) -> String {
        let kind = match self.kind {
            Kind::Decimal(_) | Kind::Hexadecimal => "number",
            Kind::LittleEndian => "bytes",
            Kind::BigEndian => "big_bytes",
            Kind::Length => "length",
            Kind::Text => "text",
        };
        let action = self
            .action
            .map(|index| format!("_{}", index + 1))
            .unwrap_or_default();
        let Span { range, .. } = &self.span;
        match self.kind {
            Kind::Length => format!("{kind}{action}"),
            Kind::Decimal(_) | Kind::Hexadecimal => format!("{kind}{action}_{}", range.start),
            _ => format!("{kind}{action}_{}_{}", range.start, range.end),
        }
    }

    pub fn term(&self) -> Term {
        Term::input(&self.name())
    }

    /// What to put in the place of its span, for it to have a value.
    pub fn write(&self, value: &Datum) -> Option<(Span, Vec<u8>)> {
        let (mut span, width) = (self.span.clone(), self.span.range.len());
        let bytes = match (self.kind, value) {
            (Kind::Text, Datum::Text(text)) if self.action.is_some() => text.clone().into(),
            (Kind::Text, Datum::Text(text)) => text
                .chars()
                .map(|one| one.try_into().ok())
                .collect::<Option<_>>()?,
            (Kind::Decimal(0), Datum::Int(number)) => number.to_string().into(),
            (Kind::Decimal(decimals), Datum::Int(number)) => {
                let mut digits = format!("{:01$}", number.unsigned_abs(), decimals + 1);
                digits.insert(digits.len() - decimals, '.');
                format!("{}{digits}", if *number < 0 { "-" } else { "" }).into()
            }
            (Kind::Hexadecimal, Datum::Int(number)) => format!("{number:x}").into(),
            (Kind::LittleEndian, Datum::Int(number)) => number.to_le_bytes().get(..width)?.into(),
            (Kind::BigEndian, Datum::Int(number)) => number
                .to_be_bytes()
                .get(8_usize.checked_sub(width)?..)?
                .into(),
            (Kind::Length, Datum::Int(number)) => {
                let length = usize::try_from(*number)
                    .ok()
                    .filter(|length| *length <= LONGEST.max(2 * width))?;
                span.range.start = length.min(width);
                (width..length)
                    .map(|at| b'a' + at.to_le_bytes()[0] % 26)
                    .collect()
            }
            _ => return None,
        };
        Some((span, bytes))
    }

    pub fn set(&self, material: &SymbolicInput, number: i64) -> Option<SymbolicInput> {
        material.with(vec![self.write(&Datum::Int(number))?])
    }
}

/// The material in which some variables have the values of `inputs`.
pub fn assign(
    material: &SymbolicInput,
    variables: &[&Variable],
    inputs: &Inputs,
) -> Option<SymbolicInput> {
    let changed = variables.iter().filter_map(|variable| {
        Some((
            variable,
            inputs
                .get(&variable.name())
                .filter(|value| **value != variable.value)?,
        ))
    });
    material.with(
        changed
            .map(|(variable, value)| variable.write(value))
            .collect::<Option<_>>()?,
    )
}
