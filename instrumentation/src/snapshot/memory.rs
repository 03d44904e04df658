//! Memory that `fork` does not copy: shared mappings, and files without a name.
//!
//! A mapped file that nothing else can reach, such as a cache, is mapped privately once, which costs
//! nothing per run. All the rest stays shared and gets its contents back before each run.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use pixelfuzz_protocol::Step;
use rustix::fs::{FallocateFlags, OFlags, SeekFrom};
use rustix::io::Errno;

use super::descriptor::is_nameless;
use super::frozen::Frozen;
use super::inventory::Inventory;
use super::objects::open_in;
use crate::process::{self, Mapping};

/// Writing back more than this for each run would be slower than a restart.
const MOST_BYTES: u64 = 256 << 20;

/// Bytes to put back, in a file or in a process's memory.
pub struct Contents {
    file: File,
    /// The length of a file, in which all but the parts is zeroes. Memory has none.
    length: Option<u64>,
    /// Each part's offset and its bytes.
    parts: Vec<(u64, Vec<u8>)>,
}

/// The ranges of a file that are no holes. A terminal may keep its pixels in a mostly empty file.
fn data_in(file: &File) -> io::Result<Vec<Range<u64>>> {
    let (mut ranges, mut end) = (Vec::new(), 0);
    loop {
        let start = match rustix::fs::seek(file, SeekFrom::Data(end)) {
            Err(Errno::NXIO) => return Ok(ranges),
            start => start?,
        };
        end = rustix::fs::seek(file, SeekFrom::Hole(start))?;
        ranges.push(start..end);
    }
}

impl Contents {
    /// Saves a whole file, or a range of a process's memory.
    fn save(path: &Path, range: Option<Range<u64>>) -> io::Result<Self> {
        let mut file = File::options().read(true).write(true).open(path)?;
        let (length, ranges) = match range {
            Some(range) => (None, vec![range]),
            None => (Some(file.metadata()?.len()), data_in(&file)?),
        };
        let total: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        if total > MOST_BYTES {
            let cause = format!("it shares {} MiB of memory", total >> 20);
            return Err(io::Error::other(cause));
        }
        let mut parts = Vec::new();
        for Range { start, end } in ranges {
            io::Seek::seek(&mut file, io::SeekFrom::Start(start))?;
            let mut bytes = Vec::new();
            // A mapping may reach past the end of its file, where there is nothing to read or restore.
            let _ = (&file).take(end - start).read_to_end(&mut bytes);
            parts.push((start, bytes));
        }
        Ok(Self {
            file,
            length,
            parts,
        })
    }

    pub fn restore(&self) -> io::Result<()> {
        if let Some(length) = self.length {
            self.clear_gaps(length)?;
        }
        (self.parts.iter()).try_for_each(|(offset, bytes)| self.file.write_all_at(bytes, *offset))
    }

    fn clear_gaps(&self, length: u64) -> io::Result<()> {
        let present = self.file.metadata()?.len();
        // Wayland's clients seal their buffers against shrinking, so those get zeroes at the end instead.
        let end = match self.file.set_len(length) {
            Err(_) if present > length => present,
            result => result.map(|()| length)?,
        };
        let parts = self
            .parts
            .iter()
            .map(|(offset, bytes)| (*offset, bytes.len() as u64));
        let mut start = 0;
        for (offset, size) in parts.chain([(end, 0)]) {
            if start < offset {
                let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
                rustix::fs::fallocate(&self.file, flags, start, offset - start)?;
            }
            start = offset + size;
        }
        Ok(())
    }
}

/// Returns what must be restored. `ours` are the System V segments that must stay as they are.
pub fn isolate(
    members: &[Frozen],
    root: &OwnedFd,
    ours: &[i32],
    inventory: &mut Inventory,
) -> io::Result<Vec<Contents>> {
    let is_ours = |mapping: &Mapping| {
        mapping.path.to_string_lossy().starts_with("/SYSV")
            && i32::try_from(mapping.inode).is_ok_and(|id| ours.contains(&id))
    };
    let mut shared = Vec::new();
    for member in members {
        let mut mappings = process::mappings(member.process);
        mappings.retain(|mapping| mapping.permissions.ends_with('s') && !is_ours(mapping));
        shared.extend(mappings.into_iter().map(|mapping| (member, mapping)));
    }

    // A client and its compositor both map a buffer, and both may have a descriptor for it.
    let (mut contents, mut saved_files) = (Vec::new(), HashSet::new());
    for entry in &inventory.nameless_files {
        let identity = (std::fs::read_link(entry)?, entry.metadata()?.ino());
        if saved_files.contains(&identity) {
            continue;
        }
        // A file that cannot be written, such as a sealed one, cannot change either.
        match Contents::save(entry, None) {
            Ok(saved) if saved.restore().is_ok() => {
                contents.push(saved);
                saved_files.insert(identity);
            }
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(error),
            _ => {}
        }
    }

    let is_writable = |mapping: &Mapping| mapping.permissions.contains('w');
    for (member, mapping) in shared.iter().filter(|(_, mapping)| is_writable(mapping)) {
        let same_file = shared.iter().filter(|(_, one)| one.path == mapping.path);
        let mapped_twice = same_file.count() > 1;
        if saved_files.contains(&(mapping.path.clone(), mapping.inode))
            || inventory.written_files.contains(&mapping.path)
        {
            // Its contents come back with the file's.
        } else if is_nameless(&mapping.path) {
            let memory = format!("/proc/{}/mem", member.process);
            let range = Some(mapping.range.clone());
            contents.push(Contents::save(memory.as_ref(), range)?);
        } else if mapped_twice {
            inventory.written_files.push(mapping.path.clone());
        } else {
            make_private(member, mapping, root)?;
        }
    }
    Ok(contents)
}

fn make_private(member: &Frozen, mapping: &Mapping, root: &OwnedFd) -> io::Result<()> {
    let file = open_in(root, &mapping.path, OFlags::RDONLY)?;
    let executable = mapping.permissions.contains('x').then_some(libc::PROT_EXEC);
    let step = Step::MapPrivate {
        source: 0,
        address: mapping.range.start.cast_signed(),
        length: (mapping.range.end - mapping.range.start).cast_signed(),
        protection: (libc::PROT_READ | libc::PROT_WRITE | executable.unwrap_or(0)).into(),
        offset: mapping.offset.cast_signed(),
    };
    member.send(&[step], &[file.as_fd()])?;
    member.answer().map(drop)
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use rustix::fs::{MemfdFlags, SealFlags};

    use super::*;

    #[test]
    fn a_large_sparse_file_comes_back_although_it_cannot_shrink() {
        let file = File::from(rustix::fs::memfd_create("pool", MemfdFlags::ALLOW_SEALING).unwrap());
        file.write_all_at(b"kept", 2 * MOST_BYTES).unwrap();
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK).unwrap();
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        let contents = Contents::save(path.as_ref(), None).unwrap();
        let places = [0, 2 * MOST_BYTES, 3 * MOST_BYTES];
        for place in places {
            file.write_all_at(b"gone", place).unwrap();
        }
        contents.restore().unwrap();
        let read = |place| {
            let mut bytes = [1; 4];
            file.read_exact_at(&mut bytes, place)
                .map(|()| bytes)
                .unwrap()
        };
        assert_eq!(places.map(read), [[0; 4], *b"kept", [0; 4]]);
    }
}
