//! The new folder that a command's `-o` names.

use std::path::Path;

use pixelfuzz_harness::{Error, Result};

/// The error for an operation of `fs_err` on that folder, which already names the path.
pub fn cannot_write(cause: impl std::fmt::Display) -> Error {
    Error::new(cause).cure("Give -o a new or empty folder that you may write.")
}

/// Creates the folder, and fails if it already has files in it.
pub fn create(folder: &Path) -> Result<()> {
    let entries = fs_err::create_dir_all(folder).and_then(|()| fs_err::read_dir(folder));
    match entries.map_err(cannot_write)?.next() {
        Some(_) => Err(cannot_write(format_args!(
            "{} is not empty, and its files are left as they are",
            folder.display()
        ))),
        None => Ok(()),
    }
}
