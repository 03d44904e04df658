//! How a thread waits for a virtual time.
//!
//! It publishes its deadline and waits without a timeout. When everything is asleep, the supervisor
//! moves the clock to the earliest deadline and interrupts that thread.

use core::ffi::{c_int, c_long};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use libc::timespec;
use pixelfuzz_protocol::Shared;

use crate::clock::{self, SECOND};
use crate::system::{self, call};
use crate::{faults, pacing, real, supervisor, thread};

/// A time that neither of the real clocks will reach.
pub const NEVER: u64 = 8_000_000_000 * SECOND;

/// A time for which the C library gives up a wait without asking the kernel. The kernel would put the
/// thread to sleep for a moment even if its time had passed, and the supervisor could take that for idleness.
const EXPIRED: timespec = timespec {
    tv_sec: -1,
    tv_nsec: 0,
};

/// Asks for `thread` to be woken at `deadline`, and returns the slot that says so.
pub fn publish(shared: &Shared, thread: i32, deadline: u64) -> usize {
    for (slot, timer) in shared.timers.iter().enumerate() {
        let claim = timer.thread.compare_exchange(0, thread, SeqCst, SeqCst);
        if claim.is_ok() {
            timer.process.store(system::process_id(), SeqCst);
            timer.deadline.store(deadline, SeqCst);
            return slot;
        }
    }
    usize::MAX
}

pub fn withdraw(shared: &Shared, slot: usize, deadline: u64) {
    if let Some(timer) = shared.timers.get(slot) {
        timer.release(deadline);
    }
}

/// Publishes the current wait's deadline again, in a copy of the process.
pub fn republish() {
    let thread = thread::current();
    if let (Some(shared), deadline @ 1..) = (clock::if_virtual(), thread.deadline.get()) {
        let slot = publish(shared, system::thread_id(), deadline);
        thread.slot.set(slot);
    }
}

/// Ends the current wait inside the C library, if its time has come.
pub fn expire() {
    let thread = thread::current();
    if (1..=clock::now()).contains(&thread.deadline.get()) {
        thread.substitute_timeout.set(EXPIRED);
    }
}

/// Makes a call that may sleep, with its virtual deadline, if any, published.
fn asleep<T>(deadline: Option<u64>, sleep: impl FnOnce() -> T) -> T {
    let Some(shared) = supervisor::shared() else {
        return sleep();
    };
    let thread = thread::current();
    thread.readings.set(0);
    faults::note_progress();
    // A signal handler may wait in the middle of another wait.
    let outer = (thread.deadline.get(), thread.slot.get());
    thread.deadline.set(deadline.unwrap_or(0));
    republish();
    // Only a hint that now is a good time to look. Whether all is idle is read from /proc.
    // After sending, it is a bad time: the receiver is about to run.
    if !thread.has_sent.take() && shared.listening.swap(0, SeqCst) == 1 {
        // SAFETY: the futex is in shared memory that stays mapped.
        unsafe { call!(SYS_futex, shared.listening.as_ptr(), libc::FUTEX_WAKE, 1) };
    }
    let result = sleep();
    if let Some(deadline) = deadline {
        withdraw(shared, thread.slot.get(), deadline);
    }
    thread.deadline.set(outer.0);
    thread.slot.set(outer.1);
    result
}

/// X clients and the X server both send through this.
#[unsafe(no_mangle)]
unsafe extern "C" fn writev(descriptor: c_int, parts: *const libc::iovec, count: c_int) -> isize {
    // SAFETY: the caller passes that many parts, each with its length. A wait for no descriptor reads nothing.
    unsafe {
        if count > 1 && (*parts).iov_len > 0 {
            let first = core::slice::from_raw_parts((*parts).iov_base.cast(), (*parts).iov_len);
            pacing::pace_pictures(first, |time| {
                libc::poll(
                    core::ptr::null_mut(),
                    0,
                    (time / clock::MILLISECOND) as c_int,
                );
            });
        }
    }
    let thread = thread::current();
    thread.has_sent.set(true);
    thread.has_drawn.set(true);
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::writev(descriptor, parts, count) }
}

/// Waits until `deadline` with a call that takes a relative timeout and fails through `errno`.
/// The supervisor's interruptions stay hidden from the program.
pub fn until(deadline: Option<u64>, mut attempt: impl FnMut(Option<u64>) -> c_long) -> c_long {
    let thread = thread::current();
    let errno = system::errno();
    loop {
        thread.interrupted.set(false);
        let left = deadline.map(|deadline| deadline.saturating_sub(clock::now()));
        let result = match left {
            Some(0) => attempt(left),
            _ if clock::if_virtual().is_some() => asleep(deadline, || attempt(None)),
            _ => asleep(None, || attempt(left)),
        };
        if result != -1 || system::errno() != libc::EINTR || !thread.interrupted.get() {
            return result;
        }
        system::set_errno(errno);
    }
}

/// As [`until`] for a `timeout` from now, with a call that returns 0 when nothing happened.
pub fn at_most(timeout: Option<u64>, attempt: impl FnMut(Option<u64>) -> c_long) -> c_long {
    let idle_count = || supervisor::shared().map(|shared| shared.idle_count.load(Relaxed));
    let empty_polls = &thread::current().empty_polls;
    if timeout == Some(0) {
        let deadline = pacing::pause_for_poll().map_or(0, |pause| clock::now() + pause);
        return until(Some(deadline), attempt);
    }
    let before = idle_count();
    let deadline = timeout.map(|timeout| clock::now().saturating_add(timeout));
    let result = until(deadline, attempt);
    // Waiting for a reply from the X server is not being idle: the loop may still never let time pass.
    if idle_count() != before {
        empty_polls.set(0);
    }
    result
}

/// Waits in a C library call that takes an absolute `time` and goes back to sleep when it is
/// interrupted. It gets a substitute for the time, which [`expire`] moves into the past.
///
/// # Safety
/// `time` must be null or valid.
pub unsafe fn with_absolute_timeout(
    time: *const timespec,
    attempt: impl FnOnce(*const timespec) -> c_int,
) -> c_int {
    // SAFETY: the caller vouches for the pointer.
    let deadline = unsafe { time.as_ref() }.map(clock::deadline_of);
    let (Some(deadline), Some(_)) = (deadline, clock::if_virtual()) else {
        return asleep(None, || attempt(time));
    };
    let substitute = &thread::current().substitute_timeout;
    if deadline <= clock::now() {
        substitute.set(EXPIRED);
        return attempt(substitute.as_ptr());
    }
    substitute.set(clock::to_timespec(NEVER));
    asleep(Some(deadline), || attempt(substitute.as_ptr()))
}

/// Calls `call` with a timeout in the form that system calls take: null for none.
pub fn with_timespec<T>(timeout: Option<u64>, call: impl FnOnce(*const timespec) -> T) -> T {
    let time = timeout.map(clock::to_timespec);
    call(time.as_ref().map_or(core::ptr::null(), core::ptr::from_ref))
}
