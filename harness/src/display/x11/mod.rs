//! X11 as a display server: Xvfb, with the supervisor as its window manager.

mod address;
mod atoms;
mod child_windows;
mod clipboard;
mod connection;
mod desktop;
mod error_report;
mod xvfb;

pub use error_report::x_error;
pub use xvfb::Xvfb;
