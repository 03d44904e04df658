//! The kinds of sandbox, from the strongest to none.

use serde::{Deserialize, Serialize};

/// How the cause of an error begins when this machine does not allow a kind of sandbox.
pub const CANNOT_SET_UP: &str = "the sandbox cannot be set up";

/// What keeps targets from the user's files, processes and network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IsolationLevel {
    Namespaces,
    Landlock,
    None,
}
