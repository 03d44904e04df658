//! Stopping every thread of a process, and bringing them all back in a copy.
//!
//! `fork` keeps only the calling thread, but it copies every stack. Each thread therefore stops
//! inside a signal handler, where the kernel has saved its registers on its own stack. In the copy,
//! a new thread takes over that stack and thread pointer, and returns from the handler.

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::system::{self, call};
use crate::{alarms, arch, emulation, identity, process, serve, sleep};

/// What the kernel knows of a thread besides its registers. It lives on that thread's stack.
struct Parked {
    context: *mut c_void,
    thread_pointer: usize,
    join_word: usize,
    robust_list: (usize, usize),
    name: [u8; 16],
    id: i32,
    next: *mut Parked,
}

/// How far below its record a revived thread starts its stack: room for the rest of `park`'s frame.
const CLEARANCE: usize = 512;

static PARKED: AtomicPtr<Parked> = AtomicPtr::new(null_mut());
static PARKED_COUNT: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    // The name that no sanitizer intercepts.
    fn __clone(
        start: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
}

impl Parked {
    fn of_this_thread(context: *mut c_void) -> Self {
        let (mut head, mut length, mut name) = (0_usize, 0_usize, [0; 16]);
        // SAFETY: the pointers are to locals of the size that the kernel writes.
        let thread_pointer = unsafe {
            call!(SYS_get_robust_list, 0, &raw mut head, &raw mut length);
            call!(SYS_prctl, libc::PR_GET_NAME, name.as_mut_ptr());
            libc::pthread_self() as usize
        };
        Self {
            context,
            thread_pointer,
            join_word: identity::join_word(thread_pointer),
            robust_list: (head, length),
            name,
            id: system::thread_id(),
            next: null_mut(),
        }
    }

    /// Makes the calling thread the one that was parked.
    fn adopt(&self) {
        // SAFETY: the addresses are those that the C library registered for this thread.
        unsafe {
            call!(SYS_set_tid_address, self.join_word);
            call!(SYS_set_robust_list, self.robust_list.0, self.robust_list.1);
            call!(SYS_prctl, libc::PR_SET_NAME, self.name.as_ptr());
        }
        sleep::republish();
    }
}

/// Stops a thread other than the main one for good.
pub fn park(context: *mut c_void) {
    let mut record = Parked::of_this_thread(context);
    let record = &raw mut record;
    // SAFETY: the record lives as long as this function runs, which is for ever. Nobody follows the
    // list before the count is complete.
    unsafe { (*record).next = PARKED.swap(record, SeqCst) };
    PARKED_COUNT.fetch_add(1, SeqCst);
    if emulation::is_emulated() {
        // QEMU 7.2 cannot start threads in a copy that has lost some, so this one ends properly.
        // SAFETY: no pointers. With no address to clear, nobody learns of it, and its stack stays.
        unsafe {
            call!(SYS_set_tid_address, 0);
            call!(SYS_exit, 0);
        }
    }
    loop {
        system::pause();
    }
}

/// Freezes the process from its main thread. Returns only in copies, with all threads running.
pub fn freeze(context: *mut c_void, others: usize) {
    let main = Parked::of_this_thread(context);
    while PARKED_COUNT.load(SeqCst) < others {
        // SAFETY: no arguments.
        unsafe { call!(SYS_sched_yield) };
    }
    identity::keep_process_id();
    serve::serve(|| {
        process::take_over();
        identity::forget_threads();
        identity::rename_thread(main.thread_pointer, system::thread_id());
        main.adopt();
        alarms::republish();
        revive_others()
    });
}

/// Starts the parked threads in the order in which they were once started. Fails with an `errno`.
fn revive_others() -> Result<(), c_int> {
    const AS_PTHREAD_CREATE: c_int = libc::CLONE_VM
        | libc::CLONE_FS
        | libc::CLONE_FILES
        | libc::CLONE_SIGHAND
        | libc::CLONE_THREAD
        | libc::CLONE_SYSVSEM
        | libc::CLONE_SETTLS;
    PARKED_COUNT.store(0, SeqCst);
    let mut list = PARKED.swap(null_mut(), SeqCst);
    // SAFETY: the records are on stacks that `fork` copied. Each is unlinked and read before its
    // thread starts and overwrites it, and nothing uses the stack below it.
    unsafe {
        while !list.is_null() {
            let mut oldest = &raw mut list;
            let mut link = oldest;
            while !(*link).is_null() {
                if (**link).id < (**oldest).id {
                    oldest = link;
                }
                link = &raw mut (**link).next;
            }
            let record = *oldest;
            *oldest = (*record).next;
            let pointer = (*record).thread_pointer;
            let stack = record.byte_sub(CLEARANCE).cast();
            let none = null_mut::<c_int>();
            let (flags, argument) = (AS_PTHREAD_CREATE, record.cast());
            match __clone(revive, stack, flags, argument, none, pointer, none) {
                -1 => return Err(system::errno()),
                id => identity::rename_thread(pointer, id),
            }
        }
    }
    Ok(())
}

extern "C" fn revive(record: *mut c_void) -> c_int {
    // SAFETY: the argument is this thread's record, whose handler has never returned.
    unsafe {
        let record = &*record.cast::<Parked>();
        record.adopt();
        arch::return_from_signal(record.context)
    }
}
