//! The C library's own versions of the functions that the runtime replaces.

use core::ffi::{c_char, c_int, c_long, c_uint, c_void};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use libc::{
    clockid_t, epoll_event, fd_set, itimerspec, itimerval, nfds_t, pid_t, pollfd, pthread_cond_t,
    pthread_mutex_t, pthread_t, sem_t, sighandler_t, siginfo_t, sigset_t, timespec,
};

/// Finds the next definition of a function, once. `name` must end in a zero.
pub fn look_up(cell: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    if cell.load(Relaxed).is_null() {
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
        cell.store(address, Relaxed);
    }
    cell.load(Relaxed)
}

macro_rules! real_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        struct Addresses {
            $($name: AtomicPtr<c_void>,)*
        }

        static ADDRESSES: Addresses = Addresses {
            $($name: AtomicPtr::new(core::ptr::null_mut()),)*
        };

        /// Saves each child of a fork server from looking up its own.
        pub fn look_up_all() {
            $(look_up(&ADDRESSES.$name, concat!(stringify!($name), "\0"));)*
        }

        $(pub unsafe fn $name($($argument: $type),*) -> $result {
            let address = look_up(&ADDRESSES.$name, concat!(stringify!($name), "\0"));
            // SAFETY: the symbol has the declared signature. It exists, because the program was
            // linked against the function that leads here.
            unsafe {
                let function: unsafe extern "C" fn($($type),*) -> $result = core::mem::transmute(address);
                function($($argument),*)
            }
        })*
    };
}

real_functions! {
    fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int;
    fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int;
    fn tcsetpgrp(terminal: c_int, group: pid_t) -> c_int;
    fn ppoll(set: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t) -> c_int;
    fn pselect(count: c_int, read: *mut fd_set, write: *mut fd_set, except: *mut fd_set, timeout: *const timespec, mask: *const sigset_t) -> c_int;
    fn epoll_pwait(epoll: c_int, events: *mut epoll_event, count: c_int, timeout: c_int, mask: *const sigset_t) -> c_int;
    fn pthread_cond_timedwait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, time: *const timespec) -> c_int;
    fn pthread_cond_clockwait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t, clock: clockid_t, time: *const timespec) -> c_int;
    fn pthread_mutex_timedlock(mutex: *mut pthread_mutex_t, time: *const timespec) -> c_int;
    fn pthread_mutex_clocklock(mutex: *mut pthread_mutex_t, clock: clockid_t, time: *const timespec) -> c_int;
    fn pthread_timedjoin_np(thread: pthread_t, result: *mut *mut c_void, time: *const timespec) -> c_int;
    fn sem_timedwait(semaphore: *mut sem_t, time: *const timespec) -> c_int;
    fn sem_clockwait(semaphore: *mut sem_t, clock: clockid_t, time: *const timespec) -> c_int;
    fn timerfd_create(clock: clockid_t, flags: c_int) -> c_int;
    fn timerfd_settime(descriptor: c_int, flags: c_int, new: *const itimerspec, old: *mut itimerspec) -> c_int;
    fn timerfd_gettime(descriptor: c_int, current: *mut itimerspec) -> c_int;
    fn setitimer(which: c_int, new: *const itimerval, old: *mut itimerval) -> c_int;
    fn getitimer(which: c_int, current: *mut itimerval) -> c_int;
    fn alarm(seconds: c_uint) -> c_uint;
    fn writev(descriptor: c_int, parts: *const libc::iovec, count: c_int) -> isize;
    fn close(descriptor: c_int) -> c_int;
    fn sigaction(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
    fn signal(number: c_int, handler: sighandler_t) -> sighandler_t;
    fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t;
    fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int;
    fn pthread_sigmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int;
    fn pthread_attr_setsigmask_np(attributes: *mut libc::pthread_attr_t, mask: *const sigset_t) -> c_int;
    fn timer_create(clock: clockid_t, event: *mut libc::sigevent, timer: *mut libc::timer_t) -> c_int;
    fn sigblock(mask: c_int) -> c_int;
    fn sigsetmask(mask: c_int) -> c_int;
    fn sighold(number: c_int) -> c_int;
    fn sigset(number: c_int, handler: sighandler_t) -> sighandler_t;
    fn sigsuspend(mask: *const sigset_t) -> c_int;
    fn sigwait(set: *const sigset_t, number: *mut c_int) -> c_int;
    fn sigtimedwait(set: *const sigset_t, info: *mut siginfo_t, timeout: *const timespec) -> c_int;
    fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int;
    fn siglongjmp(place: *mut c_long, value: c_int) -> !;
    fn __longjmp_chk(place: *mut c_long, value: c_int) -> !;
    fn recvmsg(descriptor: c_int, message: *mut libc::msghdr, flags: c_int) -> isize;
    fn sigqueue(process: pid_t, number: c_int, value: libc::sigval) -> c_int;
    fn sendmsg(descriptor: c_int, message: *const libc::msghdr, flags: c_int) -> isize;
    fn kill(process: pid_t, number: c_int) -> c_int;
    fn pthread_cancel(thread: pthread_t) -> c_int;
    fn pthread_create(thread: *mut pthread_t, attributes: *const libc::pthread_attr_t, function: usize, argument: usize) -> c_int;
    fn pthread_kill(thread: pthread_t, number: c_int) -> c_int;
    fn strcmp(one: *const c_char, other: *const c_char) -> c_int;
    fn strcasecmp(one: *const c_char, other: *const c_char) -> c_int;
    fn strcoll(one: *const c_char, other: *const c_char) -> c_int;
    fn strncmp(one: *const c_char, other: *const c_char, length: usize) -> c_int;
    fn strncasecmp(one: *const c_char, other: *const c_char, length: usize) -> c_int;
    fn memcmp(one: *const c_char, other: *const c_char, length: usize) -> c_int;
    fn bcmp(one: *const c_char, other: *const c_char, length: usize) -> c_int;
    fn strstr(one: *const c_char, other: *const c_char) -> *const c_char;
    fn strcasestr(one: *const c_char, other: *const c_char) -> *const c_char;
    fn regcomp(compiled: *mut libc::regex_t, pattern: *const c_char, flags: c_int) -> c_int;
    fn inotify_add_watch(descriptor: c_int, path: *const c_char, mask: u32) -> c_int;
}
