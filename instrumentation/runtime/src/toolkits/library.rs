//! Calls into the toolkit's library.

use core::ffi::{CStr, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

pub use crate::foreign::{Object, bytes, handle};

static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// A handle for the toolkit's library.
pub fn selected() -> Object {
    LIBRARY.load(Relaxed)
}

/// A symbol of the toolkit, looked up once. It is null if missing.
pub fn symbol(name: &str, cache: &AtomicPtr<c_void>) -> Object {
    crate::foreign::symbol_in(selected, name, cache)
}

/// Declares functions of the toolkit, as `foreign_functions` does.
macro_rules! toolkit_functions {
    ($($functions:tt)*) => {
        $crate::foreign::foreign_functions! { in $crate::toolkits::library::selected(); $($functions)* }
    };
}
pub(crate) use toolkit_functions;

/// Makes `library` the one whose functions are called. Returns whether it is loaded.
pub fn select(library: &CStr) -> bool {
    if selected().is_null() {
        LIBRARY.store(handle(library), Relaxed);
    }
    !selected().is_null()
}
