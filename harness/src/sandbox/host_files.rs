//! Putting the host's files that the rules show into the view, each at its own path.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::XattrFlags;

use super::layers::Layers;
use super::mounts;
use super::paths::{HOST, VIEW, entries, is_replaced, under};
use super::visibility::{Rule, Visibility};

/// An overlay needs a folder, so a single file is copied. Beyond these sizes it is bound read-only,
/// as the copies are in memory.
const MOST_BYTES_OF_A_COPY: u64 = 32 << 20;
const MOST_BYTES_OF_COPIES: u64 = 128 << 20;

/// What the view has at a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Backing {
    /// The view's own root, which is read-only.
    Root,
    /// A tree, with nothing of the host's at this place.
    Empty,
    Overlay,
    Bind,
}

pub struct HostFiles<'a> {
    visibility: &'a Visibility,
    layers: &'a mut Layers,
    mount_points: &'a [PathBuf],
    /// The folder of our own layers.
    disk: Option<&'a Path>,
    copied: u64,
}

impl<'a> HostFiles<'a> {
    pub fn show(
        visibility: &'a Visibility,
        layers: &'a mut Layers,
        mount_points: &'a [PathBuf],
        disk: Option<&'a Path>,
    ) -> io::Result<()> {
        let mut host = Self {
            visibility,
            layers,
            mount_points,
            disk,
            copied: 0,
        };
        host.descend("/".as_ref(), Backing::Root)
    }

    /// The kernel refuses an overlay on such a folder, as it would uncover what the mounts hide.
    fn has_mounts_below(&self, folder: &Path) -> bool {
        self.mount_points
            .iter()
            .any(|point| point != folder && point.starts_with(folder))
    }

    /// Goes on with those entries of a folder for which its backing does not do what the rules say.
    fn descend(&mut self, folder: &Path, backing: Backing) -> io::Result<()> {
        let visibility = self.visibility;
        let special = visibility.rules_below(folder).map(|(path, _)| path);
        let mut names: BTreeSet<_> = special
            .chain(visibility.required_folders())
            .filter_map(|path| Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned()))
            .collect();
        if visibility.rule_for(folder).shows() && matches!(backing, Backing::Root | Backing::Empty)
        {
            let all = entries(&under(HOST, folder));
            names.extend(all.iter().filter_map(|path| Some(path.file_name()?.into())));
        }
        for path in names.into_iter().map(|name| folder.join(name)) {
            if path.starts_with("/run") && is_replaced(&path) {
                // The view has its own, but disks are mounted there too.
                self.descend(&path, Backing::Empty)?;
            } else if !is_replaced(&path)
                && !path.ends_with(".X11-unix")
                && Some(&*path) != self.disk
            {
                self.visit(&path, backing)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, path: &Path, above: Backing) -> io::Result<()> {
        let rule = self.visibility.rule_for(path);
        let backing = match above {
            Backing::Overlay | Backing::Bind if rule.shows() => Some(above),
            Backing::Root if rule == Rule::System => {
                mounts::bind_read_only(under(HOST, path), under(VIEW, path))?;
                Some(Backing::Bind)
            }
            _ if rule.shows() => self.show_entry(path, above)?,
            _ => self.hide_entry(path, above)?,
        };
        backing.map_or(Ok(()), |backing| self.descend(path, backing))
    }

    /// Leaves out what cannot be read, or is neither file, folder nor link.
    fn show_entry(&mut self, path: &Path, above: Backing) -> io::Result<Option<Backing>> {
        let (source, place) = (under(HOST, path), self.layers.seed_of(path));
        let Ok(metadata) = source.symlink_metadata() else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let _ = fs::read_link(&source).and_then(|target| symlink(target, &place));
        } else if metadata.is_file() {
            let total = self.copied + metadata.len();
            if metadata.len() > MOST_BYTES_OF_A_COPY || total > MOST_BYTES_OF_COPIES {
                File::create(place)?;
                self.layers.add_file(path, &source)?;
            } else if fs::copy(&source, &place).is_ok() {
                self.copied = total;
                File::open(&place)?.set_modified(metadata.modified()?)?;
            }
        } else if metadata.is_dir() && self.has_mounts_below(path) {
            return self.make_folder(path, above).map(Some);
        } else if metadata.is_dir() {
            fs::create_dir_all(place)?;
            return Ok(self
                .layers
                .add(path, &source)
                .ok()
                .map(|()| Backing::Overlay));
        }
        Ok(None)
    }

    /// Puts an empty file or folder in the place of the host's.
    fn hide_entry(&mut self, path: &Path, above: Backing) -> io::Result<Option<Backing>> {
        let is_file = under(HOST, path).is_file();
        if above == Backing::Bind && is_file {
            File::create("/empty")?;
            return mounts::bind_read_only("/empty", under(VIEW, path)).map(|()| None);
        } else if above == Backing::Bind {
            self.layers.add_empty(path, 0o755)?;
            return Ok(Some(Backing::Empty));
        }
        let place = self.layers.seed_of(path);
        fs::create_dir_all(place.parent().unwrap_or(&place))?;
        if is_file {
            return File::create(place).map(|_| None);
        }
        let backing = self.make_folder(path, above)?;
        if above == Backing::Overlay {
            rustix::fs::setxattr(&place, "user.overlay.opaque", b"y", XattrFlags::empty())?;
        }
        Ok(Some(backing))
    }

    fn make_folder(&mut self, path: &Path, above: Backing) -> io::Result<Backing> {
        fs::create_dir_all(self.layers.seed_of(path))?;
        if above == Backing::Root {
            self.layers.add_empty(path, 0o755)?;
        }
        Ok(Backing::Empty)
    }
}
