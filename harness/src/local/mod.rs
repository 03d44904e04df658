//! The device for targets on this machine.
//!
//! [`LocalDevice`] starts a second pixelfuzz process, the `supervisor`, and passes each call to it
//! (`link`, `channel`). The supervisor lives in the sandbox, where it is the parent of everything and
//! sees nothing else. It has the engine in `gui` do the work, or in file mode the one in `file`.
//! A [`CommandSandbox`] has a supervisor too, which runs plain commands.

mod channel;
mod command_sandbox;
mod device;
mod first_start;
mod isolation;
mod link;
mod supervisor;

pub use command_sandbox::CommandSandbox;
pub use device::LocalDevice;
pub use isolation::sandbox_warning;
pub use link::{check_display, check_emulator, check_sandbox};
pub use supervisor::supervise_if_asked;
