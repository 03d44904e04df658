//! Runs test cases on a graphical application.
//!
//! A [`case::TestCase`] is a list of actions. A [`Device`] performs them one by one and reports an
//! [`Outcome`] with coverage. [`x11::X11Device`] does so in a sandbox, on a private X server.

mod avoid;
pub mod case;
mod device;
mod error;
mod outcome;
mod sandbox;
pub mod screen;
mod screenshot;
pub mod self_check;
mod settings;
pub mod x11;
mod x_error;

pub use avoid::Avoid;
pub use device::{Checkpoint, Description, Device, Report, Run, Step};
pub use error::{Error, Result, printable};
pub use outcome::Outcome;
pub use pixelfuzz_instrumentation::Comparison;
pub use pixelfuzz_instrumentation::coverage::{Coverage, Function, functions_of};
pub use pixelfuzz_instrumentation::stack::{Frame, Source, Symbols};
pub use screenshot::Screenshot;
pub use settings::{Clock, CoverageMode, Frames, Reset, Settings};
pub use x_error::x_error;
