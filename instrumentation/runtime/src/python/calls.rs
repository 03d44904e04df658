//! The calls of a Python program, of which a native stack shows only the interpreter's loop.
//!
//! `Py_FatalError` prints them. Every version of Python 3 exports it, and it works in a signal
//! handler. It also ends the process, so a copy of the process calls it.

use core::ffi::{CStr, c_char, c_int, c_long};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::Text;

use crate::clock::{self, SECOND};
use crate::system::{self, call};
use crate::{emulation, real};

const NAMES: [&CStr; 3] = [
    c"Py_IsInitialized",
    c"PyGILState_GetThisThreadState",
    c"Py_FatalError",
];
static FUNCTIONS: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; NAMES.len()];

/// Looks the functions up, which a signal handler could not. Returns whether the program has them.
pub fn prepare() -> bool {
    for (name, cell) in NAMES.iter().zip(&FUNCTIONS) {
        // SAFETY: the name is a C string. The program must not find our error when it asks for its own.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            if address.is_null() {
                libc::dlerror();
                return false;
            }
            cell.store(address as usize, Relaxed);
        }
    }
    true
}

/// Leaves the text empty unless the calling thread is one of Python's.
pub fn write_calls<const N: usize>(text: &Text<N>) {
    text.set(&[]);
    let [is_initialized, thread_state, fatal_error] =
        FUNCTIONS.each_ref().map(|cell| cell.load(Relaxed));
    // QEMU makes no copy without an exit signal, which the program would notice.
    if fatal_error == 0 || emulation::is_emulated() {
        return;
    }
    // SAFETY: the functions have these types, and the first two only read a variable each.
    unsafe {
        let is_initialized: extern "C" fn() -> c_int = core::mem::transmute(is_initialized);
        let thread_state: extern "C" fn() -> usize = core::mem::transmute(thread_state);
        if is_initialized() == 0 || thread_state() == 0 {
            return;
        }
        let file = call!(SYS_memfd_create, c"python".as_ptr(), libc::MFD_CLOEXEC);
        if file < 0 {
            return;
        }
        match call!(SYS_clone, 0) {
            0 => {
                let fatal_error: extern "C" fn(*const c_char) -> ! =
                    core::mem::transmute(fatal_error);
                isolate(file);
                fatal_error(c"".as_ptr());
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
