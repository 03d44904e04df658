//! The rows of lists and combo boxes, which are drawn from a model and hold no label.
//!
//! Each function here needs live widgets.

use core::ffi::{c_char, c_int};
use core::ptr::null_mut;

use pixelfuzz_protocol::widgets::{Role, State};

use super::glib::{self, Link, Owned};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};

/// Room for a `GtkTreeIter`.
type Row = [usize; 4];
/// Room for a `GValue`.
type Value = [usize; 3];

type ForEachChild = unsafe fn(Object, &mut dyn FnMut(Object));

const STRING_TYPE: usize = 64;

toolkit_functions! {
    fn gtk_cell_view_get_model(view: Object) -> Object;
    fn gtk_cell_view_get_displayed_row(view: Object) -> Object;
    fn gtk_cell_layout_get_cells(layout: Object) -> *mut Link;
    fn gtk_cell_renderer_get_visible(renderer: Object) -> c_int;
    fn gtk_tree_path_free(path: Object);
    fn gtk_tree_path_next(path: Object);
    fn gtk_tree_path_compare(one: Object, other: Object) -> c_int;
    fn gtk_tree_model_get_iter(model: Object, row: *mut Row, path: Object) -> c_int;
    fn gtk_tree_model_iter_nth_child(model: Object, row: *mut Row, parent: *mut Row, index: c_int) -> c_int;
    fn gtk_tree_model_iter_has_child(model: Object, row: *mut Row) -> c_int;
    fn gtk_tree_model_get_n_columns(model: Object) -> c_int;
    fn gtk_tree_model_get_column_type(model: Object, column: c_int) -> usize;
    fn gtk_tree_model_get_value(model: Object, row: *mut Row, column: c_int, value: *mut Value);
    fn gtk_tree_view_get_model(view: Object) -> Object;
    fn gtk_tree_view_get_column(view: Object, index: c_int) -> Object;
    fn gtk_tree_view_get_path_at_pos(view: Object, x: c_int, y: c_int, path: *mut Object, column: Object, in_x: Object, in_y: Object) -> c_int;
    fn gtk_tree_view_get_cell_area(view: Object, path: Object, column: Object, area: *mut [c_int; 4]);
    fn gtk_tree_view_get_background_area(view: Object, path: Object, column: Object, area: *mut [c_int; 4]);
    fn gtk_tree_view_convert_bin_window_to_widget_coords(view: Object, x: c_int, y: c_int, new_x: *mut c_int, new_y: *mut c_int);
    fn gtk_tree_view_get_visible_rect(view: Object, area: *mut [c_int; 4]);
    fn gtk_tree_view_column_get_visible(column: Object) -> c_int;
    fn gtk_tree_view_column_cell_set_cell_data(column: Object, model: Object, row: *mut Row, is_expander: c_int, is_expanded: c_int);
    fn gtk_icon_view_get_model(view: Object) -> Object;
    fn gtk_icon_view_get_visible_range(view: Object, first: *mut Object, last: *mut Object) -> c_int;
    fn gtk_icon_view_get_cell_rect(view: Object, path: Object, renderer: Object, area: *mut [c_int; 4]) -> c_int;
    fn g_value_dup_string(value: *const Value) -> *const c_char;
    fn g_value_unset(value: *mut Value);
}

/// The first text of the row that a widget shows, if it shows one.
pub unsafe fn text(widget: Object, for_each_child: ForEachChild) -> Owned {
    // SAFETY: the widget is live, and so are its children. A view with a row has a model.
    unsafe {
        if glib::is_a(widget, b"GtkCellView") {
            let path = gtk_cell_view_get_displayed_row(widget);
            if path.is_null() {
                return Owned::NOTHING;
            }
            let text = text_at(gtk_cell_view_get_model(widget), path);
            gtk_tree_path_free(path);
            return text;
        }
        let mut found = Owned::NOTHING;
        for_each_child(widget, &mut |child| {
            if found.0.is_null() && !glib::is_a(child, b"GtkPopover") {
                found = text(child, for_each_child);
            }
        });
        found
    }
}

unsafe fn text_at(model: Object, path: Object) -> Owned {
    let mut row = Row::default();
    // SAFETY: both are live, and the row is read only if it is there.
    unsafe {
        match gtk_tree_model_get_iter(model, &raw mut row, path) {
            0 => Owned::NOTHING,
            _ => first_text(model, &mut row),
        }
    }
}

/// The first text of a row at the top of a model. It is null for a row with children.
pub unsafe fn nth_text(model: Object, index: c_int) -> Option<Owned> {
    let mut row = Row::default();
    // SAFETY: the model is live, and the row is read only if it is there.
    unsafe {
        let is_there = gtk_tree_model_iter_nth_child(model, &raw mut row, null_mut(), index) != 0;
        is_there.then(
            || match gtk_tree_model_iter_has_child(model, &raw mut row) {
                0 => first_text(model, &mut row),
                _ => Owned::NOTHING,
            },
        )
    }
}

unsafe fn first_text(model: Object, row: &mut Row) -> Owned {
    let mut value = Value::default();
    // SAFETY: the model is live and has the row. The value is ours.
    unsafe {
        let column = (0..gtk_tree_model_get_n_columns(model))
            .find(|column| gtk_tree_model_get_column_type(model, *column) == STRING_TYPE);
        let Some(column) = column else {
            return Owned::NOTHING;
        };
        gtk_tree_model_get_value(model, row, column, &raw mut value);
        let text = Owned(g_value_dup_string(&raw const value));
        g_value_unset(&raw mut value);
        text
    }
}

/// Reports the texts that show in a list, which has this area in its window.
pub unsafe fn report_rows(list: Object, [x, y, ..]: [i32; 4], place: Place, state: State) {
    // SAFETY: the list is live, and each function is for a class that it has.
    unsafe {
        if glib::is_a(list, b"GtkTreeView") {
            report_tree(list, [x, y], place, state);
        } else if glib::is_a(list, b"GtkIconView") {
            report_icons(list, [x, y], place, state);
        }
    }
}

unsafe fn report_tree(view: Object, origin: [i32; 2], place: Place, state: State) {
    let (mut path, mut row, none) = (null_mut(), Row::default(), null_mut());
    let (mut shown, mut area, mut corner) = ([0; 4], [0; 4], [0; 2]);
    // SAFETY: the view is live, and has a model if it has a row. Each path is ours.
    unsafe {
        gtk_tree_view_get_visible_rect(view, &raw mut shown);
        let (x, y) = (&raw mut corner[0], &raw mut corner[1]);
        gtk_tree_view_convert_bin_window_to_widget_coords(view, 0, 0, x, y);
        let [left, top] = [origin[0] + corner[0], origin[1] + corner[1]];
        // Rows pass under the header.
        let Some(place) = place.within([origin[0], top, shown[2], shown[3]]) else {
            return;
        };
        let (model, mut y) = (gtk_tree_view_get_model(view), place.clip[1] - top);
        while top + y < place.clip[3]
            && gtk_tree_view_get_path_at_pos(view, 0, y, &raw mut path, none, none, none) != 0
        {
            let has_row = gtk_tree_model_get_iter(model, &raw mut row, path) != 0;
            let columns = (0..).map(|index| gtk_tree_view_get_column(view, index));
            for column in columns.take_while(|column| has_row && !column.is_null()) {
                if gtk_tree_view_column_get_visible(column) != 0 {
                    gtk_tree_view_column_cell_set_cell_data(column, model, &raw mut row, 0, 0);
                    gtk_tree_view_get_cell_area(view, path, column, &raw mut area);
                    let cell = [left + area[0], top + area[1], area[2], area[3]];
                    place.report_part(Role::Cell, cell, rendered_text(column).bytes(), state);
                }
            }
            gtk_tree_view_get_background_area(view, path, none, &raw mut area);
            gtk_tree_path_free(path);
            // In GTK 4, the pixel after a row can still belong to it.
            y = y.max(area[1] + area[3]) + 1;
        }
    }
}

/// The first text that a column would draw for the row that it has been given.
unsafe fn rendered_text(column: Object) -> Owned {
    let mut text = Owned::NOTHING;
    // SAFETY: the column is live, and so are its renderers. The list and the property are ours.
    unsafe {
        glib::consume(gtk_cell_layout_get_cells(column), |renderer| {
            if text.bytes().is_empty()
                && glib::is_a(renderer, b"GtkCellRendererText")
                && gtk_cell_renderer_get_visible(renderer) != 0
            {
                text = Owned(glib::property(renderer, c"text").cast());
            }
        });
    }
    text
}

unsafe fn report_icons(view: Object, [x, y]: [i32; 2], place: Place, state: State) {
    let (mut path, mut last, mut area) = (null_mut(), null_mut(), [0; 4]);
    // SAFETY: the view is live, and has a model if it has a range. Both paths are ours.
    unsafe {
        if gtk_icon_view_get_visible_range(view, &raw mut path, &raw mut last) == 0 {
            return;
        }
        while gtk_tree_path_compare(path, last) <= 0
            && gtk_icon_view_get_cell_rect(view, path, null_mut(), &raw mut area) != 0
        {
            let text = text_at(gtk_icon_view_get_model(view), path);
            let cell = [x + area[0], y + area[1], area[2], area[3]];
            place.report_part(Role::Cell, cell, text.bytes(), state);
            gtk_tree_path_next(path);
        }
        gtk_tree_path_free(path);
        gtk_tree_path_free(last);
    }
}
