//! Runs test cases on a graphical application.
//!
//! A [`case::TestCase`] is a list of actions. A [`Device`] performs them one by one and reports an
//! [`Outcome`] with coverage. [`x11::X11Device`] does so in a sandbox, on a private X server.

pub mod case;
mod device;
mod error;
mod outcome;
mod sandbox;
mod screenshot;
pub mod self_check;
mod settings;
pub mod x11;

pub use device::{Description, Device, Report, Run};
pub use error::{Error, Result, printable};
pub use outcome::Outcome;
pub use pixelfuzz_instrumentation::coverage::Coverage;
pub use screenshot::Screenshot;
pub use settings::{Clock, CoverageMode, Frames, Reset, Settings};
