//! Leaving a sample where a program reports a failure by other means than a signal: as it prints a
//! critical message or a panic, and as it exits with an error.
//!
//! A library's calls to its own logger cannot be intercepted, so this looks at what reaches the C library.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::{MESSAGE_BYTES, fill, fingerprint};

use crate::memory::Bytes;
use crate::{faults, process, sample, supervisor, system};

unsafe extern "C" {
    static stderr: *mut libc::FILE;
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Runs before `main`.
pub fn prepare() {
    // SAFETY: the handler lives as long as the process. It also sees the C library's own calls of `exit`.
    unsafe { on_exit(note_exit, core::ptr::null_mut()) };
}

/// The arguments must be valid for `fprintf`. Loggers print a whole message through one format.
pub unsafe extern "C" fn note_fprintf(
    stream: *mut libc::FILE,
    format: *const c_char,
    text: *const c_char,
) {
    // SAFETY: a format is a C string, and with this one so is the text, unless it is null.
    unsafe {
        if stream == stderr && !format.is_null() && CStr::from_ptr(format) == c"%s\n" {
            note_fputs(text, stream);
        }
    }
}

/// Like [`note_fprintf`], for `__fprintf_chk`.
pub unsafe extern "C" fn note_checked_fprintf(
    stream: *mut libc::FILE,
    _: c_int,
    format: *const c_char,
    text: *const c_char,
) {
    // SAFETY: the same contract.
    unsafe { note_fprintf(stream, format, text) };
}

/// The text must be null or a C string.
pub unsafe extern "C" fn note_fputs(text: *const c_char, stream: *mut libc::FILE) {
    // SAFETY: it is read no further than its end.
    unsafe {
        if stream == stderr && !text.is_null() {
            let length = libc::strnlen(text, MESSAGE_BYTES);
            note_message(core::slice::from_raw_parts(text.cast(), length));
        }
    }
}

/// The kernel would refuse a bad address, so that must be no fault here.
pub extern "C" fn note_write(descriptor: c_int, address: usize, length: usize) {
    if descriptor == libc::STDERR_FILENO {
        let mut text = [0; MESSAGE_BYTES];
        let length = fill(&mut text, Bytes::at(address).take(length));
        note_message(&text[..length]);
    }
}

fn note_message(text: &[u8]) {
    if let (Some(cause), Some(shared)) = (fingerprint(text), supervisor::if_joined())
        && !(shared.messages.iter()).any(|event| event.cause.load(SeqCst) == cause)
    {
        let errno = system::errno();
        sample::with_own_registers(|own| sample::leave_event(&shared.messages, cause, own));
        system::set_errno(errno);
    }
}

pub extern "C" fn note_exit(status: c_int, _: *mut c_void) {
    faults::note_death();
    if let Some(shared) = supervisor::if_joined()
        && status as u8 != 0
        && shared.samples_exits.load(SeqCst)
        && process::is_application(shared)
        && shared.fault.load(SeqCst) == 0
        && !shared.has_exited.swap(true, SeqCst)
    {
        sample::with_own_registers(sample::leave);
    }
}
