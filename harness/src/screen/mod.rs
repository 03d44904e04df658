//! What shows on a screen: windows, and the widgets in them.

mod area;
mod contents;
mod hierarchy;
mod names;
mod print;
mod widget;

pub use area::{Area, Pixel};
pub use contents::{Command, Kind, PixelDigest, Screen, Shortcut, Window};
pub use hierarchy::Hierarchy;
pub(crate) use hierarchy::View;
pub(crate) use names::{clearer_name, loose};
pub use pixelfuzz_instrumentation::widgets::{Chooser, Role, State};
pub use widget::Widget;
