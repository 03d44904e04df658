//! Reading and patching the program's memory without ever faulting.
//!
//! A function may stop reading long before the end of what its arguments describe, as `strtol` does
//! in a mapped file. A fault of ours beyond that point would pass for the program's crash.

use core::ops::Range;

use crate::arch::PAGE;
use crate::system::call;

fn is_readable(page: usize) -> bool {
    // SAFETY: the kernel reads the new mask before it refuses the unknown operation, and changes nothing.
    page != 0 && unsafe { call!(SYS_rt_sigprocmask, -1, page, 0, 8) } == -i64::from(libc::EINVAL)
}

/// The bytes from an address up to the first page that cannot be read.
pub struct Bytes {
    next: usize,
    /// A page that is known to be readable.
    page: usize,
}

impl Bytes {
    pub fn at(address: usize) -> Self {
        Self {
            next: address,
            page: usize::MAX,
        }
    }

    /// Saves a system call for the first page.
    ///
    /// # Safety
    /// The first byte must be readable.
    pub unsafe fn at_readable(address: usize) -> Self {
        Self {
            next: address,
            page: address / PAGE * PAGE,
        }
    }

    /// The number in the next `width` bytes, at most eight. What is missing counts as zero.
    pub fn number(self, width: usize) -> u64 {
        let bytes = self.take(width.min(8)).enumerate();
        bytes.fold(0, |value, (at, byte)| value | u64::from(byte) << (8 * at))
    }
}

impl Iterator for Bytes {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        let page = self.next / PAGE * PAGE;
        if page != self.page && !is_readable(page) {
            return None;
        }
        self.page = page;
        self.next += 1;
        // SAFETY: its page is readable.
        Some(unsafe { ((self.next - 1) as *const u8).read_volatile() })
    }
}

pub fn make_writable(code: Range<usize>) -> bool {
    let start = code.start / PAGE * PAGE;
    let everything = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    // SAFETY: this takes no permission away.
    unsafe { call!(SYS_mprotect, start, code.end - start, everything) == 0 }
}

/// Replaces a byte of code if it is still `old`, since the program may have patched its code itself.
///
/// # Safety
/// The address must be the writable start of an instruction, and one of the bytes a trap that we handle.
pub unsafe fn replace(address: usize, old: u8, new: u8) {
    let code = address as *mut u8;
    // SAFETY: the caller vouches for the address.
    unsafe {
        if code.read_volatile() == old {
            code.write_volatile(new);
        }
    }
}

/// Like [`replace`], for code that the program may have protected again.
///
/// # Safety
/// As for [`replace`], but the address need not be writable.
pub unsafe fn patch(address: usize, old: u8, new: u8) {
    if make_writable(address..address + 1) {
        // SAFETY: now it is.
        unsafe { replace(address, old, new) };
    }
}
