//! Runs test cases on a graphical application.
//!
//! A [`case::TestCase`] is a list of actions. A [`Device`] performs them one by one and reports an
//! [`Outcome`] with coverage. [`LocalDevice`] does so in a sandbox, on a private display server. It also
//! runs bare bytes, through a driver or in file mode. [`android::AndroidDevice`] performs them through adb.

pub mod android;
mod android_app;
mod assertions;
mod avoid;
mod capabilities;
mod commands;
mod coverage;
mod device;
mod direct_check;
mod display;
mod engine;
pub mod environment;
mod file;
mod gui;
mod inspectors;
mod instruments;
mod local;
pub mod mirror;
mod outcome;
pub mod probe;
mod program;
mod sandbox;
pub mod screen;
mod screenshot;
pub mod self_check;
mod services;
mod settings;
mod target;
pub mod xml;

pub use assertions::{Assertions, LawCheck, Reading};
pub use avoid::Avoid;
pub use capabilities::Capabilities;
pub use commands::{Capture, Job, Reply};
pub use device::{
    BatchResult, Checkpoint, Description, Device, LeadUp, Run, RunResult, Step, retry_on_disconnect,
};
pub use display::{DisplayError, find_display_server, protocol_error, x_error};
pub use local::{
    CommandSandbox, LocalDevice, check_display, check_emulator, check_sandbox, sandbox_warning,
    supervise_if_asked,
};
pub use outcome::{Outcome, Resource};
pub use pixelfuzz_case::{self as case, Error, Result, limits, printable};
pub use pixelfuzz_instrumentation::INSTALLED_QML;
pub use pixelfuzz_instrumentation::coverage::{Coverage, Function, callers_of, functions_of};
pub use pixelfuzz_instrumentation::stack::{Frame, Source, Stack, Symbols, java_call, python_call};
pub use pixelfuzz_instrumentation::watch::{
    Check, Focus, Notation, Observation, Order, Relation, Site, is_cmplog_build,
};
pub use pixelfuzz_instrumentation::{CONTROL_SIGNAL, Comparison, release_when_unused};
pub use sandbox::paths::can_expose;
pub use sandbox::{cure_for_hidden_file, explain_failed_start, first_foreign_path};
pub use screenshot::Screenshot;
pub use services::{Service, Services};
pub use settings::{
    Android, AndroidServer, Clock, CoverageMode, DisplayKind, Driver, Frames, HANG_TIMEOUT,
    InputMode, Mode, Reset, Settings,
};
pub use target::{Message, PAGE_ERROR_MARK, Topic, chromium_command, qml_error, with_file};
