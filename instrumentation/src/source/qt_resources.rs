//! The QML and JavaScript that Qt's resource compiler has put into a binary.
//!
//! Such a module is written `/usr/bin/app!/ui/main.qml`. The three tables of a resource file are found
//! as the arguments of the call that registers it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{arch, elf};

const REGISTER: &str = "_Z21qRegisterResourceDataiPKhS0_S0_";
/// No script is larger, and no resource file has more entries.
const MOST_BYTES: u64 = 16 << 20;
const MOST_ENTRIES: usize = 1 << 17;
/// The flags of an entry.
const ZLIB: u16 = 1;
const FOLDER: u16 = 2;
const ZSTD: u16 = 4;

/// The contents of each script, by its absolute path among the resources.
pub type Scripts = BTreeMap<PathBuf, Vec<u8>>;

/// The module for one of a binary's scripts.
pub fn module(binary: &Path, name: &Path) -> PathBuf {
    let mut module = binary.as_os_str().to_owned();
    module.extend(["!".as_ref(), name.as_os_str()]);
    module.into()
}

/// The binary and the script's name, for the path of such a module.
pub fn split(module: &Path) -> Option<(&Path, &Path)> {
    let text = module.to_str().filter(|_| !module.exists())?;
    let mark = text.find("!/")?;
    Some((text[..mark].as_ref(), text[mark + 1..].as_ref()))
}

/// Each binary is searched once.
pub fn scripts_in(binary: &Path) -> Arc<Scripts> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Arc<Scripts>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let search = || std::fs::read(binary).ok().and_then(|bytes| search(&bytes));
    let scripts = known.entry(binary.into());
    scripts
        .or_insert_with(|| search().unwrap_or_default().into())
        .clone()
}

fn search(bytes: &[u8]) -> Option<Scripts> {
    let (file, names) = (elf::parse(bytes).ok()?, elf::function_names(bytes).ok()?);
    names.values().find(|name| **name == REGISTER)?;
    let mut scripts = Scripts::new();
    let at = |address| elf::read_at(&file, bytes, address, u64::MAX);
    for function in elf::functions(bytes).ok()? {
        let code = elf::read_at(&file, bytes, function.start, function.end - function.start);
        let all = code
            .and_then(|code| arch::decode(code, function.start))
            .unwrap_or_default();
        for (index, instruction) in all.iter().enumerate() {
            let callee = arch::call_target(instruction).and_then(|address| names.get(&address));
            if callee == Some(&REGISTER)
                && let [version, Some(tree), Some(names), Some(data)] =
                    arch::constant_arguments(&all[..index])
                && let (Some(tree), Some(names), Some(data)) = (at(tree), at(names), at(data))
            {
                // The time of each entry came with version 2, and the root's is 0. Unoptimised code
                // passes the version in a variable.
                let has_time = || tree.get(14..24) == Some(&[0; 10]);
                let has_times = version.map_or_else(has_time, |version| version > 1);
                let entry_size = if has_times { 22 } else { 14 };
                Tables {
                    tree,
                    names,
                    data,
                    entry_size,
                }
                .add_scripts(&mut scripts);
            }
        }
    }
    Some(scripts)
}

/// Each slice goes on past the end of its table.
struct Tables<'a> {
    tree: &'a [u8],
    names: &'a [u8],
    data: &'a [u8],
    entry_size: usize,
}

fn short(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn number(bytes: &[u8], offset: usize) -> Option<usize> {
    u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?)
        .try_into()
        .ok()
}

impl Tables<'_> {
    /// An entry has its name, its flags, and then its number of children and the first of them, or else
    /// its locale and its contents. Children come after their folder.
    fn add_scripts(&self, scripts: &mut Scripts) -> Option<()> {
        let mut pending = vec![(0, PathBuf::from("/"))];
        for _ in 0..MOST_ENTRIES {
            let (index, folder) = pending.pop()?;
            let entry = self.tree.get(index * self.entry_size..)?;
            let (flags, last) = (short(entry, 4)?, number(entry, 10)?);
            let path = if index == 0 {
                folder
            } else {
                folder.join(self.name(number(entry, 0)?)?)
            };
            if flags & FOLDER != 0 {
                let end = last + number(entry, 6)?;
                if last <= index
                    || end + pending.len() > MOST_ENTRIES
                    || path.as_os_str().len() > 4096
                {
                    return None;
                }
                pending.extend((last..end).map(|child| (child, path.clone())));
            } else if path
                .extension()
                .is_some_and(|one| one == "qml" || one == "js")
            {
                scripts.extend(self.contents(last, flags).map(|bytes| (path, bytes)));
            }
        }
        None
    }

    /// A name has its length, its hash, and its units of UTF-16.
    fn name(&self, offset: usize) -> Option<String> {
        let units = (0..usize::from(short(self.names, offset)?))
            .map(|unit| short(self.names, offset + 6 + 2 * unit));
        String::from_utf16(&units.collect::<Option<Vec<_>>>()?).ok()
    }

    fn contents(&self, offset: usize, flags: u16) -> Option<Vec<u8>> {
        let stored = self
            .data
            .get(offset + 4..)?
            .get(..number(self.data, offset)?)?;
        let reader: Box<dyn Read> = match flags {
            ZLIB => Box::new(flate2::read::ZlibDecoder::new(stored.get(4..)?)),
            ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(stored).ok()?),
            _ => Box::new(stored),
        };
        let mut bytes = Vec::new();
        reader.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
