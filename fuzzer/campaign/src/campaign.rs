//! What the workers of a campaign share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Description, Device, Outcome, Result, Settings};
use pixelfuzz_launch::target;
use pixelfuzz_store::corpus::{CorpusStore, Origin, QueueFile};
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::{Folder, lock};

use crate::contributions::Contributions;
use crate::plan::Plan;
use crate::stats::{Covered, Stats};

pub struct Campaign<'a> {
    pub plan: &'a Plan,
    pub folder: &'a Folder,
    pub manifest: &'a Manifest,
    /// That of the first device. Each later one must have the same program.
    pub description: Description,
    /// Set when the user interrupts the campaign.
    pub stop: &'a Arc<AtomicBool>,
    pub corpus: CorpusStore<'a>,
    stats: Mutex<Stats>,
    contributions: Mutex<Contributions>,
    has_failed: AtomicBool,
}

impl<'a> Campaign<'a> {
    pub fn new(
        plan: &'a Plan,
        folder: &'a Folder,
        manifest: &'a Manifest,
        description: &Description,
        stop: &'a Arc<AtomicBool>,
    ) -> Self {
        let stats = Stats::new(Covered::new(description.map_size, &plan.startup));
        Self {
            plan,
            folder,
            manifest,
            description: description.clone(),
            stop,
            corpus: CorpusStore::open(folder, plan.input_kind()),
            stats: Mutex::new(stats),
            contributions: Mutex::new(Contributions::new(description.map_size)),
            has_failed: AtomicBool::new(false),
        }
    }

    pub fn stats(&self) -> MutexGuard<'_, Stats> {
        lock(&self.stats)
    }

    pub fn contributions(&self) -> MutexGuard<'_, Contributions> {
        lock(&self.contributions)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Ends the search, because a worker cannot go on.
    pub fn fail(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
        self.is_over();
    }

    /// Whether the search is over. Once it is, it stays so.
    pub fn is_over(&self) -> bool {
        let stats = &mut *self.stats();
        if stats.ended.is_none() {
            let reason = if self.is_stopped() {
                Some("on request")
            } else if self.has_failed.load(Ordering::Relaxed) || self.folder.failure().is_some() {
                Some("by an error")
            } else {
                self.plan.options.limits.reached(stats)
            };
            stats.ended = reason.map(|reason| (stats.since_start(), reason));
        }
        stats.ended.is_some()
    }

    /// How many more runs `-E` allows.
    pub fn runs_left(&self) -> u64 {
        self.plan.options.limits.runs_left(&self.stats())
    }

    /// Opens a further device, with the document that the target is known to start with.
    pub fn open_device(&self, settings: Settings) -> Result<Box<dyn Device + Send>> {
        target::open_quietly(settings, self.plan.document.as_ref(), self.stop)
    }

    /// The part of a file's name that tells where its test case came from, and that it came now.
    pub fn describe(&self, origin: &Origin) -> String {
        let stats = self.stats();
        origin.describe(stats.elapsed(), stats.runs)
    }

    /// Saves and counts a queue entry, unless it has a file already.
    pub fn save_entry(
        &self,
        case: &TestCase,
        origin: &Origin,
        has_new_coverage: bool,
    ) -> Result<QueueFile> {
        if let Origin::Saved(id) = *origin {
            return Ok(QueueFile { id, name: None });
        }
        let mut description = self.describe(origin);
        if has_new_coverage && !origin.is_seed() {
            description.push_str(",+cov");
        }
        let file = self.corpus.save_entry(case, &description)?;
        if file.name.is_some() {
            self.stats().count_entry(origin);
        }
        Ok(file)
    }

    /// Saves and counts a crash or a hang, and returns its path in the campaign's folder.
    /// `description` comes from [`Self::describe`].
    pub fn save_failure(
        &self,
        case: &TestCase,
        description: &str,
        outcome: Outcome,
    ) -> Result<String> {
        let (path, is_new) = self.corpus.save_failure(case, description, outcome)?;
        if is_new {
            let stats = &mut *self.stats();
            let saved = if outcome.is_crash() {
                &mut stats.crashes
            } else {
                &mut stats.hangs
            };
            (saved.count, saved.last) = (saved.count + 1, Some(SystemTime::now()));
        }
        Ok(path)
    }
}
