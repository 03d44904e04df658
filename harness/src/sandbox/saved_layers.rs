//! What was written in one tree before a snapshot or a checkpoint, as layers for an overlay.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Each makes every lookup slower, and their paths must fit in a page of mount options.
const MOST_LAYERS: usize = 16;

/// Layers, the newest first. Each is removed with its last user.
#[derive(Clone, Default)]
pub struct SavedLayers(Vec<Rc<Layer>>);

struct Layer {
    folder: PathBuf,
    /// Those of older layers too.
    pins: Vec<Pin>,
}

/// A file that a frozen process has open for writing. `SQLite` stops writing when a file's inode
/// changes, as it does when an overlay copies it up, so the same inode goes into every top layer.
struct Pin {
    within_tree: PathBuf,
    kept_at: PathBuf,
    contents: Vec<u8>,
}

impl PartialEq for SavedLayers {
    fn eq(&self, other: &Self) -> bool {
        self.0.first().map(Rc::as_ptr) == other.0.first().map(Rc::as_ptr)
    }
}

impl SavedLayers {
    pub fn layers(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().map(|layer| layer.files())
    }

    /// These layers under a new one in `folder`, which takes the contents of the top layer `upper`.
    pub fn and<'a>(
        &self,
        upper: &Path,
        pinned: impl Iterator<Item = &'a Path>,
        folder: PathBuf,
    ) -> io::Result<Self> {
        if self.0.len() == MOST_LAYERS {
            return Err(io::Error::other("its files have too many layers"));
        }
        let mut layer = Layer {
            folder,
            pins: Vec::new(),
        };
        fs::create_dir_all(layer.files())?;
        // An old pin must not get into a layer, under any name: its contents keep being replaced.
        for pin in self.0.first().iter().flat_map(|newest| &newest.pins) {
            layer.pin(upper, &pin.within_tree)?;
        }
        for within_tree in pinned.filter(|path| upper.join(path).exists()) {
            layer.pin(upper, within_tree)?;
        }
        // The kernel complains of a layer that is another overlay's top, so its entries move.
        for entry in fs::read_dir(upper)?.collect::<io::Result<Vec<_>>>()? {
            fs::rename(entry.path(), layer.files().join(entry.file_name()))?;
        }
        Ok(Self([&[Rc::new(layer)], &self.0[..]].concat()))
    }

    /// Puts the pinned files into a new top layer.
    pub fn place_pins(&self, upper: &Path) -> io::Result<()> {
        self.0.first().map_or(Ok(()), |newest| {
            let files = newest.files();
            newest
                .pins
                .iter()
                .try_for_each(|pin| pin.place(upper, &files))
        })
    }
}

impl Layer {
    fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    fn pin(&mut self, upper: &Path, within_tree: &Path) -> io::Result<()> {
        let kept_at = self.folder.join(self.pins.len().to_string());
        fs::rename(upper.join(within_tree), &kept_at)?;
        self.pins.push(Pin {
            within_tree: within_tree.into(),
            contents: fs::read(&kept_at)?,
            kept_at,
        });
        Ok(())
    }
}

impl Drop for Layer {
    fn drop(&mut self) {
        // What is left behind goes with the sandbox.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Pin {
    fn place(&self, upper: &Path, layer: &Path) -> io::Result<()> {
        let folders: Vec<_> = self.within_tree.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev().skip(1) {
            fs::create_dir_all(upper.join(folder))?;
            fs::set_permissions(
                upper.join(folder),
                layer.join(folder).metadata()?.permissions(),
            )?;
        }
        // It may be mapped, so it is never shorter than it has to be.
        let file = File::options().write(true).open(&self.kept_at)?;
        file.set_len(self.contents.len() as u64)?;
        file.write_all_at(&self.contents, 0)?;
        fs::hard_link(&self.kept_at, upper.join(&self.within_tree))
    }
}
