//! An application on an Android device, worked through the user's own `adb`.
//!
//! `attached` chooses the devices, and `package` finds or installs the application. The `device`
//! keeps a `link` to one: a shell and a log, each an `adb` process behind a pipe. A `session` is one
//! run. It takes `aim`, turns actions into `gestures` and `keys`, reads the `windows` and the `dump` of their views
//! to `stay` inside the application, watches the `log` for its end, and asks for its `probes`.

mod adb;
mod aim;
mod attached;
mod device;
mod dump;
mod gestures;
mod keys;
mod link;
mod log;
mod package;
mod probes;
mod session;
mod stay;
mod windows;

pub use adb::find_adb;
pub use device::AndroidDevice;
pub use dump::screen_of_dump;
pub use gestures::Unsupported;
pub use keys::can_type;
pub use package::{AndroidApp, prepare};
