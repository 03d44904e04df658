//! GTK 2, 3 and 4. `tree` walks the widgets of all versions, and `v3` and `v4` have what differs.

mod cells;
mod frames;
mod glib;
mod shortcuts;
mod tree;
mod v3;
mod v4;

use super::adapter::Adapter;

/// GTK 3, and GTK 2, which has the same functions.
pub struct Gtk3;
pub struct Gtk4;

impl Adapter for Gtk3 {
    unsafe fn report_widgets(&self) {
        // SAFETY: the contract is the same.
        unsafe { v3::report_widgets() }
    }

    unsafe fn report_shortcuts(&self) {
        // SAFETY: the contract is the same.
        unsafe {
            shortcuts::report_actions();
            shortcuts::report_accelerator_groups();
        }
    }
}

impl Adapter for Gtk4 {
    unsafe fn report_widgets(&self) {
        // SAFETY: the contract is the same.
        unsafe { v4::report_widgets() }
    }

    unsafe fn report_shortcuts(&self) {
        // SAFETY: the contract is the same.
        unsafe { shortcuts::report_actions() }
    }
}
