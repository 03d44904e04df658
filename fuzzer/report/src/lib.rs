//! `report.html`, made from nothing but a campaign's folder: its `contents` are read, and laid out
//! as a `page` with a `chart` or two.

mod chart;
mod contents;
pub mod drawing;
pub mod junit;
pub mod lcov;
mod page;
pub mod reach;

use pixelfuzz_harness::Result;

pub use contents::Contents;
pub use page::{frame, lines, page, picture};

use pixelfuzz_store::Folder;

pub const FILE_NAME: &str = "report.html";
pub use pixelfuzz_store::SCREENS;

pub fn refresh(folder: &Folder) -> Result<()> {
    folder.replace(FILE_NAME, page(&Contents::read(folder.path())).as_bytes())
}
