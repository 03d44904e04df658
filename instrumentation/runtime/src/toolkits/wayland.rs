//! What the toolkits' adapters need on Wayland.

use super::library::{Object, handle};
use crate::foreign::foreign_functions;

foreign_functions! {
    in handle(c"libwayland-client.so.0");
    fn wl_proxy_get_id(proxy: Object) -> u32;
}

/// Whether the supervisor has given the program a compositor.
pub fn is_in_use() -> bool {
    crate::system::variable(c"WAYLAND_DISPLAY").is_some()
}

/// The number by which the compositor knows a `wl_surface`, which must be live or null.
pub unsafe fn surface_id(surface: Object) -> usize {
    if surface.is_null() {
        return 0;
    }
    // SAFETY: a surface is a proxy.
    unsafe { wl_proxy_get_id(surface) as usize }
}
