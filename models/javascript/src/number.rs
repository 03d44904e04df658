//! JavaScript's conversions of concrete numbers.
#![expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    clippy::cast_sign_loss,
    reason = "these casts are the conversions"
)]

use oxc_ecmascript::{StringToNumber, ToInt32};
use oxc_syntax::number::ToJsString;

use crate::text::is_space;

/// The largest number up to which all integers are exact.
pub const MOST_EXACT: f64 = 9_007_199_254_740_991.0;

pub fn of_size(size: usize) -> f64 {
    size as f64
}

pub fn of_integer(number: i64) -> f64 {
    number as f64
}

/// Rounds towards zero. What is negative or NaN becomes 0.
pub fn to_size(number: f64) -> usize {
    number as usize
}

/// Rounds towards zero. NaN becomes 0.
pub fn to_integer(number: f64) -> i64 {
    number as i64
}

pub fn exact_integer(number: f64) -> Option<i64> {
    (number.trunc() == number && number.abs() <= MOST_EXACT).then_some(number as i64)
}

pub fn to_int32(number: f64) -> i32 {
    number.to_int_32()
}

pub fn to_unit(number: f64) -> u16 {
    to_int32(number) as u16
}

/// A position in a string or an array, which counts from the end if it is negative.
pub fn relative(position: f64, length: usize) -> usize {
    if position <= -1.0 {
        length.saturating_sub(to_size(-position))
    } else {
        to_size(position).min(length)
    }
}

pub fn to_text(number: f64) -> String {
    number.to_js_string()
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|one: char| u16::try_from(u32::from(one)).is_ok_and(is_space))
}

pub fn of_text(text: &str) -> f64 {
    let text = trimmed(text);
    // Rust would take a sign after `0x`.
    if text.starts_with('0') && text.get(2..3) == Some("+") && !text[1..2].eq_ignore_ascii_case("e")
    {
        return f64::NAN;
    }
    text.string_to_number()
}

pub fn parse_float(text: &str) -> f64 {
    let text = trimmed(text);
    let after = |start: usize, set: &str, most: usize| {
        start
            + text
                .bytes()
                .skip(start)
                .take(most)
                .take_while(|byte| set.as_bytes().contains(byte))
                .count()
    };
    let digits = |start| after(start, "0123456789", usize::MAX);
    let signed = after(0, "+-", 1);
    if text[signed..].starts_with("Infinity") {
        return of_text(&text[..signed + "Infinity".len()]);
    }
    let mantissa = digits(after(digits(signed), ".", 1));
    let exponent = digits(after(after(mantissa, "eE", 1), "+-", 1));
    let parsed = text[..exponent]
        .parse()
        .or_else(|_| text[..mantissa].parse());
    parsed.unwrap_or(f64::NAN)
}

/// A radix of 0 means 10, or 16 after `0x`.
pub fn parse_int(text: &str, radix: i32) -> f64 {
    let text = trimmed(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let bare = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let (digits, radix) = match (bare, radix) {
        (Some(bare), 0 | 16) => (bare, 16),
        (_, 0) => (unsigned, 10),
        (_, 2..=36) => (unsigned, radix as u32),
        _ => return f64::NAN,
    };
    let digits = &digits[..digits
        .find(|one: char| !one.is_digit(radix))
        .unwrap_or(digits.len())];
    let size = match u128::from_str_radix(digits, radix) {
        Ok(exact) => exact as f64,
        Err(_) if radix == 10 || digits.is_empty() => digits.parse().unwrap_or(f64::NAN),
        Err(_) => {
            let values = digits.chars().filter_map(|one| one.to_digit(radix));
            values.fold(0.0, |all, one| all * f64::from(radix) + f64::from(one))
        }
    };
    if text.starts_with('-') { -size } else { size }
}

/// Gives as many digits after the point as tell the number from its neighbours.
pub fn in_radix(number: f64, radix: u32) -> String {
    if radix == 10 || !number.is_finite() {
        return to_text(number);
    }
    let (size, base) = (number.abs(), f64::from(radix));
    let (mut whole, mut fraction) = (size.trunc(), size.fract());
    let (mut digits, mut margin) = (
        Vec::new(),
        ((size.next_up() - size) / 2.0).max(0_f64.next_up()),
    );
    while fraction >= margin {
        (fraction, margin) = (fraction * base, margin * base);
        let digit = fraction as u32;
        digits.push(digit);
        fraction = fraction.fract();
        if (fraction > 0.5 || (fraction == 0.5 && digit % 2 == 1)) && fraction + margin > 1.0 {
            while digits.pop_if(|last| *last + 1 == radix).is_some() {}
            match digits.last_mut() {
                Some(last) => *last += 1,
                None => whole += 1.0,
            }
            break;
        }
    }
    let mut leading = Vec::new();
    while whole / base > MOST_EXACT {
        whole /= base;
        leading.push(0);
    }
    while leading.is_empty() || whole > 0.0 {
        leading.push((whole % base) as u32);
        whole = (whole - whole % base) / base;
    }
    let spell = |digits: &[u32]| -> String {
        digits
            .iter()
            .filter_map(|one| char::from_digit(*one, radix))
            .collect()
    };
    leading.reverse();
    let (sign, point) = (
        if number < 0.0 { "-" } else { "" },
        if digits.is_empty() { "" } else { "." },
    );
    format!("{sign}{}{point}{}", spell(&leading), spell(&digits))
}

/// A number that lies halfway is rounded away from zero, where Rust would round it to even.
pub fn to_fixed(number: f64, decimals: usize) -> String {
    if !number.is_finite() || number.abs() >= 1e21 {
        return to_text(number);
    }
    let exact = format!("{:.1100}", number.abs());
    let dropped = exact
        .split_once('.')
        .map_or("", |(_, fraction)| &fraction[decimals..]);
    let is_halfway = dropped.trim_end_matches('0') == "5";
    let size = if is_halfway {
        number.abs().next_up()
    } else {
        number.abs()
    };
    format!("{}{size:.decimals$}", if number < 0.0 { "-" } else { "" })
}
