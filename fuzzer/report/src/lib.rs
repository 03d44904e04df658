//! What people and build servers read.
//!
//! For one finding, [`instructions()`] writes the `steps` in words and the `reproducer` script. For a
//! campaign there are the [`summary()`], the HTML [`page()`], and [`markdown`] and [`sarif`] for code
//! review. `replay` writes [`junit`], and
//! `coverage` prints its [`reach`] and writes [`lcov`]. The analyses use [`drawing`] for their models.

mod assertions;
mod chart;
mod coverage;
pub mod drawing;
mod finding_view;
mod html;
mod instructions;
pub mod junit;
pub mod lcov;
mod map;
pub mod markdown;
mod page;
pub mod reach;
mod reproducer;
pub mod sarif;
mod steps;
mod summary;
mod symbol_packages;

use pixelfuzz_harness::Result;
use pixelfuzz_store::Folder;
use pixelfuzz_store::contents::Contents;

pub use coverage::changed_lines;
pub use html::{frame, lines, picture};
pub use instructions::instructions;
pub use page::page;
pub use summary::{overview, summary};

/// The name of the report in an output folder.
pub const FILE_NAME: &str = "report.html";

/// Makes the report again from what the folder holds.
pub fn refresh(folder: &Folder) -> Result<()> {
    folder.replace(FILE_NAME, page(&Contents::read(folder.path())).as_bytes())
}
