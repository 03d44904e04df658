//! The one place where files are written, so that neither a reader nor a kill leaves half of one.
//!
//! The bytes go into a hidden temporary file, which is then renamed. No error names a path, since
//! each caller words its own message.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Result, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

/// The mode of an ordinary file, before the umask is applied.
pub(crate) const SHARED: u32 = 0o666;
/// The mode of a file that only its owner may read.
pub(crate) const PRIVATE: u32 = 0o600;

/// Does the work of [`user_file::write`](crate::user_file::write).
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mode = match path.symlink_metadata() {
        Ok(old) if !old.is_file() => return fs::write(path, bytes),
        Ok(old) => old.permissions().mode() & 0o777,
        Err(_) => SHARED,
    };
    match replace_via(folder_of(path), path, bytes, mode) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => fs::write(path, bytes),
        result => result,
    }
}

/// Writes a file whose name pixelfuzz has chosen. A link there is replaced, not followed.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_via(folder_of(path), path, bytes, SHARED)
}

/// Fails unless a new file can be created beside `path`.
pub(crate) fn check_folder(path: &Path) -> Result<()> {
    temporary_file(folder_of(path), SHARED).map(drop)
}

/// Replaces `path` by way of a temporary file in `scratch`, which must be on the same file system.
pub(crate) fn replace_via(scratch: &Path, path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let draft = temporary_file(scratch, mode)?;
    draft.as_file().write_all(bytes)?;
    Ok(draft.persist(path).map(drop)?)
}

/// Replaces a whole folder with one that holds `files`, which is first built at `draft`.
pub(crate) fn replace_folder(
    draft: &Path,
    path: &Path,
    files: &[(String, Vec<u8>)],
    executable: &str,
) -> Result<()> {
    remove_folder(draft)?;
    fs::create_dir(draft)?;
    for (name, bytes) in files {
        let file = draft.join(name);
        fs::create_dir_all(folder_of(&file))?;
        fs::write(file, bytes)?;
    }
    // There may be no such file, and some file systems have no modes.
    let _ = fs::set_permissions(draft.join(executable), Permissions::from_mode(0o755));
    if renameat_with(CWD, draft, CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return remove_folder(draft);
    }
    remove_folder(path).and_then(|()| fs::rename(draft, path))
}

/// Removes a folder with all that is in it, if it exists.
pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|folder| *folder != "");
    parent.unwrap_or(".".as_ref())
}

/// The file is opened here because `tempfile` would add the temporary name to an error.
fn temporary_file(folder: &Path, mode: u32) -> Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(mode);
    tempfile::Builder::new().make_in(folder, |path| options.open(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_from_the_user_is_written_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write(&link, b"first").unwrap();
        replace(&link, b"second").unwrap();
        assert_eq!(fs::read(file).unwrap(), b"first");
        assert_eq!(fs::read(link).unwrap(), b"second");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
