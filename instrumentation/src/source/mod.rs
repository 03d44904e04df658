//! The statements and functions of code that an interpreter or a virtual machine runs.
//!
//! A source file stands where a binary would. Its offsets are its addresses, and each line on which a
//! statement begins is a block. A package of Java's does the same with the blocks of its classes.

mod asar;
mod java;
mod javascript;
mod python;
mod qml;
pub mod qt_resources;

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

pub use asar::archive_of;
pub use java::Package;
pub use javascript::Script;

/// The languages whose own code can be covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Language {
    Python,
    Java,
    JavaScript,
    /// A page, whose `script` elements count.
    Html,
    Qml,
}

impl Language {
    /// The language of a source file. Python's programs often have no suffix.
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("js" | "mjs" | "cjs") => Self::JavaScript,
            Some("html" | "htm") => Self::Html,
            Some("qml") => Self::Qml,
            _ => Self::Python,
        }
    }
}

/// A function, or the code of a file that is outside all of them.
#[derive(Debug, Default)]
pub struct SourceFunction {
    /// With the classes and functions around it, as in `Editor.save`.
    pub name: String,
    /// The source file that it was compiled from, if it was.
    pub file: Option<String>,
    /// From its name to its end.
    pub offsets: Range<u64>,
    /// The offsets of its statements, without those of the functions inside it.
    pub statements: Vec<u64>,
    /// The identifiers in it.
    pub mentions: BTreeSet<String>,
}

/// What gives each offset its line.
#[derive(Debug)]
enum Lines {
    Starts(Vec<u64>),
    OfBlocks(Vec<u32>),
}

/// A parsed file.
#[derive(Debug)]
pub struct SourceFile {
    /// What it is written in.
    pub language: Language,
    /// Those that have statements, by their offsets.
    pub functions: Vec<SourceFunction>,
    /// Its short string literals.
    pub strings: BTreeSet<String>,
    /// The packages and modules that it imports by their full names, without what follows a dot.
    pub imports: BTreeSet<String>,
    /// The parts of it that V8 compiles.
    pub scripts: Vec<Script>,
    lines: Lines,
}

impl SourceFile {
    fn empty(language: Language) -> Self {
        Self {
            language,
            functions: Vec::new(),
            strings: BTreeSet::new(),
            imports: BTreeSet::new(),
            scripts: Vec::new(),
            lines: Lines::Starts(Vec::new()),
        }
    }

    /// Returns nothing for a binary, which has a zero among its first bytes.
    pub fn read(module: &Path) -> Option<Self> {
        if let Some((binary, name)) = qt_resources::split(module) {
            let resources = qt_resources::scripts_in(binary);
            let mut file = Self::parse(resources.get(name)?, Language::of(name))?;
            for function in &mut file.functions {
                function.file = Some(name.to_string_lossy().trim_start_matches('/').into());
            }
            return Some(file);
        }
        if let Some(package) = Package::read(module) {
            return Some(package.describe());
        }
        if let Some(bytes) = asar::read(module) {
            return Self::parse(&bytes, Language::of(module));
        }
        let (mut file, mut bytes) = (std::fs::File::open(module).ok()?, Vec::new());
        file.by_ref().take(64).read_to_end(&mut bytes).ok()?;
        if bytes.contains(&0) {
            return None;
        }
        file.read_to_end(&mut bytes).ok()?;
        Self::parse(&bytes, Language::of(module))
    }

    /// Parses the text of a program.
    pub fn parse(bytes: &[u8], language: Language) -> Option<Self> {
        let ends = memchr::memchr_iter(b'\n', bytes).map(|end| end as u64 + 1);
        let mut file = Self::empty(language);
        file.lines = Lines::Starts(std::iter::once(0).chain(ends).collect());
        match language {
            Language::Python => python::parse(bytes, &mut file)?,
            Language::JavaScript | Language::Html => javascript::parse(bytes, &mut file)?,
            Language::Qml => qml::parse(bytes, &mut file)?,
            Language::Java => return None,
        }
        file.functions.retain(|one| !one.statements.is_empty());
        Some(file)
    }

    /// The number of the line that has an offset in it, from 1. It is 0 if that is not known.
    pub fn line_at(&self, offset: u64) -> u32 {
        match &self.lines {
            Lines::Starts(starts) => starts
                .partition_point(|start| *start <= offset)
                .try_into()
                .unwrap_or(0),
            Lines::OfBlocks(lines) => (usize::try_from(offset).ok())
                .and_then(|block| lines.get(block))
                .map_or(0, |line| *line),
        }
    }

    /// The innermost function that has an offset in it.
    pub fn function_at(&self, offset: u64) -> Option<&SourceFunction> {
        let count = (self.functions).partition_point(|one| one.offsets.start <= offset);
        let mut before = self.functions[..count].iter();
        before.rfind(|one| one.offsets.contains(&offset))
    }

    /// The offsets of all statements, in the order of their entries in the map.
    pub fn statements(&self) -> impl Iterator<Item = u64> {
        self.functions
            .iter()
            .flat_map(|one| &one.statements)
            .copied()
    }
}
