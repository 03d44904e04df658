//! The rows of a combo box in GTK 2 and 3, which are drawn from a model and hold no label.

use core::ffi::{c_char, c_int};

use super::glib::{self, Owned};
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
    fn gtk_tree_path_free(path: Object);
    fn gtk_tree_model_get_iter(model: Object, row: *mut Row, path: Object) -> c_int;
    fn gtk_tree_model_get_n_columns(model: Object) -> c_int;
    fn gtk_tree_model_get_column_type(model: Object, column: c_int) -> usize;
    fn gtk_tree_model_get_value(model: Object, row: *mut Row, column: c_int, value: *mut Value);
    fn g_value_dup_string(value: *const Value) -> *const c_char;
    fn g_value_unset(value: *mut Value);
}

/// The first text of the row that a live widget shows, if it shows one.
pub unsafe fn text(widget: Object, for_each_child: ForEachChild) -> Owned {
    // SAFETY: the widget is live, and so are its children.
    unsafe {
        if glib::is_a(widget, b"GtkCellView") {
            return text_of_view(widget);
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

unsafe fn text_of_view(view: Object) -> Owned {
    let (mut row, mut value) = (Row::default(), Value::default());
    // SAFETY: the view is live, and has a model if it has a row. The path and the value are ours.
    unsafe {
        let path = gtk_cell_view_get_displayed_row(view);
        if path.is_null() {
            return Owned::NOTHING;
        }
        let model = gtk_cell_view_get_model(view);
        let has_row = gtk_tree_model_get_iter(model, &raw mut row, path) != 0;
        gtk_tree_path_free(path);
        let column = (0..gtk_tree_model_get_n_columns(model))
            .find(|column| gtk_tree_model_get_column_type(model, *column) == STRING_TYPE);
        let Some(column) = column.filter(|_| has_row) else {
            return Owned::NOTHING;
        };
        gtk_tree_model_get_value(model, &raw mut row, column, &raw mut value);
        let text = Owned(g_value_dup_string(&raw const value));
        g_value_unset(&raw mut value);
        text
    }
}
