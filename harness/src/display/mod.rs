//! The display servers that graphical targets run on.
//!
//! `server` is the interface, and `windows` the model of open windows that all servers fill in.
//! Nothing outside this module knows which server is in use.

mod server;
mod windows;
mod x11;

pub use server::{
    Connector, Control, Desktop, DisplayError, DisplayServer, DynDesktop, Key, LOG_DESCRIPTOR,
    NO_ANSWER, Result,
};
pub use windows::{DPI, HEIGHT, OpenWindow, WHOLE_SCREEN, WIDTH, WindowId, Windows};
pub use x11::x_error;

/// Every implementation. The first is the default.
const SERVERS: [&dyn DisplayServer; 1] = [&x11::Xvfb];

/// The server that targets run on.
pub fn server() -> &'static dyn DisplayServer {
    SERVERS[0]
}

/// The path of the display server's program, or how to install it.
pub fn find_display_server() -> crate::Result<std::path::PathBuf> {
    server().find()
}
