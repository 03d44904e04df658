//! What people and build servers read.
//!
//! For one finding, [`instructions()`] writes the `steps` in words and the `reproducer` script. For a
//! campaign there are the [`summary()`] and the HTML [`page()`]. `replay` writes [`junit`], and
//! `coverage` prints its [`reach`] and writes [`lcov`]. The analyses use [`drawing`] for their models.

mod chart;
pub mod drawing;
mod instructions;
pub mod junit;
pub mod lcov;
mod map;
mod page;
pub mod reach;
mod reproducer;
mod steps;
mod summary;

use pixelfuzz_harness::Result;
use pixelfuzz_store::Folder;
use pixelfuzz_store::contents::Contents;

pub use instructions::instructions;
pub use page::{frame, lines, page, picture};
pub use summary::{overview, summary};

/// The name of the report in an output folder.
pub const FILE_NAME: &str = "report.html";

/// Makes the report again from what the folder holds.
pub fn refresh(folder: &Folder) -> Result<()> {
    folder.replace(FILE_NAME, page(&Contents::read(folder.path())).as_bytes())
}
