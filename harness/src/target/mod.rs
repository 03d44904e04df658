//! The user's program in the sandbox: how it is started, what it is made of, and what it prints.

mod command;
pub mod desktop_entry;
pub mod java;
mod messages;
mod modules;
mod output;
pub mod python;
mod qemu;
pub mod qml;
mod stacks;

pub use command::{Target, chromium_command, with_file};
pub use messages::{Message, MessageReader, PAGE_ERROR_MARK, Topic, qml_error};
pub use modules::Modules;
pub use output::{Output, shows_output};
pub use qemu::Qemu;
pub use stacks::Stacks;
