//! Names that a program learnt before it was frozen, and still uses in a copy.
//!
//! The C library keeps each thread's old id, because locked mutexes have recorded it as their owner.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicUsize};

use libc::{pid_t, pthread_t};
use pixelfuzz_protocol::PATH_BYTES;

use crate::system::{self, call};
use crate::{real, start};

/// Old and new ids of revived threads.
static THREADS: [(AtomicI32, AtomicI32); 256] =
    [const { (AtomicI32::new(0), AtomicI32::new(0)) }; 256];
static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Where the C library keeps a thread's id: `tid` in `struct pthread`, whose place on x86-64 is fixed
/// by the size of the ABI's thread control block.
pub fn id_field(thread_pointer: usize) -> *const i32 {
    (thread_pointer + 0x2d0) as *const i32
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
        old.store(unsafe { id_field(thread_pointer).read_volatile() }, SeqCst);
        new.store(id, SeqCst);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_kill(thread: pthread_t, number: c_int) -> c_int {
    // SAFETY: the caller passes a thread that has not been joined, and a handle is its pointer.
    unsafe {
        let id = id_field(thread as usize).read_volatile();
        let mut revived = THREADS.iter().take(THREAD_COUNT.load(SeqCst));
        match revived.find(|(old, _)| old.load(SeqCst) == id) {
            Some((_, new)) => {
                -call!(SYS_tgkill, system::process_id(), new.load(SeqCst), number) as c_int
            }
            None => real::pthread_kill(thread, number),
        }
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
    let mut renamings = start::shared()
        .into_iter()
        .flat_map(|shared| &shared.renamings);
    let renaming =
        renamings.find(|renaming| process > 0 && renaming.frozen.load(SeqCst) == process);
    let process = renaming.map_or(process, |renaming| renaming.copy.load(SeqCst));
    // SAFETY: no pointers.
    unsafe { real::kill(process, number) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn inotify_add_watch(descriptor: c_int, path: *const c_char, mask: u32) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    let watch = unsafe { real::inotify_add_watch(descriptor, path, mask) };
    if let (0.., Some(shared)) = (watch, start::shared()) {
        let mut buffer = [0; PATH_BYTES];
        // SAFETY: the kernel has just accepted the path.
        let length = system::resolve(unsafe { CStr::from_ptr(path) }, &mut buffer).len();
        shared
            .watched_paths
            .append(buffer.get(..=length).unwrap_or_default());
    }
    watch
}
