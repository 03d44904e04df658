//! Loops that look for events without ever waiting for one. They are made to sleep in each round,
//! or the sandbox would never become idle.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::{PACING_VARIABLE, digest};

use crate::clock::{self, MILLISECOND};
use crate::{system, thread};

/// A loop that polls this often without sleeping will not sleep by itself. Main loops poll a few dozen
/// times for one event.
const SPINNING_POLLS: u32 = 500;
/// The same in a program that is known to have such a loop, each of whose rounds may be expensive.
const PACED_POLLS: u32 = 20;
/// A thread that reads the clock and draws in the same place this often, without a rest, shows an animation.
const ANIMATION_PICTURES: u32 = 4;
const FRAME: u64 = 16 * MILLISECOND;

static IS_PACED: AtomicBool = AtomicBool::new(false);
static IS_EXEMPT: AtomicBool = AtomicBool::new(false);

pub fn prepare() {
    let pacing = system::variable(PACING_VARIABLE);
    IS_PACED.store(pacing == Some("1"), Relaxed);
    IS_EXEMPT.store(pacing == Some("0"), Relaxed);
}

pub fn is_paced() -> bool {
    IS_PACED.load(Relaxed)
}

/// Counts a poll that would not wait, and returns for how long it is to wait all the same.
pub fn pause_for_poll() -> Option<u64> {
    let thread = thread::current();
    let empty_polls = thread
        .empty_polls
        .replace(thread.empty_polls.get().saturating_add(1));
    match (is_paced(), empty_polls) {
        _ if IS_EXEMPT.load(Relaxed) => None,
        (true, PACED_POLLS..) if thread.has_drawn.take() => Some(FRAME),
        (true, PACED_POLLS..) | (false, SPINNING_POLLS..) => Some(MILLISECOND),
        _ => None,
    }
}

/// Holds an animation in software OpenGL to a display's rate, given the first part of what is about to be sent.
/// Its loop may poll without the C library, as winit's does, and would then wait in vain for the clock to move.
pub fn pace_pictures(header: &[u8], sleep: impl FnOnce(u64)) {
    const PUT_IMAGE: u8 = 72;
    const LONGEST_HEADER: usize = 28;
    let is_picture = header.first() == Some(&PUT_IMAGE) && header.len() <= LONGEST_HEADER;
    let Some(shared) = clock::if_virtual().filter(|_| is_picture && !is_paced()) else {
        return;
    };
    let key = || digest(header).wrapping_add(shared.idle_count.load(Relaxed).into());
    let cell = &thread::current().last_picture;
    let (last, count) = cell.get();
    let count = if thread::current().has_read_clock.take() && last == key() {
        count.saturating_add(1)
    } else {
        1
    };
    if count >= ANIMATION_PICTURES {
        sleep(FRAME);
    }
    cell.set((key(), count));
}
