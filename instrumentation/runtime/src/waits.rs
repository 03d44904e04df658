//! The C library's ways to wait, each put on the virtual clock by `sleep`.

use core::ffi::{c_int, c_long, c_uint, c_void};
use core::ptr::{null, null_mut};

use libc::{
    clockid_t, epoll_event, fd_set, nfds_t, pollfd, pthread_cond_t, pthread_mutex_t, pthread_t,
    sem_t, sigset_t, timespec, timeval,
};

use crate::clock::{self, MICROSECOND, MILLISECOND, SECOND, from_pointer};
use crate::memory::Bytes;
use crate::signal_sets::Deliverable;
use crate::sleep::{NEVER, at_most, until, with_absolute_timeout, with_timespec};
use crate::system::{self, call};
use crate::{arch, identity, masks, pacing, random, real, thread, toolkits};

fn from_milliseconds(timeout: c_int) -> Option<u64> {
    u64::try_from(timeout).ok().map(|ms| ms * MILLISECOND)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ppoll(
    set: *mut pollfd,
    count: nfds_t,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe {
        let mask = Deliverable::copy_of(mask);
        // Xlib polls for room before each request, and always finds some.
        if count == 1
            && set
                .as_ref()
                .is_some_and(|only| only.events & libc::POLLOUT != 0)
        {
            thread::current().has_sent.set(true);
        }
        at_most(from_pointer(timeout), |left| {
            // With nothing to watch, this is a sleep and no main loop.
            if count > 0 {
                toolkits::before_poll();
            }
            with_timespec(left, |left| real::ppoll(set, count, left, mask.as_ptr())).into()
        }) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn poll(set: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
    // SAFETY: `ppoll` asks the same of the set.
    with_timespec(from_milliseconds(timeout), |timeout| unsafe {
        ppoll(set, count, timeout, null())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __poll_chk(
    set: *mut pollfd,
    count: nfds_t,
    timeout: c_int,
    _: usize,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { poll(set, count, timeout) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __ppoll_chk(
    set: *mut pollfd,
    count: nfds_t,
    timeout: *const timespec,
    mask: *const sigset_t,
    _: usize,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { ppoll(set, count, timeout, mask) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pselect(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    except: *mut fd_set,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant. An interrupted call leaves
    // the sets as they were.
    unsafe {
        let mask = Deliverable::copy_of(mask);
        let attempt = |left| real::pselect(count, read, write, except, left, mask.as_ptr());
        at_most(from_pointer(timeout), |left| {
            with_timespec(left, attempt).into()
        }) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn select(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    except: *mut fd_set,
    timeout: *mut timeval,
) -> c_int {
    // SAFETY: `pselect` asks the same of the sets, and the timeout is null or valid.
    unsafe {
        let (start, span) = (clock::now(), timeout.as_ref().map(clock::from_timeval));
        let result = with_timespec(span, |span| {
            pselect(count, read, write, except, span, null())
        });
        if let Some(span) = span {
            *timeout = clock::to_timeval(start.saturating_add(span).saturating_sub(clock::now()));
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_pwait2(
    epoll: c_int,
    events: *mut epoll_event,
    count: c_int,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> c_int {
    let milliseconds = |left: u64| c_int::try_from(left.div_ceil(MILLISECOND)).unwrap_or(-1);
    // SAFETY: `epoll_pwait` asks the same of the pointers.
    unsafe {
        let mask = Deliverable::copy_of(mask);
        at_most(from_pointer(timeout), |left| {
            let left = left.map_or(-1, milliseconds);
            real::epoll_pwait(epoll, events, count, left, mask.as_ptr()).into()
        }) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_pwait(
    epoll: c_int,
    events: *mut epoll_event,
    count: c_int,
    timeout: c_int,
    mask: *const sigset_t,
) -> c_int {
    // SAFETY: the same contract.
    with_timespec(from_milliseconds(timeout), |timeout| unsafe {
        epoll_pwait2(epoll, events, count, timeout, mask)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_wait(
    epoll: c_int,
    events: *mut epoll_event,
    count: c_int,
    timeout: c_int,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { epoll_pwait(epoll, events, count, timeout, null()) }
}

/// Sleeps, and returns how much was left if one of the program's signals cut it short.
fn sleep_for(span: u64) -> Result<(), u64> {
    let deadline = clock::now().saturating_add(span);
    // SAFETY: there is no set and no mask.
    match with_timespec(Some(span), |span| unsafe {
        ppoll(null_mut(), 0, span, null())
    }) {
        0 => Ok(()),
        _ => Err(deadline.saturating_sub(clock::now())),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(span: *const timespec, rest: *mut timespec) -> c_int {
    // SAFETY: the caller passes null or valid pointers.
    unsafe {
        let valid = |span: &&timespec| span.tv_sec >= 0 && (span.tv_nsec as u64) < SECOND;
        let Some(span) = span.as_ref().filter(valid) else {
            system::set_errno(libc::EINVAL);
            return -1;
        };
        let Err(left) = sleep_for(clock::from_timespec(span)) else {
            return 0;
        };
        if let Some(rest) = rest.as_mut() {
            *rest = clock::to_timespec(left);
        }
    }
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    rest: *mut timespec,
) -> c_int {
    // SAFETY: the caller passes a valid time, and null or room for the rest.
    let finished = unsafe {
        if flags & libc::TIMER_ABSTIME == 0 {
            nanosleep(time, rest) == 0
        } else if clock::if_virtual().is_some() {
            sleep_for(clock::deadline_of(&*time).saturating_sub(clock::now())).is_ok()
        } else {
            return real::clock_nanosleep(clock, flags, time, rest);
        }
    };
    if finished { 0 } else { system::errno() }
}

#[unsafe(no_mangle)]
extern "C" fn usleep(microseconds: c_uint) -> c_int {
    sleep_for(u64::from(microseconds) * MICROSECOND).map_or(-1, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn sleep(seconds: c_uint) -> c_uint {
    let left = sleep_for(u64::from(seconds) * SECOND).err();
    left.map_or(0, |left| (left / SECOND) as c_uint)
}

#[unsafe(no_mangle)]
extern "C" fn pause() -> c_int {
    // SAFETY: there is no set, timeout or mask.
    unsafe { ppoll(null_mut(), 0, null(), null()) }
}

#[unsafe(no_mangle)]
extern "C" fn sched_yield() -> c_int {
    // A thread that yields without end may be waiting for another one's timer.
    let _ = sleep_for(0);
    // SAFETY: no arguments.
    unsafe { call!(SYS_sched_yield) as c_int }
}

macro_rules! on_the_virtual_clock {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type,)* time: *const timespec) -> c_int {
            let interrupted = &thread::current().interrupted;
            loop {
                interrupted.set(false);
                // SAFETY: the caller's arguments go to the function that it meant.
                let result = unsafe { with_absolute_timeout(time, |time| real::$name($($argument,)* time)) };
                // Semaphores report an interruption; the others return no -1 at all.
                if result != -1 || system::errno() != libc::EINTR || !interrupted.get() {
                    return result;
                }
            }
        }
    )*};
}

on_the_virtual_clock! {
    fn pthread_cond_timedwait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t);
    fn pthread_cond_clockwait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, clock: clockid_t);
    fn pthread_mutex_timedlock(mutex: *mut pthread_mutex_t);
    fn pthread_mutex_clocklock(mutex: *mut pthread_mutex_t, clock: clockid_t);
    fn pthread_timedjoin_np(thread: pthread_t, result: *mut *mut c_void);
    fn sem_timedwait(semaphore: *mut sem_t);
    fn sem_clockwait(semaphore: *mut sem_t, clock: clockid_t);
}

/// The result of a futex wait that has no time left. The kernel would sleep through the thread's timer
/// slack first, and the supervisor could take that for idleness.
fn expired_futex_wait(word: usize, expected: u32) -> c_long {
    let is_unchanged = Bytes::at(word).number(4) == u64::from(expected);
    system::set_errno(if is_unchanged {
        libc::ETIMEDOUT
    } else {
        libc::EAGAIN
    });
    -1
}

/// `GLib`, Qt, libstdc++ and Rust wait on futexes through this. The function is variadic in C, so
/// the arguments that a caller has left out are garbage here.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    first: c_long,
    second: c_long,
    third: c_long,
    fourth: c_long,
    fifth: c_long,
    sixth: c_long,
) -> c_long {
    // SAFETY: the caller's arguments go to the call that it meant. In a futex wait, the fourth is
    // null or a timeout.
    unsafe {
        let with_fourth = |fourth: c_long| {
            let arguments = [first, second, third, fourth, fifth, sixth];
            system::with_errno(arch::system_call(number, &arguments))
        };
        let timeout = fourth as *const timespec;
        // After a signal handler the kernel restarts a futex wait that has no timeout, and so the
        // supervisor could not end it.
        let attempt = |left: Option<u64>| {
            if left == Some(0) {
                return expired_futex_wait(first as usize, third as u32);
            }
            let left = left.or((!timeout.is_null()).then_some(NEVER));
            with_timespec(left, |left| with_fourth(left as c_long))
        };
        match (number, second as c_int & libc::FUTEX_CMD_MASK) {
            (libc::SYS_futex, libc::FUTEX_WAIT) => {
                let span = from_pointer(timeout);
                until(span.map(|span| clock::now().saturating_add(span)), attempt)
            }
            (libc::SYS_futex, libc::FUTEX_WAIT_BITSET) if clock::if_virtual().is_some() => {
                until(timeout.as_ref().map(clock::deadline_of), attempt)
            }
            (libc::SYS_rt_sigprocmask, _) => masks::change_directly(first, second, third, fourth),
            (libc::SYS_getrandom, _) => random::getrandom(first as _, second as _, 0) as c_long,
            (libc::SYS_gettid, _) => identity::as_known(system::thread_id()).into(),
            (libc::SYS_tgkill, _) => identity::signal_known_thread(first, second, third),
            _ => with_fourth(fourth),
        }
    }
}

/// Xlib and xcb look for events by reading, with no poll.
#[unsafe(no_mangle)]
unsafe extern "C" fn recvmsg(descriptor: c_int, message: *mut libc::msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's arguments go to the function that it meant, and the set is a local.
    unsafe {
        let length = real::recvmsg(descriptor, message, flags);
        if length == -1 && pacing::is_paced() && system::errno() == libc::EAGAIN {
            let mut readable = libc::pollfd {
                fd: descriptor,
                events: libc::POLLIN,
                revents: 0,
            };
            poll(&raw mut readable, 1, 0);
            return real::recvmsg(descriptor, message, flags);
        }
        length
    }
}
