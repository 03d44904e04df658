//! The interface to what differs between GTK's versions, and the getters that all readers need.

use core::ffi::c_int;

use pixelfuzz_protocol::widgets::State;

use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};

toolkit_functions! {
    fn gtk_widget_get_parent(widget: Object) -> Object;
    fn gtk_widget_is_sensitive(widget: Object) -> c_int;
    fn gtk_widget_get_window(widget: Object) -> Object;
    fn gtk_widget_get_allocation(widget: Object, area: *mut [c_int; 4]);
}

/// What differs between the versions.
pub trait Version: Sized {
    const IS_GTK_4: bool;

    /// Reports each window that is showing. GTK must be between two events, on this thread.
    unsafe fn report_widgets(with_rows: bool);
    unsafe fn for_each_child(widget: Object, visit: &mut dyn FnMut(Object));
    /// Its left, top, width and height in the display server's window.
    unsafe fn area(&self, widget: Object) -> [i32; 4];
    /// Whether it is [`State::FOCUSED`] or [`State::BLOCKED`].
    unsafe fn state(&self, widget: Object) -> State;
    /// Calls `report` with its accessible name, its tooltip and its name in a builder's file.
    unsafe fn with_names(widget: Object, report: impl FnOnce([&[u8]; 3]) -> Place) -> Place;
    /// Reports a child that is a window to the display server. Returns whether it is one.
    unsafe fn report_if_window(_widget: Object, _with_rows: bool) -> bool {
        false
    }
    /// Whether a dialog that has no window of its own keeps clicks from it and from all in it.
    unsafe fn is_behind_dialog(_widget: Object) -> bool {
        false
    }
}
