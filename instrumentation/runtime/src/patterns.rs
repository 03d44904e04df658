//! Remembering what `regcomp` has compiled, which a `regex_t` does not tell and which is mostly done
//! long before anything is watched.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::{Text, fill};

use crate::real;

/// The address of each `regex_t`, and a byte of its flags before its pattern.
static KNOWN: [(AtomicUsize, Text<255>); 64] = [const { (AtomicUsize::new(0), Text::empty()) }; _];
static NEXT: AtomicUsize = AtomicUsize::new(0);

fn find(compiled: usize) -> Option<&'static (AtomicUsize, Text<255>)> {
    KNOWN
        .iter()
        .find(|(address, _)| address.load(Relaxed) == compiled)
}

/// Returns how many bytes that was, which is none for a pattern that is too old or too long.
pub fn copy(compiled: usize, room: &mut [u8]) -> usize {
    find(compiled)
        .filter(|(_, text)| !text.is_full())
        .map_or(0, |(_, text)| fill(room, text.bytes()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn regcomp(
    compiled: *mut libc::regex_t,
    pattern: *const c_char,
    flags: c_int,
) -> c_int {
    let (address, text) =
        find(compiled as usize).unwrap_or_else(|| &KNOWN[NEXT.fetch_add(1, Relaxed) % KNOWN.len()]);
    address.store(compiled as usize, Relaxed);
    text.set(&[flags as u8]);
    // SAFETY: the pattern is a C string, and the caller's arguments go to the function that it meant.
    unsafe {
        text.append(CStr::from_ptr(pattern).to_bytes());
        real::regcomp(compiled, pattern, flags)
    }
}
