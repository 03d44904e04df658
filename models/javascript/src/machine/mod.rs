//! Runs a script along one path.
//!
//! `state` has the [`Machine`], to which each other file adds the methods for one job. Concrete values are
//! computed as JavaScript does. Values that depend on inputs are terms of the constraint language, and the
//! `path` forks where a condition has one. What lies outside the script is `unknown`, and the `host`
//! knows which of those things are inputs and which are sinks.

mod calls;
mod conversions;
mod expressions;
mod host;
mod iteration;
mod operators;
mod path;
mod properties;
mod sinks;
mod state;
mod statements;
mod symbolic;
mod tasks;
mod unknown;
mod variables;

pub use operators::power;
pub use state::{Arrival, Flow, Machine, Path, Replay, Result, Shared};
