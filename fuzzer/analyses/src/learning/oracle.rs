//! The application as the learning algorithm sees it, with the limit on its time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_harness::Error;
use pixelfuzz_models::mealy::{Answer, Input, Oracle, Progress, ViewId};

use super::runner::QueryRunner;

/// Why the algorithm must return before it is done.
pub enum Pause {
    /// The time is up, the journal is due, or the user has asked to stop.
    Due,
    Failed(Error),
}

pub struct TimedOracle<'a> {
    pub runner: &'a mut QueryRunner,
    pub deadline: Instant,
    /// When the algorithm must pause so that the journal can be saved.
    pub save_at: Instant,
    pub stop: &'a AtomicBool,
    pub progress_bar: &'a ProgressBar,
}

impl Oracle for TimedOracle<'_> {
    type Error = Pause;

    fn inputs(&self) -> usize {
        self.runner.table().words().len()
    }

    fn takes(&self, view: ViewId, input: Input) -> bool {
        self.runner.table().takes(view, input)
    }

    fn proceed(&mut self, progress: &Progress) -> Result<(), Pause> {
        let stage = match (progress.walks, progress.extra_states) {
            (0, None) => "exploring".into(),
            (_, None) => "testing".into(),
            (_, Some(bound)) => format!(
                "testing for {}",
                count(bound + 1, "further state", "further states")
            ),
        };
        let now = Instant::now();
        self.progress_bar.set_status(format_args!(
            "{}, {}, {}; {stage}, for at most {} s more",
            count(progress.states, "state", "states"),
            count(self.inputs(), "word", "words"),
            count(progress.queries, "query", "queries"),
            self.deadline.saturating_duration_since(now).as_secs()
        ));
        if self.stop.load(Ordering::Relaxed) || now >= self.save_at.min(self.deadline) {
            return Err(Pause::Due);
        }
        Ok(())
    }

    fn reset(&mut self, sequence: &[Input]) -> Result<(usize, ViewId), Pause> {
        self.runner.reset(sequence).map_err(Pause::Failed)
    }

    fn step(&mut self, input: Input) -> Result<Answer, Pause> {
        self.runner.give(input).map_err(Pause::Failed)
    }
}
