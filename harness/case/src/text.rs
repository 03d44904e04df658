//! Reading the files that users write, and decoding their text.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::limits::FILE_BYTES;

/// What is wrong in a text file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct ScriptError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// Reads a file, unless it is larger than [`FILE_BYTES`]. An error does not name the path.
pub fn read_limited(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    let is_too_large = file.metadata()?.len() > FILE_BYTES
        || file.take(FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES;
    if is_too_large {
        let cause = format!("it is larger than {} MiB", FILE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// Reads the file of a test case, with an error that can be shown to the user.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(path).map_err(|error| {
        Error::new(format!("cannot read {}: {error}", path.display())).cure(match error.kind() {
            ErrorKind::FileTooLarge => "Give a smaller file: a test case needs only a few bytes.",
            _ => "Give the path of a script or raw file that you may read.",
        })
    })
}

/// Decodes a file as UTF-8, or as its byte order mark says. Every line break becomes `\n`.
pub fn decode_text(bytes: &[u8]) -> std::result::Result<String, ScriptError> {
    let (text, error) = decode_lossy(bytes);
    error.map_or(Ok(text), Err)
}

/// Like [`decode_text`], but it also returns the text when some bytes had to be replaced.
pub fn decode_lossy(bytes: &[u8]) -> (String, Option<ScriptError>) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_damaged = |line: &str| is_malformed && line.contains(char::REPLACEMENT_CHARACTER);
    let error = text.lines().position(is_damaged).map(|index| ScriptError {
        line: index + 1,
        cause: "the text is not valid UTF-8; save the file as UTF-8".into(),
    });
    (text, error)
}
