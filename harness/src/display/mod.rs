//! The display servers that graphical targets run on.
//!
//! `server` is the interface. `windows` and `keyboard` are the models that all servers fill in.
//! Nothing outside this module knows how a server works.

mod keyboard;
mod server;
mod wayland;
mod windows;
mod x11;

pub use keyboard::Key;
pub use server::{
    CompositorControl, Connector, Control, Desktop, DisplayError, DisplayServer, DynDesktop,
    LOG_DESCRIPTOR, NO_ANSWER, Result,
};
pub use wayland::{protocol_error, serve_if_asked};
pub use windows::{DPI, HEIGHT, OpenWindow, WHOLE_SCREEN, WIDTH, WindowId, Windows};
pub use x11::x_error;

use crate::{DisplayKind, Settings};

/// The server that a target runs on.
pub fn server(settings: &Settings) -> &'static dyn DisplayServer {
    of_kind(settings.display.unwrap_or_default())
}

pub fn of_kind(kind: DisplayKind) -> &'static dyn DisplayServer {
    match kind {
        DisplayKind::X11 => &x11::Xvfb,
        DisplayKind::Wayland => &wayland::Compositor,
    }
}

/// The path of the display server's program, or how to install it.
pub fn find_display_server(settings: &Settings) -> crate::Result<std::path::PathBuf> {
    server(settings).find()
}
