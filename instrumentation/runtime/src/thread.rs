//! What the runtime remembers for each thread.

use core::cell::Cell;

use libc::timespec;

use crate::arch;

/// Zeroed memory is the state of a new thread. Signal handlers on the thread use it too, and run
/// only where the compiler must assume that anything changed: inside foreign calls.
#[repr(C)]
pub struct Thread {
    /// Whether a request from the supervisor has cut into the current wait.
    pub interrupted: Cell<bool>,
    /// The virtual deadline of the current wait, or 0.
    pub deadline: Cell<u64>,
    /// The timer slot that announces it.
    pub slot: Cell<usize>,
    /// The timeout that the C library has been given in its place.
    pub substitute_timeout: Cell<timespec>,
    /// Whether it has sent anything since its last sleep, or is about to.
    pub has_sent: Cell<bool>,
    /// Whether it has sent anything since it last paused for a frame.
    pub has_drawn: Cell<bool>,
    /// A digest of where it last put a picture and of the sandbox's idle count then, and how often in a row.
    pub last_picture: Cell<(u64, u32)>,
    /// Whether it has read the clock since then.
    pub has_read_clock: Cell<bool>,
    /// Readings of the clock since the last sleep.
    pub readings: Cell<u32>,
    /// Polls with a timeout of zero since the sandbox was last idle.
    pub empty_polls: Cell<u32>,
    /// An address in the frame that called the program's fault handler, or 0 outside one.
    pub handler_frame: Cell<usize>,
    /// A digest of the registers at the last fault, and how often in a row it has been seen.
    pub last_fault: Cell<(u64, u32)>,
    /// 1 more than the index of the trap that it is stepping over, or 0.
    pub stepping: Cell<usize>,
}

/// The calling thread's state. `Thread` is not `Sync`, so the reference stays on this thread.
pub fn current() -> &'static Thread {
    const { assert!(size_of::<Thread>() <= arch::THREAD_STORAGE_BYTES) };
    // SAFETY: the storage is zeroed, aligned and large enough, and nothing else uses it.
    unsafe { &*arch::thread_storage().cast() }
}
