//! Overlays whose changes can be dropped after each run.
//!
//! A tree's layers are, from the top: what this run wrote, what was written before the snapshot, a
//! few folders of our own, and the user's files.

use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pixelfuzz_instrumentation::Context;
use rustix::mount::{UnmountFlags, unmount};

use super::SOCKETS;
use super::mounts::{self, under};
use super::view::VIEW;

const X_SOCKETS: &str = "/tmp/.X11-unix";

/// All overlays of the view.
#[derive(Default)]
pub struct Layers {
    trees: Vec<Tree>,
}

struct Tree {
    /// Where targets see it.
    path: PathBuf,
    /// Holds its layers, whose names need no quoting in mount options.
    folder: PathBuf,
    /// The user's files, if it shows any.
    lower: Option<PathBuf>,
    mode: u32,
    is_committed: bool,
    pins: Vec<Pin>,
    /// Numbers the top layers, since the kernel may hold on to one for a moment after its unmounting.
    generation: u64,
    /// When the top layer last changed before the run.
    clean_since: (i64, i64),
}

/// A file that a frozen process has open for writing. `SQLite` stops writing when a file's inode
/// changes, as it does when an overlay copies it up, so the same inode goes into every top layer.
struct Pin {
    within_tree: PathBuf,
    kept_at: PathBuf,
    contents: Vec<u8>,
}

impl Layers {
    /// Shows the folder `source` at `path`.
    pub fn add(&mut self, path: &Path, source: &Path) -> io::Result<()> {
        let lower = PathBuf::from(format!("/lowers/{}", self.trees.len()));
        mounts::bind_read_only(source, &lower)?;
        let mode = source.metadata()?.mode();
        self.add_tree(path, Some(lower), mode).map(drop)
    }

    /// Shows nothing of the user's at `path`. Returns a folder for its first contents.
    pub fn add_empty(&mut self, path: &Path, mode: u32) -> io::Result<PathBuf> {
        self.add_tree(path, None, mode)
    }

    fn add_tree(&mut self, path: &Path, lower: Option<PathBuf>, mode: u32) -> io::Result<PathBuf> {
        let folder = PathBuf::from(format!("/layers/{}", self.trees.len()));
        let seed = folder.join("seed");
        fs::create_dir_all(&seed)?;
        self.trees.push(Tree {
            path: path.into(),
            folder,
            lower,
            mode,
            is_committed: false,
            pins: Vec::new(),
            generation: 0,
            clean_since: (0, 0),
        });
        Ok(seed)
    }

    /// Writing needs a copy of each folder on the way, and an overlay cannot copy another user's. This
    /// puts folders of our own in front of those that lead to `folder`.
    pub fn open_the_way_to(&self, folder: &Path) -> io::Result<()> {
        self.trees
            .iter()
            .try_for_each(|tree| match folder.strip_prefix(&tree.path) {
                Ok(rest) => fs::create_dir_all(tree.folder.join("seed").join(rest)),
                Err(_) => Ok(()),
            })
    }

    /// Mounts the trees. One whose file system cannot carry an overlay stays an empty folder.
    pub fn mount_all(&mut self) -> io::Result<()> {
        fs::create_dir_all(under(VIEW, X_SOCKETS))?;
        self.open_the_way_to(X_SOCKETS.as_ref())?;
        let mut failure = None;
        self.trees.retain_mut(|tree| match tree.mount() {
            Err(error) if tree.lower.is_none() => failure.replace(error).is_some(),
            result => result.is_ok(),
        });
        failure.map_or_else(Self::show_sockets, Err)
    }

    pub fn seal_sockets() -> io::Result<()> {
        // The targets' namespace gets a mount as it is made, and misses later changes to it.
        mounts::make_read_only(SOCKETS, false)?;
        Self::show_sockets()
    }

    fn show_sockets() -> io::Result<()> {
        mounts::bind(SOCKETS, under(VIEW, X_SOCKETS))
    }

    /// Applies `change`, which tells whether it mounted the tree anew, to each tree.
    fn for_each(&mut self, change: impl Fn(&mut Tree) -> io::Result<bool>) -> io::Result<()> {
        let mut sockets_are_gone = false;
        for tree in &mut self.trees {
            let is_new = change(tree).cannot(format_args!("reset {}", tree.path.display()))?;
            sockets_are_gone |= is_new && Path::new(X_SOCKETS).starts_with(&tree.path);
        }
        if sockets_are_gone {
            Self::show_sockets()
        } else {
            Ok(())
        }
    }

    pub fn revert(&mut self) -> io::Result<()> {
        self.for_each(|tree| {
            let is_dirty = tree.is_dirty()?;
            if is_dirty {
                tree.unmount()?;
                fs::remove_dir_all(tree.top())?;
                tree.mount()?;
            }
            Ok(is_dirty)
        })
    }

    pub fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<()> {
        self.for_each(|tree| tree.commit(pinned).map(|()| true))
    }

    pub fn discard(&mut self) -> io::Result<()> {
        self.for_each(Tree::discard)
    }
}

impl Tree {
    /// Holds the top layer and the overlay's working folder.
    fn top(&self) -> PathBuf {
        self.folder.join(self.generation.to_string())
    }

    fn mount(&mut self) -> io::Result<()> {
        self.generation += 1;
        let (upper, work) = (self.top().join("upper"), self.top().join("work"));
        fs::create_dir_all(&upper)?;
        fs::create_dir(&work)?;
        let committed = self.folder.join("committed/files");
        for pin in &self.pins {
            pin.place(&upper, &committed)?;
        }
        fs::set_permissions(&upper, Permissions::from_mode(self.mode | 0o700))?;
        // File dialogs show this date.
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        File::open(&upper)?.set_times(FileTimes::new().set_modified(long_ago))?;

        let lowers = [
            self.is_committed.then_some(committed),
            Some(self.folder.join("seed")),
            self.lower.clone(),
        ];
        let lowers: Vec<_> = lowers
            .iter()
            .flatten()
            .map(|lower| lower.to_string_lossy())
            .collect();
        let options = format!(
            "userxattr,volatile,lowerdir={},upperdir={},workdir={}",
            lowers.join(":"),
            upper.display(),
            work.display(),
        );
        mounts::new("overlay", under(VIEW, &self.path), &options)?;
        self.clean_since = changed_at(&upper)?;
        Ok(())
    }

    fn unmount(&self) -> io::Result<()> {
        Ok(unmount(under(VIEW, &self.path), UnmountFlags::DETACH)?)
    }

    fn is_dirty(&self) -> io::Result<bool> {
        let upper = self.top().join("upper");
        Ok(changed_at(&upper)? != self.clean_since || fs::read_dir(upper)?.next().is_some())
    }

    /// The old overlay stays mounted below the new one. Frozen processes have files open in it, and
    /// `/proc` could not tell their paths otherwise.
    fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<()> {
        let (upper, committed) = (self.top().join("upper"), self.folder.join("committed"));
        fs::create_dir_all(committed.join("files"))?;
        for within_tree in pinned
            .iter()
            .filter_map(|path| path.strip_prefix(&self.path).ok())
        {
            let kept_at = committed.join(self.pins.len().to_string());
            if fs::rename(upper.join(within_tree), &kept_at).is_ok() {
                let contents = fs::read(&kept_at)?;
                self.pins.push(Pin {
                    within_tree: within_tree.into(),
                    kept_at,
                    contents,
                });
            }
        }
        // The kernel complains of a layer that is another overlay's top, so its entries move.
        for entry in fs::read_dir(&upper)?.collect::<io::Result<Vec<_>>>()? {
            fs::rename(
                entry.path(),
                committed.join("files").join(entry.file_name()),
            )?;
        }
        fs::rename(self.top(), committed.join("covered"))?;
        self.is_committed = true;
        self.mount()
    }

    fn discard(&mut self) -> io::Result<bool> {
        if !std::mem::take(&mut self.is_committed) {
            return Ok(false);
        }
        self.pins.clear();
        for layer in [self.top(), self.folder.join("committed")] {
            self.unmount()?;
            fs::remove_dir_all(layer)?;
        }
        self.mount().map(|()| true)
    }
}

impl Pin {
    fn place(&self, upper: &Path, committed: &Path) -> io::Result<()> {
        let folders: Vec<_> = self.within_tree.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev().skip(1) {
            fs::create_dir_all(upper.join(folder))?;
            fs::set_permissions(
                upper.join(folder),
                committed.join(folder).metadata()?.permissions(),
            )?;
        }
        // It may be mapped, so it is never shorter than it has to be.
        let file = File::options().write(true).open(&self.kept_at)?;
        file.set_len(self.contents.len() as u64)?;
        file.write_all_at(&self.contents, 0)?;
        fs::hard_link(&self.kept_at, upper.join(&self.within_tree))
    }
}

fn changed_at(path: &Path) -> io::Result<(i64, i64)> {
    path.metadata()
        .map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}
