//! The virtual clock, and the C library's functions that read it.
//! Times are nanoseconds on the monotonic clock unless they say otherwise.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;

use libc::{clockid_t, time_t, timespec, timeval};
use pixelfuzz_protocol::Shared;

use crate::{real, supervisor, thread};

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

/// The calendar time at which the virtual monotonic clock reads zero: 2025-01-15 10:00:00 UTC.
const EPOCH: u64 = 1_736_935_200 * SECOND;

/// A thread that reads the clock this often without sleeping is waiting for it to move. Drawing a
/// large window takes a few thousand readings.
const SPINNING_READINGS: u32 = 100_000;
const SPINNING_STEP: u64 = 10 * MICROSECOND;

/// The shared memory, if the clock is virtual.
pub fn if_virtual() -> Option<&'static Shared> {
    supervisor::shared().filter(|shared| shared.virtual_clock.load(Relaxed))
}

pub fn now() -> u64 {
    if_virtual().map_or_else(
        || read_real(libc::CLOCK_MONOTONIC),
        |shared| shared.now.load(Relaxed),
    )
}

fn read_real(clock: clockid_t) -> u64 {
    let mut time = to_timespec(0);
    // SAFETY: the pointer is to a local.
    unsafe { real::clock_gettime(clock, &raw mut time) };
    from_timespec(&time)
}

pub fn from_timespec(time: &timespec) -> u64 {
    let seconds = (time.tv_sec.max(0) as u64).saturating_mul(SECOND);
    seconds.saturating_add(time.tv_nsec.max(0) as u64)
}

/// # Safety
/// `timeout` must be null or valid.
pub unsafe fn from_pointer(timeout: *const timespec) -> Option<u64> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { timeout.as_ref() }.map(from_timespec)
}

pub fn from_timeval(time: &timeval) -> u64 {
    let seconds = (time.tv_sec.max(0) as u64).saturating_mul(SECOND);
    seconds.saturating_add((time.tv_usec.max(0) as u64).saturating_mul(MICROSECOND))
}

pub fn to_timespec(time: u64) -> timespec {
    timespec {
        tv_sec: (time / SECOND) as i64,
        tv_nsec: (time % SECOND) as i64,
    }
}

pub fn to_timeval(time: u64) -> timeval {
    timeval {
        tv_sec: (time / SECOND) as i64,
        tv_usec: (time % SECOND / MICROSECOND) as i64,
    }
}

/// An absolute time on either virtual clock as a deadline. A condition variable does not tell
/// which clock it uses, but the two are decades apart.
pub fn deadline_of(time: &timespec) -> u64 {
    let time = from_timespec(time);
    if time > EPOCH / 2 {
        time.saturating_sub(EPOCH)
    } else {
        time
    }
}

/// What the program is told, or nothing for a clock that stays real.
fn read(clock: clockid_t) -> Option<u64> {
    let base = match clock {
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE | libc::CLOCK_TAI => EPOCH,
        libc::CLOCK_MONOTONIC
        | libc::CLOCK_MONOTONIC_COARSE
        | libc::CLOCK_MONOTONIC_RAW
        | libc::CLOCK_BOOTTIME => 0,
        _ => return None,
    };
    let shared = if_virtual()?;
    thread::current().has_read_clock.set(true);
    let readings = &thread::current().readings;
    readings.set(readings.get().saturating_add(1));
    if readings.get() > SPINNING_READINGS {
        shared.now.fetch_add(SPINNING_STEP, Relaxed);
    }
    Some(base + shared.now.load(Relaxed))
}

fn calendar_time() -> u64 {
    read(libc::CLOCK_REALTIME).unwrap_or_else(|| read_real(libc::CLOCK_REALTIME))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    // SAFETY: the caller passes room for a time.
    unsafe {
        let Some(now) = read(clock) else {
            return real::clock_gettime(clock, time);
        };
        *time = to_timespec(now);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(time: *mut timeval, zone: *mut c_void) -> c_int {
    // SAFETY: the caller passes null or room for each result; a zone is two `int`s.
    unsafe {
        if let Some(time) = time.as_mut() {
            *time = to_timeval(calendar_time());
        }
        if let Some(zone) = zone.cast::<[c_int; 2]>().as_mut() {
            *zone = [0, 0];
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn time(result: *mut time_t) -> time_t {
    let seconds = (calendar_time() / SECOND) as time_t;
    // SAFETY: the caller passes null or room for a time.
    if let Some(result) = unsafe { result.as_mut() } {
        *result = seconds;
    }
    seconds
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timespec_get(time: *mut timespec, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    if base != TIME_UTC {
        return 0;
    }
    // SAFETY: the caller passes room for a time.
    unsafe { *time = to_timespec(calendar_time()) };
    base
}
