//! From a failed run to a finding that someone can fix.
//!
//! To follow a run, read these files in order:
//!
//! 1. `classifier.rs` asks the `oracles` which bugs the run shows. They use the `parsers` to read
//!    what the target has printed, and `dedup` to give each bug a key.
//! 2. `state_machine.rs` sorts bugs into `buckets`, and takes their cases through `masking`,
//!    minimising and the `verifier`, when the `scheduler` gives them time.
//! 3. `pruner.rs` cuts a long case down, and `minimizer.rs` shortens what is left.
//! 4. `finding_writer.rs` writes the finding's folder.

mod base;
mod buckets;
mod bug;
mod classifier;
mod dedup;
mod difference;
mod finding_writer;
mod known;
mod launcher;
mod masking;
mod minimizer;
mod oracles;
mod other_display;
mod parsers;
mod pruner;
mod reduction;
pub mod replay;
mod scheduler;
mod simplify;
mod state_machine;
mod step_view;
mod target;
mod timing;
mod verifier;

pub use base::BaseBuild;
pub use bug::{Bug, BugClass};
pub use classifier::Classifier;
pub use difference::{Builds, Difference};
pub use finding_writer::{Config, Instructions, Renderer, Reproduction};
pub use launcher::Opener;
pub use masking::{masked_texts, reveals, types_text};
pub use minimizer::minimize;
pub use reduction::{Reduced, Reduction};
pub use scheduler::Budget;
pub use state_machine::{SHORT_HANG_TIMEOUT, Sighting, Triage};
pub use step_view::{StepView, redacted_screenshot};
pub use verifier::POISON;
