//! What the runtime tells of the blocks that the application has allocated and not freed.

use core::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

/// A toolkit's callback is some thirty frames deep, and so is a widget's constructor.
pub const FRAMES: usize = 96;

/// The state of the tracking, which [`Request::Heap`](crate::Request::Heap) starts.
#[repr(C)]
pub struct Heap {
    /// The mark for the blocks that are allocated from now on. With 0, none is tracked.
    pub round: AtomicU16,
    /// The blocks of these sizes also get their stacks.
    pub traced_sizes: [AtomicU32; 4],
    /// Those stacks, by their numbers less one.
    pub stacks: [Backtrace; 1021],
}

/// The return addresses of a call, the innermost first. A zero ends them.
#[repr(C)]
pub struct Backtrace {
    /// It is 0 for a free slot.
    pub digest: AtomicU64,
    #[expect(missing_docs)]
    pub addresses: [AtomicU64; FRAMES],
}

/// A block that has not been freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// In bytes.
    pub size: u32,
    /// The round in which it was allocated.
    pub round: u16,
    /// The number of its stack, or 0.
    pub stack: u16,
}

impl Block {
    /// It is never 0.
    pub fn encode(self) -> u64 {
        u64::from(self.size) << 32 | u64::from(self.round) << 16 | u64::from(self.stack)
    }

    /// The reverse of [`Self::encode`].
    #[expect(clippy::cast_possible_truncation)]
    pub fn decode(word: u64) -> Self {
        Self {
            size: (word >> 32) as u32,
            round: (word >> 16) as u16,
            stack: word as u16,
        }
    }
}
