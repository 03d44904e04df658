//! The files that pixelfuzz keeps: the output folder, and the formats of what is in it.

pub mod folder;
pub mod input_kind;
pub mod manifest;
pub mod permissions;
pub mod script_file;
pub mod secrets;
pub mod text_file;

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pixelfuzz_harness::{Error, Result};

pub use folder::{Folder, IfUsed};

/// The folder of a campaign that has a folder for each finding.
pub const FINDINGS: &str = "findings";
/// The file that describes a finding.
pub const FINDING_FILE: &str = "finding.json";
/// The file with a finding's test case.
pub const SCRIPT: &str = "minimized.pf";
/// The folder with a picture and a script for each screen.
pub const SCREENS: &str = "screens";
/// The file in which `learn` keeps the answers that it has had.
pub const JOURNAL: &str = "queries.json";

/// Whether a folder is that of a finding.
pub fn is_finding(folder: &Path) -> bool {
    folder.join(FINDING_FILE).is_file()
}

/// The test cases in a folder and its subfolders, in order. Hidden files and `README.txt`, which
/// AFL++ puts among its crashes, are none. A finding's folder has one.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if is_finding(folder) {
        return Ok(vec![folder.join(SCRIPT)]);
    }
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

/// What is shared stays usable after a worker's panic.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same in every campaign.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}
