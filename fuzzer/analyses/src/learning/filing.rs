//! Making findings of the crashes that learning has met.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::TestCase;

use super::{Study, Verdict};
use pixelfuzz_console::ProgressBar;
use pixelfuzz_launch::target;
use pixelfuzz_store::Folder;
use pixelfuzz_triage::findings;
use pixelfuzz_triage::findings::{Finding, FindingWriter, KnownList};
use pixelfuzz_triage::{Budget, Triage};

const MOST_CASES: usize = 20;
const TIME: Duration = Duration::from_secs(50);

impl Study {
    /// The shortest for each screen and word, whether the model has it or not.
    fn failing_cases(&self) -> Vec<TestCase> {
        let (tree, subject, mut seen) = (self.learner.tree(), &self.subject, HashSet::new());
        let failing = tree
            .edges()
            .zip(1..)
            .filter(|((.., answer), _)| Verdict::ALL[answer.output].0.is_failure());
        let mut ways: Vec<_> = failing
            .map(|((parent, ..), node)| (Some(tree.answer(parent).sight), tree.way_to(node)))
            .chain(subject.late_failures.iter().map(|way| (None, way.clone())))
            .collect();
        ways.sort_by_key(|(_, way)| way.len());
        ways.retain(|(sight, way)| seen.insert((*sight, way.last().copied())));
        let actions = |way: &[usize]| {
            way.iter()
                .flat_map(|input| subject.survey.words[*input].actions.clone())
                .collect()
        };
        ways.iter()
            .take(MOST_CASES)
            .map(|(_, way)| TestCase::of_actions(actions(way)))
            .collect()
    }

    /// After an interruption they are left pending.
    pub fn file_findings(
        &mut self,
        folder: &Folder,
        stop: &Arc<AtomicBool>,
    ) -> Result<Vec<Finding>> {
        self.subject.rest()?;
        let cases = self.failing_cases();
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        folder.begin_findings(&self.record)?;
        let (device, began, progress_bar) = (
            self.subject.rest()?,
            Instant::now(),
            ProgressBar::spinner("finishing findings"),
        );
        let (settings, known) = (self.settings.clone(), KnownList::default());
        let cabinet =
            FindingWriter::open(folder, &self.record, settings, device.description(), &known)?;
        let open = |settings| target::open_quietly(settings, None, stop);
        let mut triage = Triage::new(device, cabinet, &open, stop);
        for case in cases.iter().take_while(|_| began.elapsed() < TIME / 2) {
            let report = device.run(case)?;
            if let Some(bug) = triage
                .classifier
                .classify_ending(&report)
                .filter(|bug| bug.outcome.is_crash_or_hang())
            {
                triage.sight(
                    Some(device),
                    &bug,
                    case,
                    (&report.output, self.spent.as_secs()),
                )?;
            }
        }
        loop {
            progress_bar.set_status(findings::overview(&triage.findings()));
            let budget = Budget {
                urgent: TIME.saturating_sub(began.elapsed()),
                spare: (TIME / 4).saturating_sub(began.elapsed()),
                is_last: true,
            };
            if self.was_interrupted || !triage.work(device, budget)? {
                return Ok(triage.findings());
            }
        }
    }
}
