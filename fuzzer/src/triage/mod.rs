//! From a run that went wrong to a bug that someone can fix.
//!
//! The [`Examiner`] makes a [`Bug`] of a report, from what the target printed (`messages`,
//! `criticals`, `exceptions`, `android`) and from the calls that led there (`stack`). The [`Minimizer`] shortens a case while
//! it shows the same bug: it looks at the screens on the way (`tour`), drops actions, and tries
//! `simpler` ones.
//!
//! In a campaign, the `docket` groups all that is seen. [`Triage`] gives the groups their `turns`, in which
//! their cases go through the `stages`: minimising, replays on the real clock (`confirm`), learning
//! their `timing` and whether they rest on `chance`, and filing as findings.

mod android;
mod bug;
mod chance;
mod confirm;
mod criticals;
mod docket;
mod examiner;
mod exceptions;
mod messages;
mod minimizer;
mod simpler;
mod stack;
mod stages;
mod timing;
mod tour;
mod turns;
mod work;

pub use bug::Bug;
pub use confirm::Opener;
pub use docket::Group;
pub use examiner::Examiner;
pub use minimizer::{Minimizer, shows};
pub use stack::Call;
pub use tour::{Stop, picture};
pub use turns::Budget;
pub use work::{HASTY, Triage};
