//! The layout of the breakpoint table, a shared segment of its own.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use crate::PathText;
use crate::arch::PAGE;

/// How many executables and libraries can be covered at once.
pub const MAX_MODULES: usize = 32;

/// An executable or library, and its part of the table.
#[repr(C)]
pub struct CoveredModule {
    /// Its path, with no symbolic links in it.
    pub path: PathText,
    /// The index of its first block.
    pub start: AtomicUsize,
    /// The index after its last block.
    pub end: AtomicUsize,
}

/// The start of the segment. The three arrays of [`BreakpointTable`] follow it.
#[repr(C)]
pub struct BreakpointHeader {
    /// The length of each array.
    pub blocks: AtomicUsize,
    /// Unused entries have no blocks.
    pub modules: [CoveredModule; MAX_MODULES],
}

/// A view of the whole segment.
#[derive(Clone, Copy)]
pub struct BreakpointTable<'a> {
    /// The modules.
    pub header: &'a BreakpointHeader,
    /// Where each block starts, from its module's load address, ascending within a module.
    pub offsets: &'a [AtomicU32],
    /// The byte that each breakpoint replaces.
    pub originals: &'a [AtomicU8],
    /// 1 for each block that ran.
    pub hits: &'a [AtomicU8],
}

impl BreakpointTable<'_> {
    /// The size of a segment for this many blocks.
    pub const fn bytes_for(blocks: usize) -> usize {
        Self::fixed_bytes_for(blocks) + blocks
    }

    /// The whole pages before the hits, which targets may only read.
    pub const fn fixed_bytes_for(blocks: usize) -> usize {
        (size_of::<BreakpointHeader>() + blocks * (size_of::<u32>() + 1)).next_multiple_of(PAGE)
    }

    /// Views the segment that starts at `header`.
    ///
    /// # Safety
    /// `header` must point to [`Self::bytes_for`] its number of blocks, mapped for as long as the view lives.
    #[expect(unsafe_code)]
    pub unsafe fn at(header: *const BreakpointHeader) -> Self {
        // SAFETY: the caller vouches for the size. The header's alignment covers the offsets', and
        // atomics may be shared with other processes.
        unsafe {
            let blocks = (*header).blocks.load(Relaxed);
            let offsets = header.add(1).cast::<AtomicU32>();
            let originals = offsets.add(blocks).cast::<AtomicU8>();
            Self {
                header: &*header,
                offsets: core::slice::from_raw_parts(offsets, blocks),
                originals: core::slice::from_raw_parts(originals, blocks),
                hits: core::slice::from_raw_parts(
                    header.byte_add(Self::fixed_bytes_for(blocks)).cast(),
                    blocks,
                ),
            }
        }
    }
}
