//! An application on an Android device, worked through the user's own `adb`.
//!
//! `attached` chooses the devices, `package` finds or installs the application, and `manifest` reads its
//! links and permissions. The `device` keeps a `link` to one: a shell and a log, each an `adb` process behind
//! a pipe, and a connection to the `server` if there is one. `controls` sends input and asks for views on
//! whichever is quicker.
//!
//! A `session` is one run. It performs `intents`, has the shell `undo` what they change, and reads its
//! `ending` from the `log`. Its `screen_reader` reads the `windows` and the `dump` of their views, and
//! `foreground` keeps the application in front by answering `prompts`. `checks` tries all of this on a device.

mod adb;
mod attached;
mod checks;
mod controls;
mod device;
mod dump;
mod ending;
mod foreground;
mod intents;
mod link;
mod log;
mod manifest;
mod package;
mod prompts;
mod screen_reader;
mod server;
mod session;
mod undo;
mod windows;

pub use crate::android_app::{AndroidApp, Unsupported, can_type, erase};
pub use adb::find_adb;
pub use checks::{Check, check_device};
pub use device::AndroidDevice;
pub use dump::{screen_of_dump, takes_long_press};
pub use package::prepare;
pub use server::{HOW_TO_INSTALL, check_jar, find_jar};
