//! Test cases, and the two kinds of file that hold them: scripts and raw bytes.

mod action;
mod chord;
mod coordinate;
mod document;
mod file;
mod parse;
mod print;
pub mod raw;
mod words;

use serde::{Deserialize, Serialize};

pub use action::{
    Action, Anchor, Button, Direction, Expectation, Name, Place, Point, Relation, Secret,
};
pub use chord::{Chord, Modifier};
pub use coordinate::Coordinate;
pub use document::Document;
pub use file::{ScriptError, decode_text, read_bytes, read_limited};
pub use parse::parse_entry;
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
    pub document: Option<Document>,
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

    /// The bare bytes for file mode or for a driver.
    pub fn of_input(bytes: Vec<u8>) -> Self {
        Self {
            document: Some(Document::bare(bytes)),
            ..Self::default()
        }
    }

    /// Its bytes, if it is nothing but those.
    pub fn input(&self) -> Option<&[u8]> {
        self.document
            .as_ref()
            .filter(|one| one.name.is_empty())
            .map(|one| &one.bytes[..])
    }

    /// Other actions on the same document.
    #[must_use]
    pub fn with_actions(&self, actions: Vec<Action>) -> Self {
        Self {
            actions,
            raw: None,
            document: self.document.clone(),
        }
    }

    /// The number of its actions, and then the length of its document. Less is simpler.
    pub fn size(&self) -> (usize, usize) {
        (
            self.actions.len(),
            self.document.as_ref().map_or(0, |one| one.bytes.len()),
        )
    }

    /// What is stored for it: its bytes if it is made of those, or else its script.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes = self.raw.as_deref().or(self.input());
        bytes.map_or_else(|| self.to_string().into_bytes(), <[u8]>::to_vec)
    }
}
