//! Writing the test case that a command's `-o` names.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pixelfuzz_harness::{Error, Result};

use crate::atomic;

fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("cannot write {}: {cause}", path.display()))
        .cure("Give -o a new file in a folder that you may write, with a name such as steps.pf.")
}

/// Fails if `output` cannot take the result. The work may take minutes, so this is checked first.
pub fn check(output: &Path, input: Option<&Path>, is_script: bool) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if input.is_some_and(|input| identity(input) == identity(output)) {
        return Err(cannot_write(
            output,
            "it is the test case itself, which would be lost",
        ));
    }
    if is_script
        && output
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("raw"))
    {
        return Err(cannot_write(
            output,
            "with that ending it would be hashed, and not read as a script",
        ));
    }
    let is_new = output.symlink_metadata().is_err();
    let opened = std::fs::File::options()
        .append(true)
        .create(true)
        .open(output);
    let tidied = opened.and_then(|_| {
        if is_new {
            std::fs::remove_file(output)
        } else {
            Ok(())
        }
    });
    tidied.map_err(|error| cannot_write(output, error))
}

/// Writes the test case, with [`atomic::write`].
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    atomic::write(path, bytes).map_err(|error| cannot_write(path, error))
}
