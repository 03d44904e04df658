//! A test case, and how its file is recognised as a script or as raw bytes.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::text::{ScriptError, decode_lossy, read_bytes};
use crate::words::Words;
use crate::{Action, Document, Error, Result, limits, parse, raw};

/// The word at the end of the first line of a script that fails on a critical message.
const CRITICALS: &str = "criticals";

/// The version of the script format that is written, and the newest that is read.
pub const SCRIPT_VERSION: u32 = 1;

/// What one run does. It prints as a script.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestCase {
    /// The actions, in order.
    pub actions: Vec<Action>,
    /// The bytes that the actions were derived from, as long as they still match.
    pub raw: Option<Vec<u8>>,
    /// A file for the application to open.
    pub document: Option<Document>,
}

impl TestCase {
    /// A case of these actions and nothing else.
    pub fn of_actions(actions: Vec<Action>) -> Self {
        Self {
            actions,
            ..Self::default()
        }
    }

    /// The case that any bytes stand for.
    pub fn of_raw(bytes: Vec<u8>) -> Self {
        Self {
            actions: raw::actions(&bytes),
            raw: Some(bytes),
            document: None,
        }
    }

    /// The bare bytes for file mode or for a driver.
    pub fn of_input(bytes: Vec<u8>) -> Self {
        Self {
            document: Some(Document::bare(bytes)),
            ..Self::default()
        }
    }

    /// Its bytes, if it is nothing but those.
    pub fn input(&self) -> Option<&[u8]> {
        self.document
            .as_ref()
            .filter(|one| one.name.is_empty())
            .map(|one| &one.bytes[..])
    }

    /// Other actions on the same document.
    #[must_use]
    pub fn with_actions(&self, actions: Vec<Action>) -> Self {
        Self {
            actions,
            raw: None,
            document: self.document.clone(),
        }
    }

    /// The number of its actions, and then the length of its document. Less is simpler.
    pub fn size(&self) -> (usize, usize) {
        (
            self.actions.len(),
            self.document.as_ref().map_or(0, |one| one.bytes.len()),
        )
    }

    /// What is stored for it: its bytes if it is made of those, or else its script.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes = self.raw.as_deref().or(self.input());
        bytes.map_or_else(|| self.to_string().into_bytes(), <[u8]>::to_vec)
    }

    /// Reads a script or a raw file.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        Self::decode(path, bytes).map_err(|error| {
            Error::new(format!("{}:{error}", path.display()))
                .cure("Correct that line, or end the file's name in .raw to have its bytes hashed.")
        })
    }

    /// Whether a file says that it is a script, by its name or by its first line.
    pub fn is_script(name: &Path, bytes: &[u8]) -> bool {
        let (text, _) = decode_lossy(bytes);
        let first = text
            .split('\n')
            .find(|line| Words::new(line).peek().is_some());
        name.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("pf"))
            || first.is_some_and(|line| is_header(line) != Ok(false))
    }

    /// Whether a file is a script whose first line says that a critical message is a failure.
    pub fn fails_on_criticals(bytes: &[u8]) -> bool {
        let (text, _) = decode_lossy(bytes);
        let first = text
            .split('\n')
            .map(Words::new)
            .find(|words| words.peek().is_some());
        first.is_some_and(|mut words| {
            words.skip("pixelfuzz") && words.take().is_some() && words.skip(CRITICALS)
        })
    }

    /// Like [`Self::to_bytes`]. A script says in its first line whether it `fails_on_criticals`.
    pub fn to_bytes_with(&self, fails_on_criticals: bool) -> Vec<u8> {
        if !fails_on_criticals || self.raw.is_some() || self.input().is_some() {
            return self.to_bytes();
        }
        let script = self
            .to_string()
            .replacen('\n', &format!(" {CRITICALS}\n"), 1);
        script.into_bytes()
    }

    /// Reads the contents of a file. Of its name only the extension matters.
    pub fn decode(name: &Path, bytes: Vec<u8>) -> std::result::Result<Self, ScriptError> {
        let ends_in = |end: &str| name.to_string_lossy().to_ascii_lowercase().ends_with(end);
        if ends_in(".raw") {
            return Ok(Self::of_raw(bytes));
        }
        let (text, decoding_error) = decode_lossy(&bytes);
        let numbered = (1..).zip(text.split('\n'));
        let lines: Vec<_> = numbered
            .filter(|(_, line)| Words::new(line).peek().is_some())
            .collect();
        let (first_number, first) = lines.first().copied().unwrap_or((1, ""));
        let at = |line| move |cause| ScriptError { line, cause };

        if !is_header(first).map_err(at(first_number))? {
            if ends_in(".pf") || are_plainly_actions(&lines) {
                let cause =
                    format!("a script must begin with the line `pixelfuzz {SCRIPT_VERSION}`");
                return Err(at(first_number)(cause));
            }
            return Ok(Self::of_raw(bytes));
        }
        if let Some(error) = decoding_error {
            return Err(error);
        }
        let mut case = Self::default();
        for &(number, line) in &lines[1..] {
            let is_data = Document::read_line(&mut case.document, line).map_err(at(number))?;
            let action: Option<Action> = (!is_data)
                .then(|| line.parse())
                .transpose()
                .map_err(at(number))?;
            case.actions.extend(action);
            if case.actions.len() > limits::ACTIONS {
                return Err(at(number)(format!(
                    "a test case can have {} actions at most; split it here",
                    limits::ACTIONS
                )));
            }
        }
        Ok(case)
    }
}

/// Fails for a line that is meant as a header, but is not one that we can read.
fn is_header(line: &str) -> std::result::Result<bool, String> {
    let mut words = Words::new(line);
    if !words.skip("pixelfuzz") {
        return Ok(false);
    }
    let version = words.take().map(str::parse::<u32>);
    words.skip(CRITICALS);
    match (version, words.take()) {
        (Some(Ok(1..=SCRIPT_VERSION)), None) => Ok(true),
        (Some(Ok(version @ 2..)), None) => Err(format!(
            "the script has version {version} and needs a newer pixelfuzz; this one reads version {SCRIPT_VERSION}"
        )),
        (Some(Ok(_)), _) => Err(format!(
            "the first line must be just `pixelfuzz {SCRIPT_VERSION}`, or `pixelfuzz {SCRIPT_VERSION} {CRITICALS}`"
        )),
        _ => Ok(false),
    }
}

/// Whether some line is an action, and at least half of them begin like one.
fn are_plainly_actions(lines: &[(usize, &str)]) -> bool {
    let with_verbs = || {
        lines
            .iter()
            .filter(|(_, line)| parse::verb(&mut Words::new(line)).is_some())
    };
    2 * with_verbs().count() >= lines.len()
        && with_verbs().any(|(_, line)| line.parse::<Action>().is_ok())
}
