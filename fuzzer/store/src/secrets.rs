//! What must not be in anything that is meant for sharing: text for masked fields, and the values of
//! the target's variables.
//!
//! A shared script types a variable in the place of such a text. The campaign's own folder keeps the
//! texts in `secrets.json`, so that its findings replay from there.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use pixelfuzz_harness::case::{Action, Secret};
use pixelfuzz_harness::{Error, Result, Settings};
use serde::{Deserialize, Serialize};

use crate::Folder;
use crate::manifest;

const FILE_NAME: &str = "secrets.json";
const VERSION: u32 = 1;

/// A shorter value, such as the 1 of `DEBUG=1`, cannot be told from other text.
const SHORTEST: usize = 4;
/// A value that is shorter than this counts only as a whole word.
const SHORTEST_IN_WORDS: usize = 8;
/// A text that has so many characters in a row from a password may be a mutant of it.
const SHORTEST_PIECE: usize = 6;

/// Where a secret text has come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A set-up or a seed. It is a secret wherever it turns up.
    User,
    /// A mutation or a dictionary. The same text is no secret in another field.
    Search,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    variables: BTreeMap<String, String>,
}

impl Stored {
    fn load(campaign: &Path) -> Result<Self> {
        let path = campaign.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        manifest::load_versioned(&path, VERSION).map_err(|cause| {
            Error::new(format!("cannot use {}: {cause}", path.display())).cure(
                "Move it away. A script that needs one of its texts then asks for a variable.",
            )
        })
    }
}

/// Gives the variables that some actions type the texts that a campaign has kept, unless they are set.
pub fn restore<'a>(
    campaign: &Path,
    actions: impl IntoIterator<Item = &'a mut Action>,
) -> Result<()> {
    let parts = actions.into_iter().flat_map(|action| match action {
        Action::Burst(parts) => parts.iter_mut(),
        _ => std::slice::from_mut(action).iter_mut(),
    });
    for part in parts {
        if let Action::TypeSecret(Secret {
            variable,
            text: text @ None,
        }) = part
        {
            *text = Stored::load(campaign)?.variables.remove(variable);
        }
    }
    Ok(())
}

/// A text of the same shape that gives nothing away.
pub fn stand_in_for(text: &str) -> String {
    text.replace(|one: char| !one.is_control(), "x")
}

#[derive(Default)]
pub struct Secrets {
    stored: Stored,
    has_changed: bool,
    given: Redactor,
}

impl Secrets {
    /// Those of a campaign, with what its folder has from earlier starts.
    pub fn open(campaign: &Path, settings: &Settings) -> Result<Self> {
        Ok(Self {
            stored: Stored::load(campaign)?,
            has_changed: false,
            given: Redactor::of(settings),
        })
    }

    /// Takes note of the variables that the user's actions type.
    pub fn note(&mut self, actions: &[Action]) {
        self.given.add_variables(actions);
    }

    /// The action that types a text without showing it.
    pub fn hide(&mut self, text: String, source: Source) -> Action {
        let variables = &mut self.stored.variables;
        let old = variables.iter().find(|(_, value)| **value == text);
        let fresh = || {
            let mut names =
                (1..=variables.len() + 1).map(|number| format!("PIXELFUZZ_SECRET_{number}"));
            names
                .rfind(|name| !variables.contains_key(name))
                .unwrap_or_default()
        };
        let variable = old.map_or_else(fresh, |(name, _)| name.clone());
        self.has_changed |= variables.insert(variable.clone(), text.clone()).is_none();
        if source == Source::User {
            self.given.add_typed(&variable, &text);
        }
        Action::TypeSecret(Secret {
            variable,
            text: Some(text),
        })
    }

    /// Only its owner can read the file.
    pub fn save(&mut self, folder: &Folder) -> Result<()> {
        if !std::mem::take(&mut self.has_changed) {
            return Ok(());
        }
        self.stored.version = VERSION;
        let path = folder.path().join(FILE_NAME);
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(folder.path())?;
            draft.write_all(&serde_json::to_vec_pretty(&self.stored)?)?;
            draft.persist(&path).map_err(|failure| failure.error)
        };
        write()
            .map(drop)
            .map_err(|error| folder.cannot_write(&path, &error))
    }

    /// For what is shown of a run of these actions.
    pub fn redactor(&self, actions: &[Action]) -> Redactor {
        let mut redactor = self.given.clone();
        redactor.add_variables(actions);
        redactor
    }
}

/// Finds secrets in text.
#[derive(Clone, Default)]
pub struct Redactor {
    /// The name and the value of each, and whether it is typed. The longest comes first.
    values: Vec<(String, String, bool)>,
}

impl Redactor {
    /// For the target's variables, and those that its set-up types.
    pub fn of(settings: &Settings) -> Self {
        let mut redactor = Self::default();
        for (name, value) in settings
            .environment
            .iter()
            .filter(|(name, _)| is_secret_variable(name))
        {
            redactor.add(&name.to_string_lossy(), &value.to_string_lossy(), false);
        }
        redactor.add_variables(&settings.setup);
        redactor
    }

    fn add(&mut self, name: &str, value: &str, is_typed: bool) {
        // A tab or a new line leads to another field, and ends a line of output.
        for part in value
            .split(char::is_control)
            .filter(|part| part.chars().count() >= SHORTEST)
        {
            if !self.values.iter().any(|(_, known, _)| known == part) {
                self.values.push((name.into(), part.into(), is_typed));
            }
        }
        self.values
            .sort_by_key(|(_, value, _)| std::cmp::Reverse(value.len()));
    }

    pub fn add_typed(&mut self, name: &str, text: &str) {
        self.add(name, text, true);
    }

    pub fn add_variables(&mut self, actions: &[Action]) {
        for part in actions.iter().flat_map(Action::parts) {
            if let Action::TypeSecret(Secret {
                variable,
                text: Some(text),
            }) = part
            {
                self.add_typed(variable, text);
            }
        }
    }

    pub fn finds(&self, text: &str) -> bool {
        self.scrub(text) != text
    }

    /// The text with the name of its variable in the place of each secret, or of a long piece of a typed one.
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

/// All are, but for the list of libraries that `AFL_PRELOAD` sets.
pub fn is_secret_variable(name: &std::ffi::OsStr) -> bool {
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
