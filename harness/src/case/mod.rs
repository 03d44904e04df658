//! Test cases, and the two kinds of file that hold them: scripts and raw bytes.

mod action;
mod chord;
mod coordinate;
mod file;
mod parse;
mod print;
pub mod raw;
mod words;

use serde::{Deserialize, Serialize};

pub use action::{Action, Anchor, Button, Direction, Expectation, Name, Place, Point, Relation};
pub use chord::{Chord, Modifier};
pub use coordinate::Coordinate;
pub use file::ScriptError;
pub use words::quote;

/// The version of the script format that is written, and the newest that is read.
pub const SCRIPT_VERSION: u32 = 1;

/// What one run does. It prints as a script.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestCase {
    /// The actions, in order.
    pub actions: Vec<Action>,
    /// The bytes that the actions were derived from, as long as they still match.
    pub raw: Option<Vec<u8>>,
    /// A file for the application to open.
    pub document: Option<Vec<u8>>,
}

impl TestCase {
    /// A case of these actions and nothing else.
    pub fn of_actions(actions: Vec<Action>) -> Self {
        Self {
            actions,
            ..Self::default()
        }
    }

    /// The case that any bytes stand for.
    pub fn of_raw(bytes: Vec<u8>) -> Self {
        Self {
            actions: raw::actions(&bytes),
            raw: Some(bytes),
            document: None,
        }
    }

    /// What is stored for it: its raw bytes if it has them, or else its script.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.raw
            .clone()
            .unwrap_or_else(|| self.to_string().into_bytes())
    }
}
