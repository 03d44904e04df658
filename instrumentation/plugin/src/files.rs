//! Finds the covered file that a translated block belongs to, from `/proc/self/maps`.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, PoisonError};

use pixelfuzz_protocol::{Block, COVER_VARIABLE};

/// A mapping in which code has been translated.
struct Region {
    addresses: Range<usize>,
    /// The number of its file if that is covered, and where in the file it begins.
    source: Option<(u8, usize)>,
}

/// QEMU translates one block at a time and never while it forks, so the lock is always free.
static REGIONS: Mutex<Vec<Region>> = Mutex::new(Vec::new());

pub fn block_at(address: usize) -> Option<Block> {
    let mut all = REGIONS.lock().unwrap_or_else(PoisonError::into_inner);
    if !all.iter().any(|one| one.addresses.contains(&address)) {
        all.push(look_up(address)?);
    }
    let region = all.iter().find(|one| one.addresses.contains(&address))?;
    let (file, start) = region.source?;
    let offset = address - region.addresses.start + start;
    Some(Block::new(file, offset.try_into().ok()?))
}

fn look_up(address: usize) -> Option<Region> {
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
        Some(Region {
            addresses,
            source: file.map(|file| (file, offset)),
        })
    })
}

fn number_of(path: &[u8]) -> Option<u8> {
    let path_of = |number| std::env::var_os(format!("{COVER_VARIABLE}{number}"));
    let mut all = (0..=u8::MAX).map_while(|number| Some((number, path_of(number)?)));
    Some(all.find(|(_, other)| other.as_bytes() == path)?.0)
}
