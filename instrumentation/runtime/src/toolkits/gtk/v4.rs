//! The windows and children of GTK 4.

use core::ffi::{c_char, c_int};

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::glib;
use super::tree;
use super::version::{Version, gtk_widget_get_parent};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, bytes, toolkit_functions};
use crate::toolkits::wayland;

toolkit_functions! {
    fn gtk_widget_get_first_child(widget: Object) -> Object;
    fn gtk_widget_get_next_sibling(widget: Object) -> Object;
    fn gtk_widget_get_can_target(widget: Object) -> c_int;
    fn gtk_widget_get_css_name(widget: Object) -> *const c_char;
    fn gtk_widget_get_native(widget: Object) -> Object;
    fn gtk_widget_get_root(widget: Object) -> Object;
    fn gtk_widget_is_ancestor(widget: Object, ancestor: Object) -> c_int;
    fn gtk_widget_compute_bounds(widget: Object, within: Object, area: *mut [f32; 4]) -> c_int;
    fn gtk_root_get_focus(root: Object) -> Object;
    fn gtk_native_get_surface(native: Object) -> Object;
    fn gtk_native_get_surface_transform(native: Object, x: *mut f64, y: *mut f64);
    fn gtk_buildable_get_buildable_id(widget: Object) -> *const c_char;
    fn gtk_image_get_icon_name(image: Object) -> *const c_char;
    fn gdk_wayland_surface_get_wl_surface(surface: Object) -> Object;
    fn gdk_x11_surface_get_xid(surface: Object) -> usize;
}

/// The window or popover that is being read.
pub struct Window {
    native: Object,
    /// Where it begins in its surface, which also holds its shadow.
    origin: [f64; 2],
    focus: Object,
}

impl Version for Window {
    const IS_GTK_4: bool = true;

    unsafe fn report_widgets(with_rows: bool) {
        // SAFETY: the list's windows are live.
        unsafe {
            glib::consume(tree::gtk_window_list_toplevels(), |window| {
                if tree::gtk_widget_get_mapped(window) != 0 {
                    Self::report_if_window(window, with_rows);
                }
            });
        }
    }

    unsafe fn for_each_child(widget: Object, visit: &mut dyn FnMut(Object)) {
        // SAFETY: the widget is live, and so are its children.
        unsafe {
            let mut child = gtk_widget_get_first_child(widget);
            while !child.is_null() {
                visit(child);
                child = gtk_widget_get_next_sibling(child);
            }
        }
    }

    unsafe fn area(&self, widget: Object) -> [i32; 4] {
        let mut area = [0.0; 4];
        // SAFETY: both widgets are live, and there is room for a `graphene_rect_t`.
        unsafe { gtk_widget_compute_bounds(widget, self.native, &raw mut area) };
        let [x, y, width, height] = area.map(f64::from);
        [x + self.origin[0], y + self.origin[1], width, height].map(|number| number as i32)
    }

    unsafe fn state(&self, widget: Object) -> State {
        // SAFETY: both widgets are live. In an entry, it is a child that has the focus.
        let has_focus = widget == self.focus
            || (!self.focus.is_null()
                && unsafe { gtk_widget_is_ancestor(self.focus, widget) } != 0);
        State::default().with(State::FOCUSED, has_focus)
    }

    /// GTK 4 has no getter for an accessible name, so a button may have only its icon to go by.
    unsafe fn with_names(widget: Object, report: impl FnOnce([&[u8]; 3]) -> Place) -> Place {
        // SAFETY: the widget is live, and keeps the strings.
        unsafe {
            let mut id = bytes(gtk_buildable_get_buildable_id(widget));
            let image = gtk_widget_get_first_child(widget);
            if id.is_empty() && glib::is_a(widget, b"GtkButton") && glib::is_a(image, b"GtkImage") {
                id = bytes(gtk_image_get_icon_name(image));
                id = id.strip_suffix(b"-symbolic").unwrap_or(id);
            }
            report([b"", bytes(tree::tooltip(widget)), id])
        }
    }

    /// Libadwaita switches the pointer off for the content of a window that has a dialog, and for
    /// that of each dialog but the topmost. A modal bottom sheet has a shade over the content instead.
    unsafe fn is_behind_dialog(widget: Object) -> bool {
        // SAFETY: the widget is live, and so are its parent and its siblings.
        unsafe {
            let is_in = |class| glib::is_a(gtk_widget_get_parent(widget), class);
            if gtk_widget_get_can_target(widget) == 0 {
                return is_in(b"AdwDialogHost") || is_in(b"AdwDialog");
            }
            let above = gtk_widget_get_next_sibling(widget);
            !above.is_null()
                && bytes(gtk_widget_get_css_name(above)) == b"dimming"
                && tree::gtk_widget_get_mapped(above) != 0
                && gtk_widget_get_can_target(above) != 0
                && is_in(b"AdwBottomSheet")
        }
    }

    unsafe fn report_if_window(native: Object, with_rows: bool) -> bool {
        // SAFETY: the widget is live and mapped, so it has a surface and a root.
        unsafe {
            if gtk_widget_get_native(native) != native {
                return false;
            }
            let mut origin = [0.0; 2];
            gtk_native_get_surface_transform(native, &raw mut origin[0], &raw mut origin[1]);
            let version = Self {
                native,
                origin,
                focus: gtk_root_get_focus(gtk_widget_get_root(native)),
            };
            let surface = gtk_native_get_surface(native);
            let id = if glib::is_a(surface, b"GdkWaylandSurface") {
                wayland::surface_id(gdk_wayland_surface_get_wl_surface(surface))
            } else {
                gdk_x11_surface_get_xid(surface)
            };
            let place = Place::in_window(id, with_rows);
            if glib::is_a(native, b"GtkTooltipWindow") {
                // To X it looks like a menu.
                place.report(Record {
                    state: State::DISABLED,
                    ..Record::of(Role::Window)
                });
            } else {
                tree::report_window(&version, native, place);
            }
        }
        true
    }
}
