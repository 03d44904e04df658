//! Test cases, and the two kinds of file that hold them: scripts and raw bytes.
//!
//! Every other crate builds on this one, so it also holds the [`Error`] that users see and the one
//! decoder for the text files that they write, [`decode_text`].

mod action;
mod assertion;
mod chord;
mod coordinate;
mod document;
mod error;
pub mod limits;
mod name;
mod parse;
mod parse_assertion;
mod print;
pub mod raw;
mod test_case;
mod text;
mod words;

pub use action::{Action, Anchor, Button, Direction, Place, Point, Secret, is_picture};
pub use assertion::{Assertion, Comparison, Condition, Law, Predicate, Subject, Value};
pub use chord::{Chord, Modifier};
pub use coordinate::Coordinate;
pub use document::Document;
pub use error::{Error, Result, printable};
pub use name::Name;
pub use parse::parse_entry;
pub use test_case::{SCRIPT_VERSION, TestCase};
pub use text::{ScriptError, decode_lossy, decode_text, read_bytes, read_limited};
pub use words::quote;
