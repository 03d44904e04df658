//! Telling a script from a raw file, and reading either.

use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::words::Words;
use super::{Action, Document, SCRIPT_VERSION, TestCase, parse};
use crate::{Error, Result, limits};

/// The word at the end of the first line of a script that fails on a critical message.
const CRITICALS: &str = "criticals";

/// Why a script cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct ScriptError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// Reads a file of the user's, unless it is past the limit.
pub fn read_limited(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    let is_too_large = file.metadata()?.len() > limits::FILE_BYTES
        || file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_BYTES;
    if is_too_large {
        let cause = format!("it is larger than {} MiB", limits::FILE_BYTES >> 20);
        return Err(std::io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// The same for a test case.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(path).map_err(|error| {
        Error::new(format!("cannot read {}: {error}", path.display())).cure(match error.kind() {
            ErrorKind::FileTooLarge => "Give a smaller file: a test case needs only a few bytes.",
            _ => "Give the path of a script or raw file that you may read.",
        })
    })
}

impl TestCase {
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
        let (text, _) = to_text(bytes);
        let first = text
            .split('\n')
            .find(|line| Words::new(line).peek().is_some());
        name.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("pf"))
            || first.is_some_and(|line| is_header(line) != Ok(false))
    }

    /// Whether a file is a script whose first line says that a critical message is a failure.
    pub fn fails_on_criticals(bytes: &[u8]) -> bool {
        let (text, _) = to_text(bytes);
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
        let (text, is_malformed) = to_text(&bytes);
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
        let mut case = Self::default();
        for &(number, line) in &lines[1..] {
            let is_data = Document::read_line(&mut case.document, line).map_err(at(number))?;
            let action: Option<Action> = (!is_data)
                .then(|| line.parse())
                .transpose()
                .map_err(at(number))?;
            // Bad bytes do no harm in a comment, but would be typed or opened as something else.
            let is_damaged =
                |text: &str| is_malformed && text.contains(char::REPLACEMENT_CHARACTER);
            let types_damage =
                |part: &Action| matches!(part, Action::Type(text) if is_damaged(text));
            if action.as_ref().map_or_else(
                || is_damaged(line),
                |action| action.parts().iter().any(types_damage),
            ) {
                return Err(at(number)(
                    "the text is not valid UTF-8; save the file as UTF-8".to_owned(),
                ));
            }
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

/// The text of a file that people write, with `\n` for every line break.
pub fn decode_text(bytes: &[u8]) -> std::result::Result<String, ScriptError> {
    let (text, is_malformed) = to_text(bytes);
    match text
        .lines()
        .position(|line| is_malformed && line.contains(char::REPLACEMENT_CHARACTER))
    {
        Some(index) => Err(ScriptError {
            line: index + 1,
            cause: "the text is not valid UTF-8".into(),
        }),
        None => Ok(text),
    }
}

/// The text with `\n` for every line break, and whether any bytes had to be replaced.
fn to_text(bytes: &[u8]) -> (String, bool) {
    // A byte order mark overrides this guess. Without one, ASCII in UTF-16 shows by its zeros.
    let guess: &Encoding = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = guess.decode(bytes);
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches('\u{1a}');
    (text.replace("\r\n", "\n").replace('\r', "\n"), is_malformed)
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
