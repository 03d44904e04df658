//! Noticing that a run fills the disk.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What one run may write.
pub const MOST_BYTES: u64 = 1 << 30;

/// The folder that targets write in, and what its file system had left when a run began.
#[derive(Clone, Copy)]
pub struct Room {
    folder: &'static Path,
    free: u64,
}

fn free_at(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |all| all.f_bfree.saturating_mul(all.f_frsize))
}

/// The bytes that the files in a folder take up.
pub fn size_of(folder: &Path) -> u64 {
    let (mut folders, mut size): (Vec<PathBuf>, _) = (vec![folder.into()], 0);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            size += metadata.blocks() * 512;
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    size
}

impl Room {
    pub(super) fn new(folder: &'static Path) -> Self {
        Self {
            folder,
            free: free_at(folder),
        }
    }

    /// Other programs may use the same disk, so a loss of free space is only the reason to look.
    pub fn is_used_up(&self) -> bool {
        self.free.saturating_sub(free_at(self.folder)) > MOST_BYTES
            && size_of(self.folder) > MOST_BYTES
    }
}
