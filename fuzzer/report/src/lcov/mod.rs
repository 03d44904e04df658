//! The tracefile that lcov and genhtml read.
//!
//! lcov 1 cannot read where a function ends, so that is not written. lcov 2 then takes a function to
//! reach up to the next, and refuses a file unless:
//!
//! - a name has one first line in each source file, however many records that file has;
//! - each function has a line;
//! - a function was reached exactly if one of its lines was. Those with one first line count as one.
//!
//! So `inlined` functions are listed too, or their lines would pass for those of the one before.

mod inlined;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use pixelfuzz_harness::printable;

use crate::reach::{FunctionCount, Reach};

pub use inlined::inlined_functions;

/// What all programs and libraries have reached of one source file. Counts are of test cases.
#[derive(Default)]
struct SourceFile {
    /// By name: the first line and the count.
    functions: BTreeMap<String, (u32, usize)>,
    lines: BTreeMap<u32, usize>,
}

/// The coverage of each source file, by its path. Its `Display` is the tracefile.
#[derive(Default)]
pub struct Tracefile(BTreeMap<String, SourceFile>);

impl Tracefile {
    fn source_file(&mut self, file: &str) -> &mut SourceFile {
        // One header may be included by way of several folders.
        let direct = file.contains("./").then(|| std::fs::canonicalize(file));
        let direct = direct.and_then(|path| path.ok()?.into_os_string().into_string().ok());
        let path = printable(direct.as_deref().unwrap_or(file));
        self.0.entry(path).or_default()
    }

    /// Takes in one program or library.
    pub fn add(&mut self, reach: &Reach, inlined: Vec<FunctionCount>) {
        for ((file, line), count) in &reach.lines {
            self.source_file(file).add_line(*line, *count);
        }
        for (name, file, line, count) in reach.functions().chain(inlined) {
            self.source_file(&file).add_function(&name, line, count);
        }
    }
}

impl SourceFile {
    fn add_line(&mut self, line: u32, count: usize) {
        let known = self.lines.entry(line).or_default();
        *known = count.max(*known);
    }

    /// A name keeps the first line that it is given first.
    fn add_function(&mut self, name: &str, line: u32, count: usize) {
        // A comma would end the name.
        let name = printable(name).replace(',', ";");
        let known = self.functions.entry(name).or_insert((line, 0));
        known.1 = count.max(known.1);
        let line = known.0;
        self.add_line(line, count);
    }

    /// All but the unreached functions in which lcov would find a reached line of another, as it
    /// does after a lambda in a function that has run. Their lines still show as not reached.
    fn listed_functions(&self) -> Vec<(&str, u32, usize)> {
        let mut all: Vec<_> = (self.functions.iter())
            .map(|(name, (line, count))| (name.as_str(), *line, *count))
            .collect();
        all.sort_by_key(|(_, line, _)| *line);
        let (mut listed, mut end) = (Vec::new(), u32::MAX);
        for aliases in all.chunk_by(|one, other| one.1 == other.1).rev() {
            let start = aliases[0].1;
            if aliases.iter().any(|(.., count)| *count > 0)
                || self.lines.range(start..end).all(|(_, count)| *count == 0)
            {
                listed.extend(aliases.iter().rev());
                // For lcov, a lambda does not end the function before it.
                if !aliases.iter().any(|(name, ..)| name.contains("{lambda(")) {
                    end = start;
                }
            }
        }
        listed.reverse();
        listed
    }
}

impl Display for SourceFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let functions = self.listed_functions();
        for (name, line, _) in &functions {
            writeln!(out, "FN:{line},{name}")?;
        }
        for (name, _, count) in &functions {
            writeln!(out, "FNDA:{count},{name}")?;
        }
        let reached = functions.iter().filter(|(.., count)| *count > 0).count();
        writeln!(out, "FNF:{}\nFNH:{reached}", functions.len())?;
        for (line, count) in &self.lines {
            writeln!(out, "DA:{line},{count}")?;
        }
        let reached = self.lines.values().filter(|count| **count > 0).count();
        writeln!(out, "LF:{}\nLH:{reached}", self.lines.len())
    }
}

impl Display for Tracefile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(file, source_file)| {
            writeln!(out, "SF:{file}\n{source_file}end_of_record")
        })
    }
}
