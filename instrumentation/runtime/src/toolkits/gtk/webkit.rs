//! The views of `WebKitGTK`, whose pages are in other processes.

use core::ffi::c_int;

use pixelfuzz_protocol::widgets::WEBKITS;

use crate::foreign::{Object, foreign_functions, handle};

foreign_functions! {
    in WEBKITS.into_iter().map(handle).find(|library| !library.is_null()).unwrap_or_default();
    fn webkit_web_view_get_settings(view: Object) -> Object;
    fn webkit_settings_set_enable_write_console_messages_to_stdout(settings: Object, is_enabled: c_int);
}

/// Has a live view print the errors of its page, which it would otherwise keep for its inspector.
pub unsafe fn print_errors(view: Object) {
    // SAFETY: a view always has settings.
    unsafe {
        webkit_settings_set_enable_write_console_messages_to_stdout(
            webkit_web_view_get_settings(view),
            1,
        );
    }
}
