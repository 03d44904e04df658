//! Saving kept test cases under AFL++'s names.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::SystemTime;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Outcome, Result};

use super::{Campaign, lock};
use pixelfuzz_store::digest;
use pixelfuzz_store::folder::Place;

/// Where a test case came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The seed of this name.
    Seed(String),
    /// `parent` is the id of a file.
    Mutant {
        parent: usize,
        operation: &'static str,
    },
    /// The file with this id, which another worker or an earlier start has saved.
    Kept(usize),
    /// The queue of another campaign.
    Sync { peer: String, id: usize },
}

/// The file that stands for an entry of a worker's queue.
#[derive(Clone)]
pub struct Filed {
    pub id: usize,
    /// Its name, if it was saved for this entry, which may then replace it.
    pub name: Option<String>,
}

/// The test cases in the folder.
#[derive(Default)]
pub struct Files {
    /// The names in `queue`, by their ids.
    pub queue: BTreeMap<usize, String>,
    /// The ids of those, by the digests of all that they have held.
    pub ids: HashMap<u64, usize>,
    /// The paths of crashes and hangs, by their digests.
    pub failures: HashMap<u64, String>,
    /// The next ids in `crashes` and in `hangs`.
    pub next_failures: [usize; 2],
}

/// The number in a name such as `id:000007,src:000003`.
pub fn id_in(name: &str) -> Option<usize> {
    let id: u32 = name
        .strip_prefix("id:")?
        .split([',', '.'])
        .next()?
        .parse()
        .ok()?;
    id.try_into().ok()
}

/// The name of the seed that a file of the queue is, if it is one.
pub fn seed_in(name: &str) -> Option<&str> {
    name.split_once(",orig:").map(|(_, seed)| seed)
}

impl Campaign<'_> {
    /// Saves an entry, unless it is there already. Ids have no gaps, or afl-fuzz would wait at one.
    pub fn keep_entry(
        &self,
        case: &TestCase,
        origin: &Origin,
        has_new_coverage: bool,
    ) -> Result<Filed> {
        if let Origin::Kept(id) = *origin {
            return Ok(Filed { id, name: None });
        }
        let (files, digest) = (&mut *lock(&self.files), digest(case.to_bytes()));
        if let Some(&id) = files.ids.get(&digest) {
            return Ok(Filed { id, name: None });
        }
        let is_seed = matches!(origin, Origin::Seed(_));
        let id = files.queue.last_key_value().map_or(0, |(last, _)| last + 1);
        let mark = if has_new_coverage && !is_seed {
            ",+cov"
        } else {
            ""
        };
        let name = self.file_name(format!("id:{id:06},{}{mark}", self.story(origin)), case);
        self.folder.save(Place::Queue, &name, case)?;
        files.queue.insert(id, name.clone());
        files.ids.insert(digest, id);

        let progress = &mut *self.progress();
        progress.entries = files.queue.len();
        progress.imported += usize::from(matches!(origin, Origin::Sync { .. }));
        if !is_seed {
            (progress.last_find, progress.found_at) =
                (Some(SystemTime::now()), progress.since_start());
            progress.cycles_at_last_find = progress.cycles();
        }
        Ok(Filed {
            id,
            name: Some(name),
        })
    }

    /// Puts a shorter case in the place of a file, if that is this entry's own.
    pub fn replace_entry(&self, filed: &Filed, case: &TestCase) -> Result<()> {
        let Some(name) = &filed.name else {
            return Ok(());
        };
        lock(&self.files)
            .ids
            .entry(digest(case.to_bytes()))
            .or_insert(filed.id);
        self.folder.save(Place::Queue, name, case).map(drop)
    }

    /// The ids and names of the queue's files, but for the seeds.
    pub fn finds(&self) -> VecDeque<(usize, String)> {
        let all = lock(&self.files).queue.clone().into_iter();
        all.filter(|(_, name)| seed_in(name).is_none()).collect()
    }

    pub fn read_entry(&self, name: &str) -> Result<TestCase> {
        self.plan
            .input_kind()
            .read(&self.folder.place(Place::Queue).join(name))
    }

    /// Returns the path of its file in the campaign's folder.
    pub fn keep_crash_or_hang(
        &self,
        case: &TestCase,
        story: &str,
        outcome: Outcome,
    ) -> Result<String> {
        let (files, digest) = (&mut *lock(&self.files), digest(case.to_bytes()));
        if let Some(path) = files.failures.get(&digest) {
            return Ok(path.clone());
        }
        let progress = &mut *self.progress();
        let (place, saved, signal) = if outcome.is_crash() {
            let signal = format!("sig:{:02},", outcome.signal().unwrap_or(0));
            (Place::Crashes, &mut progress.crashes, signal)
        } else {
            (Place::Hangs, &mut progress.hangs, String::new())
        };
        let id = &mut files.next_failures[usize::from(!outcome.is_crash())];
        let path = self.folder.save(
            place,
            &self.file_name(format!("id:{id:06},{signal}{story}"), case),
            case,
        )?;
        *id += 1;
        files.failures.insert(digest, path.clone());
        (saved.count, saved.last) = (saved.count + 1, Some(SystemTime::now()));
        Ok(path)
    }

    /// The part of a file's name that tells where and when it came from.
    pub fn story(&self, origin: &Origin) -> String {
        let progress = self.progress();
        let when = format!(
            "time:{},execs:{}",
            progress.elapsed().as_millis(),
            progress.runs
        );
        match origin {
            Origin::Seed(name) => format!("{when},orig:{}", seed_name(name)),
            Origin::Mutant { parent, operation } => {
                format!("src:{parent:06},{when},op:{operation}")
            }
            Origin::Kept(id) => format!("src:{id:06},{when},op:rerun"),
            Origin::Sync { peer, id } => format!("sync:{},src:{id:06}", peer_name(peer)),
        }
    }

    /// Bytes that stand for actions must never be taken for a script.
    fn file_name(&self, stem: String, case: &TestCase) -> String {
        if case.raw.is_some()
            || self.plan.input_kind() == pixelfuzz_store::input_kind::InputKind::DriverInput
        {
            return stem + ".raw";
        }
        stem
    }
}

fn peer_name(name: &str) -> String {
    let plain = |one: char| {
        if one.is_ascii_alphanumeric() || one == '-' {
            one
        } else {
            '_'
        }
    };
    name.chars().take(64).map(plain).collect()
}

/// A seed's name as the end of a file name. It must not decide how that file is read.
pub fn seed_name(name: &str) -> String {
    const MOST_BYTES: usize = 100;
    let name = name.rsplit("orig:").next().unwrap_or(name);
    let mut name: String = name
        .chars()
        .map(|one| if one.is_control() { '_' } else { one })
        .collect();
    name.truncate(name.floor_char_boundary(MOST_BYTES));
    while name.to_ascii_lowercase().as_bytes().ends_with(b".raw") {
        name.truncate(name.len() - ".raw".len());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_name_is_safe_to_end_a_file_name_with() {
        assert_eq!(
            seed_name("id:000001,time:0,execs:0,orig:a\nb.RAW.raw"),
            "a_b"
        );
        assert_eq!(seed_name(&"é".repeat(200)).len(), 100);
    }

    #[test]
    fn a_peer_cannot_choose_where_a_file_goes() {
        assert_eq!(peer_name("../a,orig:b"), "___a_orig_b");
    }

    #[test]
    fn only_afls_names_have_ids() {
        let ids = [
            "id:000012,src:000003",
            "id:1234567.raw",
            "id:x",
            "README.txt",
        ]
        .map(id_in);
        assert_eq!(ids, [Some(12), Some(1_234_567), None, None]);
    }
}
