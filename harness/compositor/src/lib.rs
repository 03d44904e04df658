//! A headless Wayland compositor, built on Smithay, that the supervisor works by remote control.
//!
//! It runs in the sandbox as a process of its own, so that it is frozen and copied with its clients.
//! It has no renderer and no copy of any buffer: pixels are read from the clients' memory when
//! someone asks for them. It reads the time and waits through the C library, which puts it on the
//! virtual clock.
//!
//! | Job | Modules |
//! |---|---|
//! | Taking requests from the supervisor | `control`, `event_loop` |
//! | The protocols' state | `state`, `surfaces`, `shell`, `handlers`, `export` |
//! | Input and the clipboard | `seat`, `keymap`, `xkb`, `clipboard` |
//! | The screen | `output`, `frames`, `screenshot` |

mod clipboard;
pub mod control;

mod event_loop;
mod export;
mod frames;
mod handlers;
mod keymap;
mod output;
mod screenshot;
mod seat;
mod shell;
mod state;
mod surfaces;
mod xkb;

pub use event_loop::run;

/// How the line begins that the compositor prints when it disconnects a client over an error.
pub const PROTOCOL_ERROR: &str = "Wayland protocol error on ";
