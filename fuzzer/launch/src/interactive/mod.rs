//! Runs that a person looks at or takes part in.

mod debugger;
mod recorder;
mod transcript;
mod viewer;

pub use debugger::debug;
pub use recorder::record;
pub use viewer::{run_in_window, run_with_last_view};
