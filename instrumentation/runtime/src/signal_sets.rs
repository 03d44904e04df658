//! Removes the runtime's two signals, the control signal and SIGTRAP, from the program's signal sets.

use core::ptr::null;

use libc::sigset_t;

use crate::emulation::control_signal;

/// A signal set without our signals, or none.
pub struct Deliverable(Option<sigset_t>);

impl Deliverable {
    /// # Safety
    /// `set` must be null or valid.
    pub unsafe fn copy_of(set: *const sigset_t) -> Self {
        // SAFETY: the caller vouches for the pointer.
        Self(unsafe { set.as_ref() }.copied().map(without_ours))
    }

    pub fn as_ptr(&self) -> *const sigset_t {
        self.0.as_ref().map_or(null(), core::ptr::from_ref)
    }
}

/// Our signals as a mask, in which signal n is bit n - 1.
pub fn ours() -> u64 {
    1 << (control_signal() - 1) | 1 << (libc::SIGTRAP - 1)
}

pub fn without_ours(mut set: sigset_t) -> sigset_t {
    // SAFETY: a set is an array of 64-bit words.
    unsafe { *(&raw mut set).cast::<u64>() &= !ours() };
    set
}
