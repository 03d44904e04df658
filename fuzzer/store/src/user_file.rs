//! Reading and writing the files and folders that the user names on the command line.

use std::fmt::Display;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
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

/// Reads and parses a text file. `cure` goes with any mistake in it.
pub fn load<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> std::result::Result<T, ParseError>,
    cure: &str,
) -> Result<T> {
    parse(&read(path)?).map_err(|ParseError { line, cause }| {
        Error::new(format!("{}:{line}: {cause}", path.display())).cure(cure)
    })
}

/// Splits a JSON error into its line and its cause.
pub fn json_mistake(error: &serde_json::Error) -> ParseError {
    let (text, line) = (error.to_string(), error.line().max(1));
    let cause = text
        .rsplit_once(" at line ")
        .map_or(&*text, |both| both.0)
        .into();
    ParseError { line, cause }
}

/// The error for an output that cannot be written.
pub fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
        .cure("Give another name, in a folder that you may write.")
}

/// Writes a file atomically. A link, a device such as `/dev/stdout`, and a file in a read-only
/// folder cannot be replaced, so those are written in place.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    atomic::write(path, bytes.as_ref()).map_err(|error| cannot_write(path, error))
}

/// Creates a folder, and fails if it already has files in it.
pub fn create_empty_folder(path: &Path) -> Result<()> {
    let entries = fs::create_dir_all(path).and_then(|()| path.read_dir());
    match entries.map_err(|error| cannot_write(path, error))?.next() {
        Some(_) => Err(cannot_write(path, "it is not empty, and is left as it is")),
        None => Ok(()),
    }
}

/// Fails if `output` cannot take a test case. The work may take minutes, so this is checked first.
pub fn check_for_case(output: &Path, input: Option<&Path>, is_script: bool) -> Result<()> {
    let refuse = |cause| Err(cannot_write(output, cause));
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if input.is_some_and(|input| identity(input) == identity(output)) {
        return refuse("it is the test case itself, which would be lost");
    }
    let ending = output.extension().unwrap_or_default();
    if is_script && ending.eq_ignore_ascii_case("raw") {
        return refuse("with that ending it would be hashed, and not read as a script");
    }
    let is_new = output.symlink_metadata().is_err();
    let opened = fs::File::options().append(true).create(true).open(output);
    opened.map_err(|error| cannot_write(output, error))?;
    if is_new {
        fs_err::remove_file(output)?;
    }
    Ok(())
}

/// Fails unless a file can be written without destroying other work: it must be new, be empty, or
/// have `mark` near its start.
pub fn check(path: &Path, mark: &str) -> Result<()> {
    let refuse = |cause| Err(cannot_write(path, cause));
    if path.is_dir() || path.file_name().is_none() {
        return refuse("it is a folder");
    }
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    let _ = fs::File::open(path).and_then(|file| file.take(512).read_to_end(&mut start));
    if !start.is_empty() && !String::from_utf8_lossy(&start).contains(mark) {
        return refuse("it holds something else, which is left as it is");
    }
    atomic::check_folder(path).map_err(|error| cannot_write(path, error))
}

/// Like [`check`], for results that come at the end of long work. It makes the file's folder, and
/// empties the file, so that work which does not finish leaves no earlier results.
pub fn reserve(path: &Path, mark: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.map_err(|error| cannot_write(path, error))?;
    check(path, mark).and_then(|()| {
        if path.is_file() {
            write(path, "")
        } else {
            Ok(())
        }
    })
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
    paths.iter().try_for_each(|path| check(path, mark))?;
    Ok(paths)
}
