//! Timers that run while the program does something else: `timerfd`, `alarm` and `setitimer`.
//!
//! A virtual `timerfd` is an `eventfd`, which reads the same way, and which we add to when it is due.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};

use libc::{clockid_t, itimerspec, itimerval};

use crate::clock::{self, SECOND};
use crate::system::{self, call};
use crate::{process, real, sleep, thread};

const UNUSED: i32 = -1;

struct Alarm {
    descriptor: AtomicI32,
    /// 0 while disarmed.
    deadline: AtomicU64,
    interval: AtomicU64,
    slot: AtomicUsize,
}

/// The process's `ITIMER_REAL`, which has no descriptor.
static SIGNALLING: Alarm = Alarm::new();
static WITH_DESCRIPTORS: [Alarm; 64] = [const { Alarm::new() }; 64];

impl Alarm {
    const fn new() -> Self {
        Self {
            descriptor: AtomicI32::new(UNUSED),
            deadline: AtomicU64::new(0),
            interval: AtomicU64::new(0),
            slot: AtomicUsize::new(usize::MAX),
        }
    }

    fn behind(descriptor: c_int) -> Option<&'static Self> {
        let mut alarms = WITH_DESCRIPTORS.iter();
        alarms.find(|alarm| descriptor != UNUSED && alarm.descriptor.load(SeqCst) == descriptor)
    }

    /// The time that is left, and the interval.
    fn setting(&self) -> (u64, u64) {
        let left = self.deadline.load(SeqCst).saturating_sub(clock::now());
        (left, self.interval.load(SeqCst))
    }

    fn set(&self, deadline: u64, interval: u64) {
        let earlier = self.deadline.swap(deadline, SeqCst);
        if let (Some(shared), 1..) = (clock::if_virtual(), earlier) {
            sleep::withdraw(shared, self.slot.load(SeqCst), earlier);
        }
        self.interval.store(interval, SeqCst);
        self.publish();
    }

    fn set_after(&self, span: u64, interval: u64) {
        let deadline = (span > 0).then(|| clock::now().saturating_add(span));
        self.set(deadline.unwrap_or(0), interval);
    }

    fn publish(&self) {
        if let (Some(shared), deadline @ 1..) = (clock::if_virtual(), self.deadline.load(SeqCst)) {
            let slot = sleep::publish(shared, system::process_id(), deadline);
            self.slot.store(slot, SeqCst);
        }
    }

    fn fire_if_due(&self, now: u64) {
        let (deadline, interval) = (self.deadline.load(SeqCst), self.interval.load(SeqCst));
        if !(1..=now).contains(&deadline) {
            return;
        }
        let expiries = 1 + (now - deadline).checked_div(interval).unwrap_or(0);
        let next = deadline.saturating_add(expiries.saturating_mul(interval));
        self.set(if interval == 0 { 0 } else { next }, interval);
        // SAFETY: the kernel only reads the count.
        unsafe {
            match self.descriptor.load(SeqCst) {
                UNUSED => call!(SYS_kill, system::process_id(), libc::SIGALRM),
                descriptor => call!(SYS_write, descriptor, &raw const expiries, 8),
            }
        };
    }
}

fn all() -> impl Iterator<Item = &'static Alarm> {
    WITH_DESCRIPTORS.iter().chain([&SIGNALLING])
}

/// Fires the alarms that are due.
pub fn fire_due() {
    let now = clock::now();
    if (1..=now).contains(&SIGNALLING.deadline.load(SeqCst)) {
        // The program's own signal is about to arrive, and must interrupt its wait.
        thread::current().interrupted.set(false);
    }
    all().for_each(|alarm| alarm.fire_if_due(now));
}

/// Publishes the deadlines again, in a copy of the process.
pub fn republish() {
    all().for_each(Alarm::publish);
}

/// Leaves the alarms to the parent, in a child of the program's own.
pub fn forget_all() {
    // Writing to a page would make the child copy it.
    let is_used = |alarm: &&Alarm| {
        alarm.deadline.load(SeqCst) != 0 || alarm.descriptor.load(SeqCst) != UNUSED
    };
    for alarm in all().filter(is_used) {
        alarm.deadline.store(0, SeqCst);
        alarm.descriptor.store(UNUSED, SeqCst);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timerfd_create(clock: clockid_t, flags: c_int) -> c_int {
    if clock::if_virtual().is_some() {
        // SAFETY: no pointers. The two calls give their flags the same values.
        let descriptor = system::with_errno(unsafe { call!(SYS_eventfd2, 0, flags) }) as c_int;
        let claim = |alarm: &Alarm| {
            let place = &alarm.descriptor;
            place
                .compare_exchange(UNUSED, descriptor, SeqCst, SeqCst)
                .is_ok()
        };
        if descriptor < 0 || WITH_DESCRIPTORS.iter().any(claim) {
            return descriptor;
        }
        system::close(descriptor.into());
    }
    // SAFETY: no pointers.
    unsafe { real::timerfd_create(clock, flags) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timerfd_gettime(descriptor: c_int, current: *mut itimerspec) -> c_int {
    // SAFETY: the caller passes room for a setting.
    unsafe {
        let Some(alarm) = Alarm::behind(descriptor) else {
            return real::timerfd_gettime(descriptor, current);
        };
        let (left, interval) = alarm.setting();
        (*current).it_value = clock::to_timespec(left);
        (*current).it_interval = clock::to_timespec(interval);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timerfd_settime(
    descriptor: c_int,
    flags: c_int,
    new: *const itimerspec,
    old: *mut itimerspec,
) -> c_int {
    // SAFETY: the caller passes a setting, and null or room for the old one.
    let (alarm, new) = unsafe {
        let Some(alarm) = Alarm::behind(descriptor) else {
            return real::timerfd_settime(descriptor, flags, new, old);
        };
        let new = *new;
        if !old.is_null() {
            timerfd_gettime(descriptor, old);
        }
        (alarm, new)
    };
    discard_expiries(descriptor);
    let value = clock::from_timespec(&new.it_value);
    let interval = clock::from_timespec(&new.it_interval);
    if value > 0 && flags & libc::TFD_TIMER_ABSTIME != 0 {
        alarm.set(clock::deadline_of(&new.it_value).max(1), interval);
        alarm.fire_if_due(clock::now());
    } else {
        alarm.set_after(value, interval);
    }
    0
}

fn discard_expiries(descriptor: c_int) {
    let mut readable = libc::pollfd {
        fd: descriptor,
        events: libc::POLLIN,
        revents: 0,
    };
    let (mut count, mut no_wait) = (0_u64, clock::to_timespec(0));
    // SAFETY: the pointers are to locals of the stated size.
    unsafe {
        if call!(SYS_ppoll, &raw mut readable, 1, &raw mut no_wait, 0) == 1 {
            call!(SYS_read, descriptor, &raw mut count, 8);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    // A child of `vfork` closes its own descriptors, but would change its parent's table.
    if let Some(alarm) = Alarm::behind(descriptor).filter(|_| process::owns_memory()) {
        alarm.set(0, 0);
        alarm.descriptor.store(UNUSED, SeqCst);
    }
    // SAFETY: the caller's argument goes to the function that it meant.
    unsafe { real::close(descriptor) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getitimer(which: c_int, current: *mut itimerval) -> c_int {
    // SAFETY: the caller passes room for a setting.
    unsafe {
        if which != libc::ITIMER_REAL || clock::if_virtual().is_none() {
            return real::getitimer(which, current);
        }
        let (left, interval) = SIGNALLING.setting();
        (*current).it_value = clock::to_timeval(left);
        (*current).it_interval = clock::to_timeval(interval);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setitimer(which: c_int, new: *const itimerval, old: *mut itimerval) -> c_int {
    // SAFETY: the caller passes null or valid pointers.
    unsafe {
        if which != libc::ITIMER_REAL || clock::if_virtual().is_none() {
            return real::setitimer(which, new, old);
        }
        let times = new.as_ref().map(|new| [new.it_value, new.it_interval]);
        let [span, interval] =
            times.map_or([0; 2], |times| times.each_ref().map(clock::from_timeval));
        if !old.is_null() {
            getitimer(which, old);
        }
        SIGNALLING.set_after(span, interval);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn alarm(seconds: c_uint) -> c_uint {
    if clock::if_virtual().is_none() {
        // SAFETY: no pointers.
        return unsafe { real::alarm(seconds) };
    }
    let (left, _) = SIGNALLING.setting();
    SIGNALLING.set_after(u64::from(seconds) * SECOND, 0);
    left.div_ceil(SECOND) as c_uint
}
