//! Keeping our two signals deliverable, whatever the program blocks or waits for.
//!
//! A thread that blocked the control signal could not be woken or frozen, and the kernel kills one
//! that hits a breakpoint with SIGTRAP blocked.

use core::ffi::{c_int, c_long};
use core::ptr::null;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;

use libc::{sighandler_t, siginfo_t, sigset_t, timespec};

use crate::emulation::control_signal;
use crate::memory::Bytes;
use crate::signal_sets::{Deliverable, ours};
use crate::system::{self, call};
use crate::{clock, real, sleep, supervisor};

extern "C" fn unblock_ours() {
    if supervisor::shared().is_some() {
        system::change_mask(libc::SIG_UNBLOCK, ours());
    }
}

/// A process inherits the mask of whoever has started it. The number puts this before the
/// constructor in `start`, which may wait for signals.
#[used]
#[unsafe(link_section = ".init_array.00200")]
static CONSTRUCTOR: extern "C" fn() = unblock_ours;

/// For `syscall(SYS_rt_sigprocmask, ...)`, which programs also use to try whether an address is valid.
///
/// # Safety
/// `old` must be null or have room for a mask.
pub unsafe fn change_directly(how: c_long, new: c_long, old: c_long, size: c_long) -> c_long {
    let bytes = || Bytes::at(new as usize);
    let set = bytes().nth(7).map(|_| bytes().number(8) & !ours());
    let new = set.as_ref().map_or(new, |set| &raw const *set as c_long);
    // SAFETY: the caller vouches for `old`, and the kernel only reads `new`.
    system::with_errno(unsafe { call!(SYS_rt_sigprocmask, how, new, old, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::sigprocmask(how, Deliverable::copy_of(new).as_ptr(), old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_sigmask(
    how: c_int,
    new: *const sigset_t,
    old: *mut sigset_t,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::pthread_sigmask(how, Deliverable::copy_of(new).as_ptr(), old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigsuspend(mask: *const sigset_t) -> c_int {
    // SAFETY: the caller's argument goes to the function that it meant.
    unsafe {
        let mask = Deliverable::copy_of(mask);
        sleep::until(None, |_| real::sigsuspend(mask.as_ptr()).into()) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwait(set: *const sigset_t, number: *mut c_int) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::sigwait(Deliverable::copy_of(set).as_ptr(), number) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigtimedwait(
    set: *const sigset_t,
    info: *mut siginfo_t,
    timeout: *const timespec,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe {
        let set = Deliverable::copy_of(set);
        sleep::at_most(clock::from_pointer(timeout), |left| {
            sleep::with_timespec(left, |left| real::sigtimedwait(set.as_ptr(), info, left)).into()
        }) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwaitinfo(set: *const sigset_t, info: *mut siginfo_t) -> c_int {
    // SAFETY: the same contract.
    unsafe { sigtimedwait(set, info, null()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::signalfd(descriptor, Deliverable::copy_of(set).as_ptr(), flags) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_attr_setsigmask_np(
    attributes: *mut libc::pthread_attr_t,
    mask: *const sigset_t,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { real::pthread_attr_setsigmask_np(attributes, Deliverable::copy_of(mask).as_ptr()) }
}

#[unsafe(no_mangle)]
extern "C" fn sigblock(mask: c_int) -> c_int {
    // SAFETY: no pointers.
    unsafe { real::sigblock(mask & !ours() as c_int) }
}

#[unsafe(no_mangle)]
extern "C" fn sigsetmask(mask: c_int) -> c_int {
    // SAFETY: no pointers.
    unsafe { real::sigsetmask(mask & !ours() as c_int) }
}

#[unsafe(no_mangle)]
extern "C" fn sighold(number: c_int) -> c_int {
    // SAFETY: no pointers.
    let result = unsafe { real::sighold(number) };
    unblock_ours();
    result
}

/// The C library's would replace our handlers without going through our `sigaction`.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigset(number: c_int, handler: sighandler_t) -> sighandler_t {
    const SIG_HOLD: sighandler_t = 2;
    // SAFETY: the caller vouches for the handler. This `signal` is ours.
    unsafe {
        let old = if handler != SIG_HOLD && [libc::SIGTRAP, control_signal()].contains(&number) {
            libc::signal(number, handler)
        } else {
            real::sigset(number, handler)
        };
        unblock_ours();
        old
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bsd_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the same contract. This `signal` is ours.
    unsafe { libc::signal(number, handler) }
}

#[unsafe(no_mangle)]
extern "C" fn sigignore(number: c_int) -> c_int {
    // SAFETY: no handler is installed. This `signal` is ours.
    -c_int::from(unsafe { libc::signal(number, libc::SIG_IGN) } == libc::SIG_ERR)
}

type TimerFunction = unsafe extern "C" fn(libc::sigval);

/// The different functions that the program's timers call in threads. Each has its own wrapper.
static TIMER_FUNCTIONS: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];

unsafe extern "C" fn call_timer_function<const INDEX: usize>(value: libc::sigval) {
    unblock_ours();
    // SAFETY: `timer_create` has stored the program's function before it gave out this wrapper.
    unsafe {
        core::mem::transmute::<usize, TimerFunction>(TIMER_FUNCTIONS[INDEX].load(SeqCst))(value);
    }
}

/// The C library calls the function of a `SIGEV_THREAD` timer with all signals blocked.
#[unsafe(no_mangle)]
unsafe extern "C" fn timer_create(
    clock: libc::clockid_t,
    event: *mut libc::sigevent,
    timer: *mut libc::timer_t,
) -> c_int {
    macro_rules! wrappers {
        ($($index:literal)*) => { [$(call_timer_function::<$index>),*] };
    }
    const WRAPPERS: [TimerFunction; TIMER_FUNCTIONS.len()] =
        wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    // SAFETY: the caller passes null or a whole event. Its function is in a union with its thread id.
    unsafe {
        let asked = event.as_ref().copied();
        let Some(mut event) = asked.filter(|one| one.sigev_notify == libc::SIGEV_THREAD) else {
            return real::timer_create(clock, event, timer);
        };
        let function = (&raw mut event).byte_add(core::mem::offset_of!(
            libc::sigevent,
            sigev_notify_thread_id
        ));
        let function = function.cast::<usize>();
        let takes_it = |entry: &AtomicUsize| {
            let known = entry.compare_exchange(0, *function, SeqCst, SeqCst);
            known.is_ok() || known == Err(*function)
        };
        if let Some(index) = TIMER_FUNCTIONS.iter().position(takes_it) {
            *function = WRAPPERS[index] as usize;
        }
        real::timer_create(clock, &raw mut event, timer)
    }
}
