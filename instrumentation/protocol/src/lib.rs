//! What the supervisor and the preloaded runtime say to each other.
//!
//! They have three channels: a page of [`Shared`] memory, a signal that carries a [`Request`], and,
//! once a process is frozen, a socket that carries [`Step`]s. The QEMU plugin only counts
//! [`Edges`]. All sides are always built together, so nothing here needs a version.
#![no_std]

pub mod arch;
mod breakpoints;
pub mod classes;
pub mod direct;
mod edges;
pub mod heap;
pub mod lines;
mod request;
mod sample;
mod shared;
mod step;
mod text;
pub mod watch;
pub mod widgets;

pub use breakpoints::{BreakpointHeader, BreakpointTable, CoveredModule, MAX_MODULES};
pub use edges::{
    Block, COVER_VARIABLE, DryRun, EDGE_COUNT, EDGES_VARIABLE, Edges, INTERFACE_VARIABLE,
    PLUGIN_LOADS,
};
pub use request::{CONTROL_SIGNAL, Request};
pub use sample::{CRITICAL_MARK, Event, Events, MESSAGE_BYTES, PANIC_MARK, Sample, fingerprint};
pub use shared::{
    ANY_PROCESS, PACING_VARIABLE, PidAlias, SHARED_VARIABLE, Shared, TYPED_BYTES, Timer,
};
pub use step::{MAX_DESCRIPTORS, MAX_STEPS, STEP_BYTES, Step};
pub use text::{PATH_BYTES, PathText, Text, digest, fill};
