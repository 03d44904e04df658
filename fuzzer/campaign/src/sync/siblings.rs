//! The queues of other instances in the same output folder, afl-fuzz's too.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pixelfuzz_harness::case::TestCase;

use pixelfuzz_console as console;
use pixelfuzz_store::corpus::Origin;
use pixelfuzz_store::corpus::{input_kind_in, numbered_files};
use pixelfuzz_store::input_kind::InputKind;

const PAUSE: Duration = Duration::from_secs(5);
/// afl-fuzz writes its files in place, so a younger one may be half written.
const LEAST_AGE: Duration = Duration::from_secs(1);
/// As with afl-fuzz, it has a file for each peer, with the next id to take in four bytes.
const MARKS: &str = ".synced";

pub struct Siblings {
    own: PathBuf,
    kind: InputKind,
    due: Instant,
    /// The next id to take from each. None for one that has test cases of another kind.
    marks: HashMap<String, Option<usize>>,
    /// Peers, with the ids and paths of their files.
    waiting: VecDeque<(String, usize, PathBuf)>,
}

impl Siblings {
    pub fn new(own: &Path, kind: InputKind) -> Self {
        Self {
            own: own.into(),
            kind,
            due: Instant::now(),
            marks: HashMap::new(),
            waiting: VecDeque::new(),
        }
    }

    pub fn next(&mut self) -> Option<(TestCase, Origin)> {
        if self.waiting.is_empty() && Instant::now() >= self.due {
            self.save_marks();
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
        let entries = self
            .own
            .parent()
            .into_iter()
            .flat_map(Path::read_dir)
            .flatten()
            .flatten();
        for folder in entries
            .map(|entry| entry.path())
            .filter(|folder| *folder != self.own)
        {
            let (peer, queue) = (
                folder
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                folder.join("queue"),
            );
            let files = numbered_files(&queue);
            if files.is_empty() {
                continue;
            }
            let first_mark = || first_mark(&self.own, &folder, &peer, self.kind);
            let Some(mark) = self.marks.entry(peer.clone()).or_insert_with(first_mark) else {
                continue;
            };
            for (id, name) in files {
                if id < *mark {
                    continue;
                }
                let path = queue.join(name);
                let age = path
                    .metadata()
                    .and_then(|file| file.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                if age.is_some_and(|age| age < LEAST_AGE) {
                    break;
                }
                *mark = id + 1;
                self.waiting.push_back((peer.clone(), id, path));
            }
        }
    }

    /// Without them, a resumed campaign only runs some cases again.
    fn save_marks(&self) {
        let folder = self.own.join(MARKS);
        for (peer, mark) in &self.marks {
            if let Some(mark) = mark.and_then(|mark| u32::try_from(mark).ok()) {
                let _ = std::fs::create_dir_all(&folder)
                    .and_then(|()| std::fs::write(folder.join(peer), mark.to_ne_bytes()));
            }
        }
    }
}

fn first_mark(own: &Path, folder: &Path, peer: &str, kind: InputKind) -> Option<usize> {
    let flaw = match input_kind_in(folder) {
        Ok(other) if other.fits(kind) => {
            let saved = std::fs::read(own.join(MARKS).join(peer))
                .ok()
                .and_then(|bytes| bytes.try_into().ok());
            return Some(saved.map_or(0, u32::from_ne_bytes) as usize);
        }
        Ok(other) => format!("it holds {}", other.words()),
        Err(cause) => cause,
    };
    console::warning(format_args!(
        "nothing is taken from {}: {flaw}",
        folder.display()
    ));
    None
}
