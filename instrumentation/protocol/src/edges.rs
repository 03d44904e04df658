//! The memory in which the QEMU plugin counts edges.

use core::ffi::CStr;
use core::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

/// The environment variable that holds the System V id of the [`Edges`].
pub const EDGES_VARIABLE: &CStr = c"PIXELFUZZ_EDGES";
/// With a number from 0 after it, the variables that hold the paths of the covered files.
pub const COVER_VARIABLE: &str = "PIXELFUZZ_COVER_";
/// The variable that holds the version of QEMU's plugin interface to speak.
pub const INTERFACE_VARIABLE: &str = "PIXELFUZZ_PLUGIN_INTERFACE";

/// Without a map to count in, the plugin shows that it loads by ending QEMU with this status.
pub const PLUGIN_LOADS: i32 = 77;

/// The size of the map.
pub const EDGE_COUNT: usize = 1 << 16;

/// Zeroed memory is a valid start.
#[repr(C)]
pub struct Edges {
    /// By a hash of the two blocks.
    pub counts: [AtomicU8; EDGE_COUNT],
    /// The [`Block`] that each thread ran last. Zeroing these keeps an edge from leading from one
    /// action to the next.
    pub previous: [AtomicU64; 16],
    /// The [`Block`] that any thread ran last.
    pub last: AtomicU64,
    /// The state for translating blocks ahead of time.
    pub dry_run: DryRun,
}

/// In a dry run, a frozen process has QEMU translate the blocks that its copies had to translate, so
/// that later copies inherit them.
#[repr(C)]
pub struct DryRun {
    /// The address of the runtime's function whose call asks the plugin for the next block.
    pub request_function: AtomicU64,
    /// The next block's address, or 0 for none. The plugin interrupts a call of it before it begins.
    pub next_block: AtomicU64,
    /// A ring of what copies have translated: 48 bits of address below their parent's process id.
    pub translated: [AtomicU64; 1 << 18],
    /// How many entries have been written to the ring.
    pub count: AtomicUsize,
}

/// A block of covered code, in one word that is the same wherever its file is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block(pub u64);

impl Block {
    /// `file` is the number of a covered file.
    pub fn new(file: u8, offset: u32) -> Self {
        let place = u64::from(file) << 32 | u64::from(offset);
        // Fibonacci hashing: the top bits of the product depend on all of the place.
        Self(place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48 << 48 | place)
    }

    /// The number of its file, and where in that it begins.
    pub fn place(self) -> (u8, u64) {
        (self.0.to_le_bytes()[4], self.0 & 0xffff_ffff)
    }

    /// The entry of the map for going on from here to `next`. The shift tells it from the way back.
    pub fn edge_to(self, next: Self) -> usize {
        ((self.0 >> 49 ^ next.0 >> 48) & 0xffff) as usize
    }
}
