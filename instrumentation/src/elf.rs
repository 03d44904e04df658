//! What kind of program a file is.

use std::fmt::Write;
use std::hash::Hasher;
use std::io;
use std::path::Path;

use object::read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSegment, ReadCache};

use crate::Context;

/// The start-up code and a `main` of a few lines.
const STUB_BYTES: u64 = 512;

/// The traits of a program that decide how it can be observed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// Whether it is for x86-64 and uses a dynamic loader, without which nothing can be preloaded.
    pub takes_preload: bool,
    /// Whether one of AFL++'s compilers built it.
    pub has_afl: bool,
    /// The variables that switch on its persistent loop and its deferred fork server, if it has those.
    pub afl_switches: Vec<&'static str>,
    /// Its processor as QEMU names it, if it is an ELF file for one that is known.
    pub architecture: Option<&'static str>,
    /// How the names of the libraries that it is linked with begin, but for those of the language.
    pub needed: Vec<String>,
    /// Whether it has next to no code, as an interpreter's shell.
    pub is_stub: bool,
    /// Its GNU build ID in hexadecimal, or else a digest of the file.
    pub build_id: String,
}

impl Executable {
    /// Reads the file.
    pub fn inspect(path: &Path) -> io::Result<Self> {
        let bytes = std::fs::read(path).cannot(format_args!("read {}", path.display()))?;
        let takes_preload = parse(&bytes).is_ok_and(|file| {
            let mut headers = file.elf_program_headers().iter();
            headers.any(|header| header.p_type(file.endian()) == object::elf::PT_INTERP)
        });
        // afl-fuzz goes by the same marks.
        let has =
            |mark: &str| memchr::memmem::find(&bytes, format!("{mark}\0").as_bytes()).is_some();
        let switches = [
            ("##SIG_AFL_PERSISTENT##", "__AFL_PERSISTENT"),
            ("##SIG_AFL_DEFER_FORKSRV##", "__AFL_DEFER_FORKSRV"),
        ];
        Ok(Self {
            takes_preload,
            has_afl: has(crate::coverage::Maps::AFL_VARIABLE),
            afl_switches: switches
                .into_iter()
                .filter(|(mark, _)| has(mark))
                .map(|(_, name)| name)
                .collect(),
            architecture: architecture(&bytes),
            needed: needed(&bytes).unwrap_or_default(),
            is_stub: parse(&bytes).is_ok_and(|file| {
                file.section_by_name(".text")
                    .is_some_and(|code| code.size() <= STUB_BYTES)
            }),
            build_id: build_id(&bytes),
        })
    }

    /// The loader and the libraries that a 64-bit ELF file asks for, and the folders of its `RPATH` or
    /// `RUNPATH`. Only the headers are read.
    pub fn libraries(path: &Path) -> Option<(Vec<String>, Vec<String>)> {
        let cache = ReadCache::new(std::fs::File::open(path).ok()?);
        let header = object::elf::FileHeader64::<Endianness>::parse(&cache).ok()?;
        let endian = header.endian().ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let segments = header.program_headers(endian, &cache).ok()?.iter();
        let mut needed: Vec<_> = segments
            .filter_map(|segment| segment.interpreter(endian, &cache).ok()?)
            .map(text)
            .collect();
        let sections = header.sections(endian, &cache).ok()?;
        let (entries, strings) = sections.dynamic(endian, &cache).ok()??;
        let strings = sections.strings(endian, &cache, strings).ok()?;
        let mut folders = Vec::new();
        for entry in entries {
            let value = || entry.string(endian, strings).ok().map(text);
            match entry.d_tag(endian) {
                object::elf::DT_NEEDED => needed.extend(value()),
                object::elf::DT_RPATH | object::elf::DT_RUNPATH => {
                    folders.extend(value()?.split(':').map(String::from));
                }
                _ => {}
            }
        }
        Some((needed, folders))
    }
}

/// The address that a place in an ELF file has, as `addr2line` takes it.
pub fn address_in(path: &Path, offset: u64) -> Option<u64> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    object::File::parse(&cache)
        .ok()?
        .segments()
        .find_map(|segment| {
            let (start, length) = segment.file_range();
            let within = offset
                .checked_sub(start)
                .filter(|within| *within < length)?;
            Some(segment.address().wrapping_add(within))
        })
}

fn needed(bytes: &[u8]) -> Option<Vec<String>> {
    const OF_THE_LANGUAGE: [&str; 5] = ["libc", "libm", "libgcc_s", "libstdc++", "ld-linux-x86-64"];
    let file = parse(bytes).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, strings) = sections.dynamic(endian, bytes).ok()??;
    let strings = sections.strings(endian, bytes, strings).ok()?;
    let needed = entries
        .iter()
        .filter(|entry| entry.d_tag(endian) == object::elf::DT_NEEDED);
    let stems = needed.filter_map(|entry| {
        Some(
            str::from_utf8(entry.string(endian, strings).ok()?)
                .ok()?
                .split_once(".so")?
                .0,
        )
    });
    Some(
        stems
            .filter(|stem| !OF_THE_LANGUAGE.contains(stem))
            .map(|stem| format!("{stem}.so"))
            .collect(),
    )
}

fn architecture(bytes: &[u8]) -> Option<&'static str> {
    let file = object::File::parse(bytes).ok()?;
    Some(match (file.architecture(), file.is_little_endian()) {
        (Architecture::X86_64, _) => "x86_64",
        (Architecture::I386, _) => "i386",
        (Architecture::Aarch64, true) => "aarch64",
        (Architecture::Arm, true) => "arm",
        (Architecture::Riscv64, _) => "riscv64",
        (Architecture::PowerPc64, true) => "ppc64le",
        (Architecture::S390x, _) => "s390x",
        (Architecture::Mips, true) => "mipsel",
        (Architecture::Mips, false) => "mips",
        (Architecture::Mips64, true) => "mips64el",
        (Architecture::LoongArch64, _) => "loongarch64",
        _ => return None,
    })
}

fn build_id(bytes: &[u8]) -> String {
    let note = object::File::parse(bytes)
        .ok()
        .and_then(|file| file.build_id().ok()?);
    let Some(note) = note else {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(bytes);
        return format!("{:016x}", hasher.finish());
    };
    note.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub(crate) fn parse(bytes: &[u8]) -> io::Result<ElfFile64<'_, Endianness>> {
    let file = ElfFile64::parse(bytes).ok();
    file.filter(|file| file.architecture() == Architecture::X86_64)
        .ok_or_else(|| io::Error::other("it is not an x86-64 ELF file"))
}
