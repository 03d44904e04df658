//! Finding a way through an application's interface.
//!
//! The `atlas` tells screens apart. The `walker` chooses what to do next on the live screen, from
//! its `memory` of what it has tried, and `moves` turns its choice into actions, or `touch` on a phone.
//! Apart from that, it can fill in `forms`.

mod abstraction;
pub mod action_set;
pub mod bandit;
pub mod checkpoints;
pub mod concolic;
pub mod forms;
pub mod heuristics;
mod history;
mod moves;
pub mod mutators;
mod random_action;
pub mod rng;
pub mod touch;
mod walker;
pub mod words;

pub use abstraction::{ScreenId, StateAbstraction};
pub use history::{Effect, History, Position};
pub use moves::{is_same_move, select_all};
pub use walker::{Choice, Walker};
