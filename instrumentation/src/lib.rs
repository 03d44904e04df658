//! The supervisor's grip on the target's processes.
//!
//! [`Runtime`] speaks to the library that is preloaded into them, [`Census`] tells when they are all
//! asleep, [`Snapshot`] and [`ForkServer`] copy them, [`coverage`] reads what they ran, [`watch`]
//! what they compare, and [`stack`] where they are.
//! All but its symbols expect to run in a process that has the sandbox's processes below it, and no others.

mod census;
pub mod coverage;
mod elf;
mod family;
mod fork_server;
mod inquiry;
pub mod process;
pub mod qemu;
mod runtime;
mod segment;
mod snapshot;
pub mod stack;
mod strings;
pub mod watch;

pub use census::Census;
pub use elf::{Executable, address_in};
pub use fork_server::{ForkServer, ForkServerEnds, Greeting, SharedInput};
pub use inquiry::{Answer, Comparison};
pub use pixelfuzz_protocol::{CONTROL_SIGNAL, widgets};
pub use runtime::{Runtime, Sleeper};
pub use segment::release_when_unused;
pub use snapshot::{Snapshot, end_image_loaders};
pub use strings::strings_in;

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
