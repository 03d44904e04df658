//! Giving the throwaway home its first files.

use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::{Error, Result};

/// The copy is kept in memory.
const MOST_BYTES: u64 = 512 << 20;

/// The user's folders that a desktop makes at the first login, each with its key in `user-dirs.dirs`.
/// Applications take them for granted.
pub const USER_FOLDERS: [(&str, &str); 8] = [
    ("DESKTOP", "Desktop"),
    ("DOWNLOAD", "Downloads"),
    ("TEMPLATES", "Templates"),
    ("PUBLICSHARE", "Public"),
    ("DOCUMENTS", "Documents"),
    ("MUSIC", "Music"),
    ("PICTURES", "Pictures"),
    ("VIDEOS", "Videos"),
];

/// All folders that a home begins with.
pub fn home_folders() -> impl Iterator<Item = &'static str> {
    let base = [".cache", ".config", ".local/share", ".local/state"];
    USER_FOLDERS.into_iter().map(|(_, name)| name).chain(base)
}

pub fn make_folders(home: &Path) -> io::Result<()> {
    home_folders().try_for_each(|name| fs::create_dir_all(home.join(name)))
}

/// File dialogs show this date, so it must be the same in a later replay.
pub fn date_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000))
}

/// Sets that date on a folder and on all folders in it.
pub fn date_folders(folder: &Path) -> io::Result<()> {
    let entries = WalkDir::new(folder).into_iter();
    let mut folders = entries.filter_entry(|entry| entry.file_type().is_dir());
    folders.try_for_each(|entry| date_folder(entry?.path()))
}

/// Copies what is in the folder `from`, which the user knows as `name`, over what is in `to`.
pub fn fill(name: &Path, from: &Path, to: &Path) -> Result<()> {
    let mut allowance = MOST_BYTES;
    copy(from, to, &mut allowance).map_err(|error| {
        Error::new(format!(
            "--home {}: cannot copy it: {error}",
            name.display()
        ))
        .cure("Give a folder that you may read, with only the files that the application needs.")
    })
}

/// Links stay links, and sockets, pipes and devices are left out.
fn copy(from: &Path, to: &Path, allowance: &mut u64) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, place, metadata) =
            (entry.path(), to.join(entry.file_name()), entry.metadata()?);
        let left = allowance.checked_sub(metadata.len().next_multiple_of(4096));
        *allowance = left.ok_or_else(|| {
            io::Error::other(format!("it holds more than {} MiB", MOST_BYTES >> 20))
        })?;
        if metadata.is_symlink() {
            // It takes the place of the settings that we put there.
            let _ = fs::remove_file(&place).or_else(|_| fs::remove_dir_all(&place));
            symlink(fs::read_link(source)?, place)?;
            continue;
        } else if metadata.is_dir() {
            copy(&source, &place, allowance)?;
        } else if metadata.is_file() {
            // It may be named like one of our folders.
            let _ = fs::remove_dir(&place);
            io::copy(&mut File::open(source)?, &mut File::create(&place)?)?;
        } else {
            continue;
        }
        // File dialogs show the date, so it must be the same in a later replay.
        File::open(&place)?.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
        let own = if metadata.is_dir() { 0o700 } else { 0o400 };
        fs::set_permissions(place, Permissions::from_mode(metadata.mode() & 0o777 | own))?;
    }
    Ok(())
}
