//! The statements and functions of a source file that an interpreter runs.
//!
//! Such a file stands where a binary would. Its offsets are its addresses, and each line on which a
//! statement begins is a block.

mod python;

use std::collections::BTreeSet;
use std::ops::Range;

/// A function, or the code of a file that is outside all of them.
#[derive(Debug, Default)]
pub struct SourceFunction {
    /// With the classes and functions around it, as in `Editor.save`.
    pub name: String,
    /// From its name to its end.
    pub offsets: Range<u64>,
    /// The offsets of its statements, without those of the functions inside it. No two share a line.
    pub statements: Vec<u64>,
    /// The identifiers in it.
    pub mentions: BTreeSet<String>,
}

/// A parsed file.
#[derive(Debug, Default)]
pub struct SourceFile {
    /// Those that have statements, by their offsets.
    pub functions: Vec<SourceFunction>,
    /// Its short string literals.
    pub strings: BTreeSet<String>,
    /// The packages and modules that it imports by their full names, without what follows a dot.
    pub imports: BTreeSet<String>,
    line_starts: Vec<u64>,
}

impl SourceFile {
    /// Returns nothing for a binary, which has a zero among its first bytes.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.iter().take(64).any(|byte| *byte == 0) {
            return None;
        }
        let ends = memchr::memchr_iter(b'\n', bytes).map(|end| end as u64 + 1);
        let mut file = Self {
            line_starts: std::iter::once(0).chain(ends).collect(),
            ..Self::default()
        };
        python::parse(bytes, &mut file)?;
        file.functions.retain(|one| !one.statements.is_empty());
        Some(file)
    }

    /// The number of the line that has an offset in it, from 1.
    pub fn line_at(&self, offset: u64) -> u32 {
        let line = self.line_starts.partition_point(|start| *start <= offset);
        u32::try_from(line).unwrap_or(u32::MAX)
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
