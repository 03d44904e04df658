//! The engine for graphical targets, which runs in the supervisor.
//!
//! To follow a run, read `engine`, `resets`, `session` and `world`.

mod bounds;
mod bus;
mod checkpoints;
mod connection;
mod desktop;
mod discovery;
mod display;
mod documents;
mod driver;
mod engine;
mod failures;
mod fonts;
mod gestures;
mod keyboard;
mod looking;
mod main_loop;
mod mirror;
mod picture;
mod quitting;
mod resets;
mod server;
mod session;
mod setup;
mod startup;
mod surroundings;
mod tree;
mod user;
mod watching;
mod windows;
mod world;

pub use bus::find_bus;
pub use fonts::Fonts;
pub use mirror::Mirror;
pub use pixelfuzz_instrumentation::CONTROL_SIGNAL;
pub use server::find_server;
pub use surroundings::Portable;
pub use user::UserInput;

pub(crate) use engine::Engine;
pub(crate) use session::Session;
pub(crate) use surroundings::{describe, environment, files, plain_environment, without_runtime};
