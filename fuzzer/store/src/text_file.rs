//! Reading and writing the text files that commands are given by name.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{decode_text, read_limited};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::dot::ParseError;

use crate::atomic;

/// Reads a text file, with `\n` for every line break.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_limited(path).map_err(|error| {
        Error::new(format!("cannot read {}: {error}", path.display()))
            .cure("Give the path of a file that you may read.")
    })?;
    decode_text(&bytes).map_err(|error| {
        Error::new(format!("{}:{error}", path.display())).cure("Save the file as UTF-8.")
    })
}

/// The error for a mistake in a file, as `PATH:LINE: CAUSE`.
pub fn blame(path: &Path, mistake: &ParseError) -> Error {
    Error::new(format!(
        "{}:{}: {}",
        path.display(),
        mistake.line,
        mistake.cause
    ))
}

/// Splits a JSON error into its line and its cause.
pub fn json_mistake(error: &serde_json::Error) -> ParseError {
    let text = error.to_string();
    ParseError {
        line: error.line().max(1),
        cause: text
            .rsplit_once(" at line ")
            .map_or(&*text, |(cause, _)| cause)
            .into(),
    }
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
        .cure("Give -o a new name in a folder that you may write.")
}

/// Writes the file that `-o` names, with [`atomic::write`].
pub fn write(path: &Path, text: &str) -> Result<()> {
    atomic::write(path, text.as_bytes()).map_err(|error| cannot_write(path, error))
}

/// Fails unless a file can be written without destroying other work: it must be new, be empty, or
/// have `mark` near its start.
pub fn check(path: &Path, mark: &str) -> Result<()> {
    if path.is_dir() || path.file_name().is_none() {
        return Err(cannot_write(path, "it is a folder"));
    }
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    let _ = fs::File::open(path).and_then(|file| file.take(512).read_to_end(&mut start));
    if !start.is_empty() && !String::from_utf8_lossy(&start).contains(mark) {
        return Err(cannot_write(
            path,
            "it holds something else, which is left as it is",
        ));
    }
    atomic::check_folder(path).map_err(|error| cannot_write(path, error))
}

/// The paths of several outputs that differ only in their endings, each of which has passed [`check`].
/// The first is `named` itself, unless that has one of the other endings.
pub fn siblings<const N: usize>(
    named: &Path,
    endings: [&str; N],
    mark: &str,
) -> Result<[PathBuf; N]> {
    let mut paths = endings.map(|ending| named.with_extension(ending));
    if !paths.iter().any(|path| path == named) {
        paths[0] = named.into();
    }
    paths
        .iter()
        .try_for_each(|path| check(path, mark))
        .map(|()| paths)
}
