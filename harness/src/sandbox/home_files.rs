//! Reading and writing files in the home while a target runs.
//!
//! The target may have put links there, and the supervisor sees more of the machine than it does. So no
//! link is followed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::paths::{HOME, entries, file_name, outside_path, own_path};

fn home() -> PathBuf {
    outside_path(&own_path(HOME))
}

fn open(name: &str, flags: OFlags, mode: Mode) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let file = File::from(openat2(
        CWD,
        home().join(name),
        flags,
        mode,
        ResolveFlags::NO_SYMLINKS,
    )?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a plain file"))
    }
}

/// The names in the home, in order.
pub fn names() -> Vec<String> {
    let mut names: Vec<_> = entries(&home())
        .iter()
        .map(|path| file_name(path))
        .collect();
    names.sort_unstable();
    names
}

pub fn write(name: &str, bytes: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
    open(name, flags, Mode::from_raw_mode(0o644))?.write_all(bytes)
}

/// Fails for a file with more than `most` bytes.
pub fn read(name: &str, most: usize) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (open(name, OFlags::RDONLY, Mode::empty())?, Vec::new());
    if file.take(most as u64 + 1).read_to_end(&mut bytes)? > most {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}
