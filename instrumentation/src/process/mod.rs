//! The target's processes: what `/proc` says about each, and how to list and end them all.

mod descendants;
mod procfs;

pub use descendants::*;
pub use procfs::*;
