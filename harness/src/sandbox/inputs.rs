//! Getting a test case's bytes into the view.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;

use super::mounts;
use super::paths::{OWN_FILES, VIEW, has_namespaces, outside_path, own_path, under};
use crate::{Driver, Settings};

const INPUT: &str = "/streams/input";
const LOG: &str = "/log/output";

pub fn input_path(settings: &Settings) -> PathBuf {
    let ending = settings
        .extension
        .as_ref()
        .map(|extension| format!(".{extension}"));
    own_path(OWN_FILES).join(format!(
        "{}{}",
        Driver::INPUT_NAME,
        ending.unwrap_or_default()
    ))
}

/// The input is a mount of its own, which no target can remove. The log has a file system of its
/// own, so that a flood of output leaves room for the next input.
pub fn make_streams(settings: &Settings) -> io::Result<()> {
    mounts::new("tmpfs", "/streams", "size=256m")?;
    mounts::new("tmpfs", "/log", "size=64m")?;
    File::create(INPUT)?;
    mounts::bind(INPUT, under(VIEW, input_path(settings)))
}

/// Writes a file for this run only. No target may have run since the files were put back.
pub fn put(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let place = outside_path(path);
    let folder = if path.starts_with(own_path("/")) {
        place.parent().map_or(Ok(()), fs::create_dir_all)
    } else {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    };
    folder
        .and_then(|()| fs::write(place, bytes))
        .cannot(format_args!("write {} in the sandbox", path.display()))
}

/// Opens file mode's input, which lasts from run to run. Also returns its path in the view.
pub fn input_file(settings: &Settings) -> io::Result<(File, PathBuf)> {
    let path = input_path(settings);
    let source = if has_namespaces() {
        Path::new(INPUT)
    } else {
        &path
    };
    Ok((File::options().read(true).write(true).open(source)?, path))
}

/// Opens the file to which targets append their output in file mode.
pub fn log_file() -> io::Result<File> {
    File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(own_path(if has_namespaces() { LOG } else { "/log" }))
}
