//! `coverage.json`: the files, functions and changed lines that a campaign's runs have reached.

use std::path::Path;

use pixelfuzz_harness::Result;
use serde::{Deserialize, Serialize};

use crate::layout::COVERAGE;
use crate::{Folder, json};

/// How many of some lines or blocks have run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Those that have run.
    pub reached: u32,
    /// All of them.
    pub total: u32,
}

impl Share {
    /// Counts one more.
    pub fn count(&mut self, is_reached: bool) {
        *self = *self
            + Self {
                reached: is_reached.into(),
                total: 1,
            };
    }

    /// Those that have not run.
    pub fn missed(self) -> u32 {
        self.total.saturating_sub(self.reached)
    }
}

impl std::ops::Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            reached: self.reached.saturating_add(other.reached),
            total: self.total.saturating_add(other.total),
        }
    }
}

/// One function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionCoverage {
    /// Its name, or else its module and address.
    pub name: String,
    /// Its first line.
    pub line: Option<u32>,
    /// Its blocks.
    pub blocks: Share,
}

/// One source file, or the part of a program or library that has no debug information.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Its path in the project, or as the compiler saw it.
    pub path: String,
    /// Its lines that have code.
    pub lines: Share,
    /// Its functions.
    pub functions: Vec<FunctionCoverage>,
}

/// The changed lines of one file that have code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// Its path, as the patch has it.
    pub path: String,
    /// The numbers of those that have run.
    pub ran: Vec<u32>,
    /// The numbers of the others.
    pub missed: Vec<u32>,
}

/// The contents of the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedCoverage {
    version: u32,
    /// By their paths.
    pub files: Vec<FileCoverage>,
    /// Each file that `--diff` has named, if that was given.
    pub changed: Option<Vec<ChangedFile>>,
}

impl SavedCoverage {
    const VERSION: u32 = 1;

    /// One in the newest version.
    pub fn new(files: Vec<FileCoverage>, changed: Option<Vec<ChangedFile>>) -> Self {
        Self {
            version: Self::VERSION,
            files,
            changed,
        }
    }

    /// Reads the file in a campaign's folder, which need not have one. An error is a cause.
    pub fn load(folder: &Path) -> std::result::Result<Option<Self>, String> {
        json::load_optional(&folder.join(COVERAGE), Self::VERSION)
    }

    /// Writes the file. It is not indented, since a large program has many thousands of functions.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        let text = serde_json::to_string(self).map_err(pixelfuzz_harness::Error::new)?;
        folder.replace(COVERAGE, (text + "\n").as_bytes())
    }

    /// Deletes that of an earlier start, which may be about another build and another change.
    pub fn remove(folder: &Folder) {
        let _ = std::fs::remove_file(folder.path().join(COVERAGE));
    }
}
