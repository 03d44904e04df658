//! Reads ELF files: their sections, their functions, and the bytes at an address.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::read::elf::ElfFile64;
use object::{
    Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, ReadCache,
    ReadRef, RelocationTarget, SymbolKind,
};

use crate::arch;

/// Parses a file that is for this machine's processor.
pub fn parse<'a, R: ReadRef<'a>>(data: R) -> io::Result<ElfFile64<'a, Endianness, R>> {
    let file = ElfFile64::parse(data).ok();
    file.filter(|file| file.architecture() == arch::ARCHITECTURE)
        .ok_or_else(|| io::Error::other(format!("it is not an {} ELF file", arch::NAME)))
}

/// Opens a file so that only the parts in use are read. Opening anything else might block.
pub fn open(path: &Path) -> Option<ReadCache<File>> {
    let file = path.is_file().then(|| File::open(path))?;
    file.ok().map(ReadCache::new)
}

/// Up to `most` bytes of what a file, whose contents are `data`, has at an address.
pub fn read_at<'a>(
    file: &impl Object<'a>,
    data: impl ReadRef<'a>,
    address: u64,
    most: u64,
) -> Option<&'a [u8]> {
    file.segments().find_map(|segment| {
        let (start, size) = segment.file_range();
        let within = address.checked_sub(segment.address())?;
        let length = size.checked_sub(within).filter(|left| *left > 0)?.min(most);
        data.read_bytes_at(start.checked_add(within)?, length).ok()
    })
}

/// The address that an offset in an ELF file has, as `addr2line` takes it.
pub fn address_in(path: &Path, offset: u64) -> Option<u64> {
    let data = open(path)?;
    let file = object::File::parse(&data).ok()?;
    file.segments().find_map(|segment| {
        let (start, length) = segment.file_range();
        let within = offset.checked_sub(start)?;
        (within < length).then(|| segment.address().wrapping_add(within))
    })
}

/// A build ID as it is printed.
pub fn hexadecimal(id: &[u8]) -> String {
    id.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// The address and the contents of a section.
pub fn section<'a>(bytes: &'a [u8], name: &str) -> io::Result<(u64, &'a [u8])> {
    let file = parse(bytes)?;
    let section = file.section_by_name(name);
    let found = section.and_then(|section| Some((section.address(), section.data().ok()?)));
    found.ok_or_else(|| io::Error::other(format!("it has no {name} section")))
}

/// The addresses of the functions in an ELF file.
pub fn functions(bytes: &[u8]) -> io::Result<Vec<Range<u64>>> {
    let (text_address, _) = section(bytes, ".text")?;
    let (frames_address, frames) = section(bytes, ".eh_frame")?;
    let frames = EhFrame::new(frames, LittleEndian);
    let bases = BaseAddresses::default()
        .set_eh_frame(frames_address)
        .set_text(text_address);
    let (mut entries, mut all) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
        {
            all.push(function.initial_address()..function.end_address());
        }
    }
    Ok(all)
}

/// Whether a file is glibc or its loader, which must have no traps. They run with all signals blocked
/// as a thread starts or ends and in `posix_spawn`, and the kernel kills a process that traps then.
pub fn is_c_library<'a>(file: &impl Object<'a>) -> bool {
    let is_mark = |name: &str| matches!(name, "gnu_get_libc_version" | "_dl_debug_state");
    let mut symbols = file.dynamic_symbols();
    symbols.any(|symbol| symbol.is_definition() && symbol.name().is_ok_and(is_mark))
}

/// Whether a symbol is that of a function in this file.
pub fn is_function<'a>(symbol: &impl ObjectSymbol<'a>) -> bool {
    symbol.is_definition() && symbol.kind() == SymbolKind::Text
}

/// The names of functions, by their addresses and by those of their stubs and their entries in the GOT.
pub fn function_names(bytes: &[u8]) -> io::Result<HashMap<u64, &str>> {
    let file = parse(bytes)?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let defined = symbols.filter(is_function);
    let mut names: HashMap<_, _> = defined
        .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)))
        .collect();
    let table = file.dynamic_symbol_table();
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        if let (RelocationTarget::Symbol(index), Some(table)) = (relocation.target(), &table)
            && let Ok(name) = table.symbol_by_index(index).and_then(|one| one.name())
        {
            names.insert(address, name);
        }
    }
    for name in [".plt", ".plt.sec", ".plt.got"] {
        let (address, code) = section(bytes, name).unwrap_or_default();
        for (stub, entry) in arch::plt_stubs(code, address) {
            names.extend(names.get(&entry).map(|name| (stub, *name)));
        }
    }
    Ok(names)
}
