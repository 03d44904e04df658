//! The shell commands that launch, stop and work an application on Android.
//!
//! They are only text, so the device and a finding's script for plain adb use the same ones.

mod app;
mod gestures;
mod keys;

pub use app::{AS_FROM_LAUNCHER, AndroidApp};
pub use gestures::{BACK, Unsupported, tap};
pub use keys::{can_type, quoted};
