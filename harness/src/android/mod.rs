//! An application on an Android device, worked through the user's own `adb`.
//!
//! `attached` chooses the devices, and `package` finds or installs the application. The `device`
//! keeps a `link` to one: a shell and a log, each an `adb` process behind a pipe. A `session` is one
//! run, which watches the `log` for its end. Its `screen_reader` reads the `windows` and the `dump`
//! of their views, and `foreground` keeps the application in front.

mod adb;
mod attached;
mod device;
mod dump;
mod foreground;
mod link;
mod log;
mod package;
mod screen_reader;
mod session;
mod windows;

pub use crate::android_app::{AndroidApp, Unsupported, can_type};
pub use adb::find_adb;
pub use device::AndroidDevice;
pub use dump::screen_of_dump;
pub use package::prepare;
