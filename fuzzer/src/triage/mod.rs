//! From a run that went wrong to a bug that someone can fix.
//!
//! The [`Examiner`] makes a [`Bug`] of a report, from what the target printed (`messages`) and from
//! the calls that led there (`stack`). The [`Minimizer`] shortens a case while it shows the same bug:
//! it looks at the screens on the way (`tour`), drops actions, and tries `simpler` ones.

mod bug;
mod messages;
mod minimizer;
mod simpler;
mod stack;
mod tour;

pub use bug::{Bug, Examiner};
pub use minimizer::Minimizer;
