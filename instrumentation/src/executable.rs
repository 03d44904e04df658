//! Inspects a program before it runs, to decide how it can be observed.

use std::hash::Hasher;
use std::io;
use std::path::Path;

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64, PT_INTERP};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSection, ReadRef};

use crate::{Context, arch, elf};

/// A stub has no more code than this: the start-up code and a `main` of a few lines.
const STUB_BYTES: u64 = 512;

/// The traits of a program that decide how it can be observed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// Whether it is for this machine's processor and uses a dynamic loader, without which nothing can be preloaded.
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
        let native = elf::parse(&bytes[..]).ok();
        let native = native.as_ref();
        let code = native.and_then(|file| file.section_by_name(".text"));
        let takes_preload = native.is_some_and(|file| {
            let mut headers = file.elf_program_headers().iter();
            headers.any(|header| header.p_type(file.endian()) == PT_INTERP)
        });
        // afl-fuzz goes by the same marks.
        let has =
            |mark: &str| memchr::memmem::find(&bytes, format!("{mark}\0").as_bytes()).is_some();
        let switches = [
            ("##SIG_AFL_PERSISTENT##", "__AFL_PERSISTENT"),
            ("##SIG_AFL_DEFER_FORKSRV##", "__AFL_DEFER_FORKSRV"),
        ];
        let present = switches.into_iter().filter(|(mark, _)| has(mark));
        Ok(Self {
            takes_preload,
            has_afl: has(crate::coverage::EdgeMap::AFL_VARIABLE),
            afl_switches: present.map(|(_, name)| name).collect(),
            architecture: architecture(&bytes),
            needed: native.map_or_else(Vec::new, |_| needed(&bytes)),
            is_stub: code.is_some_and(|code| code.size() <= STUB_BYTES),
            build_id: build_id(&bytes),
        })
    }

    /// The loader and the libraries that a 64-bit ELF file asks for, and the folders of its `RPATH` or
    /// `RUNPATH`. Only the headers are read.
    pub fn libraries(path: &Path) -> Option<(Vec<String>, Vec<String>)> {
        let data = elf::open(path)?;
        let header = FileHeader64::<Endianness>::parse(&data).ok()?;
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, &data).ok()?.iter();
        let loader = segments.filter_map(|segment| segment.interpreter(endian, &data).ok()?);
        let (needed, folders) = dynamic_section(&data)?;
        Some((loader.map(text).chain(needed).collect(), folders))
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The libraries that a 64-bit ELF file needs, and the folders in which it looks for them.
fn dynamic_section<'a>(data: impl ReadRef<'a>) -> Option<(Vec<String>, Vec<String>)> {
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (entries, strings) = sections.dynamic(endian, data).ok()??;
    let strings = sections.strings(endian, data, strings).ok()?;
    let (mut needed, mut folders) = (Vec::new(), Vec::new());
    for entry in entries {
        let value = || entry.string(endian, strings).ok().map(text);
        match entry.d_tag(endian) {
            DT_NEEDED => needed.extend(value()),
            DT_RPATH | DT_RUNPATH => folders.extend(value()?.split(':').map(String::from)),
            _ => {}
        }
    }
    Some((needed, folders))
}

fn needed(bytes: &[u8]) -> Vec<String> {
    const OF_THE_LANGUAGE: [&str; 5] = ["libc", "libm", "libgcc_s", "libstdc++", arch::LOADER];
    let (names, _) = dynamic_section(bytes).unwrap_or_default();
    let stems = names.iter().filter_map(|name| name.split_once(".so"));
    let others = stems.filter(|(stem, _)| !OF_THE_LANGUAGE.contains(stem));
    others.map(|(stem, _)| format!("{stem}.so")).collect()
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
    let file = object::File::parse(bytes).ok();
    let Some(note) = file.and_then(|file| file.build_id().ok()?) else {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(bytes);
        return format!("{:016x}", hasher.finish());
    };
    elf::hexadecimal(note)
}
