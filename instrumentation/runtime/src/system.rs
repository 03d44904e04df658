//! System calls that bypass the C library, its `errno` and anyone's wrappers.

use core::ffi::{CStr, c_int, c_long};

use pixelfuzz_protocol::PATH_BYTES;

/// Makes a system call, and returns its result or a negated `errno`.
macro_rules! call {
    ($number:ident $(, $argument:expr)* $(,)?) => {
        $crate::system::raw(libc::$number, &[$($argument as core::ffi::c_long),*])
    };
}
pub(crate) use call;

/// # Safety
/// The arguments must be valid for the call.
#[inline]
pub unsafe fn raw(number: c_long, arguments: &[c_long]) -> c_long {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result;
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        core::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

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

pub fn close(descriptor: c_long) {
    // SAFETY: no pointers; callers close only what they opened or received.
    unsafe { call!(SYS_close, descriptor) };
}

/// Sleeps until a signal handler has run.
pub fn pause() {
    // SAFETY: no arguments.
    unsafe { call!(SYS_pause) };
}

pub fn exit(code: c_int) -> ! {
    loop {
        // SAFETY: no pointers.
        unsafe { call!(SYS_exit_group, code) };
    }
}

/// Attaches a System V segment for the rest of the process's life.
pub fn attach<T>(id: i32) -> Option<*mut T> {
    // SAFETY: the kernel chooses an unused address.
    let address = unsafe { call!(SYS_shmat, id, 0, 0) };
    (address > 0).then_some(address as *mut T)
}

/// The path of a file without symbolic links, or nothing if it cannot be opened.
pub fn resolve<'a>(path: &CStr, buffer: &'a mut [u8; PATH_BYTES]) -> &'a [u8] {
    // SAFETY: the path ends in a zero.
    let file = unsafe { call!(SYS_open, path.as_ptr(), libc::O_PATH | libc::O_CLOEXEC) };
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
    // SAFETY: the link ends in a zero, and the buffer has the stated size.
    let length = unsafe { call!(SYS_readlink, link.as_ptr(), buffer.as_mut_ptr(), PATH_BYTES) };
    close(file);
    &buffer[..length.max(0) as usize]
}
