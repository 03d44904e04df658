//! A campaign: seeds first, then mutants until a limit is reached.
//!
//! `search` is the loop. The `scheduler` picks an entry of the `queue`, and the `executor` has a
//! mutant of it performed (`performance`), from one of the `checkpoints`. `evaluation` then has each
//! moment of the `trace` judged by `feedback`. What is kept goes into the `folder`, and `trim` makes
//! it shorter. What goes wrong is for `bugs`, and the `gallery` takes pictures of screens. The
//! `monitor` shows the `progress`.

mod afl_files;
mod bugs;
mod checkpoints;
mod evaluation;
mod executor;
mod feedback;
mod folder;
mod gallery;
mod hints;
mod input;
pub mod invariants;
mod keeper;
mod monitor;
mod performance;
mod progress;
mod queue;
mod scheduler;
mod search;
mod seeds;
mod status;
mod trace;
mod trim;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pixelfuzz_harness::case::{Action, Expectation};
use pixelfuzz_harness::{Coverage, Device, Result, Settings};

pub use folder::{Folder, cannot_write};
pub use input::{Input, Note, Role};
pub use queue::{Queue, State, internal};
pub use seeds::{Seed, seeds};

use crate::console;
use crate::findings::{Cabinet, Finding, Known};
use crate::heuristics::Heuristics;
use crate::mutators::Strategy;
use crate::record::Record;
use crate::triage::{Opener, Triage};
use progress::Progress;

/// What a campaign starts from, and when it ends.
pub struct Plan {
    pub seeds: Vec<Seed>,
    /// What the application runs before any action.
    pub startup: Coverage,
    /// From the user's dictionaries.
    pub words: Vec<String>,
    pub invariants: Vec<Expectation>,
    pub known: Known,
    pub heuristics: Heuristics,
    pub settings: Settings,
    pub strategy: Strategy,
    pub random_seed: u64,
    pub time_limit: Option<Duration>,
    pub run_limit: Option<u64>,
    pub until_crash: bool,
}

impl Plan {
    /// The action that does in a longer case what the time after the last action does.
    fn settling(&self) -> Action {
        Action::Wait(self.settings.settle.as_millis().try_into().unwrap_or(0))
    }

    /// Why the campaign is over, if it is.
    fn end(&self, progress: &Progress, stop: &AtomicBool) -> Option<&'static str> {
        let reasons = [
            (stop.load(Ordering::Relaxed), "on request"),
            (
                self.until_crash && progress.crashes.count > 0,
                "at the first crash",
            ),
            (
                self.time_limit
                    .is_some_and(|limit| progress.elapsed() >= limit),
                "at the time limit",
            ),
            (
                self.run_limit.is_some_and(|limit| progress.runs >= limit),
                "at the limit of runs",
            ),
        ];
        reasons
            .into_iter()
            .find(|(holds, _)| *holds)
            .map(|(_, reason)| reason)
    }
}

/// Runs a campaign to its end and prints its summary. Returns whether it has a finding that is not known.
pub fn run(
    device: &mut dyn Device,
    mut folder: Folder,
    record: &Record,
    plan: &Plan,
    open: Opener,
    stop: &AtomicBool,
) -> Result<bool> {
    folder.begin(record, plan.random_seed)?;
    let progress = Mutex::new(Progress::new(record, device.description(), &plan.startup));
    let cabinet = Cabinet {
        folder: &folder,
        record,
        settings: plan.settings.clone(),
        known: &plan.known,
    };
    let triage = Triage::new(device, cabinet, open, stop);
    let searched = monitor::during(&folder, &progress, || {
        search::search(device, triage, &progress, plan, stop)
    });

    let progress = progress::lock(&progress);
    let reason = plan.end(&progress, stop).unwrap_or("by an error");
    console::result(status::summary(&progress, reason, folder.path()))?;
    // An interruption shows as a failure of the run that it cut short.
    if !stop.load(Ordering::Relaxed) {
        searched?;
    }
    Ok(progress.findings.iter().any(Finding::fails))
}
