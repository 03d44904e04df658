//! The variables, files and fonts that a target finds. They are fixed, so that a script does the
//! same on every machine.

mod bus;
mod files;
mod fonts;
mod portable;
mod variables;

pub use bus::find_bus;
pub use fonts::Fonts;
pub use portable::Portable;

pub(crate) use files::{initial_files, plugin_path, runtime_path};
pub(crate) use variables::{
    display_settings, plain_environment, target_environment, without_runtime,
};
