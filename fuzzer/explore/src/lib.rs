//! Finding a way through an application's interface.
//!
//! The `atlas` tells screens apart. The `walker` chooses what to do next on the live screen, from
//! its `memory` of what it has tried, and `moves` turns its choice into actions, or `touch` on a phone.
//! Apart from that, it can fill in `forms`.

pub mod action_set;
mod atlas;
pub mod bandit;
pub mod checkpoints;
pub mod concolic;
pub mod forms;
pub mod fresh;
pub mod heuristics;
mod memory;
mod moves;
pub mod rng;
pub mod touch;
mod walker;
pub mod words;

pub use atlas::{ScreenId, StateAbstraction};
pub use memory::{Effect, Memory, Position};
pub use moves::{continues, select_all};
pub use walker::{Cause, Walker};
