//! The lists, strings and types that every version of GTK takes from `GLib`.
//!
//! Each function here needs live arguments of the kinds that it names.

use core::ffi::{CStr, c_char, c_int};
use core::ptr::{null, null_mut};
use core::sync::atomic::AtomicPtr;

use crate::toolkits::library::{Object, bytes, symbol, toolkit_functions};

/// An emission hook. It gets the signal's id, and its arguments as `GValue`s, of which the first is
/// the emitter. It is removed once it returns 0.
pub type Hook = unsafe extern "C" fn(*const u32, u32, *const [Object; 3], usize) -> c_int;

toolkit_functions! {
    fn g_signal_add_emission_hook(signal: u32, detail: u32, hook: Hook, data: usize, free: usize) -> usize;
    fn g_free(memory: *const c_char);
    fn g_list_free(list: *mut Link);
    fn g_type_name(kind: usize) -> *const c_char;
    fn g_type_parent(kind: usize) -> usize;
    fn g_quark_try_string(name: *const c_char) -> u32;
    fn g_object_get_qdata(object: Object, quark: u32) -> Object;
    fn g_object_ref(object: Object) -> Object;
    fn g_object_unref(object: Object);
    fn g_signal_lookup(name: *const c_char, kind: usize) -> u32;
    fn g_signal_has_handler_pending(object: Object, signal: u32, detail: u32, may_be_blocked: c_int) -> c_int;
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
    pub const NOTHING: Self = Self(null());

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

pub unsafe fn type_of(object: Object) -> usize {
    // SAFETY: an object begins with its class, and a class with its type.
    unsafe { **object.cast::<*const usize>() }
}

/// The names of an object's class and its ancestors, the most special first.
pub unsafe fn classes(object: Object) -> impl Iterator<Item = &'static [u8]> {
    // SAFETY: the object is live, and types live for ever.
    unsafe {
        let kind = type_of(object);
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

/// The functions that take an object, a name, and further arguments that depend on that name.
type Variadic = unsafe extern "C" fn(Object, *const c_char, ...);

/// A property that the object has, as a number or a pointer. An object or a string becomes ours.
pub unsafe fn property(object: Object, name: &CStr) -> Object {
    static GET: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());
    let mut value: Object = null_mut();
    // SAFETY: the function has that type, and the value has room for either kind.
    unsafe {
        let get: Option<Variadic> = core::mem::transmute(symbol("g_object_get\0", &GET));
        get.inspect(|get| get(object, name.as_ptr(), &raw mut value, null::<c_char>()));
    }
    value
}

/// Emits a signal that the object has, and that takes no arguments.
pub unsafe fn emit(object: Object, signal: &CStr) {
    static EMIT: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the function has that type.
    unsafe {
        let emit: Option<Variadic> = core::mem::transmute(symbol("g_signal_emit_by_name\0", &EMIT));
        emit.inspect(|emit| emit(object, signal.as_ptr()));
    }
}

/// Whether anyone has connected to one of these signals, as far as the object has them.
pub unsafe fn has_handler(object: Object, signals: &[&CStr]) -> bool {
    // SAFETY: the object is live, and only a signal that it has is asked about.
    signals.iter().any(|name| unsafe {
        let signal = g_signal_lookup(name.as_ptr(), type_of(object));
        signal != 0 && g_signal_has_handler_pending(object, signal, 0, 0) != 0
    })
}
