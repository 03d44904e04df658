//! The gestures and shell commands that launch, stop and work an application on Android.
//!
//! They are only data, so the device and a finding's script for plain adb use the same ones.

mod app;
mod gesture;
mod keys;
mod translation;

pub use app::{AS_FROM_LAUNCHER, AndroidApp};
pub use gesture::{Gesture, STILLNESS, first_move};
pub use keys::{Key, can_type, erase, quoted};
pub use translation::Unsupported;
