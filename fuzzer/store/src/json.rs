//! JSON files that carry a `version`, so that a file from a newer pixelfuzz is refused by name.

use std::path::Path;

use pixelfuzz_harness::Error;
use pixelfuzz_harness::case::{decode_text, read_limited};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const TOO_NEW: &str = "a newer pixelfuzz wrote it";

/// Reads a file whose `version` is at most `newest`. An error is a cause, without the file's name.
pub fn load_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T, String> {
    if path.exists() && !path.is_file() {
        return Err("it is not a regular file".into());
    }
    let bytes = read_limited(path).map_err(|error| error.to_string())?;
    parse(&bytes, newest)
}

/// Like [`load_versioned`], for a file of a campaign that need not be there.
pub(crate) fn load_optional<T: DeserializeOwned>(
    path: &Path,
    newest: u32,
) -> Result<Option<T>, String> {
    // A link could put any of the user's files into a report that they then share.
    if path.is_symlink() {
        return Err("it is not a regular file".into());
    }
    path.exists()
        .then(|| load_versioned(path, newest))
        .transpose()
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8], newest: u32) -> Result<T, String> {
    let text = decode_text(bytes).map_err(|error| format!("line {error}"))?;
    let value: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| error.to_string())?;
    check_version(value["version"].as_u64(), newest)?;
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// Refuses a file whose version is later than `newest`.
pub fn check_version(version: Option<u64>, newest: u32) -> Result<(), String> {
    if version > Some(newest.into()) {
        return Err(TOO_NEW.into());
    }
    Ok(())
}

/// The bytes of a JSON file: indented, and with a final line break.
pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let text = serde_json::to_string_pretty(value).map_err(Error::new)?;
    Ok((text + "\n").into_bytes())
}
