//! Prints the uncaught exceptions that a program's own `sys.excepthook` would keep to itself.

use core::ffi::{c_char, c_int};

use super::lines::{add_audit_hook, of_sys, tuple_item};
use crate::foreign::{Object, bytes, foreign_functions};

foreign_functions! {
    in libc::RTLD_DEFAULT;
    fn display(class: Object, exception: Object, traceback: Object) as "PyErr_Display";
}

/// Runs before `main`, in a program that has Python in it.
pub fn prepare() {
    // SAFETY: Python allows this call before it is initialised.
    unsafe { add_audit_hook(on_audit, core::ptr::null_mut()) };
}

unsafe extern "C" fn on_audit(event: *const c_char, arguments: Object, _: Object) -> c_int {
    // SAFETY: the interpreter passes the name of the event. This one has a tuple of the hook and its arguments.
    unsafe {
        if bytes(event) == b"sys.excepthook" {
            let [hook, class, exception, traceback] =
                [0, 1, 2, 3].map(|index| tuple_item(arguments, index));
            if hook != of_sys(c"__excepthook__".as_ptr()) {
                display(class, exception, traceback);
            }
        }
    }
    0
}
