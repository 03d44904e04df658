//! Random numbers that are the same in every run.

use core::ffi::{c_int, c_uint, c_void};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

static STATE: AtomicU64 = AtomicU64::new(1);
static FORKS: AtomicU64 = AtomicU64::new(0);

pub extern "C" fn before_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// Two children of one process must not make the same keys and names. Those of a fork server must.
pub fn after_fork(is_from_server: bool) {
    let number = FORKS.swap(0, Relaxed);
    if !is_from_server {
        STATE.fetch_xor(number << 32, Relaxed);
        STATE.store(draw(), Relaxed);
    }
}

/// The next output of `SplitMix64`, whose state is a plain counter and so needs no lock.
fn draw() -> u64 {
    let mut value = STATE.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed);
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, _: c_uint) -> isize {
    for index in 0..length {
        // SAFETY: the caller passes room for `length` bytes.
        unsafe { buffer.cast::<u8>().add(index).write(draw() as u8) };
    }
    length as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getentropy(buffer: *mut c_void, length: usize) -> c_int {
    // SAFETY: the same contract.
    unsafe { getrandom(buffer, length, 0) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arc4random_buf(buffer: *mut c_void, length: usize) {
    // SAFETY: the same contract.
    unsafe { getrandom(buffer, length, 0) };
}

#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    draw() as u32
}

#[unsafe(no_mangle)]
extern "C" fn arc4random_uniform(bound: u32) -> u32 {
    draw().checked_rem(bound.into()).unwrap_or(0) as u32
}
