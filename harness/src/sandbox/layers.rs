//! Overlays whose changes can be dropped after each run.
//!
//! A tree's layers are, from the top: what this run wrote, what was written before each checkpoint
//! on its way and before the snapshot (`saved_layers`), a few folders of our own, and the user's files.
//! A tree may lie within another, and is then mounted anew whenever that one is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;
use rustix::mount::{UnmountFlags, unmount};

use super::paths::{LAYERS, SOCKETS, VIEW, X_SOCKETS, under};
use super::saved_layers::SavedLayers;
use super::{disk_quota, home, mounts};

/// All overlays of the view.
#[derive(Default)]
pub struct Layers {
    /// Once they are mounted, each comes before those within it.
    trees: Vec<Tree>,
    /// Single files that are bound in a tree: where they are kept, and where targets see them.
    files: Vec<(PathBuf, PathBuf)>,
    /// The free inodes and blocks that the layers had at the last check.
    free: (u64, u64),
}

struct Tree {
    /// Where targets see it.
    path: PathBuf,
    /// Holds its layers, whose names need no quoting in mount options.
    folder: PathBuf,
    /// The user's files, if it shows any.
    lower: Option<PathBuf>,
    mode: u32,
    /// What is mounted under the top layer.
    saved: SavedLayers,
    /// Whether the overlay from before the snapshot is still mounted below this one.
    covers_another: bool,
    /// Numbers the top layers, since the kernel may hold on to one for a moment after its unmounting.
    generation: u64,
    /// When the top layer last changed before the run.
    clean_since: (i64, i64),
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

    /// Shows the file `source` read-only at `path`, where there must be a file already.
    pub fn add_file(&mut self, path: &Path, source: &Path) -> io::Result<()> {
        let kept = PathBuf::from(format!("/lowers/file-{}", self.files.len()));
        fs::create_dir_all("/lowers")?;
        mounts::bind_read_only(source, &kept)?;
        self.files.push((kept, path.into()));
        Ok(())
    }

    /// The innermost tree that has a path in it.
    fn tree_of(&self, path: &Path) -> Option<&Tree> {
        let around = self
            .trees
            .iter()
            .filter(|tree| path.starts_with(&tree.path));
        around.max_by_key(|tree| &tree.path)
    }

    /// Where to put what targets are to find at `path`, before the trees are mounted.
    pub fn seed_of(&self, path: &Path) -> PathBuf {
        let in_tree = self.tree_of(path).and_then(|tree| {
            let rest = path.strip_prefix(&tree.path).ok()?;
            Some(tree.folder.join("seed").join(rest))
        });
        in_tree.unwrap_or_else(|| under(VIEW, path))
    }

    /// Sees to it that a folder for temporary files is there, whatever else is shown.
    pub fn require_writable(&mut self, folder: &Path) -> io::Result<()> {
        let seed = self.seed_of(folder);
        if seed.is_symlink() {
            return Ok(());
        }
        // A tree of its own spares those around it a new mount after each write.
        let is_empty =
            !seed.exists() && self.tree_of(folder).is_none_or(|tree| tree.lower.is_none());
        fs::create_dir_all(&seed)?;
        match self.trees.iter_mut().find(|tree| tree.path == folder) {
            Some(tree) => tree.mode = 0o1777,
            None if is_empty => drop(self.add_empty(folder, 0o1777)?),
            None => fs::set_permissions(seed, Permissions::from_mode(0o1777))?,
        }
        Ok(())
    }

    /// Gives the folders that we have made the same date in every sandbox.
    pub fn date_seeds(&self) -> io::Result<()> {
        self.trees
            .iter()
            .try_for_each(|tree| home::date_folders(&tree.folder.join("seed")))
    }

    fn add_tree(&mut self, path: &Path, lower: Option<PathBuf>, mode: u32) -> io::Result<PathBuf> {
        let folder = PathBuf::from(format!("{LAYERS}/{}", self.trees.len()));
        let seed = folder.join("seed");
        fs::create_dir_all(&seed)?;
        self.trees.push(Tree {
            path: path.into(),
            folder,
            lower,
            mode,
            saved: SavedLayers::default(),
            covers_another: false,
            generation: 0,
            clean_since: (0, 0),
        });
        Ok(seed)
    }

    /// Writing needs a copy of each folder on the way, and an overlay cannot copy another user's. This
    /// puts folders of our own in front of those that lead to `folder`.
    pub fn make_writable_path_to(&self, folder: &Path) -> io::Result<()> {
        self.tree_of(folder)
            .map_or(Ok(()), |_| fs::create_dir_all(self.seed_of(folder)))
    }

    /// Mounts the trees. One whose file system cannot carry an overlay stays an empty folder.
    pub fn mount_all(&mut self) -> io::Result<()> {
        self.make_writable_path_to(X_SOCKETS.as_ref())?;
        self.trees.sort_by(|one, other| one.path.cmp(&other.path));
        let mut failure = None;
        self.trees.retain_mut(|tree| match tree.mount() {
            Err(error) if tree.lower.is_none() => failure.replace(error).is_some(),
            result => result.is_ok(),
        });
        failure.map_or(Ok(()), Err)?;
        self.bind_within(&["/".into()])
    }

    pub fn seal_sockets() -> io::Result<()> {
        // The targets' namespace gets a mount as it is made, and misses later changes to it.
        mounts::make_read_only(SOCKETS, false)?;
        Self::show_sockets()
    }

    fn show_sockets() -> io::Result<()> {
        mounts::bind(SOCKETS, under(VIEW, X_SOCKETS))
    }

    /// Binds the sockets and the single files that lie in these folders.
    fn bind_within(&self, folders: &[PathBuf]) -> io::Result<()> {
        let is_within = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        for (kept, path) in self.files.iter().filter(|(_, path)| is_within(path)) {
            mounts::bind(kept, under(VIEW, path))?;
        }
        if is_within(X_SOCKETS.as_ref()) {
            Self::show_sockets()?;
        }
        Ok(())
    }

    /// Applies `change` to each tree. It gets the tree's index and whether the tree's mount is gone
    /// with one around it, and tells whether it has mounted the tree anew.
    fn for_each(
        &mut self,
        mut change: impl FnMut(usize, &mut Tree, bool) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut renewed: Vec<PathBuf> = Vec::new();
        for (index, tree) in self.trees.iter_mut().enumerate() {
            let is_gone = renewed.iter().any(|outer| tree.path.starts_with(outer));
            if change(index, tree, is_gone).cannot(format_args!("reset {}", tree.path.display()))? {
                renewed.push(tree.path.clone());
            }
        }
        self.bind_within(&renewed)
    }

    /// Whatever is written to a clean overlay takes an inode or a block. If other programs use the
    /// same disk, they could hide that by chance.
    pub fn may_have_changed(&mut self) -> bool {
        let free = rustix::fs::statfs(LAYERS).map_or((0, 0), |all| (all.f_ffree, all.f_bfree));
        std::mem::replace(&mut self.free, free) != free
    }

    /// The bytes that this run has written.
    pub fn written(&self) -> u64 {
        self.trees
            .iter()
            .map(|tree| disk_quota::size_of(&tree.top()))
            .sum()
    }

    pub fn revert(&mut self, files: &[SavedLayers]) -> io::Result<()> {
        self.for_each(|index, tree, is_gone| {
            let wanted = files.get(index).cloned().unwrap_or_default();
            let is_stale = is_gone || wanted != tree.saved || tree.is_dirty()?;
            if is_stale {
                tree.unmount(is_gone)?;
                fs::remove_dir_all(tree.top())?;
                tree.saved = wanted;
                tree.mount()?;
            }
            Ok(is_stale)
        })?;
        self.may_have_changed();
        Ok(())
    }

    /// Nothing may use the files again before the next [`Self::revert`].
    pub fn save(&mut self, pinned: &[PathBuf]) -> io::Result<Vec<SavedLayers>> {
        let all = self.trees.iter_mut().map(|tree| tree.save(pinned));
        all.collect()
    }

    /// The old overlays stay mounted below the new ones. Frozen processes have files open in them,
    /// and `/proc` could not tell their paths otherwise.
    pub fn commit(&mut self, pinned: &[PathBuf]) -> io::Result<Vec<SavedLayers>> {
        let files = self.save(pinned)?;
        self.for_each(|index, tree, _| {
            fs::rename(tree.top(), tree.folder.join("covered"))?;
            (tree.saved, tree.covers_another) = (files[index].clone(), true);
            tree.mount().map(|()| true)
        })?;
        Ok(files)
    }

    pub fn discard(&mut self) -> io::Result<()> {
        self.for_each(|_, tree, is_gone| tree.discard(is_gone))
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
        self.saved.place_pins(&upper)?;
        fs::set_permissions(&upper, Permissions::from_mode(self.mode | 0o700))?;
        home::date_folder(&upper)?;

        let lowers = self
            .saved
            .layers()
            .chain([self.folder.join("seed")])
            .chain(self.lower.clone());
        let lowers: Vec<_> = lowers.map(|lower| lower.display().to_string()).collect();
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

    fn unmount(&self, is_gone: bool) -> io::Result<()> {
        if !is_gone {
            unmount(under(VIEW, &self.path), UnmountFlags::DETACH)?;
        }
        Ok(())
    }

    fn is_dirty(&self) -> io::Result<bool> {
        let upper = self.top().join("upper");
        Ok(changed_at(&upper)? != self.clean_since || fs::read_dir(upper)?.next().is_some())
    }

    fn save(&mut self, pinned: &[PathBuf]) -> io::Result<SavedLayers> {
        if !self.is_dirty()? {
            return Ok(self.saved.clone());
        }
        self.clean_since = (0, 0);
        let pinned = pinned
            .iter()
            .filter_map(|path| path.strip_prefix(&self.path).ok());
        let folder = self.folder.join(format!("saved-{}", self.generation));
        self.saved.and(&self.top().join("upper"), pinned, folder)
    }

    fn discard(&mut self, is_gone: bool) -> io::Result<bool> {
        if !std::mem::take(&mut self.covers_another) {
            return Ok(false);
        }
        for layer in [self.top(), self.folder.join("covered")] {
            self.unmount(is_gone)?;
            fs::remove_dir_all(layer)?;
        }
        self.saved = SavedLayers::default();
        self.mount().map(|()| true)
    }
}

fn changed_at(path: &Path) -> io::Result<(i64, i64)> {
    path.metadata()
        .map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}
