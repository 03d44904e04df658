//! The queues of other instances in the same output folder, afl-fuzz's too.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;

use pixelfuzz_console as console;
use pixelfuzz_store::corpus::{Origin, input_kind_in, numbered_files};
use pixelfuzz_store::input_kind::InputKind;

const PAUSE: Duration = Duration::from_secs(5);
/// afl-fuzz writes its files in place, so a younger one may be half written.
const LEAST_AGE: Duration = Duration::from_secs(1);
/// As with afl-fuzz, it has a file for each peer, with the next id to take in four bytes.
const SYNCED: &str = ".synced";

pub struct Siblings {
    own: PathBuf,
    kind: InputKind,
    due: Instant,
    /// The next id to take from each. None for one that has test cases of another kind.
    next_ids: HashMap<String, Option<usize>>,
    /// Peers, with the ids and paths of their files.
    waiting: VecDeque<(String, usize, PathBuf)>,
}

impl Siblings {
    pub fn new(own: &Path, kind: InputKind) -> Self {
        Self {
            own: own.into(),
            kind,
            due: Instant::now(),
            next_ids: HashMap::new(),
            waiting: VecDeque::new(),
        }
    }

    pub fn next(&mut self) -> Option<(TestCase, Origin)> {
        if self.waiting.is_empty() && Instant::now() >= self.due {
            self.save_next_ids();
            self.look();
            self.due = Instant::now() + PAUSE;
        }
        loop {
            let (peer, id, path) = self.waiting.pop_front()?;
            if let Ok(case) = self.kind.read(&path) {
                return Some((case, Origin::Sync { peer, id }));
            }
        }
    }

    fn look(&mut self) {
        let Some(Ok(entries)) = self.own.parent().map(Path::read_dir) else {
            return;
        };
        for entry in entries.flatten().filter(|entry| entry.path() != self.own) {
            let (folder, queue) = (entry.path(), entry.path().join("queue"));
            let peer = entry.file_name().to_string_lossy().into_owned();
            let files = numbered_files(&queue);
            if files.is_empty() {
                continue;
            }
            let first_id = || first_id(&self.own, &folder, &peer, self.kind);
            let Some(next_id) = self.next_ids.entry(peer.clone()).or_insert_with(first_id) else {
                continue;
            };
            for (id, name) in files {
                if id < *next_id {
                    continue;
                }
                let path = queue.join(name);
                let modified = path.metadata().and_then(|file| file.modified());
                if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LEAST_AGE)) {
                    break;
                }
                *next_id = id + 1;
                self.waiting.push_back((peer.clone(), id, path));
            }
        }
    }

    /// Without them, a resumed campaign only runs some cases again.
    fn save_next_ids(&self) {
        let folder = self.own.join(SYNCED);
        for (peer, next_id) in &self.next_ids {
            if let Some(next_id) = next_id.and_then(|next_id| u32::try_from(next_id).ok()) {
                let _ = std::fs::create_dir_all(&folder)
                    .and_then(|()| std::fs::write(folder.join(peer), next_id.to_ne_bytes()));
            }
        }
    }
}

fn first_id(own: &Path, folder: &Path, peer: &str, kind: InputKind) -> Option<usize> {
    let cause = match input_kind_in(folder) {
        Ok(other) if other.fits(kind) => {
            let saved = std::fs::read(own.join(SYNCED).join(peer)).unwrap_or_default();
            return Some(saved.try_into().map_or(0, u32::from_ne_bytes) as usize);
        }
        Ok(other) => format!("it holds {}", other.words()),
        Err(cause) => cause,
    };
    console::warning(format_args!(
        "nothing is taken from {}: {cause}",
        folder.display()
    ));
    None
}
