//! Wayland as a display server: our own compositor, with the supervisor placing its windows.

mod connection;
mod desktop;
mod process;

pub use process::{Compositor, protocol_error, serve_if_asked};
