//! Removing secrets from text that is meant for sharing: findings, the report and `JUnit` files.

use pixelfuzz_harness::Settings;
use pixelfuzz_harness::case::Action;

/// A shorter value, such as the 1 of `DEBUG=1`, cannot be told from other text.
const SHORTEST: usize = 4;
/// A value that is shorter than this counts only as a whole word.
const SHORTEST_IN_WORDS: usize = 8;
/// A text that has so many characters in a row from a password may be a mutant of it.
const SHORTEST_PIECE: usize = 6;

/// Finds secrets in text, and replaces them with the names of their variables.
#[derive(Clone, Default)]
pub struct Redactor {
    /// The name and value of each secret, and whether it is typed. The longest value comes first.
    values: Vec<(String, String, bool)>,
}

impl Redactor {
    /// A redactor for the target's variables, and for those that its set-up types.
    pub fn of(settings: &Settings) -> Self {
        let mut redactor = Self::default();
        for (name, value) in &settings.environment {
            if is_secret_variable(name) {
                redactor.add(&name.to_string_lossy(), &value.to_string_lossy(), false);
            }
        }
        redactor.add_variables(&settings.setup);
        redactor
    }

    fn add(&mut self, name: &str, value: &str, is_typed: bool) {
        // A tab or a new line leads to another field, and ends a line of output.
        for part in value.split(char::is_control) {
            let is_known = self.values.iter().any(|(_, known, _)| known == part);
            if !is_known && part.chars().count() >= SHORTEST {
                self.values.push((name.into(), part.into(), is_typed));
            }
        }
        self.values
            .sort_by_key(|(_, value, _)| std::cmp::Reverse(value.len()));
    }

    /// Adds a typed text. The search mutates those, so a long piece of one counts as well.
    pub fn add_typed(&mut self, name: &str, text: &str) {
        self.add(name, text, true);
    }

    /// Adds the values of the variables that these actions type.
    pub fn add_variables(&mut self, actions: &[Action]) {
        for part in actions.iter().flat_map(Action::parts) {
            if let Action::TypeSecret(secret) = part.typing()
                && let Some(text) = &secret.text
            {
                self.add_typed(&secret.variable, text);
            }
        }
    }

    /// Whether a text has a secret in it.
    pub fn finds(&self, text: &str) -> bool {
        self.scrub(text) != text
    }

    /// Replaces each secret in a text with `${NAME}`.
    pub fn scrub(&self, text: &str) -> String {
        if self.values.is_empty() {
            return text.into();
        }
        let (mut scrubbed, mut at) = (String::new(), 0);
        while let Some(next) = text[at..].chars().next() {
            let found = self.values.iter().find_map(|(name, value, is_typed)| {
                Some((name, length_at(text, at, value, *is_typed)?))
            });
            match found {
                Some((name, _)) => scrubbed.extend(["${", name, "}"]),
                None => scrubbed.push(next),
            }
            at += found.map_or(next.len_utf8(), |(_, length)| length);
        }
        scrubbed
    }
}

/// The length of the secret that begins at an index of a text, if one does.
fn length_at(text: &str, at: usize, value: &str, is_typed: bool) -> Option<usize> {
    let rest = &text[at..];
    if let Some(after) = rest.strip_prefix(value) {
        let is_in_word =
            text[..at].ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
        return (value.len() >= SHORTEST_IN_WORDS || !is_in_word).then_some(value.len());
    }
    let ends = rest
        .char_indices()
        .map(|(index, one)| index + one.len_utf8());
    let pieces = ends.skip(SHORTEST_PIECE - 1);
    pieces
        .take_while(|end| is_typed && value.contains(&rest[..*end]))
        .last()
}

/// Every variable is a secret, except for the list of libraries that `AFL_PRELOAD` sets.
pub(crate) fn is_secret_variable(name: &std::ffi::OsStr) -> bool {
    name != "LD_PRELOAD"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_whole_and_a_typed_one_in_pieces_too() {
        let mut redactor = Redactor::default();
        redactor.add_typed("PASSWORD", "ann\tcorrect-hörse\n");
        for (name, value) in [("KEY", "/opt/keys/1"), ("STYLE", "fusion"), ("DEBUG", "1")] {
            redactor.add(name, value, false);
        }
        assert_eq!(
            redactor.scrub(
                "ann: correct-hörse, Xrect-hörX, horse 1 a/opt/keys/1b /opt/keys/2 fusion confusion"
            ),
            "ann: ${PASSWORD}, X${PASSWORD}X, horse 1 a${KEY}b /opt/keys/2 ${STYLE} confusion"
        );
    }
}
