//! Decides what the search does next. The caller runs the target and reports what came of it.
//!
//! A new test case begins as a queue entry that the [`mutators`] have changed. After its actions
//! have run, the [`Walker`] appends more, which it chooses on the live screen. [`StateAbstraction`]
//! tells it which screens count as the same, [`words`] supplies text to type, [`Documents`] files to open, and an [`action_set`]
//! supplies actions that the user has described. Each of these choices goes through a [`bandit`],
//! which favours what has lately found the most for its cost.
//!
//! Beside that, [`concolic`] solves the comparisons that random text is unlikely to pass, [`laws`] looks for
//! bugs that do not crash, and
//! [`checkpoints`] lets a run skip a prefix that has run before. Throughout the crate, a cost is an
//! estimate in milliseconds, and a reward of 1 stands for reaching new code.

mod abstraction;
pub mod action_set;
pub mod bandit;
pub mod checkpoints;
pub mod concolic;
mod documents;
pub mod heuristics;
pub mod laws;
pub mod mutators;
mod random_action;
mod repair;
pub mod rng;
mod walker;
pub mod words;

pub use abstraction::{ScreenId, StateAbstraction};
pub use documents::Documents;
pub use repair::repair;
pub use walker::canvas::may_draw;
pub use walker::history::{Effect, History, Position};
pub use walker::moves::{is_same_move, select_all};
pub use walker::{Choice, Walker, forms, touch};
