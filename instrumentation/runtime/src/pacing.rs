//! Loops that look for events without ever waiting for one. They are made to sleep in each round,
//! or the sandbox would never come to rest.

use core::ffi::c_int;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::PACING_VARIABLE;

use crate::clock::MILLISECOND;
use crate::{real, system, thread, waits};

/// A loop that polls this often without a rest will not rest by itself. Main loops poll a few dozen
/// times for one event.
const SPINNING_TURNS: u32 = 500;
/// The same in a program that is known to have such a loop, each of whose rounds may be dear.
const PACED_TURNS: u32 = 20;
const FRAME: u64 = 16 * MILLISECOND;

static IS_PACED: AtomicBool = AtomicBool::new(false);

pub fn prepare() {
    // SAFETY: the name ends in a zero.
    IS_PACED.store(
        !unsafe { libc::getenv(PACING_VARIABLE.as_ptr()) }.is_null(),
        Relaxed,
    );
}

/// Counts a poll that would not wait, and returns for how long it is to wait all the same.
pub fn pause_for_turn() -> Option<u64> {
    let thread = thread::current();
    let turns = thread.turns.replace(thread.turns.get().saturating_add(1));
    match (IS_PACED.load(Relaxed), turns) {
        (true, PACED_TURNS..) if thread.has_drawn.take() => Some(FRAME),
        (true, PACED_TURNS..) | (false, SPINNING_TURNS..) => Some(MILLISECOND),
        _ => None,
    }
}

/// Xlib and xcb look for events by reading, with no poll.
#[unsafe(no_mangle)]
unsafe extern "C" fn recvmsg(descriptor: c_int, message: *mut libc::msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's arguments go to the function that it meant, and the set is a local.
    unsafe {
        let length = real::recvmsg(descriptor, message, flags);
        if length == -1 && IS_PACED.load(Relaxed) && system::errno() == libc::EAGAIN {
            let mut readable = libc::pollfd {
                fd: descriptor,
                events: libc::POLLIN,
                revents: 0,
            };
            waits::poll(&raw mut readable, 1, 0);
            return real::recvmsg(descriptor, message, flags);
        }
        length
    }
}
