//! The operators that take texts apart, search them and recode them. Positions count characters.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::pattern::Pattern;

/// In bytes. A loop can double a text in each round.
pub const LONGEST_TEXT: usize = 1 << 20;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The byte at which a character begins. A position outside the text means its nearest end.
pub fn offset(text: &str, position: i64) -> usize {
    let found = text.char_indices().nth(position.try_into().unwrap_or(0));
    found.map_or(text.len(), |(offset, _)| offset)
}

/// The position of the character at a byte, or -1.
pub fn position(text: &str, offset: Option<usize>) -> i64 {
    let count = offset.map(|offset| text[..offset].chars().count());
    count.and_then(|count| count.try_into().ok()).unwrap_or(-1)
}

pub fn substring(text: &str, start: i64, end: i64) -> &str {
    &text[offset(text, start)..offset(text, end.max(start))]
}

/// The parts between separators. An empty separator gives each character.
pub fn fields<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    if separator.is_empty() {
        text.split_inclusive(|_| true).collect()
    } else {
        text.split(separator).collect()
    }
}

/// Returns nothing if the result would be too long.
pub fn replace(text: &str, old: &str, new: &str, most: usize) -> Option<String> {
    let growth = text.matches(old).take(most).count() * new.len();
    (growth <= LONGEST_TEXT).then(|| text.replacen(old, new, most))
}

/// In `new`, `$1` and `${1}` stand for a group, and `$$` for a dollar sign.
pub fn replace_matches(text: &str, pattern: &Pattern, new: &str, most: usize) -> Option<String> {
    let (mut result, mut done) = (String::new(), 0);
    for found in pattern.matches(text, most) {
        let whole = found.get_match()?;
        result.push_str(&text[done..whole.start()]);
        found.interpolate_string_into(text, new, &mut result);
        done = whole.end();
        if result.len() > LONGEST_TEXT {
            return None;
        }
    }
    Some(result + &text[done..])
}

/// Keeps the letters and digits of ASCII, and the characters in `kept`.
pub fn url_encode(text: &str, kept: &str) -> String {
    let mut result = String::new();
    for one in text.chars() {
        if one.is_ascii_alphanumeric() || kept.contains(one) {
            result.push(one);
        } else {
            let bytes = one.to_string().into_bytes();
            result.extend(bytes.into_iter().map(percent_encoding::percent_encode_byte));
        }
    }
    result
}

pub fn url_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into()
}

/// Each character stands for one byte, as in a browser's `btoa`. Returns nothing for a wider one.
pub fn base64_encode(text: &str) -> Option<String> {
    let bytes: Option<Vec<u8>> = text.chars().map(|one| one.try_into().ok()).collect();
    Some(BASE64.encode(bytes?))
}

/// Each byte becomes one character, as in a browser's `atob`. Returns nothing if it is not Base64.
pub fn base64_decode(text: &str) -> Option<String> {
    let bare = text.replace(|one: char| one.is_ascii_whitespace(), "");
    let bytes = BASE64.decode(bare).ok()?;
    Some(bytes.into_iter().map(char::from).collect())
}
