//! Names and lines for frames, from DWARF and symbol tables, in a file or in one beside it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use addr2line::Loader;
use object::read::elf::ElfFile64;
use object::{Endianness, Object};
use serde::{Deserialize, Serialize};

use super::{Frame, literals};
use crate::{SourceFile, elf};

/// Where Debian's `-dbgsym` packages, and those of other distributions, install.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Finds the debug information that this machine lacks, given a build ID and the name of its file.
type Fetcher = fn(&str, &Path) -> Option<PathBuf>;

static FETCHER: OnceLock<Fetcher> = OnceLock::new();

/// What is known of a place in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// Demangled.
    pub function: Option<String>,
    /// As the compiler saw it.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
}

/// The symbols of every file that has been asked about.
#[derive(Default)]
pub struct Symbols {
    loaders: HashMap<String, Vec<Loader>>,
    source_files: HashMap<String, Option<SourceFile>>,
}

impl Symbols {
    /// Has the whole process ask `fetcher` about each file that has no debug information.
    pub fn fetch_with(fetcher: Fetcher) {
        let _ = FETCHER.set(fetcher);
    }

    /// The functions that were inlined at a frame, innermost first, and then its own. There is
    /// always at least one.
    pub fn sources(&mut self, frame: &Frame) -> Vec<Source> {
        if let Some(file) = self.source_file(&frame.module) {
            return vec![source_at(file, &frame.module, frame.offset)];
        }
        let loaders = self.loaders(&frame.module);
        let found = loaders.iter().find_map(|one| from_dwarf(one, frame.offset));
        let mut sources = found.unwrap_or_else(|| vec![Source::default()]);
        if let Some(Source { function, .. }) = sources.last_mut() {
            // A symbol always has a C++ function's class in it, but in C it may be an odd alias.
            let is_better = |name: &String| function.is_none() || name.contains(['(', ':']);
            *function = symbol(loaders, frame).filter(is_better).or(function.take());
        }
        sources
    }

    /// The string literals that a frame's call is given, the last first.
    pub fn literals(frame: &Frame) -> Vec<String> {
        literals::literals(frame).unwrap_or_default()
    }

    /// The files and lines that some code was compiled from.
    pub fn lines(&mut self, module: &str, addresses: Range<u64>) -> Vec<(String, u32)> {
        if let Some(file) = self.source_file(module) {
            let Source { file, line, .. } = source_at(file, module, addresses.start);
            return Vec::from_iter(file.zip(line));
        }
        let loaders = self.loaders(module).iter();
        let ranges =
            loaders.filter_map(|one| one.find_location_range(addresses.start, addresses.end).ok());
        let places = ranges.flatten();
        let lines = places.filter_map(|(_, _, place)| Some((place.file?.to_owned(), place.line?)));
        lines.collect()
    }

    /// Whether a module is a source file that an interpreter runs.
    pub fn is_source_file(&mut self, module: &str) -> bool {
        self.source_file(module).is_some()
    }

    fn source_file(&mut self, module: &str) -> Option<&SourceFile> {
        let is_binary = !module.starts_with('/') || !self.loaders(module).is_empty();
        let parse = |path: &String| SourceFile::read(path.as_ref());
        let entry = (!is_binary).then(|| self.source_files.entry(module.into()))?;
        entry.or_insert_with_key(parse).as_ref()
    }

    fn loaders(&mut self, module: &str) -> &[Loader] {
        let entry = self.loaders.entry(module.into());
        entry.or_insert_with(|| load(module.as_ref()))
    }
}

fn source_at(file: &SourceFile, module: &str, offset: u64) -> Source {
    let function = file.function_at(offset);
    Source {
        function: function.map(|one| one.name.clone()),
        file: function
            .and_then(|one| one.file.clone())
            .or(Some(module.into())),
        line: Some(file.line_at(offset)).filter(|line| *line > 0),
    }
}

fn from_dwarf(loader: &Loader, offset: u64) -> Option<Vec<Source>> {
    let (mut frames, mut sources) = (loader.find_frames(offset).ok()?, Vec::new());
    while let Ok(Some(frame)) = frames.next() {
        let (function, location) = (frame.function.as_ref(), frame.location.as_ref());
        sources.push(Source {
            function: function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
            file: location.and_then(|place| place.file).map(String::from),
            line: location.and_then(|place| place.line),
        });
    }
    Some(sources).filter(|sources| !sources.is_empty())
}

/// In a stripped library, the nearest symbol is mostly that of another function.
fn symbol(loaders: &[Loader], frame: &Frame) -> Option<String> {
    let loaders = loaders.iter();
    let mut symbols = loaders.filter_map(|loader| loader.find_symbol_info(frame.function));
    let name = symbols.find(|one| one.address() == frame.function)?.name();
    // A compiler's copies end as in `.cold` or `.isra.0`, and versions as in `@GLIBC_2.2.5`.
    let is_mangled_rust = name.contains('$') || name.contains("..");
    let cut = name.find(['.', '@']).filter(|_| !is_mangled_rust);
    let name = cut.map_or(name, |end| &name[..end]);
    Some(addr2line::demangle_auto(name.into(), None).into_owned())
}

/// The file's separate debug information, if it has any, and the file itself.
fn load(path: &Path) -> Vec<Loader> {
    let Some(own) = Links::of(path).filter(|_| path.is_absolute()) else {
        return Vec::new();
    };
    let folder = path.parent().unwrap_or(path);
    let by_name = own.debug_name.iter().flat_map(|name| {
        let installed = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        [folder.into(), folder.join(".debug"), installed].map(|folder: PathBuf| folder.join(name))
    });
    let fetched =
        std::iter::once_with(|| fetch(&own.build_id, path)).take(usize::from(!own.has_dwarf));
    let mut candidates = (by_build_id(&own.build_id).into_iter())
        .chain(by_name)
        .chain(fetched.flatten());
    let separate = candidates.find_map(|candidate| {
        let links = Links::of(&candidate).filter(|links| links.build_id == own.build_id)?;
        links.load(&candidate)
    });
    separate.into_iter().chain(own.load(path)).collect()
}

fn fetch(id: &[u8], path: &Path) -> Option<PathBuf> {
    let fetcher = FETCHER.get().filter(|_| !id.is_empty())?;
    fetcher(&elf::hexadecimal(id), path)
}

fn by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest = elf::hexadecimal(rest);
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

/// How a file points to others.
struct Links {
    build_id: Vec<u8>,
    debug_name: Option<PathBuf>,
    /// What `dwz` has moved out of several files, and its build ID.
    common: Option<(PathBuf, Vec<u8>)>,
    has_dwarf: bool,
}

impl Links {
    fn of(path: &Path) -> Option<Self> {
        let bytes = elf::open(path)?;
        let file = ElfFile64::<Endianness, _>::parse(&bytes).ok()?;
        let to_path = |name: &[u8]| PathBuf::from(OsStr::from_bytes(name));
        let (debug_link, common) = (file.gnu_debuglink(), file.gnu_debugaltlink());
        Some(Self {
            build_id: file.build_id().ok().flatten().unwrap_or_default().to_vec(),
            debug_name: debug_link.ok().flatten().map(|(name, _)| to_path(name)),
            common: common
                .ok()
                .flatten()
                .map(|(name, id)| (to_path(name), id.to_vec())),
            has_dwarf: file.has_debug_symbols(),
        })
    }

    fn load(&self, path: &Path) -> Option<Loader> {
        let folder = path.with_file_name("");
        let common = self.common.as_ref().and_then(|(name, id)| {
            let installed = Some(folder.join(name)).filter(|common| common.is_file());
            installed.or_else(|| fetch(id, name))
        });
        Loader::new_with_sup(path, common).ok()
    }
}
