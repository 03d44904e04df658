//! The one family of fonts that targets get. Fonts decide the size of nearly every widget.

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const MAIN_FILE: &str = "DejaVuSans.ttf";

/// Where `DejaVu` is installed.
#[derive(Clone, Debug)]
pub struct Fonts {
    /// The folder of its files.
    pub folder: PathBuf,
    /// Tells one release of the main file from another.
    pub digest: u64,
}

impl Fonts {
    /// Looks among the system's fonts.
    pub fn find() -> Result<Self> {
        let roots = ["/usr/share/fonts", "/usr/local/share/fonts"];
        let folder = roots
            .into_iter()
            .find_map(|root| search(root.as_ref(), 3))
            .ok_or_else(|| {
                Error::new("the DejaVu fonts are not installed")
                    .cure("Run: sudo apt install fonts-dejavu-core")
            })?;
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(&std::fs::read(folder.join(MAIN_FILE))?);
        Ok(Self {
            folder,
            digest: hasher.finish(),
        })
    }

    /// A whole configuration for fontconfig, in place of the system's and the user's.
    pub(super) fn configuration(&self) -> String {
        let folder = self
            .folder
            .to_string_lossy()
            .replace('&', "&amp;")
            .replace('<', "&lt;");
        include_str!("fonts.conf").replace("FOLDER", &folder)
    }
}

fn search(folder: &Path, depth: u8) -> Option<PathBuf> {
    if folder.join(MAIN_FILE).is_file() {
        return Some(folder.into());
    }
    let depth = depth.checked_sub(1)?;
    let mut entries: Vec<_> = folder
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    entries.sort();
    entries.iter().find_map(|entry| search(entry, depth))
}
