//! Noticing that a run fills the disk.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::paths::{LAYERS, SCRATCH_FOLDER};

/// What one run may write.
pub const MOST_BYTES: u64 = 1 << 30;

/// The folder that targets write in, and what its file system had left when a run began.
pub struct DiskQuota {
    folder: &'static Path,
    free: u64,
}

fn free_at(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |all| all.f_bfree.saturating_mul(all.f_frsize))
}

/// The bytes that the files in a folder take up.
pub fn size_of(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).min_depth(1).into_iter().flatten();
    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.blocks() * 512));
    sizes.sum()
}

impl DiskQuota {
    /// Begins to measure what targets write.
    pub fn start() -> Self {
        let folder = SCRATCH_FOLDER
            .get()
            .map_or(LAYERS.as_ref(), PathBuf::as_path);
        Self {
            folder,
            free: free_at(folder),
        }
    }

    /// Other programs may use the same disk, so a loss of free space is only the reason to measure.
    pub fn is_exceeded(&self) -> bool {
        self.free.saturating_sub(free_at(self.folder)) > MOST_BYTES
            && size_of(self.folder) > MOST_BYTES
    }
}
