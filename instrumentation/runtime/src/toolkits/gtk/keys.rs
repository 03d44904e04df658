//! Key events for GTK 2 and 3, which go into GDK's queue as if they had come from the display server.
//!
//! The application's handlers, accelerators and input method see them like any others. Unlike real
//! ones, they need no change of the keymap for a character that the keyboard lacks.

use core::ffi::{c_char, c_int, c_uint};
use core::ptr::null_mut;

use pixelfuzz_protocol::direct::Key;

use super::glib::{self, g_free, g_object_ref};
use super::v3;
use super::version::gtk_widget_get_window;
use crate::clock::{self, MILLISECOND};
use crate::toolkits::library::{Object, toolkit_functions};

const KEY_PRESS: c_int = 8;
const KEY_RELEASE: c_int = 9;

/// The start of a `GdkEventKey`.
#[repr(C)]
pub struct Event {
    kind: c_int,
    window: Object,
    is_synthetic: i8,
    time: u32,
    modifiers: c_uint,
    keysym: c_uint,
    length: c_int,
    text: *const c_char,
    keycode: u16,
}

toolkit_functions! {
    fn gdk_event_new(kind: c_int) -> *mut Event;
    fn gdk_event_put(event: *mut Event);
    fn gdk_event_free(event: *mut Event);
    fn gdk_event_set_device(event: *mut Event, device: Object);
    fn gdk_display_get_default() -> Object;
    fn gdk_display_get_default_seat(display: Object) -> Object;
    fn gdk_seat_get_keyboard(seat: Object) -> Object;
    fn gdk_keymap_get_for_display(display: Object) -> Object;
    fn gdk_keymap_get_entries_for_keyval(keymap: Object, keysym: c_uint, keys: *mut *const [c_int; 3], count: *mut c_int) -> c_int;
    fn g_strndup(text: *const u8, length: usize) -> *const c_char;
}

/// Queues the keys for the window with this number. The main loop must be calling.
pub unsafe fn press(window_id: usize, keys: &[u8]) -> bool {
    let mut window = null_mut();
    // SAFETY: the windows are live, and each event is ours and of the kind that `Event` describes.
    unsafe {
        v3::for_each_window(|one| {
            if v3::window_id(one) == window_id {
                window = gtk_widget_get_window(one);
            }
        });
        if window.is_null() || glib::is_a(v3::gtk_grab_get_current(), b"GtkMenuShell") {
            return false;
        }
        let display = gdk_display_get_default();
        let keyboard = gdk_seat_get_keyboard(gdk_display_get_default_seat(display));
        for key in Key::all_in(keys) {
            let (keycode, shift) = position(gdk_keymap_get_for_display(display), key.keysym);
            let mut buffer = [0; 4];
            let character = char::from_u32(key.character).filter(|_| key.modifiers == 0);
            let text = character.map_or("", |one| one.encode_utf8(&mut buffer));
            let text = text.trim_end_matches('\0');
            let event = gdk_event_new(KEY_PRESS);
            *event = Event {
                kind: KEY_PRESS,
                window: g_object_ref(window),
                is_synthetic: 0,
                time: (clock::now() / MILLISECOND) as u32,
                modifiers: key.modifiers | shift,
                keysym: key.keysym,
                length: text.len() as c_int,
                text: g_strndup(text.as_ptr(), text.len()),
                keycode,
            };
            gdk_event_set_device(event, keyboard);
            gdk_event_put(event);
            (*event).kind = KEY_RELEASE;
            gdk_event_put(event);
            gdk_event_free(event);
        }
    }
    true
}

/// The code of a symbol's key, and the modifier that it needs. Both are 0 if it has no key.
unsafe fn position(keymap: Object, keysym: u32) -> (u16, u32) {
    let (mut keys, mut count) = (core::ptr::null(), 0);
    // SAFETY: the keymap is live. The array is ours, and has that many codes, groups and levels.
    unsafe {
        if gdk_keymap_get_entries_for_keyval(keymap, keysym, &raw mut keys, &raw mut count) == 0 {
            return (0, 0);
        }
        let all = core::slice::from_raw_parts(keys, count as usize).iter();
        let [code, _, level] = all.min_by_key(|key| key[2]).copied().unwrap_or_default();
        g_free(keys.cast());
        (code as u16, if level == 1 { Key::SHIFT } else { 0 })
    }
}
