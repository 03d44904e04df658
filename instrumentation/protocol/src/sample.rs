//! Stack samples: copies of a thread's registers and stack, which can be unwound after it has ended.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::arch::REGISTERS;
use crate::{PathText, Text};

/// The state of one thread at one moment.
#[repr(C)]
pub struct Sample {
    /// Whether the thread has finished writing it.
    pub is_whole: AtomicBool,
    /// In DWARF's order.
    pub registers: [AtomicU64; REGISTERS],
    /// The address of the first byte of [`Self::stack`]. After an overflow it is above the stack pointer.
    pub stack_start: AtomicU64,
    /// The innermost part of the stack.
    pub stack: Text<{ 256 << 10 }>,
    /// For each loaded file: eight bytes of what is added to its addresses, its path, and a zero.
    /// The executable's path is empty.
    pub modules: Text<{ 128 << 10 }>,
    /// The calls of Python or QML that the thread is running, as Python's fatal errors list them.
    pub script: Text<{ 64 << 10 }>,
    /// Whether the stack has no room left.
    pub is_overflow: AtomicBool,
}

/// A sample that any process may leave, at a moment that does not end the application.
#[repr(C)]
pub struct Event {
    /// The [`fingerprint`] of a message, or the number of a signal.
    pub cause: AtomicU64,
    /// The program that the process runs.
    pub executable: PathText,
    /// The thread.
    pub sample: Sample,
}

/// The first `N` events since the supervisor last looked.
#[repr(C)]
pub struct Events<const N: usize> {
    count: AtomicUsize,
    slots: [Event; N],
}

impl<const N: usize> Events<N> {
    /// A slot for one more, if there is one.
    pub fn reserve(&self) -> Option<&Event> {
        let event = self.slots.get(self.count.fetch_add(1, SeqCst))?;
        event.sample.is_whole.store(false, SeqCst);
        Some(event)
    }

    /// Those that have been written in full.
    pub fn iter(&self) -> impl Iterator<Item = &Event> {
        let reserved = self.slots.iter().take(self.count.load(SeqCst));
        reserved.filter(|event| event.sample.is_whole.load(SeqCst))
    }

    /// Frees all slots.
    pub fn clear(&self) {
        self.count.store(0, SeqCst);
    }
}

/// The text in each critical message of `GLib`, and in those of Qt as the sandbox has them printed.
pub const CRITICAL_MARK: &str = "CRITICAL **: ";
/// The text in the first line that a Rust program prints of a panic.
pub const PANIC_MARK: &str = " panicked at ";

/// Only so much of what is printed is looked at.
pub const MESSAGE_BYTES: usize = 256;

/// A digest of a critical message or a panic, or nothing for any other text. By it the supervisor
/// matches a line of output with the sample that was left as the line was printed.
pub fn fingerprint(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii_start();
    let line = text[..text.len().min(MESSAGE_BYTES - 8)]
        .split(|byte| *byte == b'\n')
        .next()?;
    let find = |mark: &str| {
        line.windows(mark.len())
            .position(|part| part == mark.as_bytes())
    };
    let Some(start) = find(CRITICAL_MARK) else {
        // Older versions of Rust print the rest of the line in further calls.
        return find(PANIC_MARK).map(|_| 1);
    };
    // Digits are times, ids and counts, and one repeated message must not take all slots.
    let letters = line[start..].iter().filter(|byte| !byte.is_ascii_digit());
    Some(crate::digest(letters))
}
