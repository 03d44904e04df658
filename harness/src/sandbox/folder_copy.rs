//! A copy of a folder in memory, and putting it back. What stays keeps its inode, since frozen
//! processes have it open.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

/// Dates move in steps of milliseconds, so a file up to this size is compared in any case.
const SMALL: u64 = 64 << 10;

/// Each entry by its whole path. A folder comes before what is in it.
#[derive(Clone, Default)]
pub struct FolderCopy(Rc<BTreeMap<PathBuf, Entry>>);

struct Entry {
    /// With the kind of file.
    mode: u32,
    modified: SystemTime,
    /// Writing through a mapping may leave its date as it is.
    is_pinned: bool,
    contents: Contents,
}

enum Contents {
    Folder,
    File(Rc<[u8]>),
    Link(PathBuf),
    /// A socket or a pipe, which cannot be made again.
    Other,
}

impl Entry {
    /// Its bytes, if the file still has them.
    fn unchanged_bytes(&self, path: &Path, now: &Metadata) -> Option<&Rc<[u8]>> {
        let Contents::File(bytes) = &self.contents else {
            return None;
        };
        let seems_same =
            now.len() == bytes.len() as u64 && now.modified().ok() == Some(self.modified);
        let is_trusted = now.len() > SMALL && !self.is_pinned;
        (seems_same && (is_trusted || fs::read(path).is_ok_and(|now| now == **bytes)))
            .then_some(bytes)
    }

    /// Whether what is there now can stay, if need be with other bytes.
    fn can_keep(&self, path: &Path, now: &Metadata) -> bool {
        now.mode() == self.mode
            && match &self.contents {
                Contents::File(_) => now.nlink() == 1,
                Contents::Link(target) => path.read_link().is_ok_and(|now| now == *target),
                Contents::Folder | Contents::Other => true,
            }
    }

    fn restore(&self, path: &Path) -> io::Result<()> {
        match (&self.contents, path.symlink_metadata()) {
            (Contents::Folder, Err(_)) => fs::create_dir(path)?,
            (Contents::Link(target), Err(_)) => return symlink(target, path),
            (Contents::File(bytes), now)
                if !now
                    .as_ref()
                    .is_ok_and(|now| self.unchanged_bytes(path, now).is_some()) =>
            {
                let _ = fs::set_permissions(path, Permissions::from_mode(0o600));
                // It may be mapped, so it is never shorter than it has to be.
                let file = File::options()
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(path)?;
                file.set_len(bytes.len() as u64)?;
                file.write_all_at(bytes, 0)?;
                file.set_modified(self.modified)?;
            }
            _ => return Ok(()),
        }
        fs::set_permissions(path, Permissions::from_mode(self.mode))
    }
}

/// Calls `visit` with all that is below `root`, and enters the folders for which it returns true.
fn walk(
    root: &Path,
    mut visit: impl FnMut(&Path, &Metadata) -> io::Result<bool>,
) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let (path, metadata) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
            if visit(&path, &metadata)? && metadata.is_dir() {
                folders.push(path);
            }
        }
    }
    Ok(())
}

/// Removes a folder, also if there are some in it that were made without permissions.
pub fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        let open = |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o700));
        open(folder)?;
        walk(folder, |path, metadata| {
            Ok(metadata.is_dir() && open(path).is_ok())
        })?;
        fs::remove_dir_all(folder)
    })
}

impl FolderCopy {
    /// A new copy of `root`, which shares with this one what has not changed. It fails if more than
    /// `allowance` bytes have.
    pub fn update(&self, root: &Path, pinned: &[PathBuf], mut allowance: u64) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        walk(root, |path, now| {
            let contents = match self
                .0
                .get(path)
                .and_then(|old| old.unchanged_bytes(path, now))
            {
                _ if now.is_dir() => Contents::Folder,
                _ if now.is_symlink() => Contents::Link(path.read_link()?),
                _ if !now.is_file() => Contents::Other,
                Some(bytes) => Contents::File(bytes.clone()),
                None => {
                    allowance = allowance
                        .checked_sub(now.len())
                        .ok_or(io::ErrorKind::FileTooLarge)?;
                    Contents::File(fs::read(path)?.into())
                }
            };
            let is_pinned = pinned.iter().any(|one| one == path);
            entries.insert(
                path.into(),
                Entry {
                    mode: now.mode(),
                    modified: now.modified()?,
                    is_pinned,
                    contents,
                },
            );
            Ok(true)
        })?;
        Ok(Self(Rc::new(entries)))
    }

    /// Makes `root` as it was. Nothing else may be changing it.
    pub fn restore(&self, root: &Path) -> io::Result<()> {
        walk(root, |path, now| match self.0.get(path) {
            Some(entry) if entry.can_keep(path, now) => Ok(true),
            _ if now.is_dir() => remove(path).map(|()| false),
            _ => fs::remove_file(path).map(|()| false),
        })?;
        self.0
            .iter()
            .try_for_each(|(path, entry)| entry.restore(path))?;
        // File dialogs show these dates.
        for (path, entry) in self
            .0
            .iter()
            .filter(|(_, entry)| matches!(entry.contents, Contents::Folder))
        {
            if path.metadata()?.modified()? != entry.modified {
                File::open(path)?.set_modified(entry.modified)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_comes_back_and_nothing_outside_it_is_touched() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().join(name);
        fs::create_dir_all(at("root/folder")).unwrap();
        fs::create_dir(at("outside")).unwrap();
        for name in [
            "root/held",
            "root/linked",
            "root/folder/file",
            "outside/file",
        ] {
            fs::write(at(name), name).unwrap();
        }
        let copy = FolderCopy::default().update(&at("root"), &[], 100).unwrap();
        let inode = at("root/held").metadata().unwrap().ino();

        fs::write(at("root/held"), "ROOT/HELD").unwrap();
        fs::write(at("root/new"), [0; 101]).unwrap();
        fs::remove_dir_all(at("root/folder")).unwrap();
        symlink(at("outside"), at("root/folder")).unwrap();
        fs::remove_file(at("root/linked")).unwrap();
        fs::hard_link(at("outside/file"), at("root/linked")).unwrap();
        assert!(copy.update(&at("root"), &[], 100).is_err());
        copy.restore(&at("root")).unwrap();

        for name in [
            "root/held",
            "root/linked",
            "root/folder/file",
            "outside/file",
        ] {
            assert_eq!(fs::read_to_string(at(name)).unwrap(), name);
        }
        assert_eq!(at("root/held").metadata().unwrap().ino(), inode);
        assert!(!at("root/new").exists());
    }
}
