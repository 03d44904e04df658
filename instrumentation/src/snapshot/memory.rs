//! Memory that `fork` does not copy: shared mappings, and files without a name.
//!
//! A mapped file that nothing else can reach, such as a cache, is mapped privately once, which costs
//! nothing per run. All the rest stays shared and gets its contents back before each run.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use pixelfuzz_protocol::Step;
use rustix::fs::OFlags;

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
    /// Where they go in memory. A file is replaced whole.
    address: Option<u64>,
    bytes: Vec<u8>,
}

impl Contents {
    fn save(path: &Path, range: Option<std::ops::Range<u64>>) -> io::Result<Self> {
        let mut file = File::options().read(true).write(true).open(path)?;
        let address = range.as_ref().map(|range| range.start);
        let length = range.map_or(file.metadata()?.len(), |range| range.end - range.start);
        if length > MOST_BYTES {
            let cause = format!("it shares {} MiB of memory", length >> 20);
            return Err(io::Error::other(cause));
        }
        io::Seek::seek(&mut file, io::SeekFrom::Start(address.unwrap_or(0)))?;
        let mut bytes = Vec::new();
        // A mapping may reach past the end of its file, where there is nothing to read or restore.
        let _ = (&file).take(length).read_to_end(&mut bytes);
        Ok(Self {
            file,
            address,
            bytes,
        })
    }

    pub fn restore(&self) -> io::Result<()> {
        if self.address.is_none() {
            self.file.set_len(self.bytes.len() as u64)?;
        }
        self.file
            .write_all_at(&self.bytes, self.address.unwrap_or(0))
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

    let entries = inventory.nameless_files.iter();
    let files = entries.map(|entry| Contents::save(entry, None));
    // A file that cannot be opened for writing, such as a sealed one, cannot change either.
    let can_change = |saved: &io::Result<Contents>| match saved {
        Ok(contents) => contents.restore().is_ok(),
        Err(error) => error.kind() != io::ErrorKind::PermissionDenied,
    };
    let mut contents = files.filter(can_change).collect::<io::Result<Vec<_>>>()?;

    let is_writable = |mapping: &Mapping| mapping.permissions.contains('w');
    for (member, mapping) in shared.iter().filter(|(_, mapping)| is_writable(mapping)) {
        let same_file = shared.iter().filter(|(_, one)| one.path == mapping.path);
        let mapped_twice = same_file.count() > 1;
        if is_nameless(&mapping.path) {
            let memory = format!("/proc/{}/mem", member.process);
            let range = Some(mapping.range.clone());
            contents.push(Contents::save(memory.as_ref(), range)?);
        } else if inventory.written_files.contains(&mapping.path) {
            // Its contents come back with the file's.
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
