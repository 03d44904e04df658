//! Noticing that this process is a guest of `qemu-user`, which renumbers real-time signals.

use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::CONTROL_SIGNAL;

use crate::system::{self, call};

/// By how much the kernel's numbers are higher than ours.
static SHIFT: AtomicI32 = AtomicI32::new(0);

/// The address of a signal handler that first aligns its stack, which QEMU 7.2 does not.
macro_rules! aligned {
    ($handler:ident) => {{
        // SAFETY: it keeps the arguments and the calling convention, and describes its frame.
        #[unsafe(naked)]
        extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "and rsp, -16",
                "call {handler}",
                "leave",
                ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            )
        }
        entry as *const () as usize
    }};
}
pub(crate) use aligned;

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
    let (only, mut before, mut status) = (1_u64 << (PROBE - 1), 0_u64, [0_u8; 4096]);
    // SAFETY: the pointers are to a C string, and to locals of the stated sizes.
    unsafe {
        let (set, change) = (libc::SIG_SETMASK, libc::SYS_rt_sigprocmask);
        system::raw(
            change,
            &[set.into(), &raw const only as _, &raw mut before as _, 8],
        );
        let file = call!(SYS_open, c"/proc/thread-self/status".as_ptr(), 0);
        call!(SYS_read, file, status.as_mut_ptr(), status.len());
        system::close(file);
        system::raw(change, &[set.into(), &raw const before as _, 0, 8]);
    }
    let mut lines = status.split(|byte| *byte == b'\n');
    let digits = lines.find_map(|line| str::from_utf8(line.strip_prefix(b"SigBlk:")?).ok());
    let blocked = digits.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok());
    if let Some(highest) = blocked.and_then(u64::checked_ilog2) {
        SHIFT.store(highest as i32 + 1 - PROBE, Relaxed);
    }
}
