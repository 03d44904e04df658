//! What a campaign has done so far.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use pixelfuzz_harness::case::Law;
use pixelfuzz_harness::{Coverage, RunResult};
use pixelfuzz_store::command_map::CommandMap;
use pixelfuzz_store::corpus::Origin;
use pixelfuzz_store::finding::Finding;
use serde::{Deserialize, Serialize};

/// The files in `crashes` or in `hangs`.
#[derive(Clone, Copy, Default)]
pub struct Saved {
    pub count: usize,
    pub last: Option<SystemTime>,
}

/// The state of the main worker's queue.
#[derive(Clone, Copy, Default)]
pub struct QueueStats {
    /// The id of the entry that is being mutated.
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
}

/// What a resumed campaign had done before this start.
#[derive(Clone, Copy, Default)]
pub struct Earlier {
    pub time: Duration,
    pub runs: u64,
    pub crashes: usize,
    pub cycles: u64,
}

/// The entries of the map that have run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Covered {
    entries: Vec<bool>,
    pub count: usize,
}

impl Covered {
    /// Begins with what the application runs before any action.
    pub fn new(map_size: usize, startup: &Coverage) -> Self {
        let entries = vec![false; map_size];
        let mut covered = Self { entries, count: 0 };
        covered.add(startup);
        covered
    }

    pub fn has_no_map(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has(&self, index: usize) -> bool {
        self.entries.get(index) == Some(&true)
    }

    /// Whether the map has this entry, and it has not run.
    pub fn lacks(&self, index: usize) -> bool {
        self.entries.get(index) == Some(&false)
    }

    /// 1 for each entry that has run, and else 0.
    pub fn counts(&self) -> Vec<usize> {
        self.entries.iter().copied().map(usize::from).collect()
    }

    /// Whether any of it is new.
    pub fn would_grow(&self, coverage: &Coverage) -> bool {
        coverage
            .0
            .iter()
            .any(|(index, _)| self.lacks(*index as usize))
    }

    /// Tells whether any of it is new.
    pub fn add(&mut self, coverage: &Coverage) -> bool {
        let before = self.count;
        for (index, _) in &coverage.0 {
            // The features of screens come after the map's end.
            let entry = self.entries.get_mut(*index as usize);
            self.count += usize::from(entry.is_some_and(|entry| !std::mem::replace(entry, true)));
        }
        self.count > before
    }
}

/// When the campaign was started, or last resumed.
#[derive(Clone, Copy)]
pub struct Started(pub SystemTime, Instant);

impl Default for Started {
    fn default() -> Self {
        Self(SystemTime::now(), Instant::now())
    }
}

#[derive(Clone, Default)]
pub struct Stats {
    /// How often a worker has died.
    pub restarts: usize,
    pub started: Started,
    pub earlier: Earlier,
    pub runs: u64,
    /// Those that were really performed.
    pub actions: u64,
    pub skipped_actions: u64,
    pub screens: usize,
    pub commands: Arc<CommandMap>,
    /// The entries that have been replayed with real input, and those of them that reached their code.
    pub real_replays: (u32, u32),
    pub checkpoints: usize,
    /// The files in `queue`, and those of them that are from other campaigns.
    pub entries: usize,
    pub imported: usize,
    pub last_find: Option<SystemTime>,
    /// The same, counted from this start.
    pub found_at: Duration,
    pub cycles_at_last_find: u64,
    pub queue: QueueStats,
    pub crashes: Saved,
    pub hangs: Saved,
    pub findings: Arc<[Finding]>,
    /// The part of [`Self::since_start`] that went into them.
    pub triage_time: Duration,
    /// The time that all workers together have spent on checking laws.
    pub law_time: Duration,
    /// How often each of them has applied.
    pub law_checks: HashMap<Law, u64>,
    /// Since this start: the solver's runs, and those that have found new code or, in a GUI, a bug.
    pub solver_runs: u64,
    pub solver_finds: u64,
    /// Once the search is over: how long after this start, and words that complete "Stopped".
    pub ended: Option<(Duration, &'static str)>,
    pub covered: Covered,
    /// Entries that differed between two runs of one case.
    unstable: HashSet<u32>,
    /// The count of runs at each second of the last minute.
    recent: VecDeque<(Duration, u64)>,
}

#[expect(
    clippy::cast_precision_loss,
    reason = "the results are shown with two decimals"
)]
impl Stats {
    pub fn new(covered: Covered) -> Self {
        Self {
            covered,
            ..Self::default()
        }
    }

    /// Counts a run, which skipped some of its actions by starting from a checkpoint.
    pub fn count(&mut self, result: &RunResult, skipped: usize) {
        self.count_runs(1);
        self.actions += result.actions.saturating_sub(skipped) as u64;
        self.skipped_actions += skipped as u64;
    }

    pub fn count_runs(&mut self, runs: usize) {
        let now = self.since_start();
        self.runs += runs as u64;
        let last = self.recent.back();
        if last.is_none_or(|(last, _)| last.as_secs() < now.as_secs()) {
            self.recent.push_back((now, self.runs));
            self.recent
                .retain(|(then, _)| *then + Duration::from_mins(2) > now);
        }
    }

    /// Counts a new file in the queue.
    pub fn count_entry(&mut self, origin: &Origin) {
        self.entries += 1;
        self.imported += usize::from(matches!(origin, Origin::Sync { .. }));
        if !origin.is_seed() {
            (self.last_find, self.found_at) = (Some(SystemTime::now()), self.since_start());
            self.cycles_at_last_find = self.cycles();
        }
    }

    /// Records the differences between two runs of one case.
    pub fn compare(&mut self, first: &Coverage, second: &Coverage) {
        let [first, second] = [first, second].map(|one| one.0.iter().collect::<HashSet<_>>());
        self.unstable
            .extend(first.symmetric_difference(&second).map(|(index, _)| index));
    }

    /// How long the search has gone on since this start.
    pub fn since_start(&self) -> Duration {
        self.ended
            .map_or_else(|| self.started.1.elapsed(), |(time, _)| time)
    }

    /// The same since the campaign's first start.
    pub fn elapsed(&self) -> Duration {
        self.earlier.time + self.since_start()
    }

    /// The time since the search ended.
    pub fn overtime(&self) -> Duration {
        self.ended.map_or(Duration::ZERO, |(time, _)| {
            self.started.1.elapsed().saturating_sub(time)
        })
    }

    pub fn cycles(&self) -> u64 {
        self.earlier.cycles + self.queue.cycles
    }

    pub fn runs_per_second(&self) -> f64 {
        self.runs as f64 / self.elapsed().as_secs_f64().max(0.001)
    }

    pub fn recent_runs_per_second(&self) -> f64 {
        let now = self.since_start();
        let is_old = |(then, _): &(Duration, u64)| *then + Duration::from_mins(1) <= now;
        let before = self.recent.iter().copied().rfind(is_old);
        let (then, runs) = before.unwrap_or((Duration::ZERO, self.earlier.runs));
        (self.runs - runs) as f64 / now.saturating_sub(then).as_secs_f64().max(0.001)
    }

    pub fn actions_per_second(&self) -> f64 {
        self.actions as f64 / self.elapsed().as_secs_f64().max(0.001)
    }

    pub fn percent_covered(&self) -> f64 {
        100.0 * self.covered.count as f64 / self.covered.entries.len().max(1) as f64
    }

    pub fn percent_agreeing(&self) -> f64 {
        let (all, agreeing) = self.real_replays;
        100.0 - 100.0 * f64::from(all - agreeing) / f64::from(all.max(1))
    }

    pub fn percent_stable(&self) -> f64 {
        100.0 - 100.0 * self.unstable.len() as f64 / self.covered.count.max(1) as f64
    }
}
