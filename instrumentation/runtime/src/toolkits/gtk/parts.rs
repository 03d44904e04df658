//! What GTK has no class or getter for: custom canvases, the arrows of spinners, and the names of bare buttons.
//!
//! Each function here needs live widgets.

use core::ffi::{c_char, c_int};

use pixelfuzz_protocol::widgets::{Role, State};

use super::glib::{self, Link, Owned};
use super::version::{
    Version, gtk_widget_get_allocation, gtk_widget_get_parent, gtk_widget_get_window,
    gtk_widget_is_sensitive,
};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};

toolkit_functions! {
    fn gtk_widget_get_has_window(widget: Object) -> c_int;
    fn gtk_widget_get_can_focus(widget: Object) -> c_int;
    fn gtk_widget_get_focusable(widget: Object) -> c_int;
    fn gdk_window_peek_children(window: Object) -> *mut Link;
    fn gdk_window_get_user_data(window: Object, widget: *mut Object);
    fn gdk_window_get_position(window: Object, x: *mut c_int, y: *mut c_int);
    fn gdk_window_get_width(window: Object) -> c_int;
    fn gdk_window_get_height(window: Object) -> c_int;
    fn g_strdup(text: *const c_char) -> *const c_char;
}

/// Whether a widget without children, and of no known class, takes input.
pub unsafe fn is_custom<V: Version>(widget: Object) -> bool {
    // SAFETY: the widget is live.
    unsafe {
        if V::IS_GTK_4 {
            gtk_widget_get_focusable(widget) != 0
        } else {
            gtk_widget_get_has_window(widget) != 0 || gtk_widget_get_can_focus(widget) != 0
        }
    }
}

/// Reports the arrows of a spinner that fills `place`. They are buttons in GTK 4. Before that they are
/// the spinner's narrow GDK windows: one each in GTK 3, and one for both in GTK 2.
pub unsafe fn report_arrows<V: Version>(version: &V, spinner: Object, place: Place) {
    let (mut areas, mut count) = ([[0; 4]; 2], 0);
    let mut add = |area| {
        areas[count.min(1)] = area;
        count += 1;
    };
    // SAFETY: the spinner is live and mapped, and so are its children and its windows.
    unsafe {
        if V::IS_GTK_4 {
            V::for_each_child(spinner, &mut |child| {
                if glib::is_a(child, b"GtkButton") {
                    add(version.area(child));
                }
            });
        } else {
            let ([left, top, width, _], mut own) = (version.area(spinner), [0; 4]);
            if gtk_widget_get_has_window(spinner) == 0 {
                gtk_widget_get_allocation(spinner, &raw mut own);
            }
            let windows = gdk_window_peek_children(gtk_widget_get_window(spinner));
            glib::for_each(windows, |window| {
                let (mut owner, mut x, mut y) = (core::ptr::null_mut(), 0, 0);
                gdk_window_get_user_data(window, &raw mut owner);
                gdk_window_get_position(window, &raw mut x, &raw mut y);
                let size = [gdk_window_get_width(window), gdk_window_get_height(window)];
                let (x, y) = (x - own[0], y - own[1]);
                // The text has a window too, at the left.
                if owner == spinner && (x > width / 5 || size == [width, size[1]] && y != 0) {
                    add([left + x, top + y, size[0], size[1]]);
                }
            });
        }
        let [x, y, width, height] = areas[0];
        if count == 1 {
            areas = [y, y + height / 2].map(|y| [x, y, width, height / 2]);
        }
        // Up is the upper one, or the right one of two that are level.
        areas.sort_unstable_by_key(|[x, y, ..]| (*y, -x));
        let state = version.state(spinner);
        let state = State::default()
            .with(State::BLOCKED, state.has(State::BLOCKED))
            .with(State::DISABLED, gtk_widget_is_sensitive(spinner) == 0);
        for (area, name) in areas.into_iter().zip(["up", "down"]) {
            place.report_part(Role::Arrow, area, name.as_bytes(), state);
        }
    }
}

/// A name for a button that has none: that of the tool item which it is part of, or that of its icon.
pub unsafe fn borrowed_name<V: Version>(button: Object) -> Owned {
    // SAFETY: the button is live, and so are its ancestors. Each property is of a class that they have.
    unsafe {
        let parent =
            |one: &Object| Some(gtk_widget_get_parent(*one)).filter(|parent| !parent.is_null());
        if glib::is_a(parent(&button).unwrap_or_default(), b"GtkToolbar") {
            return Owned(g_strdup(c"More tools".as_ptr()));
        }
        let mut ancestors = core::iter::successors(parent(&button), parent).take(3);
        let item = ancestors.find(|one| glib::is_a(*one, b"GtkToolButton"));
        let names = item.into_iter().flat_map(|item| {
            [c"tooltip-text", c"label"].map(|name| Owned(glib::property(item, name).cast()))
        });
        let mut names = names.filter(|name| !name.bytes().is_empty());
        names.next().unwrap_or_else(|| icon_name::<V>(button))
    }
}

unsafe fn icon_name<V: Version>(widget: Object) -> Owned {
    let mut name = Owned::NOTHING;
    // SAFETY: the widget is live, and so are its children. An image has the property.
    unsafe {
        if glib::is_a(widget, b"GtkImage") {
            return Owned(glib::property(widget, c"icon-name").cast());
        }
        V::for_each_child(widget, &mut |child| {
            if name.0.is_null() && !glib::is_a(child, b"GtkPopover") {
                name = icon_name::<V>(child);
            }
        });
    }
    name
}
