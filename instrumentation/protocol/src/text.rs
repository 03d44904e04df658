//! Byte strings that live in shared memory.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicUsize};

/// Room for any path, as in `PATH_MAX`.
pub const PATH_BYTES: usize = 4096;

/// A path in shared memory.
pub type PathText = Text<PATH_BYTES>;

/// Copies as many bytes as fit to the start of `buffer`, and returns their number.
pub fn fill(buffer: &mut [u8], bytes: impl IntoIterator<Item = u8>) -> usize {
    let pairs = buffer.iter_mut().zip(bytes);
    pairs.map(|(to, byte)| *to = byte).count()
}

/// The FNV-1a hash of some bytes.
pub fn digest<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// Up to `N` bytes. Zeroed memory is an empty text.
#[repr(C)]
pub struct Text<const N: usize> {
    length: AtomicUsize,
    bytes: [AtomicU8; N],
}

impl<const N: usize> Text<N> {
    /// An empty text, for a `static`.
    pub const fn empty() -> Self {
        Self {
            length: AtomicUsize::new(0),
            bytes: [const { AtomicU8::new(0) }; N],
        }
    }

    /// Replaces the contents. What does not fit is dropped.
    pub fn set(&self, bytes: &[u8]) {
        self.length.store(0, Relaxed);
        self.append(bytes);
    }

    /// Adds to the contents, side by side with other writers. What does not fit is dropped.
    pub fn append(&self, bytes: &[u8]) {
        let start = self.length.fetch_add(bytes.len(), Relaxed);
        for (cell, byte) in self.bytes.iter().skip(start).zip(bytes) {
            cell.store(*byte, Relaxed);
        }
    }

    /// The contents.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        let length = self.length.load(Relaxed);
        self.bytes.iter().take(length).map(|b| b.load(Relaxed))
    }

    /// The number of its bytes.
    pub fn size(&self) -> usize {
        self.length.load(Relaxed).min(N)
    }

    /// Whether nothing more fits.
    pub fn is_full(&self) -> bool {
        self.length.load(Relaxed) >= N
    }

    /// Whether the contents are `bytes`.
    pub fn is(&self, bytes: &[u8]) -> bool {
        self.bytes().eq(bytes.iter().copied())
    }

    /// Where its bytes are.
    pub fn as_ptr(&self) -> *const u8 {
        self.bytes.as_ptr().cast()
    }
}
