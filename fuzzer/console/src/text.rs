//! Commands, durations and counts, written for people.

use std::ffi::OsStr;
use std::fmt::Display;
use std::time::Duration;

use pixelfuzz_harness::printable;

/// Joins words into one line, quoted so that a shell reads them back unchanged.
pub fn shell_words<S: AsRef<OsStr>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: S| match word.as_ref().to_str() {
        Some(text) if !text.contains(char::is_control) => {
            shlex::try_quote(text).unwrap_or_default().into()
        }
        _ => format!("$'{}'", word.as_ref().as_encoded_bytes().escape_ascii()),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Escapes the control characters in a text, and cuts it to `most` characters with an ellipsis.
pub fn abbreviate(text: &str, most: usize) -> String {
    match printable(text) {
        line if line.chars().count() > most => line.chars().take(most - 1).chain(['…']).collect(),
        line => line,
    }
}

/// Writes a duration as in `3 min 20 s`.
pub fn format_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// A number with its noun, as in `1 crash` and `2 crashes`.
pub fn count<N: Display>(number: N, one: &str, many: &str) -> String {
    let number = number.to_string();
    format!("{number} {}", if number == "1" { one } else { many })
}
