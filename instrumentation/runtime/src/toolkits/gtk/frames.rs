//! Putting off GTK's layout and painting, so that one frame shows the work of several actions.
//!
//! In GTK 3 and 4, each window's frame clock has a signal for either job. An emission hook blocks
//! its handlers, and GTK adds up what is stale until they are unblocked. GTK 2 has no clock, so its
//! windows are frozen instead, and its layout is never put off.

use core::cell::Cell;
use core::ffi::{CStr, c_int, c_ulong};

use pixelfuzz_protocol::direct::frame::{LAYOUT, PAINT};

use super::glib::{
    self, Hook, g_object_ref, g_object_unref, g_signal_add_emission_hook, g_signal_lookup,
};
use super::v3;
use super::version::gtk_widget_get_window;
use crate::toolkits::adapter::{is_held, owe, release};
use crate::toolkits::library::{Object, toolkit_functions};

toolkit_functions! {
    fn gtk_widget_get_type() -> usize;
    fn gdk_frame_clock_get_type() -> usize;
    fn gdk_frame_clock_request_phase(clock: Object, phase: c_int);
    fn gdk_window_is_destroyed(window: Object) -> c_int;
    fn freeze(window: Object) as "gdk_window_freeze_toplevel_updates_libgtk_only";
    fn thaw(window: Object) as "gdk_window_thaw_toplevel_updates_libgtk_only";
    fn g_signal_handler_find(object: Object, mask: c_int, signal: u32, detail: u32, closure: usize, function: usize, data: usize) -> c_ulong;
    fn g_signal_handler_is_connected(object: Object, handler: c_ulong) -> c_int;
    fn g_signal_handler_block(object: Object, handler: c_ulong);
    fn g_signal_handler_unblock(object: Object, handler: c_ulong);
}

/// `G_SIGNAL_MATCH_ID | G_SIGNAL_MATCH_UNBLOCKED`.
const UNBLOCKED_OF_SIGNAL: c_int = 1 | 32;
/// `GDK_FRAME_CLOCK_PHASE_LAYOUT | GDK_FRAME_CLOCK_PHASE_PAINT`.
const BOTH_PHASES: c_int = 8 | 16;

/// A blocked handler of a frame clock, or a frozen window of GTK 2. We hold a reference to either.
#[derive(Clone, Copy)]
struct Deferred {
    object: Object,
    handler: Option<c_ulong>,
    work: u8,
}

struct Frames {
    has_hooks: Cell<bool>,
    deferred: [Cell<Option<Deferred>>; 64],
}

// SAFETY: GTK may only be used by one thread at a time, and only its main loop calls this module.
unsafe impl Sync for Frames {}

static FRAMES: Frames = Frames {
    has_hooks: Cell::new(false),
    deferred: [const { Cell::new(None) }; 64],
};

/// Asks for the work that is `due`, and prepares to put off what is held. The main loop must be calling.
pub unsafe fn update(due: u8) {
    // SAFETY: the signals exist, and we hold each deferred object until it is given up here.
    unsafe {
        let (clock, widget) = (gdk_frame_clock_get_type(), gtk_widget_get_type());
        let add = |signal: &CStr, class, hook: Hook, work: u8| {
            let signal = g_signal_lookup(signal.as_ptr(), class);
            g_signal_add_emission_hook(signal, 0, hook, work.into(), 0);
        };
        match (FRAMES.has_hooks.replace(true), clock) {
            (true, _) => {}
            (false, 0) => add(c"map", widget, freeze_new_window, 0),
            (false, _) => {
                add(c"paint", clock, block_handlers, PAINT);
                add(c"layout", clock, block_handlers, LAYOUT);
                add(c"map", widget, release_layout, 0);
                add(c"unmap", widget, release_layout, 0);
            }
        }
        for slot in &FRAMES.deferred {
            let Some(Deferred {
                object, handler, ..
            }) = slot.get().filter(|one| one.work & due != 0)
            else {
                continue;
            };
            slot.set(None);
            match handler {
                None if gdk_window_is_destroyed(object) == 0 => thaw(object),
                Some(handler) if g_signal_handler_is_connected(object, handler) != 0 => {
                    g_signal_handler_unblock(object, handler);
                    gdk_frame_clock_request_phase(object, BOTH_PHASES);
                }
                _ => {}
            }
            g_object_unref(object);
        }
        if clock == 0 && is_held(PAINT) && FRAMES.deferred[0].get().is_none() {
            v3::for_each_window(|window| freeze_window(window));
        }
    }
}

/// Notes what is about to be put off. Returns whether there was room, without which it must not be.
unsafe fn defer(object: Object, handler: Option<c_ulong>, work: u8) -> bool {
    let Some(slot) = FRAMES.deferred.iter().find(|slot| slot.get().is_none()) else {
        return false;
    };
    // SAFETY: the object is live.
    let object = unsafe { g_object_ref(object) };
    slot.set(Some(Deferred {
        object,
        handler,
        work,
    }));
    owe(work);
    true
}

unsafe extern "C" fn block_handlers(
    signal: *const u32,
    _: u32,
    arguments: *const [Object; 3],
    work: usize,
) -> c_int {
    // SAFETY: GLib passes both, and the clock is live while it emits.
    unsafe {
        let (clock, work) = ((*arguments)[1], work as u8);
        while is_held(work)
            && let handler @ 1.. =
                g_signal_handler_find(clock, UNBLOCKED_OF_SIGNAL, *signal, 0, 0, 0, 0)
            && defer(clock, Some(handler), work)
        {
            g_signal_handler_block(clock, handler);
        }
    }
    1
}

/// Once widgets come or go, the screen cannot be read without their places.
extern "C" fn release_layout(_: *const u32, _: u32, _: *const [Object; 3], _: usize) -> c_int {
    release(LAYOUT);
    1
}

unsafe extern "C" fn freeze_new_window(
    _: *const u32,
    _: u32,
    arguments: *const [Object; 3],
    _: usize,
) -> c_int {
    // SAFETY: GLib passes the widget, which has just been mapped.
    unsafe {
        let widget = (*arguments)[1];
        if is_held(PAINT) && glib::is_a(widget, b"GtkWindow") {
            freeze_window(widget);
        }
    }
    1
}

unsafe fn freeze_window(window: Object) {
    // SAFETY: the window is live and mapped. Only a plug's GDK window is not at the top.
    unsafe {
        let native = gtk_widget_get_window(window);
        if !native.is_null() && !glib::is_a(window, b"GtkPlug") && defer(native, None, PAINT) {
            freeze(native);
        }
    }
}
