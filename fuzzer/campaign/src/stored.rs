//! The entries that earlier campaigns have left.
//!
//! They come from `--corpus`, from a long queue in `-i`, or from the queue of a resumed campaign. Running
//! them all could take longer than the whole campaign, so the best go first, beside the search.

use std::collections::{HashMap, HashSet};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_store::stored_corpus::{Blocks, StoredCase, join_prefixes};

use crate::change::Change;

/// A queue of no more entries runs before the search, as seeds do.
pub const FEW_ENTRIES: usize = 32;

/// The entries that wait for their runs.
#[derive(Default)]
pub struct Stored {
    /// The best first, once they are [ordered](Self::order).
    pub entries: Vec<StoredCase>,
    /// The ids of those that are in this campaign's own queue, by their names.
    pub ids: HashMap<String, usize>,
    /// The ids of all of that queue's files that they stand for.
    pub own_files: HashSet<usize>,
}

impl Stored {
    /// Adds a file from a queue, of which only the name tells whether it has reached new code.
    pub fn add_from_queue(&mut self, name: String, case: TestCase) {
        let stand_ins = 0..if name.contains("+cov") { 8 } else { 1 };
        let blocks = Blocks::from([(name.clone(), stand_ins.collect())]);
        self.entries.push(StoredCase { name, case, blocks });
    }

    /// Puts first what has come closest to the change, and then what reaches most for its length.
    pub fn order(&mut self, change: &Change) {
        let mut all = join_prefixes(std::mem::take(&mut self.entries));
        all.sort_by_cached_key(|one| {
            (
                std::cmp::Reverse(change.closeness_of_stored(&one.blocks).to_bits()),
                one.rank(),
            )
        });
        self.entries = all;
    }
}
