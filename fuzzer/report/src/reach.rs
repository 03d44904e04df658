//! The functions and lines that test cases have reached, from the blocks that they ran.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Add;

use pixelfuzz_harness::{Frame, Function, Source, Symbols, printable};
use pixelfuzz_store::coverage::{FileCoverage, FunctionCoverage, Share};
use pixelfuzz_store::stack_frame::file_name;

/// A function, which the compiler may have split into parts. `count` is the test cases that reached it.
#[derive(Default)]
struct FunctionReach {
    source: Source,
    /// In bytes, or in the lines of a source file.
    size: u64,
    count: usize,
    blocks: Share,
}

/// The name of a function, its file, its first line, and how many test cases reached it.
pub(crate) type FunctionCount = (String, String, u32, usize);

/// What was reached of one program or library.
pub struct Reach {
    name: String,
    /// By name and file. The name of one without a symbol is its address.
    functions: BTreeMap<(String, Option<String>), FunctionReach>,
    /// By file and line.
    pub(crate) lines: BTreeMap<(String, u32), usize>,
    /// Whether it is a source file that an interpreter runs, or several of those.
    is_source: bool,
}

/// As in `1 of 4 lines (25%)`.
fn in_words(Share { reached, total }: Share, noun: &str) -> String {
    let percent = 100 * u64::from(reached) / u64::from(total.max(1));
    format!("{reached} of {total} {noun} ({percent}%)")
}

/// How many of the counts are not zero.
fn share(counts: impl Iterator<Item = usize>) -> Share {
    let mut share = Share::default();
    counts.for_each(|count| share.count(count > 0));
    share
}

/// A function's name, or else its address, and its place in the source.
pub fn describe(module: &str, function: &Function, symbols: &mut Symbols) -> (String, Source) {
    let start = function.addresses.start;
    let entry = Frame {
        module: module.into(),
        offset: start,
        function: start,
    };
    let source = symbols.sources(&entry).pop().unwrap_or_default();
    let address = || format!("{}+{start:#x}", file_name(module));
    (source.function.clone().unwrap_or_else(address), source)
}

impl Reach {
    /// `counts` has, for each entry of the map, how many test cases ran it.
    pub fn new(
        module: &str,
        functions: &[Function],
        counts: &[usize],
        symbols: &mut Symbols,
    ) -> Self {
        let count_of = |index: usize| counts.get(index).copied().unwrap_or(0);
        let mut reach = Self {
            name: file_name(module).into(),
            functions: BTreeMap::new(),
            lines: BTreeMap::new(),
            is_source: symbols.is_source_file(module),
        };
        for whole @ Function { addresses, blocks } in functions {
            let (name, source) = describe(module, whole, symbols);
            let key = (name, source.file.clone());
            let function = reach.functions.entry(key).or_default();
            function.size += if reach.is_source {
                blocks.len() as u64
            } else {
                addresses.end - addresses.start
            };
            let is_before = |old| source.line.is_some_and(|new| new < old);
            if function.source.line.is_none_or(is_before) {
                function.source = source;
            }
            for (index, addresses) in blocks {
                function.blocks.count(count_of(*index) > 0);
                function.count = function.count.max(count_of(*index));
                for place in symbols.lines(module, addresses.clone()) {
                    let count = reach.lines.entry(place).or_default();
                    *count = count_of(*index).max(*count);
                }
            }
        }
        reach
    }

    /// Makes one of all the source files, since a program may have hundreds.
    pub fn join_source_files(all: Vec<Self>) -> Vec<Self> {
        let (sources, mut others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|one| one.is_source);
        let count = sources.len();
        others.extend(sources.into_iter().reduce(|mut all, one| {
            all.name = format!("{count} source files");
            all.functions.extend(one.functions);
            all.lines.extend(one.lines);
            all
        }));
        others
    }

    /// Each compiled function that has a place in the source. lcov takes a function to reach up to the
    /// next, but an interpreter runs the line that defines the next one as it loads the file.
    pub(crate) fn functions(&self) -> impl Iterator<Item = FunctionCount> {
        let compiled = self.functions.iter().filter(|_| !self.is_source);
        compiled.filter_map(|((name, file), one)| {
            Some((name.clone(), file.clone()?, one.source.line?, one.count))
        })
    }

    /// The same by source files. What has no debug information goes under the module's name.
    pub fn files(&self) -> Vec<FileCoverage> {
        let mut files = BTreeMap::<&str, FileCoverage>::new();
        for ((file, _), count) in &self.lines {
            files.entry(file).or_default().lines.count(*count > 0);
        }
        for ((name, file), function) in &self.functions {
            let file = files
                .entry(file.as_ref().unwrap_or(&self.name))
                .or_default();
            file.functions.push(FunctionCoverage {
                name: name.clone(),
                line: function.source.line,
                blocks: function.blocks,
            });
        }
        let named = |(path, file): (&str, _)| FileCoverage {
            path: path.into(),
            ..file
        };
        files.into_iter().map(named).collect()
    }

    /// Whether the module has debug information.
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// A line for each function that no test case has reached, with its size, the largest first.
    pub fn never_reached(&self) -> impl Iterator<Item = String> {
        let mut missed = Vec::from_iter(&self.functions);
        missed.retain(|(_, function)| function.count == 0);
        missed.sort_by_key(|(_, function)| std::cmp::Reverse(function.size));
        missed.into_iter().map(|((name, file), function)| {
            let place = match (file, function.source.line) {
                (Some(file), Some(line)) => format!(" ({}:{line})", file_name(file)),
                _ => String::new(),
            };
            let unit = match (self.is_source, function.size) {
                (true, 1) => "line ",
                (true, _) => "lines",
                (false, _) => "bytes",
            };
            printable(&format!("{:7} {unit}  {name}{place}", function.size))
        })
    }
}

impl Display for Reach {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let functions = share(self.functions.values().map(|one| one.count));
        write!(
            out,
            "{}: {}",
            printable(&self.name),
            in_words(functions, "functions")
        )?;
        if !self.is_source {
            let blocks = self.functions.values().map(|one| one.blocks);
            write!(
                out,
                ", {}",
                in_words(blocks.fold(Share::default(), Add::add), "blocks")
            )?;
        }
        if self.has_lines() {
            write!(
                out,
                ", {}",
                in_words(share(self.lines.values().copied()), "lines")
            )?;
        }
        Ok(())
    }
}
