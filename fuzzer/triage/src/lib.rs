//! From a run that went wrong to a bug that someone can fix.
//!
//! The [`Classifier`] makes a [`Bug`] of a report. Each kind of report has its parser (`messages`,
//! `criticals`, `exceptions`, `panics`, `leaks`, `android`). What tells one bug from another is its
//! `key`, which comes from its `stack` and its `wording`. The [`Minimizer`] shortens a case while
//! it shows the same bug: it looks at the screens on the way (`tour`), drops actions, and tries
//! `simpler` ones.
//!
//! In a campaign, the `docket` groups all that is seen, once `masking` has taken secrets out of it.
//! [`Triage`] gives the groups their `turns`, in which their cases go through the `stages`: minimising,
//! replays on the real clock (`confirm`), learning their `timing` and whether they rest on `chance`,
//! and filing as findings. A resumed campaign has to `recheck` the findings that it has.

mod android;
mod bug;
mod chance;
mod classifier;
mod confirm;
mod criticals;
mod docket;
mod exceptions;
pub mod findings;
mod former;
mod key;
mod leaks;
mod masking;
mod messages;
mod minimizer;
mod panics;
mod python;
#[cfg(test)]
mod real_reports;
mod recheck;
mod simpler;
mod stack;
mod stages;
mod timing;
mod tour;
mod turns;
mod wording;
mod work;

pub use bug::Bug;
pub use classifier::Classifier;
pub use confirm::Opener;
pub use docket::Group;
pub use masking::masked_texts;
pub use minimizer::{Minimizer, shows};
pub use stack::Call;
pub use tour::{StepView, redacted_screenshot};
pub use turns::Budget;
pub use work::{SHORT_HANG_TIMEOUT, Triage};
