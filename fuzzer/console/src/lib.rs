//! Everything that pixelfuzz prints.
//!
//! Results go to standard output. Messages and progress go to standard error, where a failure to
//! write is ignored, because losing a message is no reason to stop a campaign.

mod messages;
mod progress;
mod terminal;
mod text;

pub use messages::{error, notice, raw_result, result, warning, warning_with_cure, write_stderr};
pub use progress::ProgressBar;
pub use terminal::{can_redraw, draw};
pub use text::{abbreviate, count, format_duration, shell_words};
