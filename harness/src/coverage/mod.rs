//! Where coverage comes from.
//!
//! Each kind of coverage is a `CoverageSource` (`source`), and a run's [`CoverageMap`] is one or
//! more of them end to end. `selection` lists the sources and chooses among them.

mod activities;
mod jacoco;
mod lines;
mod native;
pub mod scripts;
mod selection;
mod source;

pub use scripts::ScriptReports;
pub use selection::{LocalTarget, for_android, for_local_target, wants_afl};
pub use source::{CoverageMap, Remote, RemoteMap};
