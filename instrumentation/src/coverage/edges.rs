//! The edge counters that an AFL++ build or the QEMU plugin writes to.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::{Block, Edges};

use super::counters;
use crate::segment::Segment;

/// Shared memory for edge counters. It exists before it is known whether the target uses it.
pub struct EdgeMap(Segment);

impl EdgeMap {
    /// The largest map that AFL++'s older handshake can announce. Untouched pages cost nothing.
    pub const CAPACITY: usize = 8 << 20;

    /// Where an AFL++ build looks for the id of its map.
    pub const AFL_VARIABLE: &str = "__AFL_SHM_ID";

    /// A map in which every counter is zero.
    pub fn new() -> io::Result<Self> {
        Segment::new(Self::CAPACITY).map(Self)
    }

    /// The id of the shared memory.
    pub fn segment_id(&self) -> i32 {
        self.0.id()
    }

    /// Appends the hits among the first `size` counters to `hits`, and clears them.
    pub fn take(&self, size: usize, hits: &mut Vec<(u32, u8)>) {
        counters::take(&self.0.bytes()[..size], hits);
    }

    fn plugin_state(&self) -> &Edges {
        const { assert!(size_of::<Edges>() <= Self::CAPACITY) };
        #[expect(unsafe_code)]
        // SAFETY: the segment is large enough and lives as long as `self`. `Edges` is all atomics.
        unsafe {
            &*self.0.as_ptr()
        }
    }

    /// Makes the plugin forget the block that each thread ran last, so that no edge spans two steps.
    pub fn forget_previous_blocks(&self) {
        for previous in &self.plugin_state().previous {
            previous.store(0, Relaxed);
        }
    }

    /// The covered block that ran last under the plugin: the number of its file, and its offset.
    pub fn last_block(&self) -> Option<(u8, u64)> {
        let last = self.plugin_state().last.swap(0, Relaxed);
        (last != 0).then(|| Block(last).place())
    }
}
