//! The dynamic loader's list of loaded files, read as a debugger reads it: without taking a lock.

use core::ffi::{CStr, c_char, c_int};

/// The public part of `struct link_map`.
#[repr(C)]
pub struct LoadedFile {
    /// What is added to the addresses in the file.
    pub base: usize,
    name: *const c_char,
    /// The address of the dynamic section, which follows the code.
    pub dynamic: usize,
    next: *const LoadedFile,
}

/// The start of `struct r_debug`.
#[repr(C)]
struct Loader {
    version: c_int,
    first: *const LoadedFile,
    notify: usize,
}

unsafe extern "C" {
    static mut _r_debug: Loader;
}

impl LoadedFile {
    /// Its path, which is empty for the executable.
    pub fn name(&self) -> Option<&CStr> {
        // SAFETY: the name is null, or a C string that lives as long as the entry.
        unsafe { Some(CStr::from_ptr(self.name.as_ref()?)) }
    }
}

/// # Safety
/// No other thread may load or unload a file while the result is in use.
pub unsafe fn files<'a>() -> impl Iterator<Item = &'a LoadedFile> {
    // SAFETY: null ends the list, and the caller vouches that it does not change.
    unsafe { core::iter::successors(_r_debug.first.as_ref(), |file| file.next.as_ref()) }
}

/// The address of an empty function that the loader calls whenever the list changes.
pub fn notify_function() -> usize {
    // SAFETY: the loader has set it before any of our code ran, and never changes it.
    unsafe { _r_debug.notify }
}

/// The base of the file that holds an address of code.
///
/// # Safety
/// As for [`files`].
pub unsafe fn base_of(address: usize) -> Option<usize> {
    // SAFETY: the caller vouches for it.
    let mut all = unsafe { files() };
    all.find(|file| (file.base..file.dynamic).contains(&address))
        .map(|file| file.base)
}
