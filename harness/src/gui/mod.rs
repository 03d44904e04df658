//! The engine for graphical targets, which runs in the supervisor.
//!
//! The `engine` asks `resets` for a fresh application, which is a new process from `startup` or a
//! copy from `snapshots`. A `session` then gives each action to a `performer`, either as `direct`
//! input or as the gestures that `intents` finds for it and `input` sends. After every event the
//! `clock_driver` waits until all processes are idle, and the `execution` notes whether the
//! application has ended. In the end `liveness` and `verdict` decide on the outcome.

mod clock_driver;
mod context;
mod cycles;
mod direct;
mod discovery;
mod document;
mod driver;
mod engine;
mod execution;
mod files;
mod flaws;
mod frames;
mod input;
mod intents;
mod leaks;
mod liveness;
mod performer;
mod progress;
mod quit_requests;
mod readings;
mod resets;
mod resource_limits;
mod screen_reader;
mod servers;
mod session;
mod setup;
mod snapshots;
mod start_errors;
mod start_waiter;
mod startup;
mod tiles;
mod verdict;
mod watch;
mod widget_tree;

pub use engine::GuiEngine;
pub use servers::ServerPrograms;
