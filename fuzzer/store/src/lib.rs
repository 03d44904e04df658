//! The files that pixelfuzz keeps. Each format is read and written here, and nowhere else.
//!
//! A [`Folder`] is a campaign's locked output folder, and [`layout`] names what is in it. The
//! [`manifest`] records how the target ran, each [`finding`] has a subfolder, and [`contents`] reads
//! it all back. All writing goes through [`atomic`].

pub mod atomic;
pub mod command_map;
pub mod contents;
pub mod corpus;
pub mod coverage;
mod digest;
pub mod finding;
pub mod folder;
pub mod input_kind;
pub mod json;
pub mod known;
pub mod layout;
pub mod manifest;
mod mutex;
pub mod permissions;
pub mod redactor;
pub mod secrets;
pub mod source_tree;
pub mod stack_frame;
pub mod stored_corpus;
pub mod user_file;

pub use digest::digest;
pub use folder::{Folder, IfUsed};
pub use layout::{
    FINDING_FILE, FINDINGS, JOURNAL, MANIFEST, SCREENS, SCRIPT, files_in, is_finding,
};
pub use mutex::lock;
