//! Making findings of the crashes that learning has met.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use pixelfuzz_harness::Result;

use super::learner::AppLearner;
use pixelfuzz_console::ProgressBar;
use pixelfuzz_launch::target;
use pixelfuzz_store::Folder;
use pixelfuzz_triage::findings;
use pixelfuzz_triage::findings::{Finding, FindingWriter, KnownList};
use pixelfuzz_triage::{Budget, Triage};

const MOST_CASES: usize = 20;
const TIME: Duration = Duration::from_secs(50);

/// Makes findings of the crashes and hangs. After an interruption they are left pending.
pub fn file_findings(
    learner: &mut AppLearner,
    folder: &Folder,
    stop: &Arc<AtomicBool>,
) -> Result<Vec<Finding>> {
    learner.runner().end_run()?;
    let mut cases = learner.failing_cases();
    cases.truncate(MOST_CASES);
    let (manifest, settings) = (learner.manifest().clone(), learner.settings().clone());
    let (spent, was_interrupted) = (learner.spent(), learner.was_interrupted());
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    folder.begin_findings(&manifest)?;
    let (device, began, progress_bar) = (
        learner.runner().end_run()?,
        Instant::now(),
        ProgressBar::spinner("finishing findings"),
    );
    let (settings, known) = (settings, KnownList::default());
    let cabinet = FindingWriter::open(folder, &manifest, settings, device.description(), &known)?;
    let open = |settings| target::open_quietly(settings, None, stop);
    let mut triage = Triage::new(device, cabinet, &open, stop);
    for case in cases.iter().take_while(|_| began.elapsed() < TIME / 2) {
        let report = device.run(case)?;
        if let Some(bug) = triage
            .classifier
            .classify_ending(&report)
            .filter(|bug| bug.outcome.is_crash_or_hang())
        {
            triage.sight(Some(device), &bug, case, (&report.output, spent.as_secs()))?;
        }
    }
    loop {
        progress_bar.set_status(findings::overview(&triage.findings()));
        let budget = Budget {
            urgent: TIME.saturating_sub(began.elapsed()),
            spare: (TIME / 4).saturating_sub(began.elapsed()),
            is_last: true,
        };
        if was_interrupted || !triage.work(device, budget)? {
            return Ok(triage.findings());
        }
    }
}
