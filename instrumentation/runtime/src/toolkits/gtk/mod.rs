//! GTK 2, 3 and 4. `tree` walks the widgets of all versions, and `v3` and `v4` have what differs.
//! `menus`, `input` and `keys` perform direct input, and `frames` puts off layout and painting.

mod cells;
mod frames;
mod glib;
mod input;
mod keys;
mod menus;
mod parts;
mod shortcuts;
mod tree;
mod v3;
mod v4;
mod version;
mod webkit;

use core::marker::PhantomData;

use super::adapter::{Adapter, Entry, Turn};
use super::library::Object;
use version::Version;

pub struct Gtk<V>(PhantomData<fn(V)>);

/// GTK 3, and GTK 2, which has the same functions.
pub static GTK_3: Gtk<v3::Window> = Gtk(PhantomData);
pub static GTK_4: Gtk<v4::Window> = Gtk(PhantomData);

#[expect(unsafe_op_in_unsafe_fn, reason = "each method passes its contract on")]
impl<V: Version> Adapter for Gtk<V> {
    unsafe fn report_widgets(&self, with_rows: bool) {
        V::report_widgets(with_rows);
    }

    unsafe fn report_shortcuts(&self) {
        shortcuts::report_actions();
        if !V::IS_GTK_4 {
            shortcuts::report_accelerator_groups();
        }
    }

    unsafe fn visit_entries(&self, opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
        menus::visit_entries::<V>(opener, visit);
    }

    unsafe fn post(&self, function: fn()) -> bool {
        input::post(function);
        true
    }

    unsafe fn update_frames(&self, due: u8) {
        frames::update(due);
    }

    unsafe fn click(&self, button: Object, turn: Turn) -> bool {
        input::click::<V>(button, turn)
    }

    unsafe fn replace(&self, field: Object, keys: &[u8], turn: Turn) -> bool {
        !V::IS_GTK_4 && input::replace(field, keys, turn)
    }

    /// GTK 4 has no way to make an event.
    unsafe fn press_keys(&self, window: usize, keys: &[u8], _: Turn) -> bool {
        !V::IS_GTK_4 && keys::press(window, keys)
    }

    unsafe fn can_open(&self, opener: Object) -> bool {
        menus::can_open::<V>(opener)
    }

    unsafe fn set_open(&self, opener: Object, is_open: bool) {
        menus::set_open::<V>(opener, is_open);
    }

    unsafe fn activate(&self, opener: Object, entry: Object) {
        menus::activate(opener, entry);
    }
}
