//! Reading what a campaign has left in its folder, to go on from there.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::Folder;
use pixelfuzz_store::command_map::CommandMap;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::corpus::{files_of, input_kind_in, seed_in, seed_name};
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::folder::Place;
use pixelfuzz_store::input_kind::InputKind;

use crate::plan::Seed;
use crate::stats::{Earlier, Saved, Stats};
use crate::stored::{FEW_ENTRIES, Stored};

/// What earlier starts of a campaign have left. For a new campaign it is empty.
#[derive(Default)]
pub struct Past {
    /// Those of the queue's entries that were seeds.
    pub(crate) seeds: Vec<Seed>,
    /// The paths of its crashes and hangs in the folder.
    pub(crate) failures: Vec<String>,
    pub(crate) findings: Vec<(Finding, TestCase)>,
    /// The paths of the queue's entries.
    queue: Vec<String>,
    stats: HashMap<String, u64>,
    commands: Arc<CommandMap>,
}

impl Past {
    /// Fails if the folder's test cases are of another kind than this start's.
    pub fn read(folder: &Folder, kind: InputKind) -> Result<Self> {
        let paths = |place| files_of(folder, place).map(|(_, path)| path);
        let mut past = Self {
            queue: paths(Place::Queue).collect(),
            failures: paths(Place::Crashes).chain(paths(Place::Hangs)).collect(),
            ..Self::default()
        };
        let path = folder.path();
        let old = input_kind_in(path).map_err(|cause| {
            let file = path.join(pixelfuzz_store::MANIFEST);
            Error::new(format!("cannot resume from {}: {cause}", file.display())).cure(
                "Start a new campaign from its queue: give that folder to -i, and another to -o.",
            )
        })?;
        if !past.queue.is_empty() && !old.fits(kind) {
            return Err(Error::new(format!(
                "{} holds a campaign of {}, and this one is of {}",
                path.display(),
                old.words(),
                kind.words()
            ))
            .cure(
                "Give the -g and the target that it was started with, or give -o another folder.",
            ));
        }
        for file in &past.queue {
            match seed_in(file).map(|seed| (seed_name(seed), kind.read(&path.join(file)))) {
                Some((name, Ok(case))) => past.seeds.push(Seed { name, case }),
                Some((_, Err(error))) => {
                    console::warning(format_args!("a queue entry is left out: {}", error.cause));
                }
                None => {}
            }
        }
        if !past.queue.is_empty() || !past.failures.is_empty() {
            past.read_findings(path);
            past.stats =
                numbers_in(&std::fs::read_to_string(path.join("fuzzer_stats")).unwrap_or_default());
            console::notice(format_args!(
                "resuming with {} and {}",
                console::count(past.queue.len(), "queue entry", "queue entries"),
                console::count(past.findings.len(), "finding", "findings")
            ));
        }
        Ok(past)
    }

    /// Leaves a long queue of actions to the stage for stored entries. A short one runs before the search.
    pub(crate) fn store_queue(&self, folder: &Folder, kind: InputKind, stored: &mut Stored) {
        if kind.is_bytes() || self.queue.len() <= FEW_ENTRIES {
            return;
        }
        for (id, file) in files_of(folder, Place::Queue).filter(|(_, file)| seed_in(file).is_none())
        {
            if let Ok(case) = kind.read(&folder.path().join(&file)) {
                stored.ids.insert(file.clone(), id);
                stored.own_files.insert(id);
                stored.add_from_queue(file, case);
            }
        }
    }

    fn read_findings(&mut self, path: &Path) {
        let contents = Contents::read(path);
        contents.damage.iter().for_each(console::warning);
        self.commands = contents.commands.into();
        for finding in contents.findings.into_iter().map(|one| one.finding) {
            match finding.case(path) {
                Ok(case) => self.findings.push((finding, case)),
                Err(error) => console::warning(error.cause),
            }
        }
    }

    /// Makes the statistics go on from those of the last start.
    pub(crate) fn restore(&self, stats: &mut Stats) {
        let number = |key| self.stats.get(key).copied().unwrap_or(0);
        let time = |key| {
            let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(number(key)));
            time.filter(|_| number(key) > 0)
        };
        let saved = |place: Place, key| {
            let paths = self.failures.iter();
            let count = paths.filter(|path| path.starts_with(place.name())).count();
            Saved {
                count,
                last: time(key),
            }
        };
        stats.commands = self.commands.clone();
        stats.crashes = saved(Place::Crashes, "last_crash");
        stats.hangs = saved(Place::Hangs, "last_hang");
        stats.earlier = Earlier {
            time: Duration::from_secs(number("run_time")),
            runs: number("execs_done"),
            crashes: stats.crashes.count,
            cycles: number("cycles_done"),
        };
        (stats.runs, stats.cycles_at_last_find) = (stats.earlier.runs, stats.earlier.cycles);
        (stats.actions, stats.skipped_actions) =
            (number("actions_done"), number("actions_skipped"));
        (stats.entries, stats.last_find) = (self.queue.len(), time("last_find"));
        let is_imported = |name: &&String| name.contains(",sync:");
        stats.imported = self.queue.iter().filter(is_imported).count();
    }
}

/// Numbers too large to be true are left out, so that counting on cannot overflow.
fn numbers_in(stats: &str) -> HashMap<String, u64> {
    let pair = |line: &str| {
        let (key, value) = line.split_once(':')?;
        let number = value.trim().parse().ok()?;
        (number < 1 << 50).then(|| (key.trim().to_owned(), number))
    };
    stats.lines().filter_map(pair).collect()
}
