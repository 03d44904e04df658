//! The X11 device.
//!
//! [`X11Device`] starts a second pixelfuzz process, the supervisor, and passes each call to it
//! (`channel`). The supervisor lives in the sandbox, where it is the parent of everything and sees
//! nothing else. To follow a run, read `supervisor`, `engine`, `resets`, `session` and `world`.

mod channel;
mod checkpoints;
mod connection;
mod desktop;
mod device;
mod discovery;
mod engine;
mod fonts;
mod gestures;
mod keyboard;
mod looking;
mod main_loop;
mod mirror;
mod output;
mod picture;
mod resets;
mod server;
mod session;
mod setup;
mod stacks;
mod startup;
mod supervisor;
mod surroundings;
mod tree;
mod user;
mod windows;
mod world;

pub use device::{X11Device, check_display, check_sandbox};
pub use fonts::Fonts;
pub use main_loop::HANG;
pub use mirror::Mirror;
pub use pixelfuzz_instrumentation::CONTROL_SIGNAL;
pub use server::find_server;
pub use supervisor::supervise_if_asked;
pub use surroundings::Portable;
pub use user::UserInput;
