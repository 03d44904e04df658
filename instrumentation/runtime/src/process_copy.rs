//! Doing in a copy of the process what a signal handler could not do safely in the process itself.

use core::ffi::{c_int, c_long};

use pixelfuzz_protocol::Text;

use crate::clock::{self, SECOND};
use crate::system::{self, call};
use crate::{emulation, real};

/// Has a copy do some work, and appends to `text` what it has printed.
pub fn capture<const N: usize>(text: &Text<N>, work: impl FnOnce()) {
    // QEMU makes no copy without an exit signal, which the program would notice.
    if emulation::is_emulated() {
        return;
    }
    // SAFETY: the copy ends here, and the buffer has the length that is read.
    unsafe {
        let file = call!(SYS_memfd_create, c"calls".as_ptr(), libc::MFD_CLOEXEC);
        if file < 0 {
            return;
        }
        match call!(SYS_clone, 0) {
            0 => {
                isolate(file);
                work();
                system::exit(0);
            }
            copy @ 1.. => {
                while call!(SYS_wait4, copy, 0, libc::__WALL, 0) == (-libc::EINTR).into() {}
            }
            _ => {}
        }
        let (mut buffer, mut offset) = ([0_u8; 1024], 0);
        while let length @ 1.. = call!(SYS_pread64, file, buffer.as_mut_ptr(), buffer.len(), offset)
        {
            text.append(&buffer[..length as usize]);
            offset += length;
        }
        system::close(file);
    }
}

/// Has the copy print only to `file`, and end quietly: by its own abort, by a fault, or after a
/// second if it waits for a thread that it does not have.
fn isolate(file: c_long) {
    extern "C" fn end(_: c_int) {
        system::exit(0);
    }
    // SAFETY: zeroes are a valid `sigaction` and an empty mask. This is a process of our own.
    unsafe {
        let mut action: libc::sigaction = core::mem::zeroed();
        action.sa_sigaction = end as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for number in [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGALRM] {
            real::sigaction(number, &raw const action, core::ptr::null_mut());
        }
        system::change_mask(libc::SIG_SETMASK, 0);
        call!(SYS_dup3, file, 1, 0);
        call!(SYS_dup3, file, 2, 0);
        let once_in_a_second = [0, SECOND].map(clock::to_timeval);
        call!(
            SYS_setitimer,
            libc::ITIMER_REAL,
            once_in_a_second.as_ptr(),
            0
        );
    }
}
