//! Observes and controls the target's processes, from the supervisor's side.
//!
//! [`Runtime`] speaks to the library that is preloaded into them, [`IdleDetector`] tells when they are all
//! asleep, [`Snapshot`] and [`ForkServer`] copy them, [`coverage`] reads what they ran, [`watch`]
//! what they compare, and [`stack`] where they are.
//! Except for the code that only reads files, it must run in a process whose descendants are exactly
//! the sandbox's processes.

mod arch;
mod comparisons;
pub mod coverage;
mod elf;
mod executable;
mod fork_server;
mod heap;
mod idle;
mod observation;
pub mod process;
pub mod qemu;
mod runtime;
mod segment;
mod snapshot;
mod source;
pub mod stack;
mod strings;
mod toolkits;
pub mod watch;

pub use comparisons::Comparison;
pub use elf::address_in;
pub use executable::Executable;
pub use fork_server::{ForkServer, ForkServerEnds, Greeting, SharedInput};
pub use idle::IdleDetector;
pub use pixelfuzz_protocol::{CONTROL_SIGNAL, direct, heap::Block, lines::INSTALLED_QML, widgets};
pub use runtime::{Runtime, Sleeper};
pub use segment::release_when_unused;
pub use snapshot::{Snapshot, end_image_loaders};
pub use source::{Language, Package, Script, SourceFile, SourceFunction, archive_of, qt_resources};
pub use strings::strings_in;
pub use toolkits::Answer;

use std::fmt::Display;
use std::io;

/// Adds what was being attempted to an error of the system.
pub trait Context<T> {
    /// `attempt` completes the words "cannot ...".
    fn cannot(self, attempt: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, attempt: impl Display) -> io::Result<T> {
        self.map_err(|error| {
            let error = error.into();
            io::Error::new(error.kind(), format!("cannot {attempt}: {error}"))
        })
    }
}
