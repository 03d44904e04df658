//! Coverage maps: the edge counters of AFL++ or of the QEMU plugin, breakpoints on blocks, or one after the other.

pub(crate) mod blocks;
mod breakpoints;
mod functions;

use std::hash::Hasher;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use pixelfuzz_protocol::{Block, EDGE_COUNT, Edges};
use serde::{Deserialize, Serialize};

pub use breakpoints::Breakpoints;
pub use functions::{Function, functions_of};

use crate::process::Pid;
use crate::segment::Segment;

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

/// The maps that a target writes to.
pub struct Maps {
    afl: Segment,
    /// How much of `afl` is in use. It is 0 for a target without AFL++'s instrumentation.
    afl_size: usize,
    /// Whether it is the QEMU plugin that writes there.
    has_plugin: bool,
    breakpoints: Option<Breakpoints>,
}

impl Maps {
    /// The largest map that AFL++'s older handshake can announce. Untouched pages cost nothing.
    pub const AFL_CAPACITY: usize = 8 << 20;

    /// Where an AFL++ build looks for the id of its map.
    pub const AFL_VARIABLE: &str = "__AFL_SHM_ID";

    /// Maps that record nothing yet.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            afl: Segment::new(Self::AFL_CAPACITY)?,
            afl_size: 0,
            has_plugin: false,
            breakpoints: None,
        })
    }

    /// The environment that an AFL++ build needs in order to write its map.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        [
            (Self::AFL_VARIABLE, self.afl.id().to_string()),
            ("AFL_MAP_SIZE", Self::AFL_CAPACITY.to_string()),
        ]
    }

    /// Reads this much of AFL++'s map from now on.
    pub fn use_afl(&mut self, size: usize) {
        self.afl_size = size.min(Self::AFL_CAPACITY);
    }

    /// Reads the QEMU plugin's map from now on, and returns the id of its segment.
    pub fn use_plugin(&mut self) -> i32 {
        (self.afl_size, self.has_plugin) = (EDGE_COUNT, true);
        self.afl.id()
    }

    fn edges(&self) -> Option<&Edges> {
        const { assert!(size_of::<Edges>() <= Self::AFL_CAPACITY) };
        #[expect(unsafe_code)]
        // SAFETY: the segment is large enough and lives as long as `self`. `Edges` is all atomics.
        self.has_plugin.then(|| unsafe { &*self.afl.as_ptr() })
    }

    /// The covered block that ran last under the plugin: the number of its file, and its offset.
    pub fn last_block(&self) -> Option<(u8, u64)> {
        let last = self.edges()?.last.swap(0, Relaxed);
        (last != 0).then(|| Block(last).place())
    }

    /// Reads these breakpoints from now on.
    pub fn use_breakpoints(&mut self, breakpoints: Breakpoints) {
        self.breakpoints = Some(breakpoints);
    }

    /// The breakpoints in use.
    pub fn breakpoints(&self) -> Option<&Breakpoints> {
        self.breakpoints.as_ref()
    }

    /// Arms the breakpoints, if there are any, in an idle process.
    pub fn arm(&self, process: Pid) -> io::Result<()> {
        match self.breakpoints {
            Some(_) => crate::runtime::send(process, process, pixelfuzz_protocol::Request::Arm),
            None => Ok(()),
        }
    }

    /// The number of entries.
    pub fn size(&self) -> usize {
        self.parts().iter().map(|part| part.len()).sum()
    }

    /// Returns what has been recorded, and sets it back to zero.
    pub fn take(&self) -> Coverage {
        for previous in self.edges().iter().flat_map(|edges| &edges.previous) {
            previous.store(0, Relaxed);
        }
        let mut hits = Vec::with_capacity(256);
        let mut start = 0;
        for part in self.parts() {
            let mut take = |offset: usize, length: usize| {
                for (index, cell) in part.iter().enumerate().skip(offset).take(length) {
                    if let (count @ 1.., Ok(index)) =
                        (cell.load(Relaxed), (start + index).try_into())
                    {
                        hits.push((index, count));
                        cell.store(0, Relaxed);
                    }
                }
            };
            #[expect(unsafe_code)]
            // SAFETY: any bytes are a number, and no other thread of ours touches them.
            let (head, words, tail) = unsafe { part.align_to::<AtomicU64>() };
            // This runs after every action, and nearly all is zero.
            take(0, head.len());
            for (number, word) in words.iter().enumerate() {
                if word.load(Relaxed) != 0 {
                    take(head.len() + 8 * number, 8);
                }
            }
            take(part.len() - tail.len(), tail.len());
            start += part.len();
        }
        Coverage(hits)
    }

    pub(crate) fn segment_ids(&self) -> impl Iterator<Item = i32> {
        let table = self.breakpoints.as_ref().map(Breakpoints::segment_id);
        table.into_iter().chain([self.afl.id()])
    }

    fn parts(&self) -> [&[AtomicU8]; 2] {
        let blocks = self.breakpoints.as_ref().map(Breakpoints::hits);
        [
            &self.afl.bytes()[..self.afl_size],
            blocks.unwrap_or_default(),
        ]
    }
}
