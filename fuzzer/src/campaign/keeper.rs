//! Saving kept test cases under AFL++'s names.

use std::sync::Mutex;
use std::time::SystemTime;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Outcome, Result};

use super::folder::{Folder, Place};
use super::progress::{self, Progress};

/// Where a test case came from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// The seed of this name.
    Seed(&'a str),
    Mutant {
        parent: usize,
        operation: &'a str,
    },
}

impl Origin<'_> {
    /// A seed is counted as coming from the empty case.
    pub fn parent(self) -> usize {
        match self {
            Self::Seed(_) => 0,
            Self::Mutant { parent, .. } => parent,
        }
    }
}

pub struct Keeper<'a> {
    pub folder: &'a Folder,
    pub progress: &'a Mutex<Progress>,
}

impl Keeper<'_> {
    /// Returns the name of its file.
    pub fn keep_entry(
        &self,
        case: &TestCase,
        origin: Origin,
        id: usize,
        has_new_coverage: bool,
    ) -> Result<String> {
        let mark = if has_new_coverage && matches!(origin, Origin::Mutant { .. }) {
            ",+cov"
        } else {
            ""
        };
        let name = format!(
            "id:{id:06},{}{mark}",
            describe(origin, &progress::lock(self.progress))
        );
        self.folder.save(Place::Queue, &name, case).map(|_| name)
    }

    /// Returns the path of its file in the campaign's folder.
    pub fn keep_crash_or_hang(
        &self,
        case: &TestCase,
        origin: Origin,
        outcome: Outcome,
    ) -> Result<String> {
        let progress = &mut *progress::lock(self.progress);
        let story = describe(origin, progress);
        let (place, saved, signal) = if outcome.is_crash() {
            let signal = format!("sig:{:02},", outcome.signal().unwrap_or(0));
            (Place::Crashes, &mut progress.crashes, signal)
        } else {
            (Place::Hangs, &mut progress.hangs, String::new())
        };
        let path = self.folder.save(
            place,
            &format!("id:{:06},{signal}{story}", saved.count),
            case,
        )?;
        (saved.count, saved.last) = (saved.count + 1, Some(SystemTime::now()));
        Ok(path)
    }
}

fn describe(origin: Origin, progress: &Progress) -> String {
    let when = format!(
        "time:{},execs:{}",
        progress.elapsed().as_millis(),
        progress.runs
    );
    match origin {
        Origin::Seed(name) => format!("{when},orig:{}", seed_name(name)),
        Origin::Mutant { parent, operation } => format!("src:{parent:06},{when},op:{operation}"),
    }
}

/// A seed's name as the end of a file name. It must not decide how that file is read.
fn seed_name(name: &str) -> String {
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
    use super::seed_name;

    #[test]
    fn a_seed_name_is_safe_to_end_a_file_name_with() {
        assert_eq!(
            seed_name("id:000001,time:0,execs:0,orig:a\nb.RAW.raw"),
            "a_b"
        );
        assert_eq!(seed_name(&"é".repeat(200)).len(), 100);
    }
}
