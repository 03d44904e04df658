//! System calls that bypass the C library, its `errno` and anyone's wrappers.

use core::ffi::{CStr, c_int, c_long};

use libc::AT_FDCWD;
use pixelfuzz_protocol::PATH_BYTES;

/// Makes a system call, and returns its result or a negated `errno`.
macro_rules! call {
    ($number:ident $(, $argument:expr)* $(,)?) => {
        $crate::arch::system_call(libc::$number, &[$($argument as core::ffi::c_long),*])
    };
}
pub(crate) use call;

/// Turns the kernel's way of failing into the C library's.
pub fn with_errno(result: c_long) -> c_long {
    if (-4095..0).contains(&result) {
        set_errno(-result as c_int);
        return -1;
    }
    result
}

pub fn errno() -> c_int {
    // SAFETY: the location is valid for the life of the thread.
    unsafe { *libc::__errno_location() }
}

pub fn set_errno(value: c_int) {
    // SAFETY: the location is valid for the life of the thread.
    unsafe { *libc::__errno_location() = value }
}

pub fn process_id() -> i32 {
    // SAFETY: no arguments.
    unsafe { call!(SYS_getpid) as i32 }
}

pub fn thread_id() -> i32 {
    // SAFETY: no arguments.
    unsafe { call!(SYS_gettid) as i32 }
}

pub fn open(path: &CStr, flags: c_int) -> c_long {
    // SAFETY: the path ends in a zero.
    unsafe { call!(SYS_openat, AT_FDCWD, path.as_ptr(), flags) }
}

pub fn close(descriptor: c_long) {
    // SAFETY: no pointers; callers close only what they opened or received.
    unsafe { call!(SYS_close, descriptor) };
}

/// Sleeps until a signal handler has run.
pub fn pause() {
    // SAFETY: there is no set, timeout or mask.
    unsafe { call!(SYS_ppoll, 0, 0, 0, 0) };
}

pub fn exit(code: c_int) -> ! {
    loop {
        // SAFETY: no pointers.
        unsafe { call!(SYS_exit_group, code) };
    }
}

/// Changes the calling thread's signal mask, and returns the old one. Signal n is bit n - 1.
pub fn change_mask(how: c_int, set: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: both pointers are to locals of the stated size.
    unsafe { call!(SYS_rt_sigprocmask, how, &raw const set, &raw mut old, 8) };
    old
}

/// The value of an environment variable.
pub fn variable(name: &CStr) -> Option<&'static str> {
    // SAFETY: the name ends in a zero, and the result is null or a C string in the environment.
    unsafe { CStr::from_ptr(libc::getenv(name.as_ptr()).as_ref()?) }
        .to_str()
        .ok()
}

/// Attaches a System V segment for the rest of the process's life.
pub fn attach<T>(id: i32) -> Option<*mut T> {
    // SAFETY: the kernel chooses an unused address.
    let address = unsafe { call!(SYS_shmat, id, 0, 0) };
    (address > 0).then_some(address as *mut T)
}

/// The path of a file without symbolic links, or nothing if it cannot be opened.
pub fn resolve<'a>(path: &CStr, buffer: &'a mut [u8; PATH_BYTES]) -> &'a [u8] {
    let file = open(path, libc::O_PATH | libc::O_CLOEXEC);
    if file < 0 {
        return &[];
    }
    let mut link = [0; 32];
    let prefix = b"/proc/self/fd/";
    link[..prefix.len()].copy_from_slice(prefix);
    let digits = file.max(1).ilog10() as usize + 1;
    let mut rest = file;
    for digit in link[prefix.len()..][..digits].iter_mut().rev() {
        *digit = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    let room = buffer.as_mut_ptr();
    // SAFETY: the link ends in a zero, and the buffer has the stated size.
    let length = unsafe { call!(SYS_readlinkat, AT_FDCWD, link.as_ptr(), room, PATH_BYTES) };
    close(file);
    &buffer[..length.max(0) as usize]
}
