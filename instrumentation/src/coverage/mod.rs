//! The shared memory in which a target records coverage: edge counters, breakpoints on blocks, and lines.

pub(crate) mod blocks;
mod breakpoints;
mod calls;
mod counters;
mod edges;
mod functions;
mod lines;
mod probes;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

pub use breakpoints::Breakpoints;
pub use calls::callers_of;
pub use edges::EdgeMap;
pub use functions::{Function, functions_of};
pub use lines::{Lines, ListedSources};

/// The entries of a map that are not zero, as index and count, by ascending index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage(pub Vec<(u32, u8)>);

impl Coverage {
    /// Equal for equal maps, on every machine.
    pub fn hash(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        for (index, count) in &self.0 {
            hasher.write(&index.to_le_bytes());
            hasher.write_u8(*count);
        }
        hasher.finish()
    }

    /// Puts each count in one of AFL's eight classes, as a bit.
    #[must_use]
    pub fn in_buckets(mut self) -> Self {
        for (_, count) in &mut self.0 {
            *count = match *count {
                0..=2 => *count,
                3 => 4,
                4..=7 => 8,
                8..=15 => 16,
                16..=31 => 32,
                32..=127 => 64,
                128.. => 128,
            };
        }
        self
    }

    /// Adds what ran later. Counts stop at 255.
    pub fn add(&mut self, later: &Self) {
        self.0.extend(&later.0);
        // This sort merges two sorted runs in one pass.
        self.0.sort_by_key(|(index, _)| *index);
        self.0.dedup_by(|(index, count), (kept, sum)| {
            if index == kept {
                *sum = sum.saturating_add(*count);
            }
            index == kept
        });
    }
}
