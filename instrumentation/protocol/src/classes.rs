//! The layout of the table of Java classes with probes in them, a shared segment of its own.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

/// The class whose method `hit` each probe calls. Every loader and every module can see its package.
pub const AGENT_CLASS: &core::ffi::CStr = c"java/lang/Pixelfuzz";
/// A probe gives its number to `hit` as two constants, of which the second has this many bits.
pub const LOW_BITS: u8 = 15;

/// The start of the segment. Each offset counts from here.
#[repr(C)]
pub struct ClassHeader {
    /// How many [`ClassEntry`]s follow, by ascending digest.
    pub classes: AtomicUsize,
    /// The whole pages before the hits, which targets may only read.
    pub fixed_bytes: AtomicUsize,
    /// The number of hits, each of which is 1 if its probe has run.
    pub probes: AtomicUsize,
}

/// Where the copy of one class is.
#[repr(C)]
pub struct ClassEntry {
    /// The [`digest`](crate::digest) of the class file without probes.
    pub digest: AtomicU64,
    /// The offset of the class file with probes.
    pub offset: AtomicUsize,
    /// Its size.
    pub length: AtomicUsize,
}

/// A view of the whole segment.
#[derive(Clone, Copy)]
pub struct ClassTable<'a> {
    entries: &'a [ClassEntry],
    fixed: &'a [AtomicU8],
    /// A byte for each probe.
    pub hits: &'a [AtomicU8],
}

impl<'a> ClassTable<'a> {
    /// Views the segment that starts with a header.
    ///
    /// # Safety
    /// The segment must be as long as its header says, and mapped for as long as the view lives.
    #[expect(unsafe_code)]
    pub unsafe fn at(header: *const ClassHeader) -> Self {
        use core::slice::from_raw_parts;
        // SAFETY: the caller vouches for the sizes, and atomics may be shared with other processes.
        unsafe {
            let fixed_bytes = (*header).fixed_bytes.load(Relaxed);
            let hits = header.byte_add(fixed_bytes).cast();
            Self {
                entries: from_raw_parts(header.add(1).cast(), (*header).classes.load(Relaxed)),
                fixed: from_raw_parts(header.cast(), fixed_bytes),
                hits: from_raw_parts(hits, (*header).probes.load(Relaxed)),
            }
        }
    }

    /// The copy of a class file that has probes, if there is one.
    pub fn with_probes(&self, class: &[u8]) -> Option<&'a [AtomicU8]> {
        let (digest, entries) = (crate::digest(class), self.entries);
        let index = entries.binary_search_by_key(&digest, |one| one.digest.load(Relaxed));
        let entry = &entries[index.ok()?];
        let rest = self.fixed.get(entry.offset.load(Relaxed)..)?;
        rest.get(..entry.length.load(Relaxed))
    }
}
