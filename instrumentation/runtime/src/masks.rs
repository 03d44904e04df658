//! Keeping our two signals deliverable, whatever the program blocks or waits for.
//!
//! A thread that blocked the control signal could not be woken or frozen, and the kernel kills one
//! that hits a breakpoint with SIGTRAP blocked.

use core::ffi::c_int;
use core::ptr::null;

use libc::{siginfo_t, sigset_t, timespec};

use crate::emulation::control_signal;
use crate::{real, sleep, waits};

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

pub fn without_ours(mut set: sigset_t) -> sigset_t {
    // The C library's `sigdelset` may itself carry a breakpoint. Signal n is bit n - 1.
    let ours = 1_u64 << (control_signal() - 1) | 1 << (libc::SIGTRAP - 1);
    // SAFETY: a set is an array of 64-bit words.
    unsafe { *(&raw mut set).cast::<u64>() &= !ours };
    set
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::sigprocmask(how, Deliverable::copy_of(new).as_ptr(), old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_sigmask(
    how: c_int,
    new: *const sigset_t,
    old: *mut sigset_t,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::pthread_sigmask(how, Deliverable::copy_of(new).as_ptr(), old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigsuspend(mask: *const sigset_t) -> c_int {
    // SAFETY: the caller's argument goes to the function that it meant.
    unsafe {
        let mask = Deliverable::copy_of(mask);
        sleep::until(None, |_| real::sigsuspend(mask.as_ptr()).into()) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwait(set: *const sigset_t, number: *mut c_int) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::sigwait(Deliverable::copy_of(set).as_ptr(), number) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigtimedwait(
    set: *const sigset_t,
    info: *mut siginfo_t,
    timeout: *const timespec,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe {
        let set = Deliverable::copy_of(set);
        sleep::at_most(waits::from_pointer(timeout), |left| {
            sleep::with_timespec(left, |left| real::sigtimedwait(set.as_ptr(), info, left)).into()
        }) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwaitinfo(set: *const sigset_t, info: *mut siginfo_t) -> c_int {
    // SAFETY: the same contract.
    unsafe { sigtimedwait(set, info, null()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::signalfd(descriptor, Deliverable::copy_of(set).as_ptr(), flags) }
}
