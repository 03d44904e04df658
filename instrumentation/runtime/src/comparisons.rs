//! Logs the strings that an application compares, so that the fuzzer can type them.
//!
//! A toolkit compares thousands of its own for each click. So a comparison counts only if the
//! application's code makes it, or if it has what was typed on one side.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::Shared;

use crate::arch::trampolines::jump_with_caller;
use crate::memory::Bytes;
use crate::{real, supervisor};

/// Operands are cut off here, since longer strings are of no use as words to type.
const LONGEST: usize = 64;
/// The limit until the supervisor next reads the log, so that one loop cannot fill it.
const MOST_FROM_ONE_CALLER: u8 = 64;

/// # Safety
/// The first byte of `text` must be readable.
unsafe fn bytes(text: *const c_char, length: usize) -> impl Iterator<Item = u8> {
    // SAFETY: the caller vouches for it.
    let memory = unsafe { Bytes::at_readable(text as usize) };
    memory.take(length).take_while(|byte| *byte != 0)
}

fn is_typed(shared: &Shared, mut text: impl Iterator<Item = u8>) -> bool {
    let mut typed = shared.typed.bytes().peekable();
    typed.peek().is_some() && typed.all(|byte| text.next() == Some(byte))
}

/// # Safety
/// The first byte of each operand must be readable, unless `length` is 0.
#[inline]
unsafe fn log(operands: [*const c_char; 2], length: usize, caller: usize) {
    let Some(shared) = supervisor::if_joined() else {
        return;
    };
    let ranges = shared.own_code.iter();
    let mut ranges = ranges
        .map(|[start, end]| start.load(Relaxed)..end.load(Relaxed))
        .take_while(|range| range.end > 0)
        .peekable();
    // SAFETY: the caller vouches for the operands.
    unsafe {
        let counts = ranges.peek().is_some()
            && (ranges.any(|range| range.contains(&caller))
                || operands
                    .iter()
                    .any(|text| is_typed(shared, bytes(*text, length))));
        if !counts || shared.operands.is_full() {
            return;
        }
        let noted = &shared.noted[caller % shared.noted.len()];
        if noted.load(Relaxed) >= MOST_FROM_ONE_CALLER {
            return;
        }
        noted.fetch_add(1, Relaxed);
        // One write, so that another thread's cannot come between the two.
        let (mut pair, mut end) = ([0; 4 + 2 * LONGEST + 2], 4);
        pair[..3].copy_from_slice(&[0, 7, 14].map(|shift| (caller >> shift) as u8 | 0x80));
        for text in operands {
            for byte in bytes(text, length.min(LONGEST)) {
                pair[end] = byte;
                end += 1;
            }
            end += 1;
        }
        shared.operands.append(&pair[..end]);
    }
}

/// Each function passes its return address on as a fourth argument. The third is garbage in those
/// that have only two.
macro_rules! intercept {
    ($(fn $name:ident($($length:ident)?) -> $result:ty, unless $matched:expr;)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            unsafe extern "C" fn compare(
                one: *const c_char,
                other: *const c_char,
                _third: usize,
                caller: usize,
            ) -> $result {
                $(let $length = _third;)?
                // SAFETY: the caller's arguments go to the function that it meant, which has read
                // the first byte of each if it has found a difference.
                unsafe {
                    let result = real::$name(one, other $(, $length)?);
                    if !$matched(result) {
                        log([one, other], usize::MAX $(.min($length))?, caller);
                    }
                    result
                }
            }
            jump_with_caller!(compare)
        }
    )*};
}

fn is_equal(order: c_int) -> bool {
    order == 0
}

fn is_found(place: *const c_char) -> bool {
    !place.is_null()
}

intercept! {
    fn strcmp() -> c_int, unless is_equal;
    fn strcasecmp() -> c_int, unless is_equal;
    fn strcoll() -> c_int, unless is_equal;
    fn strncmp(length) -> c_int, unless is_equal;
    fn strncasecmp(length) -> c_int, unless is_equal;
    fn memcmp(length) -> c_int, unless is_equal;
    fn bcmp(length) -> c_int, unless is_equal;
    fn strstr() -> *const c_char, unless is_found;
    fn strcasestr() -> *const c_char, unless is_found;
}
