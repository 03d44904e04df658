//! Reading what a campaign has left in its folder, to go on from there.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Result};

use super::keeper::{Files, id_in, seed_in, seed_name};
use super::progress::{Earlier, Progress, Saved};
use super::{Folder, Seed};
use pixelfuzz_console as console;
use pixelfuzz_report::Contents;
use pixelfuzz_store::digest;
use pixelfuzz_store::folder::Place;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_triage::findings::Finding;

/// For a new campaign it is empty.
#[derive(Default)]
pub struct Past {
    /// Those of the queue's entries that were seeds.
    pub seeds: Vec<Seed>,
    /// The paths of its crashes and hangs in the folder.
    pub failures: Vec<String>,
    pub(super) files: Files,
    pub(super) findings: Vec<(Finding, TestCase)>,
    stats: HashMap<String, u64>,
}

/// The files of a folder that have an id in their names, in the order of those.
pub fn numbered_files(folder: &Path) -> Vec<(usize, String)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut files: Vec<_> = names
        .filter_map(|name| Some((id_in(&name)?, name)))
        .collect();
    files.sort();
    files
}

/// What the files of a campaign's folder hold. One without our record is taken for afl-fuzz's.
pub fn form_in(folder: &Path) -> std::result::Result<InputKind, String> {
    if folder.join(pixelfuzz_store::MANIFEST).exists() {
        return Manifest::load(folder).map(|record| record.input_kind());
    }
    Ok(InputKind::Input)
}

impl Past {
    pub fn read(folder: &Folder, form: InputKind) -> Result<Self> {
        let (path, mut past) = (folder.path(), Self::default());
        let queue = numbered_files(&folder.place(Place::Queue));
        let old = form_in(path).map_err(|cause| {
            Error::new(format!(
                "cannot resume from {}: {cause}",
                path.join(pixelfuzz_store::MANIFEST).display()
            ))
            .cure("Start a new campaign from its queue: give that folder to -i, and another to -o.")
        })?;
        if !queue.is_empty() && !old.fits(form) {
            return Err(Error::new(format!(
                "{} holds a campaign of {}, and this one is of {}",
                path.display(),
                old.words(),
                form.words()
            ))
            .cure(
                "Give the -g and the target that it was started with, or give -o another folder.",
            ));
        }
        for (id, name) in queue {
            let file = folder.place(Place::Queue).join(&name);
            past.files
                .ids
                .extend(read_bytes(&file).ok().map(|bytes| (digest(bytes), id)));
            match seed_in(&name).map(|seed| (seed_name(seed), form.read(&file))) {
                Some((name, Ok(case))) => past.seeds.push(Seed { name, case }),
                Some((_, Err(error))) => {
                    console::warning(format_args!("a queue entry is left out: {}", error.cause));
                }
                None => {}
            }
            past.files.queue.insert(id, name);
        }
        for (place, next) in [Place::Crashes, Place::Hangs]
            .into_iter()
            .zip(&mut past.files.next_failures)
        {
            for (id, name) in numbered_files(&folder.place(place)) {
                let file = format!("{}/{name}", place.name());
                past.files.failures.extend(
                    read_bytes(&path.join(&file))
                        .ok()
                        .map(|bytes| (digest(bytes), file.clone())),
                );
                past.failures.push(file);
                *next = id + 1;
            }
        }
        if !past.files.queue.is_empty() || !past.failures.is_empty() {
            past.read_findings(path);
            past.stats =
                numbers_in(&std::fs::read_to_string(path.join("fuzzer_stats")).unwrap_or_default());
            console::notice(format_args!(
                "resuming with {} and {}",
                console::count(past.files.queue.len(), "queue entry", "queue entries"),
                console::count(past.findings.len(), "finding", "findings")
            ));
        }
        Ok(past)
    }

    fn read_findings(&mut self, path: &Path) {
        let contents = Contents::read(path);
        contents.damage.iter().for_each(console::warning);
        for finding in contents.findings.into_iter().map(|one| one.finding) {
            match finding.case(path) {
                Ok(case) => self.findings.push((finding, case)),
                Err(error) => console::warning(error.cause),
            }
        }
    }

    pub(super) fn count_in(&self, progress: &mut Progress) {
        let number = |key| self.stats.get(key).copied().unwrap_or(0);
        let moment = |key| {
            SystemTime::UNIX_EPOCH
                .checked_add(Duration::from_secs(number(key)))
                .filter(|_| number(key) > 0)
        };
        let saved = |place: Place, key| Saved {
            count: self
                .failures
                .iter()
                .filter(|path| path.starts_with(place.name()))
                .count(),
            last: moment(key),
        };
        (progress.crashes, progress.hangs) = (
            saved(Place::Crashes, "last_crash"),
            saved(Place::Hangs, "last_hang"),
        );
        progress.earlier = Earlier {
            time: Duration::from_secs(number("run_time")),
            runs: number("execs_done"),
            crashes: progress.crashes.count,
            cycles: number("cycles_done"),
        };
        (progress.runs, progress.cycles_at_last_find) =
            (progress.earlier.runs, progress.earlier.cycles);
        (progress.actions, progress.skipped_actions) =
            (number("actions_done"), number("actions_skipped"));
        (progress.entries, progress.last_find) = (self.files.queue.len(), moment("last_find"));
        progress.imported = self
            .files
            .queue
            .values()
            .filter(|name| name.contains(",sync:"))
            .count();
    }
}

/// Numbers too large to be true are left out, so that counting on cannot overflow.
fn numbers_in(stats: &str) -> HashMap<String, u64> {
    let pair = |line: &str| {
        let (key, value) = line.split_once(':')?;
        Some((
            key.trim().to_owned(),
            value
                .trim()
                .parse()
                .ok()
                .filter(|number| *number < 1 << 50)?,
        ))
    };
    stats.lines().filter_map(pair).collect()
}
