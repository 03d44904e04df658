//! The test cases in `queue`, `crashes` and `hangs`, under the names that AFL++ would give them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Outcome, Result};
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, Place};
use crate::input_kind::InputKind;
use crate::layout::entries_of;
use crate::manifest::Manifest;
use crate::{digest, lock};

/// Where a test case came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// It is the seed of this name.
    Seed(String),
    /// It was derived from a queue entry.
    Mutant {
        /// The id of that entry's file.
        parent: usize,
        /// The mutation or the stage that made it.
        operation: Cow<'static, str>,
    },
    /// It is the queue's file with this id, which another worker or an earlier start has saved.
    Saved(usize),
    /// It is from the queue of another campaign.
    Sync {
        /// The name of that campaign.
        peer: String,
        /// Its id there.
        id: usize,
    },
}

impl Origin {
    /// Whether the test case is a seed.
    pub fn is_seed(&self) -> bool {
        matches!(self, Self::Seed(_))
    }

    /// The part of a file's name that tells where and when its test case came from.
    pub fn describe(&self, elapsed: Duration, runs: u64) -> String {
        let when = format!("time:{},execs:{runs}", elapsed.as_millis());
        match self {
            Self::Seed(name) => format!("{when},orig:{}", seed_name(name)),
            Self::Mutant { parent, operation } => format!("src:{parent:06},{when},op:{operation}"),
            Self::Saved(id) => format!("src:{id:06},{when},op:rerun"),
            Self::Sync { peer, id } => format!("sync:{},src:{id:06}", peer_name(peer)),
        }
    }
}

/// The file that stands for an entry of a worker's queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueueFile {
    /// The number in its name.
    pub id: usize,
    /// Its name, if it was saved for this entry. Only then may the entry replace it.
    pub name: Option<String>,
}

#[derive(Default)]
struct Index {
    /// The names in `queue`, by their ids.
    queue: BTreeMap<usize, String>,
    /// The ids of those, by the digests of all that they have held.
    ids: HashMap<u64, usize>,
    /// The paths of crashes and hangs, by their digests.
    failures: HashMap<u64, String>,
    /// The next ids in `crashes` and in `hangs`.
    next_failures: [usize; 2],
}

/// Saves the test cases of all workers of a campaign, each content only once.
pub struct CorpusStore<'a> {
    folder: &'a Folder,
    kind: InputKind,
    index: Mutex<Index>,
}

impl<'a> CorpusStore<'a> {
    /// Takes in the files that the folder has already.
    pub fn open(folder: &'a Folder, kind: InputKind) -> Self {
        let digest_of = |path: &Path| read_bytes(path).ok().map(digest);
        let (mut index, queue) = (Index::default(), folder.place(Place::Queue));
        for (id, name) in numbered_files(&queue) {
            let content = digest_of(&queue.join(&name));
            index.ids.extend(content.zip(Some(id)));
            index.queue.insert(id, name);
        }
        let places = [Place::Crashes, Place::Hangs].into_iter();
        for (place, next) in places.zip(&mut index.next_failures) {
            for (id, path) in files_of(folder, place) {
                let content = digest_of(&folder.path().join(&path));
                index.failures.extend(content.zip(Some(path)));
                *next = id + 1;
            }
        }
        Self {
            folder,
            kind,
            index: Mutex::new(index),
        }
    }

    /// The ids and names of the queue's files.
    pub fn entries(&self) -> BTreeMap<usize, String> {
        lock(&self.index).queue.clone()
    }

    /// Reads the queue's file of this name.
    pub fn read_entry(&self, name: &str) -> Result<TestCase> {
        self.kind.read(&self.folder.place(Place::Queue).join(name))
    }

    /// Saves a queue entry, unless it is there already. `description` ends its name.
    pub fn save_entry(&self, case: &TestCase, description: &str) -> Result<QueueFile> {
        let (index, digest) = (&mut *lock(&self.index), digest(case.to_bytes()));
        if let Some(&id) = index.ids.get(&digest) {
            return Ok(QueueFile { id, name: None });
        }
        // Ids have no gaps, or afl-fuzz would wait at one.
        let id = index.queue.last_key_value().map_or(0, |(last, _)| last + 1);
        let name = self.file_name(id, description, case);
        self.folder.save(Place::Queue, &name, case)?;
        index.queue.insert(id, name.clone());
        index.ids.insert(digest, id);
        let name = Some(name);
        Ok(QueueFile { id, name })
    }

    /// Puts a shorter case in the place of a file, if that was saved for this entry.
    pub fn replace_entry(&self, file: &QueueFile, case: &TestCase) -> Result<()> {
        let Some(name) = &file.name else {
            return Ok(());
        };
        let digest = digest(case.to_bytes());
        lock(&self.index).ids.entry(digest).or_insert(file.id);
        self.folder.save(Place::Queue, name, case).map(drop)
    }

    /// Saves a crash or a hang. Returns its path in the campaign's folder, and whether the file is new.
    pub fn save_failure(
        &self,
        case: &TestCase,
        description: &str,
        outcome: Outcome,
    ) -> Result<(String, bool)> {
        let (index, digest) = (&mut *lock(&self.index), digest(case.to_bytes()));
        if let Some(path) = index.failures.get(&digest) {
            return Ok((path.clone(), false));
        }
        let (place, description) = if outcome.is_crash() {
            let signal = outcome.signal().unwrap_or(0);
            (Place::Crashes, format!("sig:{signal:02},{description}"))
        } else {
            (Place::Hangs, description.to_owned())
        };
        let id = &mut index.next_failures[usize::from(!outcome.is_crash())];
        let name = self.file_name(*id, &description, case);
        let path = self.folder.save(place, &name, case)?;
        *id += 1;
        index.failures.insert(digest, path.clone());
        Ok((path, true))
    }

    /// Bytes that stand for actions must never be taken for a script, so they end in `.raw`.
    fn file_name(&self, id: usize, description: &str, case: &TestCase) -> String {
        let is_raw = case.raw.is_some() || self.kind == InputKind::DriverInput;
        let ending = if is_raw { ".raw" } else { "" };
        format!("id:{id:06},{description}{ending}")
    }
}

/// The number in a name such as `id:000007,src:000003`.
fn id_in(name: &str) -> Option<usize> {
    let digits = name.strip_prefix("id:")?.split([',', '.']).next()?;
    digits.parse::<u32>().ok()?.try_into().ok()
}

/// The name of the seed that a file of the queue is, if it is one.
pub fn seed_in(name: &str) -> Option<&str> {
    name.split_once(",orig:").map(|(_, seed)| seed)
}

/// The files of a folder that have an id in their names, in the order of those ids.
pub fn numbered_files(folder: &Path) -> Vec<(usize, String)> {
    let names = entries_of(folder).filter_map(|entry| entry.file_name().into_string().ok());
    let numbered = |name: String| Some((id_in(&name)?, name));
    let mut files: Vec<_> = names.filter_map(numbered).collect();
    files.sort();
    files
}

/// The ids of the files in one place, and their paths in the campaign's folder.
pub fn files_of(folder: &Folder, place: Place) -> impl Iterator<Item = (usize, String)> + use<> {
    let files = numbered_files(&folder.place(place)).into_iter();
    files.map(move |(id, name)| (id, format!("{}/{name}", place.name())))
}

/// What the test cases in a campaign's folder are. One without a manifest is taken for afl-fuzz's.
pub fn input_kind_in(folder: &Path) -> std::result::Result<InputKind, String> {
    if folder.join(crate::MANIFEST).exists() {
        return Manifest::load(folder).map(|manifest| manifest.input_kind());
    }
    Ok(InputKind::Input)
}

fn peer_name(name: &str) -> String {
    let is_odd = |one: char| !one.is_ascii_alphanumeric() && one != '-';
    name.replace(is_odd, "_").chars().take(64).collect()
}

/// A seed's name as the end of a file name. It must not decide how that file is read.
pub fn seed_name(name: &str) -> String {
    const MOST_BYTES: usize = 100;
    let name = name.rsplit("orig:").next().unwrap_or(name);
    let mut name = name.replace(char::is_control, "_");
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
