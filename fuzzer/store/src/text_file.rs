//! Reading and writing the text files that commands are given by name.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{decode_text, read_limited};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::dot::Mistake;

/// With `\n` for every line break.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_limited(path).map_err(|error| {
        Error::new(format!("cannot read {}: {error}", path.display()))
            .cure("Give the path of a file that you may read.")
    })?;
    decode_text(&bytes).map_err(|error| {
        Error::new(format!("{}:{error}", path.display())).cure("Save the file as UTF-8.")
    })
}

pub fn blame(path: &Path, mistake: &Mistake) -> Error {
    Error::new(format!(
        "{}:{}: {}",
        path.display(),
        mistake.line,
        mistake.cause
    ))
}

pub fn json_mistake(error: &serde_json::Error) -> Mistake {
    let text = error.to_string();
    Mistake {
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

fn draft_for(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let usual = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let folder = path
        .parent()
        .filter(|folder| *folder != "")
        .unwrap_or(".".as_ref());
    folder.read_dir()?;
    tempfile::Builder::new()
        .permissions(usual)
        .tempfile_in(folder)
}

/// A reader, or a kill, never meets half a file.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let written = if path.symlink_metadata().is_ok_and(|old| !old.is_file()) {
        fs::write(path, text)
    } else {
        draft_for(path).and_then(|draft| {
            fs::write(&draft, text).and_then(|()| draft.persist(path).map(drop).map_err(Into::into))
        })
    };
    written.map_err(|error| cannot_write(path, error))
}

/// Fails unless a file can be written, and is new, empty or has `mark` near its start.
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
    draft_for(path)
        .map(drop)
        .map_err(|error| cannot_write(path, error))
}

/// A path with each ending, all of which pass [`check`].
/// The first is the path itself, unless that has one of the other endings.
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
