//! `report.html`, made from nothing but a campaign's folder: its `contents` are read, and laid out
//! as a `page` with a `chart` or two.

mod chart;
mod contents;
mod page;

use pixelfuzz_harness::Result;

pub use contents::Contents;
pub use page::{frame, lines, page, picture};

use crate::campaign::Folder;

pub const FILE_NAME: &str = "report.html";
/// The folder with a picture and a script for each screen.
pub const SCREENS: &str = "screens";

pub fn refresh(folder: &Folder) -> Result<()> {
    folder.replace(FILE_NAME, page(&Contents::read(folder.path())).as_bytes())
}
