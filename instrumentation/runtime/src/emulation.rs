//! Noticing that this process is a guest of `qemu-user`, which renumbers real-time signals.

use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::CONTROL_SIGNAL;

use crate::system::{self, call};

/// By how much the kernel's numbers are higher than ours.
static SHIFT: AtomicI32 = AtomicI32::new(0);

pub fn is_emulated() -> bool {
    SHIFT.load(Relaxed) != 0
}

/// The number under which the supervisor's signal arrives here.
pub fn control_signal() -> i32 {
    CONTROL_SIGNAL - SHIFT.load(Relaxed)
}

/// Blocks one signal, and reads which one the kernel takes to be blocked.
pub fn detect() {
    const PROBE: i32 = 48;
    let before = system::change_mask(libc::SIG_SETMASK, 1 << (PROBE - 1));
    let (file, mut status) = (system::open(c"/proc/thread-self/status", 0), [0_u8; 4096]);
    // SAFETY: the buffer has the stated size.
    unsafe { call!(SYS_read, file, status.as_mut_ptr(), status.len()) };
    system::close(file);
    system::change_mask(libc::SIG_SETMASK, before);
    let mut lines = status.split(|byte| *byte == b'\n');
    let digits = lines.find_map(|line| str::from_utf8(line.strip_prefix(b"SigBlk:")?).ok());
    let blocked = digits.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok());
    if let Some(highest) = blocked.and_then(u64::checked_ilog2) {
        SHIFT.store(highest as i32 + 1 - PROBE, Relaxed);
    }
}
