//! `findings/ID/`: all that a maintainer needs to fix one bug.
//!
//! This file has `finding.json`. The [`FindingWriter`] writes the folder, with the steps in plain `words`
//! and as a shell script: for `xdotool`, for `adb`, or for a bare `input`. `known` reads the list of findings that CI ignores.

mod adb;
mod cabinet;
mod input;
mod known;
mod shell;
mod summary;
mod words;
mod xdotool;

use std::collections::BTreeMap;
use std::path::Path;

use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::probe::Sink;
use serde::{Deserialize, Serialize};

pub use cabinet::FindingWriter;
pub use known::KnownList;
pub use summary::{overview, summary};

use crate::{Bug, Call};
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::secrets;

pub use pixelfuzz_store::{FINDING_FILE as FILE_NAME, FINDINGS as FOLDER, SCRIPT};
/// The folder beside it, for those that have turned out to be symptoms of others.
pub const MERGED: &str = "merged";
/// The folder with the document of a script, under its own name.
const DOCUMENT: &str = "document";
pub const OUTPUT: &str = "output.txt";

/// With these, freed memory is overwritten at once, and new memory holds nothing that was there before.
pub const POISON: [(&str, &str); 2] = [
    (
        "GLIBC_TUNABLES",
        "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",
    ),
    ("G_SLICE", "always-malloc"),
];

/// The version of a finding's folder, this file included.
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Confirmed,
    /// It waits to be minimised or replayed.
    Pending,
    Unconfirmed,
    /// Its script has stopped showing it, when the campaign was resumed.
    Fixed,
    /// It is a symptom of another finding.
    Merged,
    /// A hang that is only slow work. It has no folder.
    #[serde(skip)]
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    High,
    Medium,
    Low,
}

impl Severity {
    pub fn of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Crash(_)
            | Outcome::ErrorExit(_)
            | Outcome::XError
            | Outcome::Exception
            | Outcome::Injection(Sink::Shell | Sink::Sql | Sink::Format) => Self::High,
            Outcome::Critical => Self::Low,
            _ => Self::Medium,
        }
    }

    pub fn word(self) -> &'static str {
        ["high", "medium", "low"][self as usize]
    }
}

/// What a bug that does replay needs, and another desktop may not give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chance {
    Timing,
    Memory,
}

impl Chance {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Timing => "It is a race: it replays, but is lost if a step comes 0.1 s later.",
            Self::Memory => {
                "It replays, but depends on what memory last held. A build with AddressSanitizer may show it every time."
            }
        }
    }
}

/// Runs in new processes on the real clock.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Replays {
    pub reproduced: u32,
    pub total: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// As a script writes it. It is empty for the step that hands the target a file.
    pub action: String,
    pub words: String,
    /// The file that shows the screen just before.
    pub picture: Option<String>,
}

/// Another way in which the bug of a finding shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symptom {
    pub id: String,
    pub title: String,
    pub signature: String,
}

impl Symptom {
    pub fn of(bug: &Bug) -> Self {
        Self {
            id: bug.id(),
            title: bug.to_string(),
            signature: bug.signature(),
        }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        Self {
            id: finding.id.clone(),
            title: finding.title.clone(),
            signature: finding.signature.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    version: u32,
    pub id: String,
    pub title: String,
    pub signature: String,
    pub outcome: String,
    pub kind: String,
    pub signal: Option<i32>,
    pub severity: Severity,
    pub message: Option<String>,
    pub status: Status,
    pub confirmed: bool,
    pub replays: Replays,
    /// Why it is unconfirmed in spite of those.
    pub rests_on: Option<Chance>,
    pub known: bool,
    pub actions: usize,
    /// Whether minimising ran to its end.
    pub minimal: bool,
    pub steps: Vec<Step>,
    pub stack: Vec<Call>,
    /// The index of the first call that is to blame.
    pub blamed: usize,
    /// The messages that it causes, and the findings that have turned out to be this one.
    #[serde(default)]
    pub merged: Vec<Symptom>,
    /// The ID of the finding that this one has turned out to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<String>,
    pub sightings: u64,
    pub first_seen_seconds: u64,
    pub files: Vec<String>,
    pub build_id: String,
    pub display: BTreeMap<String, String>,
    /// How the target ran, but for the two above.
    run: Manifest,
}

impl Finding {
    /// Reads the one in a folder. An error is a cause, without the file's name.
    pub fn load(folder: &Path) -> Result<Self, String> {
        pixelfuzz_store::json::load_versioned(&folder.join(FILE_NAME), VERSION)
    }

    /// Reads its test case, given the campaign's folder.
    pub fn case(&self, campaign: &Path) -> pixelfuzz_harness::Result<TestCase> {
        let path = campaign.join(FOLDER).join(&self.id).join(SCRIPT);
        let mut case = self.run.input_kind().read(&path)?;
        secrets::restore(campaign, &mut case.actions).map(|()| case)
    }

    pub fn manifest(&self) -> Manifest {
        let mut record = self.run.clone();
        (record.build_id, record.display_settings) = (self.build_id.clone(), self.display.clone());
        record
    }

    /// The order in which findings are listed.
    pub fn rank(&self) -> (Status, bool, Severity, u64) {
        (
            self.status,
            self.known,
            self.severity,
            self.first_seen_seconds,
        )
    }

    /// Whether new processes have shown it, be it by chance.
    pub fn has_replayed(&self) -> bool {
        self.confirmed || self.rests_on.is_some()
    }

    /// Whether more time for triage would do it any good.
    pub fn is_unfinished(&self) -> bool {
        self.status == Status::Pending || (self.has_replayed() && !self.minimal)
    }

    /// Whether `--fail-on-finding` counts it. What has not been looked into must not pass in silence.
    pub fn fails(&self) -> bool {
        !self.known && (self.status == Status::Pending || self.has_replayed())
    }
}
