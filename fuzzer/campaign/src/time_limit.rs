//! The time that an input's actions get.

use serde::{Deserialize, Serialize};

/// How long the application may be busy with one action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TimeLimit {
    /// A few times as long as the action usually takes.
    Adaptive,
    /// `SHORT_HANG_TIMEOUT`, after which a stack tells whether this is a known hang.
    Short,
    /// As long as makes a hang.
    Full,
}
