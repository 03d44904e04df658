//! One file for each subcommand.

pub mod doctor;
pub mod fuzz;
pub mod replay;
pub mod show;

use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result};

/// The test cases in a folder and its subfolders, in order. Hidden files and `README.txt`, which
/// AFL++ puts among its crashes, are none.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder
        .read_dir()
        .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| {
        Error::new(format!("cannot list {}: {error}", folder.display()))
            .cure("Give a folder that you may read.")
    })?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") || name == "README.txt" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            files.extend(files_in(&path)?);
        } else if path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}
