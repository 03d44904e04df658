//! Finding a way through an application's interface.
//!
//! The `atlas` tells screens apart. The `walker` chooses what to do next on the live screen, from
//! its `memory` of what it has tried, and `moves` turns its choice into actions, or `touch` on a phone.
//! Apart from that, it can fill in `forms`.

mod atlas;
pub mod forms;
mod memory;
mod moves;
pub mod touch;
mod walker;

use std::hash::{Hash, Hasher};

pub use atlas::{Atlas, ScreenId};
pub use memory::{Effect, Memory, Position};
pub use moves::{continues, select_all};
pub use walker::{Cause, Walker};

/// The same in every campaign.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}
