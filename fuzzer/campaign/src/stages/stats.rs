//! The stage that brings the campaign's statistics of the queue up to date.

use std::time::{Duration, Instant};

use libafl::corpus::Corpus;
use libafl::state::HasCorpus;
use libafl::{HasMetadata, HasScheduler};

use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::state::EntryMetadata;
use crate::stats::QueueStats;

/// Counting a long queue's entries takes as long as a hundred quick runs.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StatsStage {
    last: Option<Instant>,
}

impl StatsStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= PAUSE) || evaluator.is_over();
        if !is_due || !evaluator.executor.worker.is_main() {
            return Ok(());
        }
        let (corpus, scheduler) = (evaluator.state.corpus(), evaluator.fuzzer.scheduler());
        let mut queue = QueueStats {
            current: evaluator.metadata(evaluator.current_id()?)?.file.id,
            cycles: scheduler.cycles(),
            ..QueueStats::default()
        };
        for id in corpus.ids() {
            let testcase = corpus.get(id)?.borrow();
            let is_favoured = scheduler.favours(evaluator.state, id);
            let is_pending = testcase.scheduled_count() == 0;
            queue.favoured += usize::from(is_favoured);
            queue.pending += usize::from(is_pending);
            queue.pending_favoured += usize::from(is_favoured && is_pending);
            queue.depth = queue.depth.max(testcase.metadata::<EntryMetadata>()?.depth);
        }
        let stats = &mut *evaluator.campaign.stats();
        (stats.queue, stats.checkpoints) = (queue, evaluator.executor.checkpoints());
        self.last = Some(Instant::now());
        Ok(())
    }
}
