//! `findings/ID/`: the folder with all that a maintainer needs to fix one bug, and its `finding.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{Action, TestCase, is_picture};
use pixelfuzz_harness::{DisplayKind, Result};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::layout::{FINDING_FILE, FINDINGS, MERGED, REPRODUCER, SCRIPT};
use crate::manifest::Manifest;
use crate::stack_frame::StackFrame;
use crate::{atomic, digest, json, secrets};

/// The `kind` of a critical message, or of an exception that the target has survived.
pub const CRITICAL_KIND: &str = "critical";

/// How far triage has come with a bug. Findings are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// New processes on the real clock have shown it.
    Confirmed,
    /// It waits to be minimised or verified.
    Pending,
    /// New processes have not shown it, or it is flaky.
    Unconfirmed,
    /// Its script did not show it when the campaign was resumed.
    Fixed,
    /// It is a symptom of another finding.
    Merged,
    /// A hang that ends when it is given time. It has no folder.
    #[serde(skip)]
    Slow,
    /// Direct input shows it, but real input does not. It has no folder.
    #[serde(skip)]
    DirectOnly,
}

impl Status {
    /// Whether a bug with this status has turned out to be none of the application's.
    pub fn is_dismissed(self) -> bool {
        matches!(self, Self::Slow | Self::DirectOnly)
    }
}

/// How much a bug matters.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A crash, or an injection that can run code.
    High,
    /// A hang, a broken invariant, or any other bug.
    Medium,
    /// An error that the target has logged and survived.
    Low,
}

impl Severity {
    /// Its name in `finding.json`.
    pub fn word(self) -> &'static str {
        ["high", "medium", "low"][self as usize]
    }
}

/// What a bug depends on that replays in the sandbox always give it, and a desktop may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flakiness {
    /// The exact timing of its steps.
    Timing,
    /// What freed or uninitialised memory holds.
    Memory,
}

/// The replays of a script in new processes on the real clock.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Replays {
    /// How many have shown the bug.
    pub reproduced: u32,
    /// How many there were.
    pub total: u32,
}

/// What a bug's script does on the display server that its campaign did not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherDisplay {
    /// That server.
    pub server: DisplayKind,
    /// Whether it shows the bug, unless the target does not start there or lacks a widget of the script's.
    pub shows: Option<bool>,
}

impl OtherDisplay {
    /// The same as a sentence.
    pub fn sentence(self) -> String {
        let (own, other) = (self.server.other().title(), self.server.title());
        match self.shows {
            Some(true) => format!("It shows on {own} and on {other}."),
            Some(false) => {
                format!("It shows on {own}, but the same steps do not show it on {other}.")
            }
            None => format!("It shows on {own}, and its steps could not be tried on {other}."),
        }
    }
}

/// One of the steps to reproduce a bug.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// Its line in the script. It is empty for the step that hands the target a file.
    pub action: String,
    /// The same as a sentence.
    pub words: String,
    /// The file that shows the screen just before it.
    pub picture: Option<String>,
}

/// Another way in which the bug of a finding shows. The fields are those of a [`Finding`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "see `Finding`")]
pub struct Symptom {
    pub id: String,
    pub title: String,
    pub signature: String,
}

/// The contents of `finding.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are fields of the file")]
pub struct Finding {
    /// The version of the folder's layout.
    pub version: u32,
    /// The hash that identifies the bug in one build, and names its folder.
    pub id: String,
    /// One line for people.
    pub title: String,
    /// A readable identity, which survives a rebuild.
    pub signature: String,
    /// `crash`, `hang` or `failed`.
    pub outcome: String,
    /// Which one it is, such as `SIGSEGV` or `heap-use-after-free`.
    pub kind: String,
    /// The number of a fatal signal.
    pub signal: Option<i32>,
    /// How much it matters.
    pub severity: Severity,
    /// The reason that the target gave.
    pub message: Option<String>,
    /// How far triage has come.
    pub status: Status,
    /// Whether the status is [`Status::Confirmed`].
    pub confirmed: bool,
    /// How often new processes have shown it.
    pub replays: Replays,
    /// Why it is unconfirmed although it has replayed.
    #[serde(rename = "rests_on")]
    pub flakiness: Option<Flakiness>,
    /// What its script does on the other display server, if its toolkit can use both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_display: Option<OtherDisplay>,
    /// Whether `--known` lists it.
    pub known: bool,
    /// Whether the build that `--base` names lacks it, once that has been tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
    /// Whether it is a failed check inside the toolkit's own file chooser.
    #[serde(default)]
    pub toolkit: bool,
    /// The length of its script.
    pub actions: usize,
    /// Whether minimising ran to its end.
    pub minimal: bool,
    /// The steps to reproduce it, once it has a verdict.
    pub steps: Vec<Step>,
    /// The innermost call comes first.
    pub stack: Vec<StackFrame>,
    /// The index of the first frame that is to blame.
    pub blamed: usize,
    /// The messages that it causes, and the findings that have turned out to be this one.
    #[serde(default)]
    pub merged: Vec<Symptom>,
    /// The ID of the finding that this one has turned out to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<String>,
    /// How many runs of the search have shown it.
    pub sightings: u64,
    /// When the first did, in the campaign's time.
    pub first_seen_seconds: u64,
    /// Its test cases in `crashes` and `hangs`.
    pub files: Vec<String>,
    /// The target's build ID.
    pub build_id: String,
    /// The display settings that its script depends on.
    pub display: BTreeMap<String, String>,
    /// How the target ran, without the two fields above. [`Self::manifest`] has it all.
    pub run: Manifest,
}

/// The file in a finding's folder that the target or the driver is given.
pub fn input_file(case: &TestCase) -> String {
    match case.document.as_ref().filter(|_| case.input().is_none()) {
        Some(document) => format!("document/{}", document.name),
        None => SCRIPT.into(),
    }
}

/// The file in a finding's folder with the contents of an action, unless those are a copied text.
pub fn attachment(action: &Action) -> Option<String> {
    let name = match action {
        Action::PickFile(name, Some(_)) => name,
        Action::Clipboard(bytes) if is_picture(bytes) => "clipboard.png",
        Action::Clipboard(bytes) if str::from_utf8(bytes).is_err() => "clipboard",
        _ => return None,
    };
    // Two steps may give different files one name.
    Some(format!(
        "files/{:04x}-{name}",
        digest(action.contents()) >> 48
    ))
}

fn path_in(folder: &Folder, list: &str, id: &str) -> PathBuf {
    folder.path().join(list).join(id)
}

impl Finding {
    /// The newest layout of a finding's folder.
    pub const VERSION: u32 = 1;

    /// Reads the one in a folder. An error is a cause, without the file's name.
    pub fn load(folder: &Path) -> std::result::Result<Self, String> {
        json::load_versioned(&folder.join(FINDING_FILE), Self::VERSION)
    }

    /// Reads its test case, with its secrets, from the campaign's folder.
    pub fn case(&self, campaign: &Path) -> Result<TestCase> {
        let path = campaign.join(FINDINGS).join(&self.id).join(SCRIPT);
        let mut case = self.run.input_kind().read(&path)?;
        secrets::restore(campaign, &mut case.actions).map(|()| case)
    }

    /// Replaces its whole folder with `finding.json` and these other files.
    pub fn save(&self, folder: &Folder, mut files: Vec<(String, Vec<u8>)>) -> Result<()> {
        files.push((FINDING_FILE.into(), json::to_bytes(self)?));
        let path = path_in(folder, FINDINGS, &self.id);
        let draft = folder.path().join(".finding.new");
        atomic::replace_folder(&draft, &path, &files, REPRODUCER)
            .and_then(|()| atomic::remove_folder(&path_in(folder, MERGED, &self.id)))
            .map_err(|error| folder.cannot_write(&path, &error))
    }

    /// Rewrites only `finding.json`, if the finding has a folder.
    pub fn update(&self, folder: &Folder) -> Result<()> {
        if !path_in(folder, FINDINGS, &self.id).is_dir() {
            return Ok(());
        }
        let name = format!("{FINDINGS}/{}/{FINDING_FILE}", self.id);
        folder.replace(&name, &json::to_bytes(self)?)
    }

    /// Moves its folder out of the list of findings. What has been merged is never deleted.
    pub fn move_to_merged(&self, folder: &Folder) -> Result<()> {
        let [from, to] = [FINDINGS, MERGED].map(|list| path_in(folder, list, &self.id));
        if !from.is_dir() {
            return Ok(());
        }
        self.update(folder)?;
        atomic::remove_folder(&to)
            .and_then(|()| fs::create_dir_all(folder.path().join(MERGED)))
            .and_then(|()| fs::rename(from, &to))
            .map_err(|error| folder.cannot_write(&to, &error))
    }

    /// Deletes the folder of the finding with this ID.
    pub fn remove(folder: &Folder, id: &str) -> Result<()> {
        let path = path_in(folder, FINDINGS, id);
        atomic::remove_folder(&path).map_err(|error| folder.cannot_write(&path, &error))
    }

    /// How the target ran.
    pub fn manifest(&self) -> Manifest {
        let mut manifest = self.run.clone();
        manifest.build_id.clone_from(&self.build_id);
        manifest.display_settings.clone_from(&self.display);
        manifest
    }

    /// The order in which findings are listed.
    pub fn rank(&self) -> impl Ord + use<> {
        (
            self.status,
            self.is_old(),
            self.severity,
            self.first_seen_seconds,
        )
    }

    /// Whether it has been accepted as known, or the base build has it too.
    pub fn is_old(&self) -> bool {
        self.known || self.new == Some(false)
    }

    /// The frames from the first that is to blame, with their numbers.
    pub fn blamed_frames(&self) -> impl Iterator<Item = (usize, &StackFrame)> + Clone {
        self.stack.iter().enumerate().skip(self.blamed)
    }

    /// Whether new processes have shown it, even if it is flaky.
    pub fn has_replayed(&self) -> bool {
        self.confirmed || self.flakiness.is_some()
    }

    /// Whether more time for triage would improve it.
    pub fn is_unfinished(&self) -> bool {
        self.status == Status::Pending || (self.has_replayed() && !self.minimal)
    }

    /// Whether `--fail-on-finding` counts it. A pending finding counts, so that no bug passes
    /// only because there was no time to verify it.
    pub fn fails(&self) -> bool {
        !self.is_old() && (self.status == Status::Pending || self.has_replayed())
    }
}
