//! The engine of file mode, in which a run is one input on standard input or in the file for `@@`.
//!
//! The `executor` runs and judges one input, in a process from the `launcher` and with the
//! `streams`. A `batch` runs many, and reports the few that did something new.

mod batch;
mod discovery;
mod engine;
mod executor;
mod launcher;
mod streams;

pub use engine::FileEngine;
