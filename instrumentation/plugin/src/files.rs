//! Which covered file an address belongs to.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, PoisonError};

use pixelfuzz_protocol::{Block, COVER_VARIABLE};

/// A mapping in which code has been translated.
struct Stretch {
    addresses: Range<usize>,
    /// The number of its file if that is covered, and where in the file it begins.
    source: Option<(u8, usize)>,
}

/// QEMU translates one block at a time and never while it forks, so the lock is always free.
static STRETCHES: Mutex<Vec<Stretch>> = Mutex::new(Vec::new());

pub fn block_at(address: usize) -> Option<Block> {
    let mut all = STRETCHES.lock().unwrap_or_else(PoisonError::into_inner);
    if !all.iter().any(|one| one.addresses.contains(&address)) {
        all.push(look_up(address)?);
    }
    let stretch = all.iter().find(|one| one.addresses.contains(&address))?;
    let (file, start) = stretch.source?;
    let offset = address - stretch.addresses.start + start;
    Some(Block::new(file, offset.try_into().ok()?))
}

fn look_up(address: usize) -> Option<Stretch> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|byte| *byte == b'\n').find_map(|line| {
        let fields: Vec<_> = line.splitn(6, |byte| *byte == b' ').collect();
        let number = |text: &str| usize::from_str_radix(text, 16).ok();
        let (start, end) = str::from_utf8(fields[0]).ok()?.split_once('-')?;
        let addresses = Some(number(start)?..number(end)?).filter(|all| all.contains(&address))?;
        let offset = number(str::from_utf8(fields.get(2)?).ok()?)?;
        let file = fields
            .get(5)
            .and_then(|path| number_of(path.trim_ascii_start()));
        Some(Stretch {
            addresses,
            source: file.map(|file| (file, offset)),
        })
    })
}

fn number_of(path: &[u8]) -> Option<u8> {
    let covered = |number| {
        Some((
            number,
            std::env::var_os(format!("{COVER_VARIABLE}{number}"))?,
        ))
    };
    let mut all = (0..=u8::MAX).map_while(covered);
    Some(all.find(|(_, other)| other.as_bytes() == path)?.0)
}
