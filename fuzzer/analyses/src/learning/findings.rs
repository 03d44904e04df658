//! Making findings of the crashes that learning has met.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use pixelfuzz_console::ProgressBar;
use pixelfuzz_harness::Result;
use pixelfuzz_launch::target;
use pixelfuzz_report as report;
use pixelfuzz_store::Folder;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::known::KnownList;
use pixelfuzz_triage::{Budget, Bug, Config, Sighting, Triage};

use super::learner::AppLearner;

/// Up to this many failing cases are triaged, in about [`TIME`].
const MOST_CASES: usize = 20;
const TIME: Duration = Duration::from_secs(50);

/// Makes findings of the crashes and hangs. After an interruption they are left pending.
pub fn file_findings(
    learner: &mut AppLearner,
    folder: &Folder,
    stop: &Arc<AtomicBool>,
) -> Result<Vec<Finding>> {
    learner.runner.end_run()?;
    let mut cases = learner.failing_cases();
    cases.truncate(MOST_CASES);
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    folder.begin_findings(&learner.manifest)?;
    let (spent, was_interrupted) = (learner.spent, learner.was_interrupted());
    let (device, began) = (learner.runner.end_run()?, Instant::now());
    let progress_bar = ProgressBar::spinner("finishing findings");
    let config = Config {
        folder,
        manifest: &learner.manifest,
        settings: learner.settings.clone(),
        description: device.description().clone(),
        known: &KnownList::default(),
        open: &|settings| target::open_quietly(settings, None, stop),
        render: report::instructions,
    };
    let mut triage = Triage::new(config, Vec::new(), Vec::new(), stop)?;
    for case in cases.iter().take_while(|_| began.elapsed() < TIME / 2) {
        let result = device.run(case)?;
        let bug = triage.classifier().classify_ending(&result);
        if let Some(bug) = &bug.filter(Bug::is_crash_or_hang) {
            let sighting =
                Sighting::new(bug.clone(), case.clone(), &result.output, spent.as_secs());
            triage.record(Some(device), &sighting)?;
        }
    }
    triage.run(device, |findings| {
        progress_bar.set_status(report::overview(&findings));
        (!was_interrupted).then_some(Budget {
            urgent: TIME.saturating_sub(began.elapsed()),
            spare: (TIME / 4).saturating_sub(began.elapsed()),
            is_last: true,
        })
    })?;
    Ok(triage.findings())
}
