//! Direct input to GTK's buttons and fields.
//!
//! Each function here needs live widgets, and all but [`post`] must be called from the main loop.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;

use super::glib::{self, g_object_ref, g_object_unref};
use super::keys;
use super::tree::{Position, gtk_text_view_get_buffer, gtk_widget_get_mapped};
use super::v3::{gtk_grab_get_current, gtk_widget_is_ancestor, gtk_widget_is_focus, window_id};
use super::version::{Version, gtk_widget_is_sensitive};
use crate::toolkits::adapter::Turn;
use crate::toolkits::library::{Object, toolkit_functions};

type Callback = extern "C" fn(usize) -> c_int;

toolkit_functions! {
    fn g_idle_add_full(priority: c_int, callback: Callback, data: usize, free: usize) -> u32;
    fn gdk_threads_add_idle_full(priority: c_int, callback: Callback, data: usize, free: usize) -> u32;
    fn g_main_context_wakeup(context: Object);
    fn gtk_widget_activate(widget: Object) -> c_int;
    fn gtk_widget_grab_focus(widget: Object);
    fn gtk_widget_get_toplevel(widget: Object) -> Object;
    fn gtk_editable_select_region(field: Object, start: c_int, end: c_int);
    fn gtk_text_buffer_get_bounds(buffer: Object, start: *mut Position, end: *mut Position);
    fn gtk_text_buffer_select_range(buffer: Object, start: *const Position, end: *const Position);
    fn gtk_widget_has_focus(widget: Object) -> c_int;
}

/// `G_PRIORITY_HIGH`, so that nothing of the application's runs between the request and the call.
const PRIORITY: c_int = -100;

/// An application that listens to these wants the pointer's own events.
pub const POINTER_SIGNALS: [&CStr; 5] = [
    c"event",
    c"button-press-event",
    c"button-release-event",
    c"pressed",
    c"released",
];

pub unsafe fn post(function: fn()) {
    extern "C" fn call(function: usize) -> c_int {
        // SAFETY: it was made from such a function below.
        unsafe { core::mem::transmute::<usize, fn()>(function)() };
        0
    }
    // SAFETY: the callback has the right type. Before GTK 4 it must run under GDK's lock.
    unsafe {
        if gdk_threads_add_idle_full(PRIORITY, call, function as usize, 0) == 0 {
            g_idle_add_full(PRIORITY, call, function as usize, 0);
        }
        g_main_context_wakeup(null_mut());
    }
}

/// Whether a click would get to a widget. A grab keeps clicks from all that is outside it.
pub unsafe fn is_reachable(widget: Object) -> bool {
    // SAFETY: the widget is live, and so is the one that has the grab.
    unsafe {
        let grab = gtk_grab_get_current();
        gtk_widget_get_mapped(widget) != 0
            && gtk_widget_is_sensitive(widget) != 0
            && (grab.is_null() || gtk_widget_is_ancestor(widget, grab) != 0)
    }
}

/// Moves the focus as a click on a button or a combo box would. Fields commit their text upon that.
pub unsafe fn focus_on_click(widget: Object) {
    // SAFETY: the widget is live, and has the property in every version.
    unsafe {
        if !glib::property(widget, c"focus-on-click").is_null() && gtk_widget_has_focus(widget) == 0
        {
            gtk_widget_grab_focus(widget);
        }
    }
}

pub unsafe fn click<V: Version>(button: Object, turn: Turn) -> bool {
    // SAFETY: the button is live, and our reference keeps it so through the handlers.
    unsafe {
        let class = glib::classes(button).next();
        // Other classes may open a window at the pointer, or take the press for themselves.
        let is_plain = matches!(
            class.unwrap_or_default(),
            b"GtkButton" | b"GtkToggleButton" | b"GtkCheckButton" | b"GtkRadioButton"
        );
        if !is_plain || !is_reachable(button) || glib::has_handler(button, &POINTER_SIGNALS) {
            return false;
        }
        g_object_ref(button);
        focus_on_click(button);
        if !turn.is_over() && is_reachable(button) {
            if V::IS_GTK_4 && class == Some(b"GtkCheckButton") {
                gtk_widget_activate(button);
            } else {
                glib::emit(button, c"clicked");
            }
        }
        g_object_unref(button);
    }
    true
}

/// For GTK 2 and 3.
pub unsafe fn replace(field: Object, keys: &[u8], turn: Turn) -> bool {
    // SAFETY: the field is live, and our reference keeps it so through the handlers. Each function
    // is for a class that it has, and there is room for both positions.
    unsafe {
        let needs_click = gtk_widget_is_focus(field) == 0;
        if !is_reachable(field) || (needs_click && glib::has_handler(field, &POINTER_SIGNALS)) {
            return false;
        }
        g_object_ref(field);
        if needs_click {
            gtk_widget_grab_focus(field);
        }
        if !turn.is_over() && is_reachable(field) {
            if glib::is_a(field, b"GtkTextView") {
                let (buffer, mut ends) =
                    (gtk_text_view_get_buffer(field), [Position::default(); 2]);
                let [start, end] = &mut ends;
                gtk_text_buffer_get_bounds(buffer, start, end);
                gtk_text_buffer_select_range(buffer, start, end);
            } else {
                gtk_editable_select_region(field, 0, -1);
            }
            keys::press(window_id(gtk_widget_get_toplevel(field)), keys);
        }
        g_object_unref(field);
    }
    true
}
