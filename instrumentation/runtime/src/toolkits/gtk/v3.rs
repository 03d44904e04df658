//! The windows and children of GTK 3, and of GTK 2, which has the same functions.

use core::ffi::{c_char, c_int};

use pixelfuzz_protocol::widgets::State;

use super::glib::{self, Owned};
use super::tree;
use super::version::{Version, gtk_widget_get_allocation, gtk_widget_get_window};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, bytes, toolkit_functions};
use crate::toolkits::wayland;

type Callback = unsafe extern "C" fn(Object, *mut &mut dyn FnMut(Object));

toolkit_functions! {
    fn gtk_container_forall(container: Object, callback: Callback, data: *mut &mut dyn FnMut(Object));
    fn gtk_grab_get_current() -> Object;
    fn gtk_widget_is_ancestor(widget: Object, ancestor: Object) -> c_int;
    fn gtk_widget_is_focus(widget: Object) -> c_int;
    fn gtk_widget_translate_coordinates(from: Object, to: Object, x: c_int, y: c_int, new_x: *mut c_int, new_y: *mut c_int) -> c_int;
    fn gdk_wayland_window_get_wl_surface(window: Object) -> Object;
    fn gdk_x11_window_get_xid(window: Object) -> usize;
    fn gdk_x11_drawable_get_xid(window: Object) -> usize;
}

/// The start of an `AtkObject`.
#[repr(C)]
struct Accessible {
    object: [usize; 3],
    description: *const c_char,
    name: *const c_char,
}

/// The window that is being read.
pub struct Window {
    window: Object,
    /// An open popover, which keeps clicks from the rest of its window, or null.
    popover: Object,
}

/// The number by which the display server knows a window that is mapped.
pub unsafe fn window_id(window: Object) -> usize {
    // SAFETY: the window is live. Each version has one of the two functions.
    unsafe {
        let native = gtk_widget_get_window(window);
        if glib::is_a(native, b"GdkWaylandWindow") {
            return wayland::surface_id(gdk_wayland_window_get_wl_surface(native));
        }
        gdk_x11_window_get_xid(native) | gdk_x11_drawable_get_xid(native)
    }
}

/// Visits each window that is on the screen. GTK must be between two events, on this thread.
pub unsafe fn for_each_window(mut visit: impl FnMut(Object)) {
    // SAFETY: the list is ours, and its windows are live.
    unsafe {
        glib::consume(tree::gtk_window_list_toplevels(), |window| {
            if tree::gtk_widget_get_mapped(window) != 0
                && !glib::is_a(window, b"GtkOffscreenWindow")
            {
                visit(window);
            }
        });
    }
}

impl Version for Window {
    const IS_GTK_4: bool = false;

    unsafe fn report_widgets(with_rows: bool) {
        // SAFETY: the windows are live and mapped.
        unsafe {
            let grab = Some(gtk_grab_get_current()).filter(|grab| glib::is_a(*grab, b"GtkPopover"));
            let popover = grab.unwrap_or_default();
            for_each_window(|window| {
                let place = Place::in_window(window_id(window), with_rows);
                tree::report_window(&Self { window, popover }, window, place);
            });
        }
    }

    unsafe fn for_each_child(widget: Object, mut visit: &mut dyn FnMut(Object)) {
        unsafe extern "C" fn call(child: Object, visit: *mut &mut dyn FnMut(Object)) {
            // SAFETY: GTK passes on the pointer below.
            unsafe { (*visit)(child) }
        }
        // SAFETY: the widget is live, and `visit` outlives the call.
        unsafe {
            if glib::is_a(widget, b"GtkContainer") {
                gtk_container_forall(widget, call, &raw mut visit);
            }
        }
    }

    unsafe fn area(&self, widget: Object) -> [i32; 4] {
        let mut area = [0; 4];
        // SAFETY: both widgets are live, and there is room for the results.
        unsafe {
            gtk_widget_get_allocation(widget, &raw mut area);
            let (x, y) = (&raw mut area[0], &raw mut area[1]);
            if gtk_widget_translate_coordinates(widget, self.window, 0, 0, x, y) == 0 {
                return [0; 4];
            }
        }
        area
    }

    unsafe fn state(&self, widget: Object) -> State {
        // SAFETY: both widgets are live.
        unsafe {
            let is_blocked = !self.popover.is_null()
                && gtk_widget_is_ancestor(self.popover, self.window) != 0
                && gtk_widget_is_ancestor(widget, self.popover) == 0;
            State::default()
                .with(State::FOCUSED, gtk_widget_is_focus(widget) != 0)
                .with(State::BLOCKED, is_blocked)
        }
    }

    unsafe fn with_names(widget: Object, report: impl FnOnce([&[u8]; 3]) -> Place) -> Place {
        // SAFETY: GTK keeps these under these keys. The accessible object is there only if the
        // application has asked for it, as it must in order to give it a name.
        unsafe {
            let accessible = glib::data(widget, c"gtk-accessible-object").cast::<Accessible>();
            let name = accessible.as_ref().map(|accessible| bytes(accessible.name));
            let tooltip = Owned(tree::tooltip(widget));
            let id = bytes(glib::data(widget, c"gtk-builder-set-name").cast());
            // A widget that is built from a template has its class for a name.
            let id = if glib::is_a(widget, id) { b"" } else { id };
            report([name.unwrap_or_default(), tooltip.bytes(), id])
        }
    }
}
