//! The names in an output folder, and how to find campaigns and test cases by those names.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::{Error, Result};
use walkdir::{DirEntry, WalkDir};

/// The file that records how a campaign ran its target.
pub const MANIFEST: &str = "campaign.json";
/// The folder that has a subfolder for each finding.
pub const FINDINGS: &str = "findings";
/// The file that describes a finding.
pub const FINDING_FILE: &str = "finding.json";
/// The file with a finding's test case.
pub const SCRIPT: &str = "minimized.pf";
/// The file with what the target printed in a finding's run.
pub const OUTPUT: &str = "output.txt";
/// The shell script that reproduces a finding without pixelfuzz.
pub const REPRODUCER: &str = "reproduce.sh";
/// The folder for the findings that have turned out to be symptoms of others.
pub(crate) const MERGED: &str = "merged";
/// The folder for the crashes and hangs that only direct input has shown.
pub const DIRECT_ONLY: &str = "direct-only";
/// The folder with a picture and a script for each screen.
pub const SCREENS: &str = "screens";
/// The file that lists the entries of menus and the controls of dialogs.
pub const COMMANDS: &str = "commands.json";
/// The file that tells which files, functions and changed lines a campaign has reached.
pub const COVERAGE: &str = "coverage.json";
/// The file that tells what the test cases of a stored corpus reach.
pub(crate) const CORPUS_INDEX: &str = "pixelfuzz-corpus.json";
/// The file in which `learn` caches the answers to its queries.
pub const JOURNAL: &str = "queries.json";

/// Whether a folder is that of a finding.
pub fn is_finding(folder: &Path) -> bool {
    folder.join(FINDING_FILE).is_file()
}

fn is_campaign(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
        || (folder.join("queue").is_dir() && folder.join(FINDINGS).is_dir())
}

/// The test cases in a folder and its subfolders, sorted by name. A finding's folder has just one.
/// Hidden files are skipped, as are the `README.txt` that AFL++ puts among its crashes and the index of a corpus.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().as_encoded_bytes();
        entry.depth() == 0
            || !(name.starts_with(b".") || name == b"README.txt" || name == CORPUS_INDEX.as_bytes())
    };
    let walk = WalkDir::new(folder).sort_by_file_name();
    let (mut entries, mut files) = (walk.into_iter().filter_entry(is_wanted), Vec::new());
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(folder).display().to_string();
            let cause = error.io_error().map(ToString::to_string);
            Error::new(format!("cannot list {path}: {}", cause.unwrap_or_default()))
                .cure("Give a folder that you may read.")
        })?;
        if (entry.depth() == 0 || entry.file_type().is_dir()) && is_finding(entry.path()) {
            files.push(entry.path().join(SCRIPT));
            entries.skip_current_dir();
        } else if entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub(crate) fn entries_of(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// The campaigns in and below a working directory. Their manifests may hold passwords, so the
/// sandbox hides them from the target.
pub fn campaigns_below(directory: &Path) -> Vec<OsString> {
    /// A source tree may be huge. Output folders lie near its top, so the search is breadth-first.
    const MOST_FOLDERS: usize = 2000;
    let (mut folders, mut campaigns) = (VecDeque::from([directory.to_owned()]), Vec::new());
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else {
            break;
        };
        // An application may have a `campaign.json` of its own.
        if is_campaign(&folder) && folder.join("queue").is_dir() {
            campaigns.push(folder.into());
            continue;
        }
        let inner =
            entries_of(&folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    campaigns
}

/// The campaigns that a path stands for: the folder itself, or those in the folder that `-o` named.
pub fn campaigns_in(path: &Path) -> Vec<PathBuf> {
    if is_campaign(path) {
        return vec![path.into()];
    }
    let inner = entries_of(path).map(|entry| entry.path());
    let mut all: Vec<_> = inner.filter(|folder| is_campaign(folder)).collect();
    all.sort();
    all
}

/// Like [`campaigns_in`], but fails if there is none.
pub fn require_campaigns_in(path: &Path) -> Result<Vec<PathBuf>> {
    Some(campaigns_in(path))
        .filter(|all| !all.is_empty())
        .ok_or_else(|| {
            Error::new(format!("there is no campaign in {}", path.display()))
                .cure("Give the folder that a campaign's -o named.")
        })
}

/// Like [`campaigns_in`], but fails unless there is exactly one.
pub fn require_campaign_in(path: &Path) -> Result<PathBuf> {
    match &require_campaigns_in(path)?[..] {
        [only] => Ok(only.clone()),
        all => Err(Error::new(format!(
            "there are {} campaigns in {}",
            all.len(),
            path.display()
        ))
        .cure(format!("Give one of them: {}", shell_words(all)))),
    }
}
