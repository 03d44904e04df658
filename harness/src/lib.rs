//! Runs test cases on a graphical application.
//!
//! A [`case::TestCase`] is a list of actions. A [`Device`] performs them one by one and reports an
//! [`Outcome`] with coverage. [`LocalDevice`] does so in a sandbox, on a private X server. It also
//! runs bare bytes, through a driver or in file mode. [`android::AndroidDevice`] performs them through adb.

pub mod android;
mod avoid;
mod capabilities;
pub mod case;
mod device;
mod error;
mod file;
pub mod limits;
mod local;
mod outcome;
pub mod probe;
mod sandbox;
pub mod screen;
mod screenshot;
pub mod self_check;
mod services;
mod settings;
mod target;
mod workshop;
pub mod x11;
mod x_error;
pub mod xml;

pub use avoid::Avoid;
pub use capabilities::Capabilities;
pub use device::{
    BatchResult, Checkpoint, Description, Device, Run, RunResult, Step, retry_on_disconnect,
};
pub use error::{Error, Result, printable};
pub use local::{
    CommandSandbox, LocalDevice, check_display, check_emulator, check_sandbox, sandbox_warning,
    supervise_if_asked,
};
pub use outcome::{Outcome, Resource};
pub use pixelfuzz_instrumentation::coverage::{Coverage, Function, functions_of};
pub use pixelfuzz_instrumentation::stack::{Frame, Source, Stack, Symbols, python_call};
pub use pixelfuzz_instrumentation::watch::{
    Check, Focus, Notation, Observation, Order, Relation, Site, is_cmplog_build,
};
pub use pixelfuzz_instrumentation::{Comparison, release_when_unused};
pub use screenshot::Screenshot;
pub use services::{Service, Services};
pub use settings::{
    Android, Clock, CoverageMode, Driver, Frames, HANG_TIMEOUT, Mode, Reset, Settings,
};
pub use target::{Message, Topic, with_file};
pub use workshop::{Capture, Job, Reply};
pub use x_error::x_error;
