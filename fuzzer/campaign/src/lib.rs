//! A campaign: seeds first, then mutants until the `plan` says that it is over.
//!
//! The `crew` has one `worker` or more, each with a device and a search of its own: for `actions`,
//! or for `bytes`. They tell each other what they find through the `exchange`, which also reaches
//! other machines, and they read the queues of `siblings`. The `keeper` saves test cases in the
//! `folder`, from which a campaign can `resume`. What goes wrong in a run is for the `clerk`. The
//! `monitor` shows the `progress`. Both searches have a stage for solving, with a `watcher`,
//! and keep that and their other stages to their `shares`.

pub mod actions;
mod afl_files;
mod bytes;
mod clerk;
mod crew;
mod exchange;
pub mod invariants;
mod keeper;
mod monitor;
pub mod mutators;
mod plan;
mod progress;
mod resume;
mod seeds;
mod shares;
mod siblings;
mod status;
mod watcher;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pixelfuzz_harness::{Device, Error, Result};

pub use exchange::letter;
pub use exchange::{Network, take_link_key};
use pixelfuzz_store::{Folder, lock};
pub use plan::{Limits, Plan};
pub use resume::Past;
pub use seeds::{Seed, seeds};

use keeper::Files;
use pixelfuzz_console as console;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_triage::Bug;
use pixelfuzz_triage::findings::Finding;
use progress::Progress;

/// What the workers share.
struct Campaign<'a> {
    plan: &'a Plan,
    folder: &'a Folder,
    record: &'a Manifest,
    stop: &'a Arc<AtomicBool>,
    progress: Mutex<Progress>,
    files: Mutex<Files>,
    /// One of each that a run has shown.
    bugs: Mutex<Vec<Bug>>,
    /// Set by a worker that cannot go on.
    has_failed: AtomicBool,
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
pub fn internal(error: libafl::Error) -> Error {
    Error::new(format!("LibAFL has failed: {error}"))
        .cure("This is a bug in pixelfuzz. What has been saved is intact.")
}

impl Campaign<'_> {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        lock(&self.progress)
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Whether the search is over. Once it is, it stays so.
    fn is_over(&self) -> bool {
        let progress = &mut *self.progress();
        if progress.ended.is_none() {
            let reason = match self.plan.limits.reached(progress) {
                _ if self.is_stopped() => Some("on request"),
                _ if self.has_failed.load(Ordering::Relaxed) || self.folder.failure().is_some() => {
                    Some("by an error")
                }
                reason => reason,
            };
            progress.ended = reason.map(|reason| (progress.since_start(), reason));
        }
        progress.ended.is_some()
    }
}

/// Runs a campaign to its end and prints its summary. Returns whether it has a finding that is not known.
pub fn run(
    device: Box<dyn Device>,
    mut folder: Folder,
    past: Past,
    record: &Manifest,
    plan: &Plan,
    stop: &Arc<AtomicBool>,
) -> Result<bool> {
    folder.begin(record, plan.is_main)?;
    folder.replace("cmdline", &afl_files::command_line(record))?;
    let setup = afl_files::setup(record, plan.random_seed);
    folder.replace("fuzzer_setup", setup.as_bytes())?;
    if !folder.path().join("plot_data").exists() {
        folder.replace("plot_data", afl_files::PLOT_HEADER.as_bytes())?;
    }
    let mut progress = Progress::new(record, device.description(), plan);
    past.count_in(&mut progress);
    let campaign = Campaign {
        plan,
        folder: &folder,
        record,
        stop,
        progress: Mutex::new(progress),
        files: Mutex::new(past.files),
        bugs: Mutex::default(),
        has_failed: AtomicBool::new(false),
    };
    let searched = monitor::during(&folder, &campaign.progress, || {
        crew::work(&campaign, device, past.findings)
    });

    if let Some(failure) = folder.failure() {
        return Err(failure.clone());
    }
    let progress = campaign.progress();
    console::result(status::summary(&progress, folder.path()))?;
    // An interruption shows as a failure of the run that it cut short.
    if !campaign.is_stopped() {
        searched?;
        invariants::require_checked(&plan.invariants)?;
    }
    Ok(progress.findings.iter().any(Finding::fails))
}
