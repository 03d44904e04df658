//! Reads parts of an input as numbers or texts, and writes new values back in the same notation.

use pixelfuzz_harness::Notation;
use pixelfuzz_models::ir::{Datum, Inputs, Term};

use super::symbolic_input::{Span, SymbolicInput};

/// The limit for growing a piece to satisfy a constraint on its length.
const MAX_LENGTH: usize = 4096;
/// Further decimals are ignored, so that the whole part still fits into the integer value.
const MAX_DECIMALS: usize = 6;

/// How the bytes of a variable encode its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A number with this many decimals. The value is the number without its decimal point.
    Decimal(usize),
    /// A number in hexadecimal digits.
    Hexadecimal,
    /// An unsigned binary number with its lowest byte first.
    LittleEndian,
    /// An unsigned binary number with its highest byte first.
    BigEndian,
    /// The length of the whole piece.
    Length,
    /// The bytes themselves, as a text.
    Text,
}

impl Kind {
    pub(super) fn is_written_number(self) -> bool {
        matches!(self, Self::Decimal(_) | Self::Hexadecimal)
    }
}

/// A part of an input that stands for one value in the constraints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Where the variable is in the input.
    pub span: Span,
    /// How its bytes are read.
    pub kind: Kind,
    /// Its value in the input.
    pub value: Datum,
    /// The index of the action that types it, or `None` in a file.
    pub action: Option<usize>,
}

/// Converts bytes to a text for the solver. In a file, each byte becomes one character.
pub fn as_text(bytes: &[u8], is_typed: bool) -> String {
    if is_typed {
        String::from_utf8_lossy(bytes).into()
    } else {
        bytes.iter().copied().map(char::from).collect()
    }
}

impl Variable {
    /// Reads a span as a `kind`, if it is a valid one. Bytes past the end count as zeros.
    pub(super) fn new(input: &SymbolicInput, span: Span, kind: Kind) -> Option<Self> {
        let bytes = input.bytes(&span);
        let text = || str::from_utf8(bytes).ok();
        let shift_in = |sum: i64, byte: &u8| sum << 8 | i64::from(*byte);
        let value = match kind {
            Kind::Decimal(_) => Datum::Int(text()?.replace('.', "").parse().ok()?),
            Kind::Hexadecimal => Datum::Int(u64::from_str_radix(text()?, 16).ok()?.cast_signed()),
            Kind::LittleEndian => Datum::Int(bytes.iter().rev().fold(0, shift_in)),
            Kind::BigEndian => Datum::Int(bytes.iter().fold(0, shift_in)),
            Kind::Length => Datum::Int(bytes.len().try_into().ok()?),
            Kind::Text => Datum::Text(as_text(bytes, input.is_typed())),
        };
        Some(Self {
            action: input.pieces[span.piece].0,
            span,
            kind,
            value,
        })
    }

    /// Reads the number at the start of a span.
    pub(super) fn number_at(
        input: &SymbolicInput,
        span: &Span,
        notation: Notation,
    ) -> Option<Self> {
        let bytes = input.bytes(span);
        let run = |from: usize, is_digit: fn(&u8) -> bool| {
            let rest = bytes.iter().skip(from);
            rest.take_while(|byte| is_digit(byte)).count()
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
                run(point + 1, u8::is_ascii_digit).min(MAX_DECIMALS) * usize::from(has_point);
            (Kind::Decimal(decimals), point + decimals + decimals.min(1))
        };
        let range = span.range.start + start..span.range.start + end;
        Self::new(input, Span::new(span.piece, range), kind)
    }

    /// Returns the value if it is a number, and otherwise 0.
    pub(super) fn number(&self) -> i64 {
        match self.value {
            Datum::Int(number) => number,
            _ => 0,
        }
    }

    /// Returns a name such as `number_3_0`: the kind, the action counted from 1, and the offset.
    pub fn name(&self) -> String {
        let kind = match self.kind {
            Kind::Decimal(_) | Kind::Hexadecimal => "number",
            Kind::LittleEndian => "bytes",
            Kind::BigEndian => "big_bytes",
            Kind::Length => "length",
            Kind::Text => "text",
        };
        let number = self.action.map(|index| format!("_{}", index + 1));
        let (action, range) = (number.unwrap_or_default(), &self.span.range);
        match self.kind {
            Kind::Length => format!("{kind}{action}"),
            Kind::Decimal(_) | Kind::Hexadecimal => format!("{kind}{action}_{}", range.start),
            _ => format!("{kind}{action}_{}_{}", range.start, range.end),
        }
    }

    pub(super) fn term(&self) -> Term {
        Term::input(&self.name())
    }

    /// Returns the span to replace and the bytes to put there, to give the variable a value.
    pub(super) fn write(&self, value: &Datum) -> Option<(Span, Vec<u8>)> {
        let (mut span, width) = (self.span.clone(), self.span.range.len());
        let bytes = match (self.kind, value) {
            (Kind::Text, Datum::Text(text)) if self.action.is_some() => text.clone().into(),
            (Kind::Text, Datum::Text(text)) => {
                let bytes = text.chars().map(|one| u8::try_from(one).ok());
                bytes.collect::<Option<_>>()?
            }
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
                let most = MAX_LENGTH.max(2 * width);
                let length = usize::try_from(*number).ok().filter(|one| *one <= most)?;
                span.range.start = length.min(width);
                let letter = |at: usize| b'a' + at.to_le_bytes()[0] % 26;
                (width..length).map(letter).collect()
            }
            _ => return None,
        };
        Some((span, bytes))
    }

    pub(super) fn set(&self, input: &SymbolicInput, number: i64) -> Option<SymbolicInput> {
        input.with(vec![self.write(&Datum::Int(number))?])
    }
}

/// Returns a copy of the input in which the variables have the values of a solution.
pub fn assign(
    input: &SymbolicInput,
    variables: &[&Variable],
    solution: &Inputs,
) -> Option<SymbolicInput> {
    let mut changes = Vec::new();
    for variable in variables {
        let value = solution.get(&variable.name());
        if let Some(value) = value.filter(|value| **value != variable.value) {
            changes.push(variable.write(value)?);
        }
    }
    input.with(changes)
}
