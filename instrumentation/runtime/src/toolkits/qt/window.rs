//! What the display server knows of a `QWindow`.

use core::ffi::c_int;

use pixelfuzz_protocol::widgets::State;

use crate::foreign::foreign_functions;
use crate::toolkits::library::{Object, handle, toolkit_functions};
use crate::toolkits::wayland;

toolkit_functions! {
    fn platform_window(window: Object) -> Object as "_ZNK7QWindow6handleEv";
    fn x_window(window: Object) -> usize as "_ZNK7QWindow5winIdEv";
    fn modality(window: Object) -> c_int as "_ZNK7QWindow8modalityEv";
}

foreign_functions! {
    in handle(c"libQt6WaylandClient.so.6").max(handle(c"libQt5WaylandClient.so.5"));
    fn surface_of(window: Object) -> Object as "_ZN15QtWaylandClient14QWaylandWindow9wlSurfaceEv";
    fn surface_of_const(window: Object) -> Object as "_ZNK15QtWaylandClient14QWaylandWindow9wlSurfaceEv";
}

/// The number and the state of a window, which must be live or null. One that is drawn into a
/// widget has neither.
pub unsafe fn identify(window: Object) -> Option<(usize, State)> {
    // SAFETY: the window is live. On Wayland its platform window is a base of a `QWaylandWindow`,
    // and the word two before a table of virtual functions leads from a base to its whole object.
    unsafe {
        let base = (!window.is_null()).then(|| platform_window(window));
        let base = base.filter(|base| !base.is_null())?;
        if !wayland::is_in_use() {
            return Some((x_window(window), State::default()));
        }
        let whole = base.byte_offset(*base.cast::<*const isize>().read().sub(2));
        let state = State::default().with(State::MODAL, modality(window) != 0);
        // Each version has one of the two getters.
        let surface = surface_of(whole).max(surface_of_const(whole));
        Some((wayland::surface_id(surface), state))
    }
}
