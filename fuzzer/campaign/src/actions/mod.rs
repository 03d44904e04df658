//! The search in which a test case is actions, perhaps on a document.
//!
//! `search` is the loop. The `scheduler` picks an entry of the `queue`, and the `executor` has a
//! mutant of it performed (`performance`), from one of the `checkpoints`. `evaluation` then has each
//! moment of the `trace` judged by `feedback`, and `trim` makes what is kept shorter. The `gallery`
//! takes pictures of screens. Entries also go to `solving` and to `probing`, whose runs are on a `stand`.

mod checkpoints;
mod evaluation;
mod executor;
mod feedback;
mod gallery;
mod hints;
mod input;
mod performance;
mod probing;
mod queue;
mod scheduler;
mod search;
mod solving;
mod stand;
mod trace;
mod trim;

pub use input::{Input, Note, Role};
pub use queue::{Queue, State};
pub(super) use search::search;
