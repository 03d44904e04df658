//! Qt Quick 5 and 6. `tree` reads the items, and `controls` works those of Qt Quick Controls.
//!
//! Most of an item's state is read through its properties, whose names are public where its class is not.

pub mod controls;
pub mod tree;

use core::ffi::{CStr, c_char, c_int};
use core::ptr::null_mut;

use super::values::{Array, Utf8, is_qt_6};
use crate::toolkits::library::{Object, handle, toolkit_functions};

/// Room for a `QVariant`.
type Variant = [usize; 4];

toolkit_functions! {
    fn get_property(result: *mut Variant, object: Object, name: *const c_char) as "_ZNK7QObject8propertyEPKc";
    fn to_text(result: *mut Array, variant: *const Variant) as "_ZNK8QVariant8toStringEv";
    fn to_number(variant: *const Variant, is_valid: *mut bool) -> c_int as "_ZNK8QVariant5toIntEPb";
    fn drop_variant(variant: *mut Variant) as "_ZN8QVariantD1Ev";
}

/// These libraries may have been loaded by a plug-in, and are asked for only when one of their objects is.
fn items_library() -> Object {
    handle(if is_qt_6() {
        c"libQt6Quick.so.6"
    } else {
        c"libQt5Quick.so.5"
    })
}

fn controls_library() -> Object {
    handle(if is_qt_6() {
        c"libQt6QuickTemplates2.so.6"
    } else {
        c"libQt5QuickTemplates2.so.5"
    })
}

unsafe fn property<T>(object: Object, name: &CStr, read: impl FnOnce(*const Variant) -> T) -> T {
    let mut variant = Variant::default();
    // SAFETY: the object is live, and a property that it lacks is an empty variant.
    unsafe {
        get_property(&raw mut variant, object, name.as_ptr());
        let value = read(&raw const variant);
        drop_variant(&raw mut variant);
        value
    }
}

/// A property of a live object as text, which is empty if it has none.
unsafe fn text<const N: usize>(object: Object, name: &CStr) -> Utf8<N> {
    // SAFETY: the variant is live while it is read.
    unsafe {
        property(object, name, |variant| {
            Utf8::from(|result| to_text(result, variant))
        })
    }
}

/// A property of a live object as a number, which is 0 if it has none.
unsafe fn number(object: Object, name: &CStr) -> c_int {
    // SAFETY: the variant is live while it is read.
    unsafe { property(object, name, |variant| to_number(variant, null_mut())) }
}

unsafe fn is_set(object: Object, name: &CStr) -> bool {
    // SAFETY: the object is live.
    unsafe { number(object, name) != 0 }
}
