//! Errors for people: what went wrong, and what to do about it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// A result whose error can be shown as it is.
pub type Result<T> = std::result::Result<T, Error>;

/// Why something could not be done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Error {
    /// What went wrong.
    pub cause: String,
    /// What the user can do.
    pub cure: Option<String>,
    /// The last lines that a program printed before it failed.
    pub output: String,
}

impl Error {
    /// An error whose cure is not known.
    pub fn new(cause: impl Display) -> Self {
        Self {
            cause: cause.to_string(),
            cure: None,
            output: String::new(),
        }
    }

    /// Adds the cure.
    #[must_use]
    pub fn cure(self, cure: impl Display) -> Self {
        Self {
            cure: Some(cure.to_string()),
            ..self
        }
    }

    /// Adds the end of a program's output.
    #[must_use]
    pub fn with_output(self, output: &str) -> Self {
        const LINES: usize = 12;
        const COLUMNS: usize = 300;
        let lines: Vec<_> = output
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let last = lines[lines.len().saturating_sub(LINES)..].iter();
        let shortened = last.map(|line| line.chars().take(COLUMNS).collect::<String>());
        Self {
            output: shortened.collect::<Vec<_>>().join("\n"),
            ..self
        }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", printable(&self.cause))?;
        if !self.output.is_empty() {
            write!(out, "\n  Its last output:")?;
        }
        for line in self.output.lines() {
            write!(out, "\n    | {}", printable(line))?;
        }
        for line in self.cure.iter().flat_map(|cure| cure.lines()) {
            write!(out, "\n  {}", printable(line))?;
        }
        Ok(())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// One line of foreign text, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        match character {
            '\t' => safe.push(' '),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_cannot_steer_the_terminal() {
        let error = Error::new("it died")
            .with_output("\n\x1b[2Jbye\n")
            .cure("Try again.");
        let expected = "it died\n  Its last output:\n    | \\u{1b}[2Jbye\n  Try again.";
        assert_eq!(error.to_string(), expected);
    }
}
