//! One open descriptor of a frozen process, seen from outside.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{OFlags, Stat, fcntl_getfl, fcntl_setfl};

use super::frozen::Frozen;
use crate::{Context, process};

pub struct Descriptor {
    /// The index of its process in the snapshot.
    pub member: usize,
    pub number: i32,
    /// Its entry in `/proc/PID/fd`, which reopens it.
    pub entry: PathBuf,
    /// What that entry links to: a path, or a text such as `pipe:[7]`.
    pub target: PathBuf,
    /// Our own descriptor for the same open file.
    pub handle: OwnedFd,
    pub stat: Stat,
    pub flags: OFlags,
    /// Its entry in `/proc/PID/fdinfo`.
    info: String,
}

/// Whether `/proc` marks a path as one that has lost its name.
pub fn is_nameless(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b" (deleted)")
}

/// The word after `key` in a line of `fdinfo`, as a number.
pub fn field(text: &str, key: &str, radix: u32) -> Option<u64> {
    let rest = text.strip_prefix(key).or_else(|| {
        let keys = [format!(" {key}"), format!("\n{key}")];
        keys.iter().find_map(|key| Some(text.split_once(key)?.1))
    });
    u64::from_str_radix(rest?.split_whitespace().next()?, radix).ok()
}

impl Descriptor {
    pub fn all_of(member: usize, frozen: &Frozen) -> io::Result<Vec<Self>> {
        let id = frozen.process;
        let read = |number| {
            let entry = PathBuf::from(format!("/proc/{id}/fd/{number}"));
            let handle = frozen.share(number)?;
            io::Result::Ok(Self {
                member,
                number,
                target: fs::read_link(&entry)?,
                entry,
                stat: rustix::fs::fstat(&handle)?,
                flags: fcntl_getfl(&handle)?,
                handle,
                info: fs::read_to_string(format!("/proc/{id}/fdinfo/{number}"))?,
            })
        };
        let numbers = process::numbers_in(format!("/proc/{id}/fd")).into_iter();
        let numbers = numbers.filter(|number| *number != frozen.socket_number);
        let all: io::Result<_> = numbers.map(read).collect();
        all.cannot(format_args!("inspect the open files of {}", frozen.name))
    }

    pub fn field(&self, key: &str, radix: u32) -> Option<u64> {
        field(&self.info, key, radix)
    }

    pub fn lines(&self, start: &str) -> impl Iterator<Item = &str> {
        let lines = self.info.lines();
        lines.filter(move |line| line.starts_with(start))
    }

    pub fn closes_on_exec(&self) -> bool {
        self.field("flags:", 8).unwrap_or(0) & u64::from(OFlags::CLOEXEC.bits()) != 0
    }

    pub fn can_write(&self) -> bool {
        self.flags.intersects(OFlags::WRONLY | OFlags::RDWR)
    }

    /// Whether the two stem from one `open`, by `dup` or `fork`. Such descriptors share their flags,
    /// so changing one shows in the other. Unlike `kcmp`, that works on every kernel.
    pub fn is_duplicate_of(&self, other: &Self) -> bool {
        if self.target != other.target || self.flags != other.flags {
            return false;
        }
        let changed = fcntl_setfl(&self.handle, self.flags ^ OFlags::NONBLOCK).is_ok();
        let shared = changed && fcntl_getfl(&other.handle).is_ok_and(|now| now != other.flags);
        let _ = fcntl_setfl(&self.handle, self.flags);
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::field;

    #[test]
    fn fields_are_found_by_their_whole_name() {
        let watch = "inotify wd:1a ino:2b sdev:3 ignored_mask:0 mask:fc6";
        assert_eq!(field(watch, "wd:", 16), Some(0x1a));
        assert_eq!(field(watch, "mask:", 16), Some(0xfc6));
        let file = "pos:\t12\nflags:\t02004002\n";
        assert_eq!(field(file, "flags:", 8), Some(0o2_004_002));
        assert_eq!(field("tfd:        5 events:       19", "tfd:", 10), Some(5));
    }
}
