//! The device for targets on this machine.
//!
//! [`LocalDevice`] starts a second pixelfuzz process, the `supervisor`, and passes each call to it
//! (`link`, `channel`). The supervisor lives in the sandbox, where it is the parent of everything and
//! sees nothing else. It has the engine of [`crate::x11`] do the work, or in file mode that of `file`.
//! A [`CommandSandbox`] has a supervisor too, which runs plain commands.

mod channel;
mod device;
mod first_start;
mod link;
mod supervisor;
mod walls;
mod workshop;

pub use device::LocalDevice;
pub use link::{check_display, check_emulator, check_sandbox};
pub use supervisor::supervise_if_asked;
pub use walls::sandbox_warning;
pub use workshop::CommandSandbox;
