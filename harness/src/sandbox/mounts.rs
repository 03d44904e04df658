//! Mounting and binding, with errors that say what was attempted.

use std::ffi::{CString, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;
use rustix::mount::{self, MountFlags};

/// Mounts a new file system, on a folder that is made if need be.
pub fn new(kind: &str, place: impl AsRef<Path>, options: &str) -> io::Result<()> {
    let place = place.as_ref();
    fs::create_dir_all(place)?;
    mount::mount(
        kind,
        place,
        kind,
        MountFlags::NOSUID,
        CString::new(options)?.as_c_str(),
    )
    .cannot(format_args!("mount {kind} on {}", place.display()))
}

/// Makes a file or folder, and all that is mounted in it, appear in a second place.
pub fn bind(source: impl AsRef<Path>, place: impl AsRef<Path>) -> io::Result<()> {
    let (source, place) = (source.as_ref(), place.as_ref());
    if source.is_dir() {
        fs::create_dir_all(place)?;
    } else if !place.exists() {
        fs::File::create(place)?;
    }
    mount::mount_bind_recursive(source, place).cannot(format_args!("bind {}", source.display()))
}

pub fn bind_read_only(source: impl AsRef<Path>, place: impl AsRef<Path>) -> io::Result<()> {
    bind(source, &place)?;
    make_read_only(place, true)
}

/// Affects only this view of the files, not the file system behind it.
pub fn make_read_only(place: impl AsRef<Path>, with_submounts: bool) -> io::Result<()> {
    let path = CString::new(place.as_ref().as_os_str().as_bytes())?;
    let flags = if with_submounts {
        libc::AT_RECURSIVE
    } else {
        0
    };
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (call, size) = (libc::SYS_mount_setattr, size_of_val(&change));
    // SAFETY: the kernel only reads the path and the change, which has the stated size.
    match unsafe {
        libc::syscall(
            call,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const change,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error())
            .cannot(format_args!("protect {}", place.as_ref().display())),
    }
}

/// Every place where something is mounted.
pub fn points() -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|byte| *byte == b'\n');
    Ok(lines
        .filter_map(|line| line.split(|byte| *byte == b' ').nth(4))
        .map(unescape)
        .collect())
}

/// The table writes a space as `\040`.
fn unescape(mut text: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    loop {
        text = match text {
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                rest @ ..,
            ] => {
                bytes.push((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return OsString::from_vec(bytes).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn mount_points_may_have_spaces() {
        assert_eq!(
            super::unescape(br"/media/My\040Disk").to_str(),
            Some("/media/My Disk")
        );
    }
}
