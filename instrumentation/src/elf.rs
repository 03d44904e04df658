//! What kind of program a file is.

use std::fmt::Write;
use std::hash::Hasher;
use std::io;
use std::path::Path;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object};

use crate::Context;

/// The traits of a program that decide how it can be observed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// Whether it is for x86-64 and uses a dynamic loader, without which nothing can be preloaded.
    pub takes_preload: bool,
    /// Whether one of AFL++'s compilers built it.
    pub has_afl: bool,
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
        // afl-fuzz goes by the same mark.
        let mark = [crate::coverage::AFL_MAP_VARIABLE.as_bytes(), b"\0"].concat();
        let has_afl = memchr::memmem::find(&bytes, &mark).is_some();
        Ok(Self {
            takes_preload,
            has_afl,
            build_id: build_id(&bytes),
        })
    }
}

fn build_id(bytes: &[u8]) -> String {
    let note = parse(bytes).ok().and_then(|file| file.build_id().ok()?);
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
