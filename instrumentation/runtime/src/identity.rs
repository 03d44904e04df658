//! Keeps the process and thread ids that a program learnt before it was frozen valid in a copy.
//!
//! The C library keeps each thread's old id, because locked mutexes have recorded it as their owner.

use core::ffi::{CStr, c_char, c_int, c_long};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicUsize};

use libc::{pid_t, pthread_t};
use pixelfuzz_protocol::{PATH_BYTES, Shared, fill};

use crate::arch::{self, thread_id_field};
use crate::memory::Bytes;
use crate::system::{self, call};
use crate::{process, real, supervisor};

/// Old and new ids of revived threads.
static THREADS: [(AtomicI32, AtomicI32); 256] =
    [const { (AtomicI32::new(0), AtomicI32::new(0)) }; 256];
static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The id that the process had when it was first frozen, or 0. A library that saw another would take
/// it for a fork, and OpenGL would drop its context.
static KNOWN_AS: AtomicI32 = AtomicI32::new(0);

pub fn keep_process_id() {
    let _ = KNOWN_AS.compare_exchange(0, system::process_id(), SeqCst, SeqCst);
}

/// Lets a child that the program has forked itself see its real id.
pub fn forget_process_id() {
    if KNOWN_AS.load(SeqCst) != 0 {
        KNOWN_AS.store(0, SeqCst);
    }
}

/// What the program calls the process or its main thread, given any id.
pub fn as_known(id: pid_t) -> pid_t {
    match KNOWN_AS.load(SeqCst) {
        known @ 1.. if id == system::process_id() && process::owns_memory() => known,
        _ => id,
    }
}

/// The kernel's id for the process, given the one that the program knows.
fn as_real(id: c_long) -> c_long {
    match KNOWN_AS.load(SeqCst) {
        known @ 1.. if id as pid_t == known && process::owns_memory() => {
            system::process_id().into()
        }
        _ => id,
    }
}

#[unsafe(no_mangle)]
extern "C" fn getpid() -> pid_t {
    as_known(system::process_id())
}

#[unsafe(no_mangle)]
extern "C" fn gettid() -> pid_t {
    as_known(system::thread_id())
}

#[unsafe(no_mangle)]
extern "C" fn getppid() -> pid_t {
    // SAFETY: no arguments.
    let parent = unsafe { call!(SYS_getppid) } as pid_t;
    let oldest =
        aliases(supervisor::if_joined()).find(|(frozen, copy)| *frozen != 0 && *copy == parent);
    oldest.map_or(parent, |(frozen, _)| frozen)
}

/// The id of each frozen process, and that of the copy which stands for it.
fn aliases(shared: Option<&Shared>) -> impl Iterator<Item = (pid_t, pid_t)> {
    let all = shared.into_iter().flat_map(|shared| &shared.pid_aliases);
    all.map(|alias| (alias.frozen.load(SeqCst), alias.copy.load(SeqCst)))
}

/// `tgkill` with ids as the program knows them.
pub fn signal_known_thread(process: c_long, thread: c_long, number: c_long) -> c_long {
    // SAFETY: no pointers.
    system::with_errno(unsafe { call!(SYS_tgkill, as_real(process), as_real(thread), number) })
}

#[unsafe(no_mangle)]
extern "C" fn tgkill(process: pid_t, thread: pid_t, number: c_int) -> c_int {
    signal_known_thread(process.into(), thread.into(), number.into()) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigqueue(process: pid_t, number: c_int, value: libc::sigval) -> c_int {
    // SAFETY: the value is only passed on.
    unsafe { real::sigqueue(as_real(process.into()) as pid_t, number, value) }
}

/// A shell takes its terminal back from a job under the id that it knows.
#[unsafe(no_mangle)]
unsafe extern "C" fn tcsetpgrp(terminal: c_int, group: pid_t) -> c_int {
    // SAFETY: no pointers.
    unsafe { real::tcsetpgrp(terminal, as_real(group.into()) as pid_t) }
}

/// The kernel refuses credentials with another id than the real one. D-Bus and `PulseAudio` send them.
#[unsafe(no_mangle)]
unsafe extern "C" fn sendmsg(
    descriptor: c_int,
    message: *const libc::msghdr,
    flags: c_int,
) -> isize {
    // SAFETY: the caller passes a whole message. Credentials are filled in at run time, and so can be written.
    unsafe {
        let mut header = if message.is_null() {
            core::ptr::null_mut()
        } else {
            libc::CMSG_FIRSTHDR(message)
        };
        while let Some(part) = header.as_ref() {
            if (part.cmsg_level, part.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_CREDENTIALS) {
                let process = header.add(1).cast::<pid_t>();
                *process = as_real((*process).into()) as pid_t;
            }
            header = libc::CMSG_NXTHDR(message, header);
        }
        real::sendmsg(descriptor, message, flags)
    }
}

/// The word that the kernel clears when the calling thread ends, and that `pthread_join` waits on.
/// That was the thread's id until glibc 2.43, which gave it a field of its own.
pub fn join_word(thread_pointer: usize) -> usize {
    let mut address = 0_usize;
    // SAFETY: the kernel writes one pointer.
    if unsafe { call!(SYS_prctl, libc::PR_GET_TID_ADDRESS, &raw mut address) } == 0 {
        return address;
    }
    // A kernel without CONFIG_CHECKPOINT_RESTORE does not tell. But `pthread_tryjoin_np` begins by
    // loading that word from its argument.
    let mut code = [0; _];
    fill(
        &mut code,
        Bytes::at(libc::pthread_tryjoin_np as *const () as usize),
    );
    let offset = arch::first_load_offset(code);
    offset.map_or(thread_id_field(thread_pointer) as usize, |offset| {
        thread_pointer + offset
    })
}

pub fn forget_threads() {
    // Writing to a page would make a child copy it.
    if THREAD_COUNT.load(SeqCst) != 0 {
        THREAD_COUNT.store(0, SeqCst);
    }
}

pub fn rename_thread(thread_pointer: usize, id: i32) {
    if let Some((old, new)) = THREADS.get(THREAD_COUNT.fetch_add(1, SeqCst)) {
        // SAFETY: the pointer is that of a thread which has not been joined.
        old.store(
            unsafe { thread_id_field(thread_pointer).read_volatile() },
            SeqCst,
        );
        new.store(id, SeqCst);
    }
}

/// The kernel's id for a thread that was revived and has not ended.
///
/// # Safety
/// The thread must not have been joined.
unsafe fn new_id(thread: pthread_t) -> Option<pid_t> {
    // SAFETY: a handle is the thread's pointer. The field is cleared when the thread ends.
    let id = unsafe { thread_id_field(thread as usize).read_volatile() };
    let mut revived = THREADS.iter().take(THREAD_COUNT.load(SeqCst));
    let (_, new) = revived.find(|(old, _)| old.load(SeqCst) == id)?;
    Some(new.load(SeqCst))
}

fn signal_thread(id: pid_t, number: c_int) -> c_int {
    // SAFETY: no pointers.
    -unsafe { call!(SYS_tgkill, system::process_id(), id, number) } as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_kill(thread: pthread_t, number: c_int) -> c_int {
    // SAFETY: the caller passes a thread that has not been joined.
    unsafe {
        match new_id(thread) {
            Some(id) => signal_thread(id, number),
            None => real::pthread_kill(thread, number),
        }
    }
}

/// The C library marks the thread, and then fails to interrupt it by its old id.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_cancel(thread: pthread_t) -> c_int {
    const SIGCANCEL: c_int = 32;
    // SAFETY: the caller passes a thread that has not been joined.
    match unsafe { (new_id(thread), real::pthread_cancel(thread)) } {
        (Some(id), libc::ESRCH) => signal_thread(id, SIGCANCEL),
        (_, result) => result,
    }
}

/// With priority inheritance the kernel would look for a mutex's owner by its old id. On one core
/// and at one priority, a plain mutex does the same.
#[unsafe(no_mangle)]
extern "C" fn pthread_mutexattr_setprotocol(_: *mut libc::pthread_mutexattr_t, _: c_int) -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kill(process: pid_t, number: c_int) -> c_int {
    let alias = aliases(supervisor::shared()).find(|(frozen, _)| process > 0 && *frozen == process);
    let process = alias.map_or(as_real(process.into()) as pid_t, |(_, copy)| copy);
    // SAFETY: no pointers.
    unsafe { real::kill(process, number) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn inotify_add_watch(descriptor: c_int, path: *const c_char, mask: u32) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    let watch = unsafe { real::inotify_add_watch(descriptor, path, mask) };
    if let (0.., Some(shared)) = (watch, supervisor::shared()) {
        let mut buffer = [0; PATH_BYTES];
        // SAFETY: the kernel has just accepted the path.
        let length = system::resolve(unsafe { CStr::from_ptr(path) }, &mut buffer).len();
        shared
            .watched_paths
            .append(buffer.get(..=length).unwrap_or_default());
    }
    watch
}
