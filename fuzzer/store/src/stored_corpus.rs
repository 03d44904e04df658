//! The folder that `--corpus` names, which carries a campaign's best test cases over to the next.
//!
//! Each file is named by a digest of its contents, which suits every cache and archive. The index says
//! what code each was kept for, in terms that survive a new build.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::input_kind::InputKind;
use crate::layout::CORPUS_INDEX as INDEX;
use crate::user_file::cannot_write;
use crate::{atomic, digest, files_in, json};

const VERSION: u32 = 1;
const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: usize = 32 << 20;
/// Starting a run costs about as much as this many actions.
const RUN_COST: usize = 10;

/// Some blocks of code: for the name of each function, their positions in it.
pub type Blocks = BTreeMap<String, BTreeSet<u32>>;

/// A test case with the blocks that it was the first to reach.
#[derive(Clone)]
pub struct StoredCase {
    /// The name of its file, which is empty for one that has none yet.
    pub name: String,
    /// The test case.
    pub case: TestCase,
    /// It is empty if nothing is known of it.
    pub blocks: Blocks,
}

impl StoredCase {
    /// Sorts those first that reach most for their length.
    pub fn rank(&self) -> impl Ord + use<> {
        let blocks: usize = self.blocks.values().map(BTreeSet::len).sum();
        std::cmp::Reverse(1000 * blocks / (self.case.actions.len() + RUN_COST))
    }
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    kind: InputKind,
    entries: BTreeMap<String, Blocks>,
}

/// Drops each case that another begins with, and credits its blocks to that. Running the longer one
/// passes through the same states.
pub fn join_prefixes(mut all: Vec<StoredCase>) -> Vec<StoredCase> {
    all.sort_by_cached_key(|one| one.case.to_bytes());
    let mut longest: Vec<StoredCase> = Vec::new();
    for mut next in all {
        let is_prefix = |one: &mut StoredCase| {
            one.case.raw == next.case.raw
                && one.case.document == next.case.document
                && next.case.actions.starts_with(&one.case.actions)
        };
        for (function, blocks) in longest
            .pop_if(is_prefix)
            .into_iter()
            .flat_map(|one| one.blocks)
        {
            next.blocks.entry(function).or_default().extend(blocks);
        }
        longest.push(next);
    }
    longest
}

/// A corpus folder, which several campaigns may share.
pub struct StoredCorpus {
    path: PathBuf,
    kind: InputKind,
}

impl StoredCorpus {
    /// Creates the folder if need be, and fails if it could not be written at the end.
    pub fn open(path: &Path, kind: InputKind) -> Result<Self> {
        fs::create_dir_all(path)
            .and_then(|()| atomic::check_folder(&path.join(INDEX)))
            .map_err(|error| cannot_write(path, error))?;
        let path = path.into();
        Ok(Self { path, kind })
    }

    /// A damaged index costs only the order, so it is a warning.
    fn index(&self) -> Result<BTreeMap<String, Blocks>> {
        let (path, shown) = (self.path.join(INDEX), self.path.display());
        let refusal = |cause| {
            Error::new(format!("--corpus {shown}: {cause}"))
                .cure("Give this campaign a folder of its own.")
        };
        match json::load_optional::<Index>(&path, VERSION) {
            Ok(Some(index)) if !index.kind.fits(self.kind) => Err(refusal(format!(
                "it holds {}, and this campaign is of {}",
                index.kind.words(),
                self.kind.words()
            ))),
            Ok(index) => Ok(index.map(|index| index.entries).unwrap_or_default()),
            Err(cause) if cause == json::TOO_NEW => Err(refusal(cause)),
            Err(cause) => {
                pixelfuzz_console::warning(format_args!(
                    "{} is made anew: {cause}",
                    path.display()
                ));
                Ok(BTreeMap::new())
            }
        }
    }

    /// Reads all its test cases. Those that cannot be read are left where they are, with a warning.
    pub fn load(&self) -> Result<Vec<StoredCase>> {
        let (mut index, mut all) = (self.index()?, Vec::new());
        for path in files_in(&self.path)? {
            let name = path
                .strip_prefix(&self.path)
                .unwrap_or(&path)
                .to_string_lossy()
                .into_owned();
            match self.kind.read(&path) {
                Ok(case) => all.push(StoredCase {
                    blocks: index.remove(&name).unwrap_or_default(),
                    name,
                    case,
                }),
                Err(error) => pixelfuzz_console::warning(format_args!(
                    "a stored entry is left out: {}",
                    error.cause
                )),
            }
        }
        Ok(all)
    }

    fn name_for(&self, case: &TestCase) -> String {
        let ending = match self.kind {
            InputKind::Input => "",
            _ if case.raw.is_some() || self.kind == InputKind::DriverInput => ".raw",
            _ => ".pf",
        };
        format!("{:016x}{ending}", digest(case.to_bytes()))
    }

    /// Replaces the entries that `have_run` with what a campaign has `found`, which includes all that
    /// they still reach. The others stay, and nothing is added for code that they reach. Only a file
    /// that is named by its own digest is ever deleted. Returns how many entries there are now.
    pub fn update(&self, have_run: &HashSet<String>, mut found: Vec<StoredCase>) -> Result<usize> {
        let failed = |error| cannot_write(&self.path, error);
        let lock = fs::File::open(&self.path).map_err(failed)?;
        // Some network file systems have no locks.
        let _ = lock.lock();
        let mut old = self.load()?;
        old.retain(|one| one.name == self.name_for(&one.case));
        let mut kept: Vec<_> = old
            .iter()
            .filter(|one| !have_run.contains(&one.name))
            .cloned()
            .collect();
        let mut claimed = Blocks::new();
        for (function, blocks) in kept.iter().flat_map(|one| &one.blocks) {
            claimed.entry(function.clone()).or_default().extend(blocks);
        }
        for one in &mut found {
            one.blocks.retain(|function, blocks| {
                blocks
                    .retain(|block| !claimed.get(function).is_some_and(|all| all.contains(block)));
                !blocks.is_empty()
            });
        }
        kept.extend(found.into_iter().filter(|one| !one.blocks.is_empty()));
        let mut kept = join_prefixes(kept);
        kept.sort_by_key(StoredCase::rank);

        let (mut entries, mut room) = (BTreeMap::new(), MOST_BYTES);
        for StoredCase { case, blocks, .. } in kept.into_iter().take(MOST_ENTRIES) {
            let (name, bytes) = (self.name_for(&case), case.to_bytes());
            if let Some(rest) = room.checked_sub(bytes.len()) {
                atomic::replace(&self.path.join(&name), &bytes).map_err(failed)?;
                entries.insert(name, blocks);
                room = rest;
            }
        }
        let index = Index {
            version: VERSION,
            kind: self.kind,
            entries,
        };
        let bytes = serde_json::to_vec(&index).map_err(Error::new)?;
        atomic::replace(&self.path.join(INDEX), &bytes).map_err(failed)?;
        for stale in old
            .iter()
            .filter(|one| !index.entries.contains_key(&one.name))
        {
            fs::remove_file(self.path.join(&stale.name)).map_err(failed)?;
        }
        Ok(index.entries.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It presses a key for each letter, and reaches these blocks of one function.
    fn case(keys: &str, blocks: &[u32]) -> StoredCase {
        let actions = keys
            .chars()
            .map(|key| format!("key {key}").parse().unwrap());
        StoredCase {
            name: String::new(),
            case: TestCase::of_actions(actions.collect()),
            blocks: [("f".into(), blocks.iter().copied().collect())].into(),
        }
    }

    fn contents(corpus: &StoredCorpus) -> Vec<(usize, Vec<u32>)> {
        let describe = |one: StoredCase| {
            (
                one.case.actions.len(),
                one.blocks.into_values().flatten().collect(),
            )
        };
        let mut all: Vec<_> = corpus.load().unwrap().into_iter().map(describe).collect();
        all.sort();
        all
    }

    #[test]
    fn it_keeps_what_has_not_run_and_nothing_twice() {
        let folder = tempfile::tempdir().unwrap();
        let corpus = StoredCorpus::open(folder.path(), InputKind::Actions).unwrap();
        fs::write(folder.path().join("mine.pf"), "pixelfuzz 1\n").unwrap();
        let first = vec![case("a", &[1]), case("ab", &[2]), case("cde", &[3, 4])];
        assert_eq!(corpus.update(&HashSet::new(), first), Ok(2));
        assert_eq!(
            contents(&corpus),
            [(0, vec![]), (2, vec![1, 2]), (3, vec![3, 4])]
        );

        let have_run = [corpus.name_for(&case("ab", &[]).case), "mine.pf".into()].into();
        let second = vec![
            case("x", &[1, 2]),
            case("yyyy", &[3]),
            case("zzzzz", &[4, 5]),
        ];
        assert_eq!(corpus.update(&have_run, second), Ok(3));
        assert_eq!(
            contents(&corpus),
            [(0, vec![]), (1, vec![1, 2]), (3, vec![3, 4]), (5, vec![5])]
        );
    }

    #[test]
    fn another_kind_and_a_later_version_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let open = |kind| StoredCorpus::open(folder.path(), kind).unwrap();
        open(InputKind::Actions)
            .update(&HashSet::new(), vec![case("a", &[1])])
            .unwrap();
        assert!(open(InputKind::Input).load().is_err());
        fs::write(folder.path().join(INDEX), r#"{"version": 2}"#).unwrap();
        assert!(open(InputKind::Actions).load().is_err());
        fs::write(folder.path().join(INDEX), "{").unwrap();
        assert_eq!(contents(&open(InputKind::Actions)), [(1, vec![])]);
    }
}
