//! System V shared memory, which a process joins by a number alone. AFL++ requires it, and unlike a
//! descriptor it survives wrappers that close everything.
#![expect(unsafe_code)]

use std::io;
use std::sync::atomic::AtomicU8;

use crate::Context;

/// Makes a System V segment vanish with its last user, so that no kill leaves it behind.
pub fn release_when_unused(id: i32) {
    // SAFETY: the call is given no memory. Linux lets others attach a segment that is so marked.
    unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) };
}

/// Zeroed memory that vanishes with its last user.
pub struct Segment {
    id: i32,
    address: *mut libc::c_void,
    length: usize,
}

impl Segment {
    pub fn new(length: usize) -> io::Result<Self> {
        // SAFETY: none of the calls is given memory of ours.
        unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, length, libc::IPC_CREAT | 0o600);
            let address = libc::shmat(id, std::ptr::null(), 0);
            let error = io::Error::last_os_error();
            release_when_unused(id);
            if id < 0 || address.addr() == usize::MAX {
                return Err(error).cannot("create shared memory");
            }
            Ok(Self {
                id,
                address,
                length,
            })
        }
    }

    pub fn id(&self) -> i32 {
        self.id
    }

    /// The start, which is aligned to a page and valid for as long as `self`.
    pub fn as_ptr<T>(&self) -> *const T {
        self.address.cast()
    }

    /// Copies bytes in, as far as they fit.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let room = self.bytes().get(offset..).unwrap_or_default();
        let (target, length) = (room.as_ptr().cast_mut().cast(), bytes.len().min(room.len()));
        // SAFETY: no more is written than there is room for, and atomics may be changed by anyone.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(target, length) };
    }

    pub fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the memory is mapped until `self` is dropped, and atomics may change at any time.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.length) }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: every reference into the memory borrows from `self`.
        unsafe { libc::shmdt(self.address) };
    }
}
