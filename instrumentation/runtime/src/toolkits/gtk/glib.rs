//! The lists, strings and types that every version of GTK takes from `GLib`.
//!
//! Each function here needs live arguments of the kinds that it names.

use core::ffi::{CStr, c_char};

use crate::toolkits::library::{Object, bytes, toolkit_functions};

toolkit_functions! {
    fn g_free(memory: *const c_char);
    fn g_list_free(list: *mut Link);
    fn g_type_name(kind: usize) -> *const c_char;
    fn g_type_parent(kind: usize) -> usize;
    fn g_quark_try_string(name: *const c_char) -> u32;
    fn g_object_get_qdata(object: Object, quark: u32) -> Object;
}

/// The start of a `GList` or a `GSList`.
#[repr(C)]
pub struct Link {
    pub data: Object,
    pub next: *mut Link,
}

/// Calls `visit` with each member of a list that stays its owner's.
pub unsafe fn for_each(mut list: *mut Link, mut visit: impl FnMut(Object)) {
    // SAFETY: the list is live, and null ends it.
    while let Some(link) = unsafe { list.as_ref() } {
        visit(link.data);
        list = link.next;
    }
}

/// Calls `visit` with each member of a `GList`, and frees it.
pub unsafe fn consume(list: *mut Link, visit: impl FnMut(Object)) {
    // SAFETY: the list is ours.
    unsafe {
        for_each(list, visit);
        g_list_free(list);
    }
}

/// A string, or null, that is ours to free.
pub struct Owned(pub *const c_char);

impl Owned {
    pub const NOTHING: Self = Self(core::ptr::null());

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: it lives until `self` is dropped.
        unsafe { bytes(self.0) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it is ours, and null is allowed.
        unsafe { g_free(self.0) }
    }
}

/// The names of an object's class and its ancestors, the most special first.
pub unsafe fn classes(object: Object) -> impl Iterator<Item = &'static [u8]> {
    // SAFETY: an object begins with its class, and a class with its type. Types live for ever.
    unsafe {
        let kind = **object.cast::<*const usize>();
        let parent = |kind: &usize| Some(g_type_parent(*kind)).filter(|parent| *parent != 0);
        core::iter::successors(Some(kind), parent).map(|kind| bytes(g_type_name(kind)))
    }
}

pub unsafe fn is_a(object: Object, class: &[u8]) -> bool {
    // SAFETY: the object is live if it is not null.
    !object.is_null() && unsafe { classes(object) }.any(|name| name == class)
}

/// What is attached to an object under this key, or null.
pub unsafe fn data(object: Object, key: &CStr) -> Object {
    // SAFETY: the object is live, and the key ends in a zero.
    unsafe { g_object_get_qdata(object, g_quark_try_string(key.as_ptr())) }
}
