//! Qt 5 and 6. `tree`, `cells` and `parts` read the widgets, `input` and `menus` perform direct input, and
//! `events` gets into the main loop and puts off painting. `quick` has Qt Quick's items.

mod cells;
mod events;
mod input;
mod menus;
mod parts;
mod qml;
mod qml_calls;
mod quick;
mod tree;
mod values;
mod widget;
mod window;

pub use qml_calls::write_qml_calls;

use super::adapter::{Adapter, Entry, Turn};
use super::library::{Object, toolkit_functions};
use quick::controls::{self, is_quick};

toolkit_functions! {
    fn clear_pixmaps() as "_ZN12QPixmapCache5clearEv";
}

pub struct Qt;

#[expect(unsafe_op_in_unsafe_fn, reason = "each method passes its contract on")]
impl Adapter for Qt {
    unsafe fn report_widgets(&self, with_rows: bool) {
        tree::report_widgets(with_rows);
        quick::tree::report_widgets();
    }

    unsafe fn drop_caches(&self) {
        clear_pixmaps();
    }

    unsafe fn report_shortcuts(&self) {
        tree::report_shortcuts();
    }

    unsafe fn visit_entries(&self, opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
        if is_quick(opener) {
            return controls::visit_entries(opener, visit);
        }
        menus::visit_entries(opener, visit);
    }

    unsafe fn post(&self, function: fn()) -> bool {
        events::post(function)
    }

    unsafe fn update_frames(&self, due: u8) {
        events::update_frames(due);
    }

    unsafe fn click(&self, button: Object, turn: Turn) -> bool {
        if is_quick(button) {
            return controls::click(button, turn);
        }
        input::click(button, turn)
    }

    unsafe fn replace(&self, field: Object, keys: &[u8], turn: Turn) -> bool {
        !is_quick(field) && input::replace(field, keys, turn)
    }

    unsafe fn press_keys(&self, _: usize, keys: &[u8], turn: Turn) -> bool {
        input::type_into_field(keys, turn)
    }

    unsafe fn can_open(&self, opener: Object) -> bool {
        if is_quick(opener) {
            return controls::can_open(opener);
        }
        menus::can_open(opener)
    }

    unsafe fn set_open(&self, opener: Object, is_open: bool) {
        if is_quick(opener) {
            return controls::set_open(opener, is_open);
        }
        menus::set_open(opener, is_open);
    }

    unsafe fn activate(&self, opener: Object, entry: Object) {
        if is_quick(opener) {
            return controls::activate(entry);
        }
        menus::activate(opener, entry);
    }
}
