//! A second stack for each thread, on which our handler can still run once the first is full.

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;

use crate::arch::PAGE;
use crate::arch::trampolines::jump_to_result_of;
use crate::system::call;
use crate::{real, supervisor};

/// The program's own handlers run on it too. Only the pages that they touch cost anything.
const SIZE: usize = 256 << 10;
const GUARD: usize = PAGE;

/// One more than the key whose destructor frees a thread's second stack, or 0.
static KEY: AtomicU32 = AtomicU32::new(0);

/// What a new thread is to call. It waits at the top of that thread's second stack.
#[repr(C)]
struct Routine {
    function: usize,
    argument: usize,
}

/// Runs before `main`, and gives the main thread its second stack.
pub fn prepare() {
    let mut key = 0;
    // SAFETY: the destructor takes what `adopt` stores.
    if unsafe { libc::pthread_key_create(&raw mut key, Some(release)) } == 0 {
        KEY.store(key + 1, SeqCst);
    }
    if let Some(stack) = allocate() {
        install(stack);
    }
}

fn allocate() -> Option<*mut c_void> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let both = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel chooses an unused address, and the guard is part of that mapping.
    unsafe {
        let address = call!(SYS_mmap, 0, GUARD + SIZE, both, flags, -1, 0);
        (address > 0).then(|| {
            call!(SYS_mprotect, address, GUARD, libc::PROT_NONE);
            (address as usize + GUARD) as *mut c_void
        })
    }
}

/// # Safety
/// `stack` must come from [`allocate`], and be neither installed nor used again.
unsafe fn free(stack: *mut c_void) {
    // SAFETY: the caller gives the mapping up.
    unsafe { call!(SYS_munmap, stack as usize - GUARD, GUARD + SIZE) };
}

/// The calling thread's second stack.
pub fn current() -> libc::stack_t {
    // SAFETY: zeroes are a valid `stack_t`, and the kernel only fills it in.
    unsafe {
        let mut stack: libc::stack_t = core::mem::zeroed();
        call!(SYS_sigaltstack, 0, &raw mut stack);
        stack
    }
}

/// Tells whether the thread has taken it. A sanitizer may have given it one already.
fn install(stack: *mut c_void) -> bool {
    let is_needed = current().ss_flags == libc::SS_DISABLE;
    let new = libc::stack_t {
        ss_sp: stack,
        ss_flags: 0,
        ss_size: SIZE,
    };
    // SAFETY: the mapping is fresh, and from now on either this thread's or nobody's.
    unsafe {
        if is_needed {
            call!(SYS_sigaltstack, &raw const new, 0);
        } else {
            free(stack);
        }
    }
    is_needed
}

/// One that is no longer installed stays, since a sanitizer unmaps whichever it has replaced.
unsafe extern "C" fn release(stack: *mut c_void) {
    let installed = current();
    if installed.ss_sp == stack && installed.ss_flags == 0 {
        let none = libc::stack_t {
            ss_sp: null_mut(),
            ss_flags: libc::SS_DISABLE,
            ss_size: 0,
        };
        // SAFETY: the thread is ending and is not on that stack, and no signal can take it there any more.
        unsafe {
            call!(SYS_sigaltstack, &raw const none, 0);
            free(stack);
        }
    }
}

fn routine_in(stack: *mut c_void) -> *mut Routine {
    stack.wrapping_byte_add(SIZE - size_of::<Routine>()).cast()
}

extern "C" fn adopt(stack: *mut c_void) -> Routine {
    // SAFETY: `pthread_create` has written the routine, and has seen that the key exists.
    unsafe {
        let routine = routine_in(stack).read();
        if install(stack) {
            libc::pthread_setspecific(KEY.load(SeqCst) - 1, stack);
        }
        routine
    }
}

/// Jumps to the thread's own routine, so that no frame of ours is on its stack.
// SAFETY: `adopt` returns a function and its argument, and the stack is as it was at the jump.
#[unsafe(naked)]
extern "C" fn enter(_stack: *mut c_void) -> *mut c_void {
    jump_to_result_of!(adopt)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    function: usize,
    argument: usize,
) -> c_int {
    let is_ready = supervisor::if_joined().is_some() && KEY.load(SeqCst) != 0;
    // SAFETY: the caller's arguments go to the function that it meant. The new thread owns the stack
    // if it starts, and else nobody has seen it.
    unsafe {
        let Some(stack) = is_ready.then(allocate).flatten() else {
            return real::pthread_create(thread, attributes, function, argument);
        };
        routine_in(stack).write(Routine { function, argument });
        let entry = enter as *const () as usize;
        let result = real::pthread_create(thread, attributes, entry, stack as usize);
        if result != 0 {
            free(stack);
        }
        result
    }
}
