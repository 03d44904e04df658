//! What a campaign has done so far.

use std::collections::{HashSet, VecDeque};

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use pixelfuzz_harness::{Coverage, CoverageMode, Description, Report, Reset, Settings};

use crate::findings::Finding;
use crate::record::Record;

/// The files in `crashes` or in `hangs`.
#[derive(Clone, Copy, Default)]
pub struct Saved {
    pub count: usize,
    pub last: Option<SystemTime>,
}

/// The state of the queue.
#[derive(Clone, Copy, Default)]
pub struct Survey {
    pub entries: usize,
    /// The entry that is being mutated.
    pub current: usize,
    /// Entries that the scheduler prefers to the average one.
    pub favoured: usize,
    /// Entries that have never been mutated.
    pub pending: usize,
    pub pending_favoured: usize,
    /// The most generations from a seed.
    pub depth: u64,
    /// A cycle is as many picks as there are entries.
    pub cycles: u64,
    pub cycles_at_last_find: u64,
    pub last_find: Option<SystemTime>,
}

#[derive(Clone)]
pub struct Progress {
    pub settings: Settings,
    pub reset: Reset,
    pub network: bool,
    pub coverage: CoverageMode,
    pub map_size: usize,
    pub started_at: SystemTime,
    started: Instant,
    pub runs: u64,
    /// Those that were really performed.
    pub actions: u64,
    pub skipped_actions: u64,
    pub screens: usize,
    pub checkpoints: usize,
    pub queue: Survey,
    pub crashes: Saved,
    pub hangs: Saved,
    pub findings: Arc<[Finding]>,
    /// The part of [`Self::elapsed`] that went into them.
    pub triage_time: Duration,
    /// How long the search took, once it is over.
    pub ended: Option<Duration>,
    is_covered: Vec<bool>,
    /// Entries of the map that have run, start-up's included.
    pub covered: usize,
    /// Entries that differed between two runs of one case.
    unstable: HashSet<u32>,
    /// When each run of the last minute ended.
    recent: VecDeque<Instant>,
}

/// Counters stay usable after a panic elsewhere.
pub fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}

#[expect(
    clippy::cast_precision_loss,
    reason = "the results are shown with two decimals"
)]
impl Progress {
    pub fn new(record: &Record, description: &Description, startup: &Coverage) -> Self {
        let mut progress = Self {
            settings: record.settings(),
            reset: record.reset,
            network: record.network,
            coverage: description.coverage,
            map_size: description.map_size,
            started_at: SystemTime::now(),
            started: Instant::now(),
            runs: 0,
            actions: 0,
            skipped_actions: 0,
            screens: 0,
            checkpoints: 0,
            queue: Survey::default(),
            crashes: Saved::default(),
            hangs: Saved::default(),
            findings: Arc::default(),
            triage_time: Duration::ZERO,
            ended: None,
            is_covered: vec![false; description.map_size],
            covered: 0,
            unstable: HashSet::new(),
            recent: VecDeque::new(),
        };
        progress.cover(startup);
        progress
    }

    /// Counts a run, which skipped some of its actions by starting from a checkpoint.
    pub fn count(&mut self, report: &Report, skipped: usize) {
        self.runs += 1;
        self.actions += report.actions.saturating_sub(skipped) as u64;
        self.skipped_actions += skipped as u64;
        self.recent.push_back(Instant::now());
        while self
            .recent
            .pop_front_if(|ended| ended.elapsed() > Duration::from_mins(1))
            .is_some()
        {}
    }

    /// Tells whether any of it is new.
    pub fn cover(&mut self, coverage: &Coverage) -> bool {
        let before = self.covered;
        for (index, _) in &coverage.0 {
            // The features of screens come after the map's end.
            let entry = self.is_covered.get_mut(*index as usize);
            self.covered += usize::from(entry.is_some_and(|entry| !std::mem::replace(entry, true)));
        }
        self.covered > before
    }

    /// Notes the differences between two runs of one case.
    pub fn compare(&mut self, first: &Coverage, second: &Coverage) {
        let [first, second] = [first, second].map(|one| one.0.iter().collect::<HashSet<_>>());
        self.unstable
            .extend(first.symmetric_difference(&second).map(|(index, _)| index));
    }

    pub fn elapsed(&self) -> Duration {
        self.ended.unwrap_or_else(|| self.started.elapsed())
    }

    /// The time since the search ended.
    pub fn overtime(&self) -> Duration {
        self.started
            .elapsed()
            .saturating_sub(self.ended.unwrap_or(Duration::MAX))
    }

    pub fn runs_per_second(&self) -> f64 {
        self.runs as f64 / self.elapsed().as_secs_f64().max(0.001)
    }

    pub fn recent_runs_per_second(&self) -> f64 {
        self.recent.len() as f64 / self.elapsed().as_secs_f64().clamp(0.001, 60.0)
    }

    pub fn actions_per_second(&self) -> f64 {
        self.actions as f64 / self.elapsed().as_secs_f64().max(0.001)
    }

    pub fn percent_covered(&self) -> f64 {
        100.0 * self.covered as f64 / self.map_size.max(1) as f64
    }

    pub fn percent_stable(&self) -> f64 {
        100.0 - 100.0 * self.unstable.len() as f64 / self.covered.max(1) as f64
    }
}
