//! The calls of a Python program, of which a native stack shows only the interpreter's loop.
//!
//! `Py_FatalError` prints them. Every version of Python 3 exports it, and it works in a signal
//! handler. It also ends the process, so a copy of the process calls it.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::Text;

use crate::process_copy;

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
    if fatal_error == 0 {
        return;
    }
    // SAFETY: the functions have these types, and the first two only read a variable each.
    unsafe {
        let is_initialized: extern "C" fn() -> c_int = core::mem::transmute(is_initialized);
        let thread_state: extern "C" fn() -> usize = core::mem::transmute(thread_state);
        if is_initialized() == 0 || thread_state() == 0 {
            return;
        }
        let fatal_error: extern "C" fn(*const c_char) -> ! = core::mem::transmute(fatal_error);
        process_copy::capture(text, || fatal_error(c"".as_ptr()));
    }
}
